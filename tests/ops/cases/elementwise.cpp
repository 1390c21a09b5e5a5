// Rows for the ops that take each element by itself.
#include <weft/weft.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/op_cases.h"

namespace {

using namespace weft;
namespace ref = reference;
using ref::Array;
using ref::Index;

struct Table {
  std::vector<OpCase>& cases;

  using Unary = std::function<double(double)>;
  using Binary = std::function<double(double, double)>;

  /// All ops share one loop, so only some rows try it on every shape.
  bool every_shape = true;

  void unary(const char* name, const std::function<Tensor(const Tensor&)>& op,
             const Unary& expected, bool positive = false) {
    std::vector<Index> shapes = {{3, 37}};
    if (every_shape) shapes.insert(shapes.end(), {{}, {131, 257}});
    for (const Index& shape : shapes) {
      cases.push_back({name,
                       {shape},
                       [=](auto& x) { return op(x[0]); },
                       [=](auto& x) { return ref::map(x[0], expected); },
                       positive});
    }
  }

  void binary(const char* name, Tensor (*op)(const Operand&, const Operand&),
              const Binary& expected, bool positive = false, std::optional<DType> discrete = {}) {
    std::vector<std::vector<Index>> pairs = {{{3, 37}, {3, 37}}, {{2, 3, 19}, {19}}};
    if (every_shape) {
      pairs.insert(pairs.end(), {{{}, {5}},
                                 {{3, 1, 5, 1}, {4, 1, 3}},
                                 {{0, 3}, {3}},
                                 {{3, 1, 2}, {3, 4, 2}},
                                 {{301, 129}, {129}},
                                 {{1, 1}, {203, 171}}});
      cases.push_back({name,
                       {{21}},
                       [=](auto& x) { return op(x[0], x[0]); },
                       [=](auto& x) { return ref::zip(x[0], x[0], expected); }});
    }
    const auto add = [&](const std::vector<Index>& shapes, auto apply, const auto& reference) {
      cases.push_back({.name = name,
                       .shapes = shapes,
                       .op = apply,
                       .expected = reference,
                       .positive = positive,
                       .discrete = discrete});
    };
    for (const auto& shapes : pairs)
      add(
          shapes, [=](auto& x) { return op(x[0], x[1]); },
          [=](auto& x) { return ref::zip(x[0], x[1], expected); });
    add(
        {{21}}, [=](auto& x) { return op(x[0], 0.75); },
        [=](auto& x) { return ref::zip(x[0], {{}, {0.75}}, expected); });
    add(
        {{21}}, [=](auto& x) { return op(1.5, x[0]); },
        [=](auto& x) { return ref::zip({{}, {1.5}}, x[0], expected); });
  }

  static double logistic(double x) { return 1 / (1 + std::exp(-x)); }
  static double python_mod(double a, double b) {
    const double r = std::fmod(a, b);
    return r != 0 && (r < 0) != (b < 0) ? r + b : r;
  }

  void arithmetic() {
    unary("neg", neg, [](double x) { return -x; });
    unary("gelu", gelu, ref::gelu);
    unary(
        "scalars", [](const Tensor& x) { return 2 - 3 * x / 4 + 1; },
        [](double x) { return 3 - 0.75 * x; });
    binary("add", add, std::plus{});
    binary("sub", sub, std::minus{});
    binary("mul", mul, std::multiplies{});
    binary("div", weft::div, std::divides{});
    every_shape = false;
    binary("pow", weft::pow, [](double a, double b) { return std::pow(a, b); }, true);
    for (const int power : {-2, 0, 1, 2, 3, 5})
      unary(
          "whole power", [=](auto& x) { return pow(x, power); },
          [=](double x) { return std::pow(x, power); });
    binary("mod", mod, python_mod);
    binary("floor_divide", floor_divide, [](double a, double b) {
      return std::isinf(b) && std::isfinite(a) && a * b < 0 ? -1 : std::floor(a / b);
    });
    binary("minimum", minimum, [](double a, double b) {
      return std::isnan(a) || std::isnan(b) ? NAN : std::min(a, b);
    });
    binary("maximum", maximum, [](double a, double b) {
      return std::isnan(a) || std::isnan(b) ? NAN : std::max(a, b);
    });
  }

  void functions() {
    unary("square", square, [](double x) { return x * x; });
    unary("abs", weft::abs, [](double x) { return std::abs(x); });
    unary("sign", sign, [](double x) { return x > 0 ? 1 : x < 0 ? -1 : x; });
    unary("floor", weft::floor, [](double x) { return std::floor(x); });
    unary("ceil", weft::ceil, [](double x) { return std::ceil(x); });
    unary("round", weft::round, [](double x) { return std::nearbyint(x); });
    unary("exp", weft::exp, [](double x) { return std::exp(x); });
    unary("log", weft::log, [](double x) { return std::log(x); }, true);
    unary("log1p", weft::log1p, [](double x) { return std::log1p(x); }, true);
    unary("sqrt", weft::sqrt, [](double x) { return std::sqrt(x); }, true);
    unary("rsqrt", weft::rsqrt, [](double x) { return 1 / std::sqrt(x); }, true);
    unary("sin", weft::sin, [](double x) { return std::sin(x); });
    unary("cos", weft::cos, [](double x) { return std::cos(x); });
    unary("tan", [](auto& x) { return tan(x / 2); }, [](double x) { return std::tan(x / 2); });
    unary("erf", weft::erf, [](double x) { return std::erf(x); });
  }

  void activations() {
    unary("tanh", weft::tanh, [](double x) { return std::tanh(x); });
    unary("sigmoid", sigmoid, logistic);
    unary("relu", relu, ref::relu);
    unary("gelu_tanh", gelu_tanh, ref::gelu_tanh);
    unary("silu", silu, [](double x) { return x * logistic(x); });
    unary("softplus", softplus, [](double x) { return x > 40 ? x : std::log(1 + std::exp(x)); });
    unary(
        "leaky_relu", [](auto& x) { return leaky_relu(x); },
        [](double x) { return x > 0 ? x : 0.01 * x; });
    binary("prelu", prelu, [](double x, double slope) { return x > 0 ? x : slope * x; });
    unary(
        "hardtanh", [](auto& x) { return hardtanh(x); },
        [](double x) { return std::clamp(x, -1.0, 1.0); });
  }

  void choices() {
    binary("eq", eq, std::equal_to{}, false, DType::Bool);
    binary("ne", ne, std::not_equal_to{}, false, DType::Bool);
    binary("lt", lt, std::less{}, false, DType::Bool);
    binary("le", le, std::less_equal{}, false, DType::Bool);
    binary("gt", gt, std::greater{}, false, DType::Bool);
    binary("ge", ge, std::greater_equal{}, false, DType::Bool);
    binary(
        "logical_and", logical_and, [](double a, double b) { return a != 0 && b != 0; }, false,
        DType::Bool);
    binary(
        "logical_or", logical_or, [](double a, double b) { return a != 0 || b != 0; }, false,
        DType::Bool);
    unary(
        "clamp", [](auto& x) { return clamp(x, -0.5, 1.25); },
        [](double x) { return std::clamp(x, -0.5, 1.25); });
    unary(
        "masked_fill", [](auto& x) { return masked_fill(x, x < 0, 3); },
        [](double x) { return x < 0 ? 3 : x; });
    unary(
        "times a mask", [](auto& x) { return x * (x > 1); },
        [](double x) { return x * (x > 1 ? 1 : 0); });
    for (const auto& shapes :
         std::vector<std::vector<Index>>{{{3, 1, 19}, {5, 1}}, {{131, 257}, {131, 257}}}) {
      cases.push_back({"where", shapes, [](auto& x) { return where(x[0] > 0, x[0], x[1]); },
                       [](auto& x) {
                         return ref::zip(x[0], x[1],
                                         [](double a, double b) { return a > 0 ? a : b; });
                       }});
    }
    for (const int64_t diagonal : {-9, -1, 0, 2, 9}) {
      const auto kept = [=](const Array& x, bool lower) {
        return ref::generate(x.shape, [&](const Index& i) {
          return (lower ? i[2] - i[1] <= diagonal : i[2] - i[1] >= diagonal) ? x.at(i) : 0;
        });
      };
      cases.push_back({"tril",
                       {{2, 4, 5}},
                       [=](auto& x) { return tril(x[0], diagonal); },
                       [=](auto& x) { return kept(x[0], true); }});
      cases.push_back({"triu",
                       {{2, 5, 3}},
                       [=](auto& x) { return triu(x[0], diagonal); },
                       [=](auto& x) { return kept(x[0], false); }});
    }
  }

  void dropouts() {
    const auto same_mask = [](const auto& draw) {
      const RandomScope random({.seed = 5});
      return draw();
    };
    for (const int64_t count : {37, 9001}) {
      const auto dropped = [=](const Array& x) {
        const Array uniform{{count}, same_mask([&] { return rand({count}); }).to_vector<double>()};
        return ref::zip(x, uniform,
                        [](double value, double u) { return value * (u < 0.25 ? 0 : 1 / 0.75); });
      };
      cases.push_back({"dropout",
                       {{count}},
                       [=](auto& x) { return same_mask([&] { return dropout(x[0], 0.25); }); },
                       [=](auto& x) { return dropped(x[0]); }});
      cases.push_back(
          {"dropout_add",
           {{count}, {count}},
           [=](auto& x) { return same_mask([&] { return dropout_add(x[0], x[1], 0.25); }); },
           [=](auto& x) { return ref::zip(dropped(x[0]), x[1], std::plus{}); }});
    }
  }
};

}  // namespace

void add_elementwise_cases(std::vector<OpCase>& cases) {
  Table table{cases};
  table.arithmetic();
  table.functions();
  table.activations();
  table.choices();
  table.dropouts();
}
