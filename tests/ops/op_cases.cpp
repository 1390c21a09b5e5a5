// The table of op cases. op_table_test.cpp runs each in every dtype and layout.
#include "ops/op_cases.h"

#include <weft/weft.h>

#include <algorithm>
#include <cmath>

namespace {

using namespace weft;
namespace ref = reference;
using ref::Array;
using ref::Index;

struct Table {
  std::vector<OpCase> cases;

  void unary(const char* name, Tensor (*op)(const Tensor&), double (*expected)(double),
             bool positive = false) {
    for (const Index& shape : {Index{}, Index{3, 37}, Index{131, 257}}) {
      cases.push_back({name,
                       {shape},
                       [=](auto& x) { return op(x[0]); },
                       [=](auto& x) { return ref::map(x[0], expected); },
                       positive});
    }
  }

  void binary(const char* name, Tensor (*op)(const Tensor&, const Tensor&),
              const std::function<double(double, double)>& expected) {
    const std::vector<std::vector<Index>> pairs = {
        {{3, 37}, {3, 37}}, {{2, 3, 19}, {19}},     {{}, {5}},           {{3, 1, 5, 1}, {4, 1, 3}},
        {{0, 3}, {3}},      {{3, 1, 2}, {3, 4, 2}}, {{301, 129}, {129}}, {{1, 1}, {203, 171}}};
    for (const auto& shapes : pairs) {
      cases.push_back({name, shapes, [=](auto& x) { return op(x[0], x[1]); },
                       [=](auto& x) { return ref::zip(x[0], x[1], expected); }});
    }
    cases.push_back({name,
                     {{21}},
                     [=](auto& x) { return op(x[0], x[0]); },
                     [=](auto& x) { return ref::zip(x[0], x[0], expected); }});
  }

  void elementwise() {
    unary("neg", neg, [](double x) { return -x; });
    unary("exp", exp, [](double x) { return std::exp(x); });
    unary("log", log, [](double x) { return std::log(x); }, true);
    unary("sqrt", sqrt, [](double x) { return std::sqrt(x); }, true);
    unary("tanh", tanh, [](double x) { return std::tanh(x); });
    unary("sigmoid", sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); });
    unary("relu", relu, ref::relu);
    unary("gelu", gelu, ref::gelu);
    unary(
        "scalars", [](const Tensor& x) { return 2 - 3 * x / 4 + 1; },
        [](double x) { return 3 - 0.75 * x; });
    binary("add", add, std::plus{});
    binary("sub", sub, std::minus{});
    binary("mul", mul, std::multiplies{});
    binary("div", div, std::divides{});
  }

  /// An op that only moves elements: result[index] is x[source(index)].
  void moves(const char* name, const Index& from, const Index& shape,
             const std::function<Tensor(const Tensor&)>& op,
             const std::function<Index(const Index&)>& source) {
    cases.push_back({name,
                     {from},
                     [=](auto& x) { return op(x[0]); },
                     [=](auto& x) {
                       return ref::generate(shape,
                                            [&](const Index& i) { return x[0].at(source(i)); });
                     }});
  }

  void layouts() {
    static const Index picks = {4, 0, 4, 2, 1, 4};
    moves("clone", {3, 5}, {3, 5}, [](auto& x) { return clone(x); }, std::identity{});
    moves(
        "to", {3, 5}, {3, 5}, [](auto& x) { return to(to(x, DType::F64), x.dtype()); },
        std::identity{});
    moves(
        "expand", {3, 1}, {2, 3, 5}, [](auto& x) { return expand(x, {2, 3, 5}); }, std::identity{});
    moves(
        "transpose", {2, 3, 5}, {5, 3, 2}, [](auto& x) { return transpose(x, 0, -1); },
        [](auto& i) { return Index{i[2], i[1], i[0]}; });
    moves(
        "reshape", {4, 6}, {2, 2, 6}, [](auto& x) { return reshape(x, {2, -1, 6}); },
        [](auto& i) { return Index{2 * i[0] + i[1], i[2]}; });
    moves(
        "reshape across axes", {4, 6}, {3, 8}, [](auto& x) { return reshape(x, {3, 8}); },
        [](auto& i) { return Index{(8 * i[0] + i[1]) / 6, (8 * i[0] + i[1]) % 6}; });
    moves(
        "slice rows", {7, 3}, {4, 3}, [](auto& x) { return slice(x, 0, 2, -1); },
        [](auto& i) { return Index{i[0] + 2, i[1]}; });
    moves(
        "slice columns", {3, 7}, {3, 2}, [](auto& x) { return slice(x, 1, -2, 7); },
        [](auto& i) { return Index{i[0], i[1] + 5}; });
    moves(
        "index_select", {3, 5, 2}, {3, 6, 2},
        [](auto& x) { return index_select(x, 1, from_values(picks, {6})); },
        [](auto& i) { return Index{i[0], picks[i[1]], i[2]}; });
    for (const int64_t width : {19, 9001}) {
      moves(
          "embedding", {5, width}, {2, 3, width},
          [](auto& x) { return embedding(from_values(picks, {2, 3}), x); },
          [](auto& i) { return Index{picks[3 * i[0] + i[1]], i[2]}; });
    }
    cases.push_back({"concat",
                     {{2, 3}, {2, 4}},
                     [](auto& x) { return concat({x[0], x[1], x[0]}, -1); },
                     [](auto& x) {
                       return ref::generate({2, 10}, [&](const Index& i) {
                         return i[1] % 7 < 3 ? x[0].at({i[0], i[1] % 7})
                                             : x[1].at({i[0], i[1] - 3});
                       });
                     }});
  }

  void reductions() {
    for (const Index& shape : {Index{3, 5, 37}, Index{2, 0, 3}, Index{1, 1201, 33}}) {
      cases.push_back({"sum",
                       {shape},
                       [](auto& x) { return sum(x[0]); },
                       [](auto& x) { return ref::total(x[0]); },
                       true});
      for (const int axis : {0, 1, 2}) {
        cases.push_back({"sum over an axis",
                         {shape},
                         [=](auto& x) { return sum(x[0], axis); },
                         [=](auto& x) { return ref::sum(x[0], axis); }});
      }
    }
    cases.push_back({"mean",
                     {{3, 5}},
                     [](auto& x) { return mean(mean(x[0], 1, true)); },
                     [](auto& x) {
                       return ref::map(ref::total(x[0]), [](double total) { return total / 15; });
                     }});
  }

  void products() {
    // The last three are split over threads by rows, by columns and along the sum.
    const std::vector<std::vector<Index>> pairs = {
        {{5, 7}, {7, 3}},     {{1, 7}, {7, 1}},          {{5, 1}, {1, 35}},
        {{3, 0}, {0, 2}},     {{0, 3}, {3, 2}},          {{2, 3, 5}, {5, 4}},
        {{3, 5}, {2, 5, 4}},  {{2, 1, 3, 5}, {3, 5, 2}}, {{1501, 9}, {9, 19}},
        {{19, 9}, {9, 1501}}, {{11, 2803}, {2803, 13}}};
    for (const auto& shapes : pairs) {
      cases.push_back({"matmul", shapes, [](auto& x) { return matmul(x[0], x[1]); },
                       [](auto& x) { return ref::matmul(x[0], x[1]); }});
    }
    cases.push_back({"matmul of vectors",
                     {{7}, {7}},
                     [](auto& x) { return matmul(x[0], x[1]); },
                     [](auto& x) { return ref::total(ref::zip(x[0], x[1], std::multiplies{})); }});
    cases.push_back({"linear of one tensor twice",
                     {{5, 5}},
                     [](auto& x) { return linear(x[0], x[0]); },
                     [](auto& x) { return ref::linear(x[0], x[0]); }});

    const auto layer = [&](const std::vector<Index>& shapes, Activation activation,
                           double (*function)(double)) {
      cases.push_back({"linear", shapes,
                       [=](auto& x) { return linear(x[0], x[1], x[2], activation); },
                       [=](auto& x) { return ref::map(ref::linear(x[0], x[1], x[2]), function); }});
    };
    const std::vector<Index> small = {{2, 3, 7}, {19, 7}, {19}};
    layer(small, Activation::None, [](double x) { return x; });
    layer(small, Activation::Relu, ref::relu);
    layer(small, Activation::Gelu, ref::gelu);
    layer(small, Activation::Tanh, [](double x) { return std::tanh(x); });
    layer({{19, 9}, {1501, 9}, {1501}}, Activation::Gelu, ref::gelu);
    layer({{11, 2803}, {13, 2803}, {13}}, Activation::None, [](double x) { return x; });
  }

  void norms() {
    for (const Index& shape : {Index{2, 3, 37}, Index{0, 5}, Index{301, 67}}) {
      const Index width = {shape.back()};
      cases.push_back({.name = "layer_norm",
                       .shapes = {shape, width, width},
                       .op = [](auto& x) { return layer_norm(x[0], x[1], x[2]); },
                       .expected = [](auto& x) { return ref::layer_norm(x[0], x[1], x[2]); },
                       .huge = 1e15});
    }
    cases.push_back({.name = "layer_norm with no bias",
                     .shapes = {{3, 5}, {5}},
                     .op = [](auto& x) { return layer_norm(x[0], x[1]); },
                     .expected = [](auto& x) { return ref::layer_norm(x[0], x[1]); },
                     .huge = 1e15});
  }

  void attends(int64_t queries, int64_t keys, int64_t depth, bool causal, const Index& lengths,
               const Index& mask = {}) {
    std::vector<Index> shapes = {{2, 2, queries, depth},
                                 {2, 2, keys, depth},
                                 {2, 2, keys, depth + (depth % 8 == 0 ? 8 : 2)}};
    if (!mask.empty()) shapes.push_back(mask);
    const auto op = [=](const Tensors& x) {
      return attention(x[0], x[1], x[2],
                       {.causal = causal,
                        .key_lengths = lengths.empty() ? Tensor() : from_values(lengths, {2}),
                        .mask = mask.empty() ? Tensor() : x[3]});
    };
    const auto expected = [=](const Arrays& x) {
      return ref::attention(x[0], x[1], x[2], causal, lengths,
                            mask.empty() ? Array{{}, {0}} : x[3]);
    };
    cases.push_back({.name = "attention",
                     .shapes = shapes,
                     .op = op,
                     .expected = expected,
                     .special_inputs = 1});
  }

  void attentions() {
    attends(3, 5, 7, false, {});
    attends(5, 5, 3, true, {});
    attends(1, 6, 3, true, {});
    attends(6, 3, 3, true, {});
    attends(3, 5, 3, false, {2, 0});
    attends(0, 3, 3, true, {});
    attends(3, 0, 3, false, {});
    attends(3, 5, 3, false, {}, {2, 1, 3, 5});
    attends(4, 5, 3, true, {4, 5}, {5});
    attends(67, 71, 35, true, {71, 40}, {2, 67, 71});
    // In 16 bits, these suit cuDNN.
    attends(3, 5, 8, false, {3, 0});
    attends(35, 35, 16, true, {});
  }

  void softmaxes() {
    for (const Index& shape :
         {Index{3, 5, 19}, Index{3, 0}, Index{0, 3}, Index{3, 1}, Index{9, 35}, Index{5, 1031}}) {
      for (int axis = 0; axis < static_cast<int>(shape.size()); ++axis) {
        if (shape[axis] > 0) {
          cases.push_back({"logsumexp",
                           {shape},
                           [=](auto& x) { return logsumexp(x[0], axis); },
                           [=](auto& x) { return ref::logsumexp(x[0], axis); }});
        }
        cases.push_back({"softmax_backward",
                         {shape, shape},
                         [=](auto& x) { return softmax_backward(x[0], x[1], axis); },
                         [=](auto& x) { return ref::softmax_backward(x[0], x[1], axis); },
                         false,
                         1e30,
                         0});
        cases.push_back({"log_softmax_backward",
                         {shape, shape},
                         [=](auto& x) { return log_softmax_backward(-x[0], x[1], axis); },
                         [=](auto& x) {
                           return ref::log_softmax_backward(ref::map(x[0], std::negate{}), x[1],
                                                            axis);
                         },
                         true,
                         1e30,
                         0});
        cases.push_back({"softmax",
                         {shape},
                         [=](auto& x) { return softmax(x[0], axis); },
                         [=](auto& x) { return ref::softmax(x[0], axis); }});
        cases.push_back({"log_softmax",
                         {shape},
                         [=](auto& x) { return log_softmax(x[0], axis); },
                         [=](auto& x) { return ref::log_softmax(x[0], axis); }});
      }
    }
  }

  /// Every fourth row is padding. With more than one input, they are projected to the logits.
  void loss(const std::vector<Index>& shapes, const Shape& rows, int64_t classes,
            const LossOptions& options) {
    Index labels;
    for (int64_t row = 0; row < rows.numel(); ++row)
      labels.push_back(row % 4 == 1 ? -100 : row * 7 % classes);
    const auto op = [=](const Tensors& x) {
      const Tensor gold = from_values(labels, rows);
      if (x.size() == 1) return cross_entropy(x[0], gold, options);
      return x.size() == 2 ? linear_cross_entropy(x[0], x[1], gold, options)
                           : linear_cross_entropy(x[0], x[1], x[2], gold, options);
    };
    const auto expected = [=](const Arrays& x) {
      const Array logits =
          x.size() == 1 ? x[0] : ref::linear(x[0], x[1], x.size() == 2 ? Array{{}, {0}} : x[2]);
      Array losses = ref::cross_entropy(logits, options.axis.index, labels, options.smoothing);
      if (options.reduction == Reduction::None) return losses;
      const int64_t count = options.reduction == Reduction::Sum
                                ? 1
                                : std::ssize(labels) - std::ranges::count(labels, -100);
      return Array{{}, {ref::total(losses).values[0] / std::max(1.0, static_cast<double>(count))}};
    };
    cases.push_back(
        {shapes.size() == 1 ? "cross_entropy" : "linear_cross_entropy", shapes, op, expected});
  }

  void losses() {
    for (const Reduction reduction : {Reduction::Mean, Reduction::Sum, Reduction::None}) {
      for (const double smoothing : {0.0, 0.1}) {
        const LossOptions options{.axis = 1, .smoothing = smoothing, .reduction = reduction};
        loss({{5, 37}}, {5}, 37, options);
        loss({{2, 5, 3, 2}}, {2, 3, 2}, 5, options);
        loss({{0, 3}}, {0}, 3, options);
        loss({{6, 5}, {19, 5}}, {6}, 19, options);
        loss({{0, 5}, {19, 5}, {19}}, {0}, 19, options);
        loss({{2, 3, 5}, {19, 5}, {19}}, {2, 3}, 19,
             {.axis = 2, .smoothing = smoothing, .reduction = reduction});
      }
    }
    loss({{7, 4099}}, {7}, 4099, {.axis = 1, .smoothing = 0.1});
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

const std::vector<OpCase>& op_cases() {
  static const std::vector<OpCase> all = [] {
    Table table;
    table.elementwise();
    table.layouts();
    table.reductions();
    table.products();
    table.norms();
    table.attentions();
    table.softmaxes();
    table.losses();
    table.dropouts();
    return table.cases;
  }();
  return all;
}
