#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "ops/reference.h"
#include "support/testing.h"

namespace {

using reference::Array;

Array as_array(const Tensor& x) {
  return {{x.shape().begin(), x.shape().end()}, x.to_vector<double>()};
}

/// Within a share of the row's largest value, or the dtype's smallest step.
void check_rows(const Tensor& actual, const Array& expected, int axis) {
  const DType dtype = actual.dtype();
  const double share = dtype == DType::F32    ? 1e-5
                       : dtype == DType::F16  ? 2e-3
                       : dtype == DType::BF16 ? 2e-2
                                              : 1e-12;
  const double smallest_step = dtype == DType::F16 ? 0x1p-24 : 0;
  const int last = actual.rank() - 1;
  const Values got = transpose(actual, axis, last).to_vector<double>();
  const Values wanted = reference::transpose(expected, axis, last).values;
  double worst = 0;
  for (int64_t row = 0, width = actual.size(axis); row < actual.numel(); row += width) {
    double largest = 0;
    for (int64_t i = row; i < row + width; ++i) largest = std::max(largest, std::abs(wanted[i]));
    const double allowed =
        std::min(std::max(share * largest, smallest_step), dtype == DType::F32 ? 1e-4 : inf);
    for (int64_t i = row; i < row + width; ++i) {
      const double error = std::abs(got[i] - wanted[i]);
      if (error != 0 && !(error / allowed <= worst))
        worst = std::isnan(error) ? inf : error / allowed;
    }
  }
  CHECK(worst <= 1);
}

struct UseVendor {
  UseVendor() { set_softmax_implementation(SoftmaxImplementation::Vendor); }
  UseVendor(const UseVendor&) = delete;
  UseVendor& operator=(const UseVendor&) = delete;
  ~UseVendor() { set_softmax_implementation(SoftmaxImplementation::Weft); }
};

}  // namespace

TEST_SUITE_BEGIN("ops");

TEST_CASE("softmax and its gradient against double precision") {
  manual_seed(1);
  for (const Shape& shape : {Shape{2, 3, 4, 5}, Shape{63, 18}, Shape{2, 38512}, Shape{3, 4095}}) {
    for (const DType dtype : {DType::F32, DType::F16, DType::BF16, DType::F64}) {
      for (const int given_axis : {-1, 0, 1}) {
        INFO(to_string(shape) << " " << to_string(dtype) << " axis " << given_axis);
        const int axis = shape.resolve_axis("test", given_axis);
        const Tensor x = to(rand(shape) * 4 - 2, dtype).require_grad();
        const Array p = reference::softmax(as_array(x), axis);
        const Array y = reference::log_softmax(as_array(x), axis);
        check_rows(softmax(x, given_axis), p, axis);
        check_rows(log_softmax(x, given_axis), y, axis);

        const Array minus_gold = as_array(-hardmax(rand(shape), axis));
        const LossOptions summed{.axis = given_axis, .reduction = Reduction::Sum};
        const Tensor gold = from_values(minus_gold.values, shape) * -1;
        check_rows(grad(cross_entropy(x, gold, summed), {x})[0],
                   reference::log_softmax_backward(y, minus_gold, axis), axis);
        // These start from the result as it was rounded, so the reference does too. The upstream
        // gradient is a loss's: in a dense random one, some rows of two cancel to nearly nothing.
        const Tensor upstream = to(gold * (rand(shape, gold.options()) + 1), dtype);
        const Tensor rounded_p = softmax(x, given_axis);
        const Tensor rounded_y = log_softmax(x, given_axis);
        check_rows(grad(rounded_p, {x}, upstream)[0],
                   reference::softmax_backward(as_array(rounded_p), as_array(upstream), axis),
                   axis);
        check_rows(grad(rounded_y, {x}, upstream)[0],
                   reference::log_softmax_backward(as_array(rounded_y), as_array(upstream), axis),
                   axis);
      }
    }
  }
}

TEST_CASE("ONNX's cases" * doctest::skip(std::getenv("WEFT_DATA_DIR") == nullptr)) {
  const auto lines =
      read_lines(std::filesystem::path(std::getenv("WEFT_DATA_DIR")) / "onnx/softmax.jsonl");
  CHECK(lines.size() == 42);
  for (const std::string& line : lines) {
    const auto test = nlohmann::json::parse(line);
    INFO(test["name"].get<std::string>());
    const Tensor x = f32(test["x"].get<Values>(), Shape(test["shape"].get<Ids>()));
    const Axis axis(test["axis"].get<int>(), test["axes_from"].get<bool>());
    const auto op = test["op"] == "Softmax"      ? softmax
                    : test["op"] == "LogSoftmax" ? log_softmax
                                                 : hardmax;
    check_close(op(x, axis), test["y"].get<Values>());
  }
}

TEST_CASE("hardmax and logsumexp on ties, masks and NaN, in short and long rows") {
  for (const int64_t copies : {1, 20}) {
    const auto repeated = [&](const Values& values, int64_t width) {
      return concat(std::vector(copies, f32(values, {3, width})), 0);
    };
    const Tensor x = repeated({1, 5, 5, -inf, -inf, -inf, 0, not_a_number, 1}, 3).require_grad();
    const Tensor hard = hardmax(x);
    CHECK_FALSE(hard.requires_grad());
    check_close(hard, repeated({0, 1, 0, 1, 0, 0, not_a_number, not_a_number, not_a_number}, 3)
                          .to_vector<double>());
    check_close(logsumexp(x), repeated({5.702263, -inf, not_a_number}, 1).to_vector<double>());
  }
  CHECK(logsumexp(zeros({2, 3, 4}), axes_from(1), true).shape() == Shape{2, 1, 1});
  check_close(logsumexp(zeros({2, 0})), {-inf, -inf});
}

TEST_CASE("writing into a given tensor, and in place") {
  using Into = void (*)(Tensor&, const Tensor&, Axis);
  using Plain = Tensor (*)(const Tensor&, Axis);
  const std::pair<Into, Plain> forms[] = {
      {softmax_into, softmax},
      {log_softmax_into, log_softmax},
      {hardmax_into, hardmax},
      {[](Tensor& y, const Tensor& x, Axis axis) { logsumexp_into(y, x, axis); },
       [](const Tensor& x, Axis axis) { return logsumexp(x, axis); }}};
  for (const auto& form : forms) {
    for (const int axis : {0, 1}) {
      const Tensor x = randn({37, 37}).require_grad();
      const Tensor expected = form.second(x * 2, axis);
      const Tensor upstream = randn(expected.shape());
      const Values gradient = expected.requires_grad()
                                  ? grad(expected, {x}, upstream)[0].to_vector<double>()
                                  : Values();
      const auto check = [&](const Tensor& given, const Tensor& input) {
        Tensor result;
        result = given;
        form.first(result, input, axis);
        CHECK(result.is(given) == (given.defined() && given.shape() == expected.shape()));
        check_close(result, expected.to_vector<double>());
        REQUIRE(result.requires_grad() == expected.requires_grad());
        if (result.requires_grad()) check_close(grad(result, {x}, upstream)[0], gradient);
      };
      check({}, x * 2);
      check(zeros({2}), x * 2);
      check(zeros(expected.shape()), x * 2);
      check(transpose(zeros(expected.shape()), 0, -1), x * 2);
      const Tensor in_place = x * 2;
      check(in_place, in_place);
      const Tensor overlapping = x * 2;
      check(transpose(overlapping), overlapping);
    }
  }
}

TEST_CASE("writing in place never gives a wrong gradient") {
  Tensor x = f32({0, 1}, {2}).require_grad();
  check_error([&] { softmax_into(x, x); }, {"softmax", "leaf"});
  Tensor other_dtype = zeros({2}, {DType::F64});
  check_error([&] { softmax_into(other_dtype, x); }, {"f32", "f64"});
  Tensor kept = ones({2});
  check_error([&] { softmax_into(kept, x, 3); }, {"axis 3"});
  check_close(x, {0, 1}, 0);
  check_close(kept, {1, 1}, 0);

  Tensor saved = exp(x);
  softmax_into(saved, saved);
  check_error([&] { backward(sum(saved)); }, {"exp", "changed in place"});

  Tensor leaf_view = reshape(x, {1, 2});
  check_error([&] { softmax_into(leaf_view, leaf_view); }, {"leaf"});

  const Tensor buffer = zeros({4});
  Tensor first = slice(buffer, 0, 0, 2);
  Tensor second = slice(buffer, 0, 2, 4);
  softmax_into(first, x);
  check_error([&] { sum(buffer); }, {"another view"});
  log_softmax_into(second, kept);
  check_error([&] { softmax_loss(first, ones({2}), Loss::CrossEntropy); }, {"must come from"});

  Tensor hidden = x * 2;
  const Tensor old_view = reshape(hidden, {1, 2});
  softmax_into(hidden, hidden);
  check_error([&] { sum(old_view); }, {"sum", "another view"});
  softmax_into(hidden, kept);
  CHECK_FALSE(hidden.requires_grad());
}

TEST_CASE("the vendor's softmax agrees with ours, except on masked rows") {
  for (const Shape& shape : {Shape{2, 3, 4, 5}, Shape{63, 18}, Shape{9, 4095}}) {
    for (const int axis : {-1, 0, 1}) {
      for (const auto op : {softmax, log_softmax}) {
        const Tensor x = randn(shape).require_grad();
        const Tensor upstream = randn(shape);
        const auto outcome = [&] {
          const Tensor y = op(x, axis);
          return concat({y, grad(y + op(x, axis), {x}, upstream)[0]}, 0).to_vector<double>();
        };
        const Values ours = outcome();
        const UseVendor vendor;
        check_close(outcome(), ours, 2e-5);
      }
    }
  }
  const UseVendor vendor;
  CHECK(softmax(full({1, 2}, -inf)).to_vector<double>() != Values{0, 0});
}

TEST_SUITE_END();
