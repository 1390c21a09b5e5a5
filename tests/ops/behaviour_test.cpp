// What the table of op cases cannot say: errors, sharing, and accuracy over a whole range.
#include <algorithm>
#include <cmath>
#include <random>

#include "support/testing.h"

TEST_SUITE_BEGIN("ops");

TEST_CASE("wrong shapes and dtypes are errors that name the op and both") {
  const Tensor x = zeros({2, 3});
  const Tensor heads = zeros({1, 2, 3, 4});
  check_error([&] { x + zeros({4}); }, {"add", "[2, 3]", "[4]"});
  check_error([&] { mul(x, zeros({3}, {DType::F64})); }, {"mul", "f32", "f64"});
  check_error([&] { softmax(arange(3)); }, {"softmax", "i64"});
  check_error([&] { where(x, x, 0); }, {"where", "bool", "f32"});
  check_error([&] { masked_fill(arange(2), arange(2) > 0, -inf); }, {"masked_fill", "whole"});
  check_error([&] { masked_fill(zeros({3}), x > 0, 1); }, {"masked_fill", "[2, 3]", "[3]"});
  check_error([&] { sum(x, {1, -1}); }, {"sum", "twice"});
  check_error([&] { max(zeros({2, 0}), 1); }, {"max", "empty", "[2, 0]"});
  check_error([&] { permute(x, {0, 0}); }, {"permute", "twice"});
  check_error([&] { squeeze(x, 0); }, {"squeeze", "[2, 3]"});
  check_error([&] { split(x, {1, 1}, 1); }, {"split", "[1, 1]", "[2, 3]"});
  check_error([&] { stack({x, zeros({3})}); }, {"stack", "[2, 3]", "[3]"});
  check_error([&] { pad(x, {-1, 0}); }, {"pad", "[-1, 0]"});
  check_error([&] { gather(x, 1, reshape(ids({0, 3}), {2, 1})); }, {"gather", "index 3", "size 3"});
  check_error([&] { gather(x, 1, reshape(ids({0, 1}), {1, 2})); }, {"gather", "[1, 2]", "[2, 3]"});
  check_error([&] { scatter_add(x, 1, reshape(ids({0, -1}), {2, 1}), ones({})); },
              {"scatter_add", "index -1"});
  check_error([&] { index_select(x, 0, arange(2) > 0); }, {"index_select", "bool"});
  check_error([&] { one_hot(ids({4}), 4); }, {"one_hot", "index 4"});
  for (const Ids& place : {Ids{5, 0}, Ids{0, 2}})
    check_error([&] { matmul(sparse(from_values(place, {1, 2}), ones({1}), {5, 2}), x); },
                {"sparse matmul", "out of range"});
  check_error([&] { conv1d(zeros({1, 2, 3}), zeros({4, 3, 1})); },
              {"conv1d", "[1, 2, 3]", "[4, 3, 1]"});
  check_error([&] { conv1d(zeros({1, 2, 3}), zeros({4, 2, 4})); }, {"conv1d", "too few"});
  check_error([&] { rotary(x, x); }, {"rotary", "even"});
  check_error([&] { copy_into(x, 1, 2, zeros({2, 2})); }, {"copy_into", "[2, 2]", "position 2"});
  check_error([&] { copy_into(unfold(x, 1, 2), zeros({})); }, {"copy_into", "repeats"});
  check_error([&] { matmul(x, x); }, {"matmul", "[2, 3] and [2, 3]"});
  check_error([&] { linear(x, zeros({5, 4})); }, {"linear", "[2, 3]", "[5, 4]"});
  check_error([&] { linear(x, x, zeros({3})); }, {"linear", "bias", "[3]"});
  check_error([&] { layer_norm(x, zeros({2})); }, {"layer_norm", "[2, 3]", "[2]"});
  check_error([&] { reshape(x, {4, -1}); }, {"reshape", "[2, 3]", "[4, -1]"});
  check_error([&] { reshape(x, {-2, -3}); }, {"reshape"});
  check_error([&] { slice(x, 1, 2, 4); }, {"slice", "[2, 4)", "[2, 3]"});
  check_error([&] { expand(x, {3, 3}); }, {"expand", "[2, 3]", "[3, 3]"});
  check_error([&] { concat({x, zeros({3, 3})}, 1); }, {"concat", "[2, 3]", "[3, 3]"});
  check_error([&] { embedding(ids({0, 2}), x); }, {"embedding", "index 2", "position 1", "2 rows"});
  check_error([&] { attention(heads, x, x); }, {"attention", "[1, 2, 3, 4]", "[2, 3]"});
  check_error([&] { attention(heads, heads, heads, {.key_lengths = ids({4})}); }, {"key length 4"});
  check_error([&] { attention(heads, heads, heads, {.mask = x}); }, {"mask", "[2, 3]"});
  check_error([&] { matmul(x, Tensor()); }, {"matmul", "not defined"});
  check_error([&] { dropout(x, 1); }, {"dropout", "not 1"});
  check_error([&] { full({1}, 1e30, {DType::I64}); }, {"i64", "1e+30"});
  check_error([&] { to(x, Device::cuda(99)); }, {"cuda:99", "not available"});
}

TEST_CASE("f32 exp, log and tanh are within a few steps over their whole range") {
  const auto worst_error = [](const Tensor& x, Tensor (*op)(const Tensor&)) {
    const Tensor exact = op(to(x, DType::F64));
    return (to(op(x), DType::F64) - exact) / exact;
  };
  const Tensor ramp = arange(20000, {DType::F32}) / 20000 + 1e-5;
  const Values none(20000, 0);
  check_close(worst_error(ramp * 175.2 - 86.5, exp), none, 4e-7);
  check_close(worst_error(exp(ramp * 170 - 85), log), none, 4e-7);
  check_close(worst_error(exp(ramp * 30 - 27), tanh), none, 6e-7);
}

TEST_CASE("a query with no key left gives zeros and no NaN") {
  const Tensor x = randn({1, 1, 2, 4}).require_grad();
  const Tensor weight = randn({4, 4}).require_grad();
  const Tensor q = linear(x, weight);
  const Tensor y = attention(q, linear(x, weight), x, {.mask = f32({0, 0, -inf, -inf}, {2, 2})});
  check_close(slice(y, 2, 1, 2), {0, 0, 0, 0}, 0);
  const std::vector<Tensor> gradients = grad(sum(y), {q, weight});
  check_close(slice(gradients[0], 2, 1, 2), {0, 0, 0, 0}, 0);
  CHECK(std::isfinite(sum(gradients[1]).item<double>()));
}

TEST_CASE("reshape keeps the order of any view, and shares storage where it can") {
  std::mt19937 random(1);
  const std::vector<Shape> shapes = {{24},      {2, 12},      {4, 6},   {2, 3, 4},
                                     {3, 1, 8}, {2, 2, 3, 2}, {6, 4, 1}};
  for (int trial = 0; trial < 300; ++trial) {
    const Shape& shape = shapes[random() % shapes.size()];
    const auto any_axis = [&] { return static_cast<int>(random() % shape.rank()); };
    const int axis = any_axis();
    const Tensor view =
        transpose(slice(rand(shape.with(axis, shape[axis] + trial % 2)), axis, 0, shape[axis]),
                  any_axis(), any_axis());
    check_close(reshape(view, shapes[random() % shapes.size()]), view.to_vector<double>(), 0);
  }
  const Tensor x = zeros({6, 4});
  CHECK(reshape(transpose(x), {2, 2, 6}).bytes() == x.bytes());
}

TEST_CASE("conversion to integers truncates and saturates") {
  const Tensor x = f32({-1.9, 1.9, not_a_number, 1e30, -inf}, {5});
  CHECK(to(x, DType::I32).to_vector<int64_t>() == Ids{-1, 1, 0, INT32_MAX, INT32_MIN});
  CHECK(x.to_vector<int64_t>() == Ids{-1, 1, 0, INT64_MAX, INT64_MIN});
}

TEST_CASE("long sums do not drift") {
  const Tensor x = full({2'000'000, 2}, 0.1);
  check_close(mean(x, 0), {0.1, 0.1}, 2e-7);
  check_close(mean(x), {0.1}, 2e-7);
}

TEST_CASE("writing in place") {
  const Tensor x = arange(5, {DType::F32});
  copy_into(slice(x, 0, 1, 5), slice(x, 0, 0, 4));
  check_close(x, {0, 0, 1, 2, 3});
  fill(slice(x, 0, 3, 5), 7);
  check_close(x, {0, 0, 1, 7, 7});
  check_error([&] { copy_into(expand(x, {2, 5}), zeros({2, 5})); }, {"repeats"});
  check_error([&] { fill(x.require_grad(), 0); }, {"fill", "NoGrad"});
}

TEST_CASE("argmax takes the first maximum, or a NaN") {
  const Tensor x = f32({1, 5, 5, 9, not_a_number, 0, -inf, -inf, -inf}, {3, 3});
  check_close(argmax(x, 1), {1, 1, 0});
  check_close(argmax(x, 0), {1, 1, 0});
}

TEST_CASE("topk is sorted and stable, and passes gradients back") {
  const Tensor x = f32({1, 5, 3, 5, 0, not_a_number, 9, 2}, {2, 4}).require_grad();
  const auto [values, indices] = topk(x, 3);
  check_close(values, {5, 5, 3, not_a_number, 9, 2});
  check_close(indices, {1, 3, 2, 1, 2, 3});
  check_close(grad(values, {x}, f32({1, 2, 3, 4, 5, 6}, {2, 3}))[0], {0, 1, 3, 2, 0, 4, 5, 6});
  check_error([&] { topk(x, 5); }, {"topk", "5", "[2, 4]"});
}

TEST_CASE("random numbers have the right moments") {
  manual_seed(3);
  const Tensor uniform = rand({400, 500});
  const Tensor normal = randn({400, 500});
  check_close(mean(uniform), {0.5}, 2e-3);
  check_close(mean(uniform * uniform), {1.0 / 3}, 2e-3);
  check_close(mean(normal), {0}, 1e-2);
  check_close(mean(normal * normal), {1}, 1e-2);
  check_close(mean(slice(normal, 1, 0, 499) * slice(normal, 1, 1, 500)), {0}, 1e-2);
  check_close(mean(dropout(ones({400, 500}), 0.3)), {1}, 3e-3);
}

TEST_CASE("random numbers depend on the seed, step, rank and op, and on nothing else") {
  const auto draw = [](const RandomPosition& position, int threads) {
    const Threads use(threads);
    const RandomScope scope(position);
    return rand({50001}).to_vector<float>();
  };
  const auto first = draw({1, 2, 3}, 1);
  CHECK(first == draw({1, 2, 3}, 3));
  for (const RandomPosition& other : {RandomPosition{2, 2, 3}, {1, 3, 3}, {1, 2, 4}})
    CHECK(first != draw(other, 1));

  manual_seed(9);
  const auto expected = std::pair{rand({4}).to_vector<float>(), rand({4}).to_vector<float>()};
  CHECK(expected.first != expected.second);
  manual_seed(9);
  rand({4});
  draw({}, 1);
  CHECK(rand({4}).to_vector<float>() == expected.second);
}

TEST_CASE("Inference turns dropout off, and NoGrad does not") {
  const Tensor x = ones({64});
  const NoGrad no_grad;
  CHECK(std::ranges::count(dropout(x, 0.5).to_vector<float>(), 0) > 0);
  const Inference inference;
  check_close(dropout_add(x, x, 0.5), Values(64, 2), 0);
}

TEST_SUITE_END();
