// Integers, bools, and the accuracy of the functions over their whole ranges.
#include <algorithm>
#include <cmath>
#include <random>

#include "support/testing.h"

namespace {

/// Of both signs, evenly in the logarithm from `least` to `most`.
std::vector<float> spread(double least, double most, int count, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<float> values(count);
  for (float& x : values)
    x = static_cast<float>(
        std::exp(std::uniform_real_distribution(std::log(least), std::log(most))(random)) *
        (random() % 2 == 0 ? 1 : -1));
  return values;
}

/// The same, or within `steps` of f32's spacing.
bool is_near(double actual, double exact, double steps) {
  const double rounded = static_cast<float>(exact);
  if (!std::isfinite(rounded))
    return actual == rounded || (std::isnan(actual) && std::isnan(exact));
  return std::abs(actual - exact) <= steps * 0x1p-23 * std::abs(exact) + 1e-37;
}

void check_unary(Tensor (*op)(const Tensor&), double (*exact)(double), double most, double steps,
                 double slack = 0) {
  const std::vector<float> x = spread(1e-20, most, 20'000, 1);
  const Values y = op(from_values(x, {std::ssize(x)})).to_vector<double>();
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (!is_near(y[i], exact(x[i]), steps) && !(std::abs(y[i] - exact(x[i])) <= slack))
      FAIL(x[i] << " gives " << y[i] << ", not " << exact(x[i]));
  }
}

void check_binary(Tensor (*op)(const Operand&, const Operand&),
                  const std::function<double(double, double)>& exact, const std::vector<float>& a,
                  const std::vector<float>& b, double steps) {
  const Values y =
      op(from_values(a, {std::ssize(a), 1}), from_values(b, {std::ssize(b)})).to_vector<double>();
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double left = a[i / b.size()];
    const double right = b[i % b.size()];
    if (!is_near(y[i], exact(left, right), steps))
      FAIL(left << " and " << right << " give " << y[i] << ", not " << exact(left, right));
  }
}

}  // namespace

TEST_SUITE_BEGIN("ops");

TEST_CASE("f32 sin, cos, erf, log1p and softplus are within a few steps everywhere") {
  for (const double most : {10.0, 8000.0, 1e30}) {
    check_unary(weft::sin, ::sin, most, 4, 2e-9);
    check_unary(weft::cos, ::cos, most, 4, 2e-9);
  }
  check_unary(weft::tan, ::tan, 1.5, 6);
  check_unary(weft::erf, ::erf, 1e30, 6);
  check_unary(weft::log1p, ::log1p, 1e30, 5);
  check_unary(softplus, [](double x) { return x > 40 ? x : std::log1p(std::exp(x)); }, 80, 6);
}

TEST_CASE("f32 pow is within a few steps, and mod is exact") {
  const std::vector<float> special = {0,    -0.0F, 1,     -1,       2,         -2, 3,
                                      0.5F, -3,    1e10F, INFINITY, -INFINITY, NAN};
  const auto power = [](double a, double b) { return std::pow(a, b); };
  check_binary(weft::pow, power, spread(1e-30, 1e30, 200, 1), spread(1e-3, 30, 64, 2), 5);
  check_binary(weft::pow, power, spread(0.5, 2, 200, 1), spread(1, 100, 64, 2), 8);
  for (const float b : special) check_binary(weft::pow, power, special, {b}, 4);
  for (const float a : special)
    check_binary(weft::pow, power, {a}, {0, 1, -1, 2, -2, 3, 0.5F, -3, 7, -0.5F}, 4);
  const auto remainder = [](double a, double b) {
    const double r = std::fmod(a, b);
    return static_cast<float>(r != 0 && (r < 0) != (b < 0) ? r + b : r);
  };
  check_binary(mod, remainder, spread(1e-3, 1e9, 200, 3), spread(1e-2, 1e2, 64, 4), 0);
  check_binary(mod, remainder, {0.3F, 0.6F, 0.9F, 6, -6}, {0.1F, 0.3F, 3, -3}, 0);
  check_binary(mod, remainder, special, special, 0);
  check_close(round(f32({0.5, 1.5, 2.5, -2.5}, {4})), {0, 2, 2, -2}, 0);
}

TEST_CASE("integer arithmetic is exact, and rounds as Python's does") {
  const int64_t big = (int64_t{1} << 60) + 1;
  CHECK((ids({big, -3}) * 3 + big).to_vector<int64_t>() == Ids{4 * big, big - 9});
  CHECK((ids({big, big - 1}) == big).to_vector<bool>() == std::vector{true, false});
  CHECK((ids({7, -7, 7, -7, big, 5}) % ids({3, 3, -3, -3, 2, 0})).to_vector<int64_t>() ==
        Ids{1, 2, -2, -1, 1, 0});
  CHECK(floor_divide(ids({7, -7, 7, -7, big}), ids({3, 3, -3, -3, 1})).to_vector<int64_t>() ==
        Ids{2, -3, -3, 2, big});
  CHECK(floor(ceil(round(ids({big})))).item<int64_t>() == big);
  CHECK(pow(ids({3, -2, 0, 2, -1}), ids({39, 3, 0, -1, -3})).to_vector<int64_t>() ==
        Ids{4052555153018976267, -8, 1, 0, -1});
  CHECK(pow(ids({4097}), 2).item<int64_t>() == 16785409);
  CHECK(pow(ids({3}), 2.0).dtype() == DType::F32);
  CHECK(clamp(abs(-arange(5)), 1, 3).to_vector<int64_t>() == Ids{1, 1, 2, 3, 3});
  CHECK(cumsum(ids({big, 1, 1}), 0).to_vector<int64_t>() == Ids{big, big + 1, big + 2});
  CHECK(sort(ids({big, -2, big - 1})).values.to_vector<int64_t>() == Ids{-2, big - 1, big});
  CHECK(scatter_add(zeros({3}, {DType::I64}), 0, ids({2, 0, 2}), ids({big})).to_vector<int64_t>() ==
        Ids{big, 0, 2 * big});
}

TEST_CASE("whole powers are exact wherever they stand, and numbers compare in the tensor's dtype") {
  if (default_device() == Device::cpu()) {  // CUDA's powf promises less
    check_close(pow(full({19}, 3), 3), Values(19, 27), 0);
    check_close(pow(full({19}, 1.5), 3), Values(19, 3.375), 0);
    check_close(pow(10.0, arange(8)), {1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7}, 0);
  }
  for (const DType dtype : {DType::F16, DType::BF16, DType::F32})
    CHECK((full({}, 0.1, {dtype}) == 0.1).item<bool>());
}

TEST_CASE("an index that is out of range is named by its place among those given") {
  check_error([] { index_select(zeros({3, 4, 5}), 1, ids({0, 9})).to_vector<float>(); },
              {"9 at position 1 "});
}

TEST_CASE("reductions of integers are exact beyond 2^53") {
  constexpr int64_t large = (int64_t{1} << 60) + 1;
  const Tensor x = reshape(ids({large, 2, large + 2, -large}), {2, 2});
  CHECK(max(x).item<int64_t>() == large + 2);
  CHECK(min(x, 0).to_vector<int64_t>() == Ids{large, -large});
  CHECK(sum(x).item<int64_t>() == large + 4);
  CHECK(sum(x, 0, true).to_vector<int64_t>() == Ids{2 * large + 2, 2 - large});
  CHECK(arange(3, {.device = default_device()}).dtype() == DType::I64);
}

TEST_CASE("masks combine on any length and layout, and compare with any number") {
  const Tensor a = rand({37, 150}) < 0.5;
  const Tensor b = transpose(rand({150, 37}) < 0.5);
  const auto real = [](const Tensor& mask) { return to(mask, DType::F32); };
  check_close(a && b, (real(a) * real(b)).to_vector<double>());
  check_close(b || slice(a, 0, 3, 4),
              maximum(real(b), real(slice(a, 0, 3, 4))).to_vector<double>());
  check_close(!slice(a, 1, 1, -1), (1 - real(slice(a, 1, 1, -1))).to_vector<double>());
  check_close(a > b, relu(real(a) - real(b)).to_vector<double>());
  check_close(a == 257, Values(a.numel(), 0));
  check_close(a > -1, Values(a.numel(), 1));
}

TEST_CASE("ops that read long rows with gaps where they lie equal those on a packed copy") {
  const Threads threads(3);
  const std::function<Tensor(const Tensor&)> ops[] = {
      [](auto& x) { return sum(x); },
      [](auto& x) { return sum(x, 0); },
      [](auto& x) { return max(x, 1); },
      [](auto& x) { return min(x, {0, 1}); },
      [](auto& x) { return norm(x, {.axes = {0, 2}}); },
      [](auto& x) { return x * flip(x, -1) + slice(x, 1, 0, 1); },
      [](auto& x) { return index_select(x, 1, ids({0, 0})); },
      [](auto& x) { return triu(x, 2); },
      [](auto& x) { return logsumexp(x, 1); },
      [](auto& x) { return hardmax(x, 0); }};
  for (const Shape& shape : {Shape{1, 3, 17001}, Shape{1, 400, 135}, Shape{5, 5, 150}}) {
    for (const DType dtype : {DType::F64, DType::BF16}) {
      const Tensor gapped = slice(rand(shape, {dtype}), 2, 1, -2);
      for (const Tensor& x : {gapped, permute(gapped, {0, 2, 1})}) {
        for (const auto& op : ops) {
          check_close(op(x), op(clone(x)).to_vector<double>(), dtype == DType::F64 ? 1e-12 : 1e-2);
        }
      }
    }
  }
}

TEST_CASE("dtypes combine as in PyTorch") {
  const Tensor whole = to(arange(4), DType::I32);
  const Tensor mask = whole > 1;
  const std::pair<Tensor, DType> results[] = {{whole + 1, DType::I32},
                                              {whole + arange(4), DType::I64},
                                              {whole * 0.5, DType::F32},
                                              {whole / 2, DType::F32},
                                              {exp(whole), DType::F32},
                                              {whole * ones({}, {DType::BF16}), DType::BF16},
                                              {mask * ones({}, {DType::F64}), DType::F64},
                                              {!mask || mask, DType::Bool},
                                              {where(mask, mask, mask), DType::Bool},
                                              {where(mask, 1, 0), DType::I64},
                                              {where(mask, 1.0, 0), DType::F32},
                                              {masked_fill(whole, mask, -100.0), DType::I32},
                                              {tril(ones({2, 2}, {DType::Bool})), DType::Bool},
                                              {sum(mask), DType::I64},
                                              {mean(mask), DType::F32},
                                              {max(mask), DType::Bool},
                                              {min(whole), DType::I32}};
  for (const auto& [result, dtype] : results) {
    INFO(result);
    CHECK(result.dtype() == dtype);
  }
  check_close(whole / 2, {0, 0.5, 1, 1.5}, 0);
  check_close(mean(mask), {0.5}, 0);
  check_close(masked_fill(whole, !mask && whole != 0, -100.0), {0, -100, 2, 3}, 0);
  check_close(to(f32({0, 0.1, not_a_number}, {3}), DType::Bool), {0, 1, 1}, 0);
  CHECK(to_string(from_values<bool>({true, false}, {2})).starts_with("tensor([ true, false]"));
}

TEST_CASE("ties share a gradient, and a norm of 0 has none") {
  const auto gradient = [](const Values& values, const auto& function) {
    const Tensor x = f32(values, {std::ssize(values)}).require_grad();
    return grad(sum(function(x)), {x})[0];
  };
  check_close(gradient({2, 1, 2}, [](auto& x) { return max(x); }), {0.5, 0, 0.5});
  check_close(gradient({0, 1, -1}, [](auto& x) { return maximum(x, 0); }), {0.5, 1, 0});
  check_close(gradient({-1, 1, 2}, [](auto& x) { return hardtanh(x); }), {1, 1, 0});
  check_close(gradient({0, 2}, [](auto& x) { return pow(x, 0) + pow(0, x) + abs(x); }), {0, 1});
  for (const double p : {0.5, 1.0, 2.0, 3.0}) {
    check_close(gradient({0, 0}, [=](auto& x) { return norm(x, {p}); }), {0, 0});
    check_close(gradient({0, 4}, [=](auto& x) { return norm(x, {p}); }), {0, 1});
  }
}

TEST_CASE("multinomial draws in proportion, repeatably, and never a weight of 0") {
  constexpr int64_t draws = 20'000;
  const Tensor weights = f32({0, 1, 3, 0, 4, 0}, {6});
  const auto shares = [](const Tensor& places) { return mean(one_hot(places, 6), 0); };
  const RandomScope random({.seed = 3});
  check_close(shares(multinomial(weights, draws, true)), {0, 0.125, 0.375, 0, 0.5, 0}, 0.01);
  const Tensor orders = multinomial(expand(weights, {draws, 6}), 3);
  check_close(shares(select(orders, 1, 0)), {0, 0.125, 0.375, 0, 0.5, 0}, 0.01);
  // Second: 1 comes after 3 or after 4, with chance 3/8 * 1/5 + 4/8 * 1/4.
  check_close(select(shares(select(orders, 1, 1)), 0, 1), {0.2}, 0.01);
  check_close(min(sum(orders, 1) == 1 + 2 + 4), {1}, 0);

  const auto seeded = [&](std::uint64_t seed) {
    manual_seed(seed);
    return multinomial(weights, 50, true).to_vector<int64_t>();
  };
  CHECK(seeded(1) == seeded(1));
  CHECK(seeded(1) != seeded(2));
  for (const Values& bad : {Values{1, -1}, Values{0, 0}, Values{1, not_a_number}, Values{1, inf}})
    check_error([&] { multinomial(f32(bad, {2})); }, {"multinomial", "finite"});
  check_error([&] { multinomial(weights, 4); }, {"multinomial", "fewer"});
}

TEST_CASE("topk keeps the order of ties in long rows, whichever way they run") {
  std::mt19937 random(1);
  for (const int64_t k : {2, 21, 22, 100}) {
    for (const int slope : {-1, 0, 1}) {
      Values row(700);
      for (int i = 0; i < 700; ++i)
        row[i] = random() % 97 == 0
                     ? not_a_number
                     : slope * std::floor(i / 9.0) + static_cast<int>(random() % 4) - 2;
      Ids expected = arange(700).to_vector<int64_t>();
      std::ranges::stable_sort(expected, std::greater{},
                               [&](int64_t i) { return std::isnan(row[i]) ? inf : row[i]; });
      expected.resize(k);
      CHECK(topk(f32(row, {700}), k).indices.to_vector<int64_t>() == expected);
    }
  }
}

TEST_SUITE_END();
