#include <algorithm>
#include <cmath>

#include "support/testing.h"

TEST_SUITE_BEGIN("ops");

TEST_CASE("cross-entropy's worked values") {
  const Tensor x = f32({0, 1, 2}, {1, 3}).require_grad();
  const Tensor plain = cross_entropy(x, ids({0}));
  check_close(plain, {2.407606});
  check_close(grad(plain, {x})[0], {-0.909969, 0.244728, 0.665241});
  const Tensor smoothed = cross_entropy(x, ids({0}), {.smoothing = 0.1});
  check_close(smoothed, {2.307606});
  check_close(grad(smoothed, {x})[0], {-0.843303, 0.211395, 0.631908});
  check_close(grad(10 * cross_entropy(x, ids({0})), {x})[0], {-9.09969, 2.44728, 6.65241}, 2e-6);

  const Tensor y = log_softmax(x);
  const Tensor shared = sum(y * y) - sum(slice(y, 1, 0, 1));
  check_close(shared, {10.351670});
  check_close(grad(shared, {x})[0], {-4.964816, -0.503596, 5.468412});
}

TEST_CASE("a long run of -inf does not spoil its row") {
  Values row(4096, -inf);
  Values expected(4096, 0);
  row.insert(row.end(), {0, 0});
  expected.insert(expected.end(), {0.5, 0.5});
  check_close(softmax(f32(row, {4098})), expected);
}

TEST_CASE("a row of -inf is masked, but not if it holds a NaN") {
  const Tensor masked = full({1, 3}, -inf).require_grad();
  check_close(softmax(masked), {0, 0, 0});
  check_close(log_softmax(masked), {-inf, -inf, -inf});
  check_close(cross_entropy(masked, ids({1})), {inf});
  for (const Tensor& result : {softmax(masked), log_softmax(masked),
                               cross_entropy(masked, ids({1}), {.smoothing = 0.1})}) {
    check_close(grad(sum(result), {masked})[0], {0, 0, 0});
  }
  const Tensor spoilt = f32({-inf, not_a_number, -inf}, {1, 3});
  check_close(softmax(spoilt), Values(3, not_a_number));
  check_close(log_softmax(spoilt), Values(3, not_a_number));
  check_close(cross_entropy(spoilt, ids({0})), {not_a_number});
}

TEST_CASE("huge logits and impossible classes") {
  check_close(cross_entropy(f32({1e8, 1e8}, {1, 2}), ids({1})), {0.693147});
  const Tensor x = f32({-inf, 0}, {1, 2}).require_grad();
  const Tensor loss = cross_entropy(x, ids({1}));
  check_close(loss, {0});
  check_close(grad(loss, {x})[0], {0, 0});
}

TEST_CASE("rows of every width sum to 1") {
  for (int64_t width = 1; width <= 1100; ++width) {
    check_close(sum(softmax(randn({3, width}) * 5), 1), {1, 1, 1});
  }
}

TEST_CASE("padding adds nothing, whatever its logits hold") {
  for (const double filler : {10.0, not_a_number, inf}) {
    const Tensor x = f32({0, 0, 0, filler}, {2, 2}).require_grad();
    const Tensor loss = cross_entropy(x, ids({0, -100}), {.smoothing = 0.2});
    check_close(loss, {0.693147});
    check_close(grad(loss, {x})[0], {-0.4, 0.4, 0, 0});
    const Tensor identity = f32({1, 0, 0, 1}, {2, 2}).require_grad();
    const std::vector<Tensor> projected =
        grad(linear_cross_entropy(x, identity, ids({0, -100}), {.smoothing = 0.2}), {x, identity});
    check_close(projected[0], {-0.4, 0.4, 0, 0});
    check_close(projected[1], {0, 0, 0, 0});
    const Tensor nothing = cross_entropy(x, ids({1, 1}), {.ignore_index = 1});
    check_close(nothing, {0});
    check_close(grad(nothing, {x})[0], {0, 0, 0, 0});
  }
}

TEST_CASE("bad axes, labels and shapes are errors that name them") {
  const Tensor x = zeros({2, 3});
  check_error([&] { softmax(x, 2); }, {"softmax", "axis 2", "[2, 3]"});
  check_error([&] { log_softmax(x, -3); }, {"log_softmax", "axis -3", "[2, 3]"});
  check_error([&] { cross_entropy(x, ids({0, 3})); }, {"label 3", "row 1", "3 classes"});
  check_error([&] { cross_entropy(x, ids({-4, 0})); }, {"label -4", "row 0", "3 classes"});
  check_error([&] { linear_cross_entropy(x, zeros({5, 3}), ids({0, 5})); },
              {"linear_cross_entropy", "label 5", "row 1", "5 classes"});
  check_error([&] { cross_entropy(x, ids({0})); }, {"cross_entropy", "[2, 3]", "[1]"});
  check_error([&] { cross_entropy(x, zeros({2})); }, {"labels must be integers", "f32"});
  check_error([&] { cross_entropy(x, ids({0, 0}), {.smoothing = 2}); }, {"smoothing", "2"});
}

TEST_CASE("logits and gold are unchanged after backward") {
  const Tensor x = f32({0, 1, 2}, {1, 3}).require_grad();
  const Tensor gold = ids({2});
  backward(3 * cross_entropy(x, gold));
  check_close(x, {0, 1, 2}, 0);
  check_close(gold, {2}, 0);
}

TEST_CASE("many chunks, and logits too large for the cache, agree with small pieces") {
  const int64_t classes = classes_for_chunks();
  const int64_t rows = 2 * rows_in_a_chunk() + 6;
  const Tensor x = randn({rows, 5}).require_grad();
  const Tensor weight = randn({classes, 5}).require_grad();
  const Tensor bias = randn({classes}).require_grad();
  // Padding in each chunk, but too little to drop.
  const Tensor labels = arange(rows) % std::min(rows / 3, classes);
  const LossOptions options{.smoothing = 0.1, .ignore_index = 7, .reduction = Reduction::Sum};

  Tensor in_pieces = zeros({});
  for (int64_t row = 0; row < rows; row += 103) {
    const int64_t end = std::min(row + 103, rows);
    in_pieces = in_pieces + cross_entropy(linear(slice(x, 0, row, end), weight, bias),
                                          slice(labels, 0, row, end), options);
  }
  const std::vector<Tensor> expected = grad(in_pieces, {x, weight, bias});

  MemoryPool pool;
  const Tensor fused = [&] {
    const UsePool use(pool);
    return linear_cross_entropy(x, weight, bias, labels, options);
  }();
  CHECK(pool.stats().peak_in_use < static_cast<std::size_t>(rows * classes) * sizeof(float) / 2);
  for (const Tensor& loss : {fused, cross_entropy(linear(x, weight, bias), labels, options)}) {
    check_close(loss, in_pieces.to_vector<double>());
    const std::vector<Tensor> actual = grad(loss, {x, weight, bias});
    for (int i = 0; i < 3; ++i) check_close(actual[i], expected[i].to_vector<double>(), 1e-4);
  }
  check_close(sum(softmax(detach(linear(x, weight))), 1), Values(rows, 1), 2e-6);
}

TEST_CASE("a projected loss that is mostly padding agrees with the plain one, and costs less") {
  constexpr int64_t classes = 701;
  const Tensor labels =
      masked_fill(to(rand({4, 50}) * classes, DType::I64), rand({4, 50}) < 0.8, -100);
  const Tensor clean = transpose(randn({50, 4, 9}, {DType::F64}), 0, 1).require_grad();
  const Tensor x = masked_fill(clean, unsqueeze(labels < 0, -1), not_a_number);
  const Tensor weight = randn({classes, 9}, {DType::F64}).require_grad();
  const Tensor bias = randn({classes}, {DType::F64}).require_grad();
  for (const Reduction reduction : {Reduction::Mean, Reduction::Sum, Reduction::None}) {
    LossOptions options{.smoothing = 0.1, .reduction = reduction};
    options.row_weights = relu(randn({4, 50}, {DType::F64}));
    options.class_weights = rand({classes}, {DType::F64});
    const Tensor plain = cross_entropy(linear(clean, weight, bias), labels, options);
    const Tensor fused = linear_cross_entropy(x, weight, bias, labels, options);
    REQUIRE(fused.shape() == plain.shape());
    check_close(fused, plain.to_vector<double>(), 1e-12);
    const Tensors expected = grad(3 * sum(plain), {clean, weight, bias});
    const Tensors actual = grad(3 * sum(fused), {clean, weight, bias}, {.retain_graph = true});
    for (int i = 0; i < 3; ++i) check_close(actual[i], expected[i].to_vector<double>(), 1e-12);
  }
  check_close(linear_cross_entropy(x, weight, labels * 0 - 100), {0});

  if (default_device() != Device::cpu()) return;
  MemoryPool pool;
  const UsePool use(pool);
  linear_cross_entropy(x, weight, bias, labels);
  CHECK(pool.stats().peak_in_use < labels.numel() * classes * sizeof(double) / 2);
}

TEST_SUITE_END();

TEST_CASE("more than 2^31 logits" * doctest::test_suite("huge")) {
  constexpr int64_t rows = 42800;
  const Tensor losses = cross_entropy(zeros({rows, 50257}), zeros({rows}, {DType::I64}),
                                      {.reduction = Reduction::None});
  check_close(slice(losses, 0, -1, rows), {10.8249}, 1e-5);
}
