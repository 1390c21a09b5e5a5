// The loss rules, on every kind of scores and every form of gold.
#include <algorithm>
#include <cmath>
#include <random>

#include "support/testing.h"

namespace {

constexpr Loss rules[] = {Loss::CrossEntropy, Loss::SquaredErrorShortcut, Loss::SquaredError,
                          Loss::OneHotError, Loss::KlDivergence};

/// The same values as entries, out of order, with each one split in two.
SparseTensor as_sparse(const Tensor& dense) {
  const Values all = dense.to_vector<double>();
  const Strides strides = packed_strides(dense.shape());
  Ids coordinates;
  Values values;
  for (int half = 0; half < 2; ++half) {
    for (int64_t flat = dense.numel() - 1; flat >= 0; --flat) {
      if (all[flat] == 0) continue;
      for (int axis = 0; axis < dense.rank(); ++axis)
        coordinates.push_back(flat / strides[axis] % dense.size(axis));
      values.push_back(all[flat] / 2);
    }
  }
  const int64_t count = std::ssize(values);
  return sparse(from_values(coordinates, {count, dense.rank()}), from_values(values, {count}),
                dense.shape());
}

/// A random loss. Its tensors of gold and weights are held as [outer, classes, inner].
struct Trial {
  Shape shape, rows;
  RowLayout layout{};
  Loss rule;
  LossOptions options;
  Tensor gold, present;
  std::vector<Gold> forms;

  explicit Trial(std::mt19937& random) : rule(rules[random() % 5]) {
    constexpr int64_t sizes[] = {1, 2, 3, 5, 9, 17, 41};
    for (auto rank = 1 + random() % 3; rank > 0; --rank) shape.push_back(sizes[random() % 7]);
    const int axis = static_cast<int>(random() % shape.rank());
    options.axis = Axis(axis, random() % 4 == 0);
    options.reduction = static_cast<Reduction>(random() % 3);
    const ClassAxes axes("test", shape, options.axis);
    rows = axes.rows;
    layout = axes.layout;
    const auto [outer, classes, inner, gap] = layout;
    if (random() % 2 == 0 && rule != Loss::OneHotError) options.smoothing = 0.125;
    if (random() % 2 == 0) options.row_weights = to(to(rand(rows) * 3, DType::I64), DType::F64);
    if (random() % 2 == 0 && rule == Loss::CrossEntropy)
      options.class_weights = rand({classes}, {DType::F64}) + 0.5;

    const bool one_hot = random() % 2 == 0;
    Values values(shape.numel());
    Values is_present(layout.rows());
    Ids labels(layout.rows(), default_ignore_index);
    for (int64_t row = 0; row < layout.rows(); ++row) {
      if (random() % 5 == 0) continue;
      is_present[row] = 1;
      for (int entry = 0; entry < (one_hot ? 1 : 3); ++entry) {
        labels[row] = static_cast<int64_t>(random() % classes);
        values[(row / inner * classes + labels[row]) * inner + row % inner] +=
            one_hot ? 1 : 0.25 * (entry + 1);
      }
    }
    gold = from_values(values, {outer, classes, inner});
    present = from_values(is_present, {outer, 1, inner});
    forms = {reshape(gold, shape), as_sparse(reshape(gold, shape))};
    if (one_hot) forms.emplace_back(from_values(labels, rows));
  }

  /// The definition, in elementwise ops and sums.
  Tensor composite(const Tensor& logits, const Tensor& raw_gold) const {
    const auto [outer, classes, inner, gap] = layout;
    const Tensor x = reshape(logits, gold.shape());
    const Tensor y = x - log(sum(exp(x), 1, true));
    const Tensor class_weights = options.class_weights.defined()
                                     ? reshape(options.class_weights, {classes, 1})
                                     : ones({}, x.options());
    const Tensor g =
        (raw_gold * (1 - options.smoothing) + options.smoothing / static_cast<double>(classes)) *
        class_weights;
    const Tensor residual = exp(y) - g;
    Tensor terms = -g * y;
    if (rule == Loss::KlDivergence) terms = terms + g * log(g + 1e-300);
    if (rule == Loss::SquaredError) terms = residual * residual / 2;
    if (rule == Loss::OneHotError)
      terms = residual * residual / 2 * to(to(g, DType::I64), DType::F64);
    if (rule == Loss::SquaredErrorShortcut)
      terms = detach(residual * residual / 2) + detach(residual) * (x - detach(x));

    const Tensor weights = options.row_weights.defined()
                               ? present * reshape(options.row_weights, present.shape())
                               : present;
    Tensor losses = reshape(sum(terms, 1, true) * weights, rows);
    if (options.reduction == Reduction::None) return losses;
    if (options.reduction == Reduction::Sum) return sum(losses);
    const Tensor count =
        sum(options.class_weights.defined() ? weights * raw_gold * class_weights : weights);
    return count.item<double>() == 0 ? sum(losses) : sum(losses) / count;
  }

  /// Every way to write this loss on logits.
  std::vector<std::function<Tensor(const Tensor&)>> spellings(const Gold& form) const {
    const Axis axis = options.axis;
    std::vector<std::function<Tensor(const Tensor&)>> all;
    for (const auto op : {softmax, log_softmax}) {
      all.emplace_back(
          [=, this](auto& x) { return softmax_loss(op(x, axis), form, rule, options); });
    }
    const auto plainly = [&](auto loss, auto op) {
      all.emplace_back([=, this](auto& x) { return loss(op(x, axis), form, options); });
      all.emplace_back(
          [=, this](auto& x) { return loss(clone(op(x, axis)), form, options); });  // not fused
    };
    if (rule == Loss::SquaredError) plainly(squared_error, softmax);
    if (rule == Loss::KlDivergence) plainly(kl_div, log_softmax);
    if (rule != Loss::CrossEntropy) return all;
    plainly(nll_loss, log_softmax);
    plainly(log_loss, softmax);
    all.emplace_back([=, this](auto& x) { return cross_entropy(x, form, options); });
    if (axis.index == shape.rank() - 1) {
      all.emplace_back([=, this](auto& x) {
        const Tensor identity = identity_matrix(layout.classes, x.dtype());
        return linear_cross_entropy(x, identity, form, options);
      });
    }
    return all;
  }

  static Tensor identity_matrix(int64_t size, DType dtype) {
    Tensor matrix = zeros({size, size}, {dtype});
    fill(matrix.view({size}, {size + 1}), 1);
    return matrix;
  }
};

}  // namespace

TEST_SUITE_BEGIN("ops");

TEST_CASE("every spelling of a loss, with every form of gold, equals its definition") {
  const Threads threads(3);
  std::mt19937 random(1);
  manual_seed(1);
  for (int number = 0; number < 400; ++number) {
    const Trial trial(random);
    const auto dtype = static_cast<DType>(number % 4);
    const double tolerance = std::array{2e-5, 1e-11, 1e-2, 8e-2}[number % 4];
    INFO("trial " << number << ": " << to_string(trial.shape) << " " << to_string(dtype) << " rule "
                  << static_cast<int>(trial.rule));
    const Tensor x = to(rand(trial.shape) * 2, dtype).require_grad();
    const Tensor exact_x = to(detach(x), DType::F64).require_grad();
    const Tensor expected = trial.composite(exact_x, trial.gold);
    const Tensor upstream = to(to(rand(expected.shape()), DType::BF16), DType::F64);
    const Values gradient = grad(expected, {exact_x}, upstream)[0].to_vector<double>();
    check_close(sum(reshape(softmax(x, trial.options.axis), trial.gold.shape()), 1),
                Values(trial.layout.rows(), 1), tolerance);

    for (const Gold& form : trial.forms) {
      for (const auto& spelling : trial.spellings(form)) {
        const Tensor loss = spelling(x);
        CHECK(loss.shape() == expected.shape());
        check_close(loss, expected.to_vector<double>(), tolerance);
        check_close(grad(loss, {x}, to(upstream, loss.dtype()))[0], gradient, tolerance);
      }
      const Values summed =
          grad(sum(trial.composite(exact_x, trial.gold)), {exact_x})[0].to_vector<double>();
      check_close(softmax_backward(softmax(x, trial.options.axis), form, trial.rule, trial.options),
                  summed, tolerance);
      check_close(
          log_softmax_backward(log_softmax(x, trial.options.axis), form, trial.rule, trial.options),
          summed, tolerance);
    }
  }
}

TEST_CASE("dense gold gets its gradient") {
  std::mt19937 random(2);
  for (int number = 0; number < 150; ++number) {
    const Trial trial(random);
    if (trial.rule == Loss::SquaredErrorShortcut) continue;  // its definition detaches the gold
    INFO("trial " << number);
    const Tensor x = randn(trial.shape, {DType::F64});
    const Tensor gold = (trial.gold + trial.present * 0.125).require_grad();
    const Values expected = grad(3 * sum(trial.composite(x, gold)), {gold})[0].to_vector<double>();
    for (const auto& spelling : trial.spellings(reshape(gold, trial.shape))) {
      check_close(grad(3 * sum(spelling(x)), {gold})[0], expected, 1e-10);
    }
  }
}

TEST_CASE("the rules' worked values") {
  const Tensor x = f32({0, 1, 2}, {1, 3}).require_grad();
  const auto check = [&](Loss rule, const Gold& gold, double value, const Values& gradient) {
    for (const Tensor& y : {softmax(x), log_softmax(x)}) {
      const Tensor loss = softmax_loss(y, gold, rule);
      check_close(loss, {value});
      check_close(grad(loss, {x})[0], gradient);
    }
    check_close(softmax_backward(softmax(x), gold, rule), gradient);
    check_close(log_softmax_backward(log_softmax(x), gold, rule), gradient);
    const Inference inference;
    check_close(softmax_loss(log_softmax(x), gold, rule), {value});
  };
  check(Loss::CrossEntropy, ids({0}), 2.407606, {-0.909969, 0.244728, 0.665241});
  check(Loss::SquaredErrorShortcut, ids({0}), 0.665241, {-0.909969, 0.244728, 0.665241});
  check(Loss::SquaredError, ids({0}), 0.665241, {-0.119784, -0.043019, 0.162803});
  check(Loss::OneHotError, ids({0}), 0.414022, {-0.074549, 0.020049, 0.054500});
  check(Loss::CrossEntropy, sparse_rows(reshape(ids({0, 2}), {1, 2}), f32({0.7, 0.3}, {1, 2}), 3),
        1.807606, {-0.609969, 0.244728, 0.365241});
  check(Loss::CrossEntropy, f32({1, 1, 0}, {1, 3}), 3.815212, {-0.819939, -0.510543, 1.330482});
}

TEST_CASE("fusion stays exact when the softmax has other users, or is looked at") {
  const Tensor x = f32({0, 1, 2}, {1, 3}).require_grad();
  const Tensor y = log_softmax(x);
  const Tensor loss = nll_loss(y, ids({0})) + sum(y * y);
  check_close(loss, {10.351670});
  const std::vector<Tensor> gradients = grad(loss, {x, y});
  check_close(gradients[0], {-4.964816, -0.503596, 5.468412});
  check_close(gradients[1], {-5.815212, -2.815212, -0.815212});

  const Tensor p = softmax(x);
  backward(2 * log_loss(p, ids({0})) + squared_error(p, ids({0})));
  check_close(x.grad(), {-1.939722, 0.446438, 1.493285});
}

TEST_CASE("a probability of 0 still has its gradient, through a reshape too") {
  const Tensor x = f32({0, 200}, {1, 1, 2}).require_grad();
  const Tensor loss = log_loss(reshape(softmax(x), {1, 2}), ids({0}));
  check_close(loss, {inf});
  check_close(grad(loss, {x})[0], {-1, 1});
}

TEST_CASE("masked rows, impossible classes and padding, in every form and spelling") {
  for (const int64_t copies : {1, 8}) {
    const auto repeated = [&](const Tensor& part) { return concat(std::vector(copies, part), 0); };
    const Tensor x = repeated(f32({-inf, 0, -inf, -inf, not_a_number, 0}, {3, 2})).require_grad();
    const Tensor dense = repeated(f32({0, 1, 1, 0, 0, 0}, {3, 2}));
    const LossOptions each{.reduction = Reduction::None};
    for (const Gold& gold :
         {Gold(dense), Gold(as_sparse(dense)), Gold(repeated(ids({1, 0, -100})))}) {
      for (const Tensor& losses :
           {cross_entropy(x, gold, each), nll_loss(log_softmax(x), gold, each),
            nll_loss(clone(log_softmax(x)), gold, each), log_loss(softmax(x), gold, each)}) {
        check_close(losses, repeated(f32({0, inf, 0}, {3})).to_vector<double>());
        check_close(grad(sum(losses), {x})[0], Values(6 * copies, 0));
      }
      for (const Loss rule : rules)
        check_close(softmax_backward(softmax(x), gold, rule), Values(6 * copies, 0));
    }
  }
}

TEST_CASE("a class that both student and teacher rule out spoils neither's gradient") {
  const Tensor student = f32({-inf, 0, 0}, {1, 3}).require_grad();
  const Tensor teacher = f32({-inf, 0, 0}, {1, 3}).require_grad();
  for (const Tensor& gradient : grad(cross_entropy(student, softmax(teacher)), {student, teacher}))
    check_close(gradient, {0, 0, 0});
}

TEST_CASE("sparse gold with an empty row") {
  const Tensor x = expand(f32({0, 1, 2}, {3}), {3, 3});
  const SparseTensor gold = sparse(reshape(ids({0, 0, 0, 2, 2, 2, 2, 0}), {4, 2}),
                                   f32({0.7, 0.3, 0.7, 0.3}, {4}), {3, 3});
  check_close(cross_entropy(x, gold, {.reduction = Reduction::None}), {1.807606, 0, 1.007606});
  check_close(cross_entropy(x, gold), {1.407606});
}

TEST_CASE("f16: a long mean does not overflow, and a scaled loss does not underflow") {
  const Tensor x = zeros({20000, 100}, {DType::F16}).require_grad();
  const Tensor loss = cross_entropy(x, zeros({20000}, {DType::I64}));
  check_close(loss, {4.605170});
  check_close(slice(slice(grad(20000 * loss, {x})[0], 0, 0, 1), 1, 0, 2), {-0.99, 0.01}, 2e-4);
}

TEST_CASE("the fused backward makes no dense gradient for y, and no dense gold") {
  constexpr int64_t rows = 64;
  constexpr int64_t classes = 1000;
  const Tensor x = randn({rows, classes}).require_grad();
  const Ranked best = topk(randn({rows, classes}), 8);
  const auto peak_in_tensors = [&](const std::function<Tensor()>& loss) {
    const MemoryPool pool;
    const UsePool use(pool);
    grad(3 * loss(), {x});
    return std::lround(static_cast<double>(pool.stats().peak_in_use) /
                       (rows * classes * sizeof(float)));
  };
  for (const Gold& gold :
       {Gold(argmax(x, 1)), Gold(sparse_rows(best.indices, softmax(best.values), classes))}) {
    CHECK(peak_in_tensors([&] { return cross_entropy(x, gold); }) == 1);
    CHECK(peak_in_tensors([&] { return nll_loss(log_softmax(x), gold); }) == 2);  // y and dx
    CHECK(peak_in_tensors([&] { return log_loss(softmax(x), gold); }) == 2);
    for (const Loss rule : rules)
      CHECK(peak_in_tensors([&] { return softmax_loss(softmax(x), gold, rule); }) == 2);
    CHECK(peak_in_tensors(
              [&] { return nll_loss(reshape(clone(log_softmax(x)), x.shape()), gold); }) == 3);
  }
}

TEST_CASE("a projection in many chunks, with soft gold") {
  const int64_t rows = rows_in_a_chunk() + 88;
  const int64_t classes = classes_for_chunks();
  const Tensor x = randn({rows, 2}).require_grad();
  const Tensor weight = randn({classes, 2});
  const Tensor dense = rand({rows, classes}) / static_cast<double>(classes);
  const Ranked best = topk(dense, 3);
  const LossOptions options{.reduction = Reduction::None, .row_weights = rand({rows})};
  for (const Gold& gold :
       {Gold(dense), Gold(sparse_rows(best.indices, softmax(best.values), classes))}) {
    const Tensor fused = linear_cross_entropy(x, weight, gold, options);
    const Tensor plain = cross_entropy(linear(x, weight), gold, options);
    check_close(fused, plain.to_vector<double>(), 1e-5);
    check_close(grad(sum(fused), {x})[0], grad(sum(plain), {x})[0].to_vector<double>(), 1e-4);
  }
}

TEST_CASE("bad gold and options are errors that name them, and change nothing") {
  const Tensor x = ones({2, 3}).require_grad();
  const Tensor labels = ids({0, 1});
  const auto entry = [](const Ids& at, const Shape& shape) {
    return sparse(reshape(ids(at), {1, 2}), ones({1}), shape);
  };
  check_error([&] { cross_entropy(x, entry({1, 3}, {2, 3})); }, {"entry 0", "[1, 3]", "[2, 3]"});
  check_error([&] { kl_div(x, entry({-1, 0}, {2, 3})); }, {"kl_div", "[-1, 0]"});
  check_error([&] { cross_entropy(x, entry({0, 0}, {2, 4})); },
              {"sparse gold", "[2, 3]", "[2, 4]"});
  check_error([&] { entry({0, 0}, {2, 3, 4}); }, {"sparse", "[entries, 3]"});
  check_error(
      [&] {
        cross_entropy(x, sparse_rows(reshape(labels, {2, 1}), ones({2, 1}).require_grad(), 3));
      },
      {"values", "gradient"});
  check_error([&] { nll_loss(x, ones({3, 2})); }, {"nll_loss", "dense gold", "[3, 2]"});
  check_error([&] { log_loss(x, ids({0, 3})); }, {"log_loss", "label 3", "row 1"});
  check_error([&] { nll_loss(x, labels, {.axis = 2}); }, {"axis 2", "[2, 3]"});
  check_error([&] { nll_loss(arange(3), labels); }, {"nll_loss", "i64"});
  check_error([&] { cross_entropy(x, labels, {.row_weights = ones({3})}); },
              {"row weights", "[3]"});
  check_error([&] { cross_entropy(x, labels, {.class_weights = ones({2})}); },
              {"class weights", "[2]"});
  check_error([&] { squared_error(x, labels, {.class_weights = ones({3})}); },
              {"only cross-entropy"});
  check_error([&] { softmax_loss(softmax(x), labels, Loss::OneHotError, {.smoothing = 0.1}); },
              {"OneHotError"});
  check_error([&] { softmax_loss(x, labels, Loss::CrossEntropy); }, {"must come from softmax"});
  check_error([&] { softmax_loss(softmax(x, 0), labels, Loss::SquaredErrorShortcut); },
              {"same axis"});
  check_error([&] { softmax_loss(softmax(x, 0), labels, Loss::CrossEntropy); }, {"same axis"});
  check_error([&] { softmax_loss(Tensor(), labels, Loss::CrossEntropy); }, {"softmax_loss"});
  check_error([&] { log_softmax_backward(softmax(x), labels, Loss::CrossEntropy); },
              {"comes from softmax"});
  check_close(x, Values(6, 1), 0);
  CHECK_FALSE(x.grad().defined());

  const Tensor loss = nll_loss(log_softmax(x), labels);
  fill(labels, 2);
  check_error([&] { backward(loss); }, {"nll_loss", "changed in place"});
}

TEST_SUITE_END();
