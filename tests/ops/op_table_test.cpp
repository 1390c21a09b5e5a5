#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "ops/op_inputs.h"

namespace {

using reference::Array;

double dot(const Values& a, const Values& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

template <class Check>
void for_each_dtype_and_layout(const Check& check) {
  for (const DType dtype : {DType::F64, DType::F32}) {
    for (const Layout layout : layouts) {
      INFO(to_string(dtype) << ", layout " << static_cast<int>(layout));
      check(dtype, layout);
    }
  }
}

}  // namespace

TEST_SUITE_BEGIN("ops");

TEST_CASE("results match the reference, and inputs stay as they were") {
  for_each_case([](const OpCase& test, const Arrays& inputs, std::mt19937&) {
    const Array expected = test.expected(inputs);
    for_each_dtype_and_layout([&](DType dtype, Layout layout) {
      const Tensors tensors = as_leaves(inputs, dtype, layout);
      const Tensor result = test.op(tensors);
      CHECK(result.shape() == Shape(expected.shape));
      CHECK(result.dtype() == test.discrete.value_or(dtype));
      check_close(result, expected.values, tolerance(dtype, inputs));
      for (std::size_t i = 0; i < inputs.size(); ++i) check_close(tensors[i], inputs[i].values, 0);

      const NoGrad no_grad;
      check_close(test.op(tensors), result.to_vector<double>(), 0);
    });
  });
}

TEST_CASE("f16 and bf16 give f64's results and gradients, within their rounding") {
  for_each_case([](const OpCase& test, const Arrays& inputs, std::mt19937&) {
    for (const DType dtype : {DType::F16, DType::BF16}) {
      INFO(to_string(dtype));
      const Tensors narrow = as_leaves(inputs, dtype);
      Tensors wide;
      for (const Tensor& x : narrow) wide.push_back(to(detach(x), DType::F64).require_grad());
      const auto outcome = [&](const Tensors& x) {
        const Tensor y = test.op(x);
        Tensors all = test.discrete ? Tensors() : grad(y, x, full(y.shape(), 0x1p-4, y.options()));
        all.push_back(y);
        return all;
      };
      const Tensors actual = outcome(narrow);
      const Tensors expected = outcome(wide);
      for (std::size_t i = 0; i < actual.size(); ++i) {
        check_close(actual[i], to(expected[i], actual[i].dtype()).to_vector<double>(),
                    dtype == DType::F16 ? 2e-3 : 2e-2);
      }
    }
  });
}

TEST_CASE("special values come out as in the reference") {
  for_each_case([](const OpCase& test, const Arrays& inputs, std::mt19937& random) {
    if (!is_small(inputs)) return;
    for (std::size_t which = 0; which < std::min(inputs.size(), test.special_inputs); ++which) {
      for (const double special : {not_a_number, inf, -inf, 0.0, -1.0, test.huge, -test.huge}) {
        if (inputs[which].values.empty()) continue;
        INFO(special << " in input " << which);
        Arrays changed = inputs;
        changed[which].values[random() % changed[which].values.size()] =
            static_cast<float>(special);
        Values expected = test.expected(changed).values;
        check_close(test.op(as_leaves(changed, DType::F64)), expected, 1e-12);
        for (double& value : expected) value = static_cast<float>(value);
        check_close(test.op(as_leaves(changed, DType::F32)), expected, 1e-5);
      }
    }
  });
}

TEST_CASE("gradients match finite differences, element by element") {
  for_each_case([](const OpCase& test, const Arrays& inputs, std::mt19937&) {
    if (is_small(inputs) && !test.discrete)
      CHECK_NOTHROW(gradcheck(test.op, as_leaves(inputs, DType::F64)));
  });
}

TEST_CASE("gradients match the reference's slope, in every layout, alone and when added to") {
  for_each_case([](const OpCase& test, const Arrays& inputs, std::mt19937& random) {
    if (test.discrete) return;
    const Array upstream = random_array(test.expected(inputs).shape, false, random);
    const Tensors leaves = as_leaves(inputs, DType::F64);
    const Tensors exact =
        grad(test.op(leaves), leaves, as_tensor(upstream, DType::F64, Layout::Packed));

    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Array direction = random_array(inputs[i].shape, false, random);
      const auto moved_by = [&](double step) {
        Arrays moved = inputs;
        moved[i] =
            reference::zip(inputs[i], direction, [&](double x, double d) { return x + step * d; });
        return dot(test.expected(moved).values, upstream.values);
      };
      check_close({dot(exact[i].to_vector<double>(), direction.values)},
                  {(moved_by(1e-6) - moved_by(-1e-6)) / 2e-6}, 1e-5);

      Tensors one_leaf = as_leaves(inputs, DType::F64);
      for (std::size_t other = 0; other < inputs.size(); ++other)
        one_leaf[other].require_grad(other == i);
      backward(test.op(one_leaf), as_tensor(upstream, DType::F64, Layout::Packed));
      check_close(one_leaf[i].grad(), exact[i].to_vector<double>(), 1e-12);
    }

    for_each_dtype_and_layout([&](DType dtype, Layout layout) {
      const Tensors tensors = as_leaves(inputs, dtype, layout);
      const Tensor dy = as_tensor(upstream, dtype, layout);
      for (const double passes : {1, 2}) {
        backward(test.op(tensors), dy);
        for (std::size_t i = 0; i < inputs.size(); ++i) {
          check_close(tensors[i].grad() / passes, exact[i].to_vector<double>(),
                      tolerance(dtype, inputs));
        }
      }
      check_close(dy, upstream.values, 0);
    });
  });
}

TEST_SUITE_END();
