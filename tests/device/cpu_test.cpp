#include <omp.h>
#include <weft/device/cpu/cpu_quota.h>
#include <weft/device/cpu/parallel.h>
#include <weft/device/formulas/scalar.h>
#include <weft/ops/product.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "support/testing.h"

namespace {

bool denormals_work() {
  const volatile float tiny = 1e-40F;
  const volatile float doubled = tiny * 2;
  return doubled != 0;
}

}  // namespace

TEST_SUITE_BEGIN("device");

TEST_CASE("WEFT_ISA picks the instruction set") {
  const char* forced = std::getenv("WEFT_ISA");
  CHECK(active_isa() == (forced != nullptr ? forced : supported_isas().front()));
#ifdef __x86_64__
  // -(1 + 2^-11) + (1 + 2^-12)^2 is 0, unless the multiply-add is fused, as it is from AVX2 on.
  const UseDevice cpu(Device::cpu());
  const SparseTensor row =
      sparse(reshape(ids({0, 0, 0, 1}), {2, 2}), f32({-1, 1 + 0x1p-12}, {2}), {1, 2});
  const auto rest = matmul(row, f32({1 + 0x1p-11, 1 + 0x1p-12}, {2, 1})).item<float>();
  CHECK((rest != 0) == active_isa().starts_with("avx"));
#endif
}

TEST_CASE("every thread flushes denormals in a kernel, and only there") {
  const Threads threads(3);
  std::vector<int> worked(3);
  cpu::for_each_part(3, [&](int64_t part) { worked[part] = denormals_work(); });
  CHECK(worked == std::vector{0, 0, 0});
  cpu::for_each_part(
      3, [&](int64_t part) { worked[part] = denormals_work(); }, cpu::Denormals::Keep);
  CHECK(worked == std::vector{1, 1, 1});

  const Tensor tiny = full({200, 200}, 1e-40);
  CHECK(sum(to(matmul(tiny, ones({200, 200})), DType::F64)).item<double>() == 0);
  CHECK(sum(to(tiny, DType::F64)).item<double>() > 0);
  CHECK(denormals_work());
}

TEST_CASE("OpenMP's own settings are left alone") {
  const int before = omp_get_max_threads();
  const Threads threads(before + 1);
  matmul(ones({3, 3}), ones({3, 3}));
  matmul(ones({300, 300}), ones({300, 300}));
  CHECK(omp_get_max_threads() == before);
}

TEST_CASE("an error on a worker thread reaches the caller") {
  const Threads threads(3);
  const auto fail_late_parts = [](int64_t part) {
    if (part > 0) throw Error(std::to_string(part));
  };
  check_error([&] { cpu::for_each_part(3, fail_late_parts); }, {"1"});
}

TEST_CASE("threads share the adding up of their partial sums") {
  const UseDevice cpu(Device::cpu());
  const int64_t width = 11003;  // enough for that to be split
  const Tensor x = rand({48, width}, {DType::F64});
  const Tensor weight = rand({width}, {DType::F64}).require_grad();
  const Tensor bias = rand({width}, {DType::F64}).require_grad();
  const auto sums_on = [&](int count) {
    const Threads threads(count);
    // Twice, so that the second pass adds to the first's gradients.
    const Tensor y = layer_norm(x, weight, bias) + layer_norm(x, weight, bias);
    const Tensors gradients = grad(sum(y * x), {weight, bias});
    return stack({sum(x, 0), max(x, 0), gradients[0], gradients[1]}, 0).to_vector<double>();
  };
  check_close(sums_on(3), sums_on(1), 1e-11);
}

TEST_CASE("threads share the heads of an attention that has too few") {
  const UseDevice cpu(Device::cpu());
  for (const auto& [dtype, tolerance] : {std::pair{DType::F64, 1e-12}, {DType::BF16, 2e-2}}) {
    const Tensor q = randn({2, 1, 141, 19}, {dtype}).require_grad();
    const Tensor k = randn({2, 1, 150, 19}, {dtype}).require_grad();
    const Tensor v = randn({2, 1, 150, 21}, {dtype}).require_grad();
    const Tensor mask = randn({141, 150}, {dtype}).require_grad();
    const Tensor upstream = randn({2, 1, 141, 21}, {dtype});
    const auto results_on = [&](int count) {
      const Threads threads(count);
      const Tensor y = attention(q, k, v, {true, ids({150, 70}), mask});
      Tensors results = grad(y, {q, k, v, mask}, {.upstream = upstream});
      results.push_back(y);
      return results;
    };
    const Tensors whole = results_on(1);
    const Tensors shared = results_on(7);
    for (std::size_t i = 0; i < whole.size(); ++i)
      check_close(shared[i], whole[i].to_vector<double>(), tolerance);
  }
}

TEST_CASE("a container's CPU quota") {
  const TempFolder root;
  CHECK_FALSE(cpu::cpu_quota(root.path()).has_value());
  SUBCASE("cgroup v2, set on an ancestor") {
    root.write("proc/self/cgroup", "0::/pod/job\n");
    root.write("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
    root.write("sys/fs/cgroup/pod/cpu.max", "400000 100000\n");
  }
  SUBCASE("cgroup v1, mounted at the container's own group") {
    root.write("proc/self/cgroup", "5:memory:/docker/1\n4:cpu,cpuacct:/docker/1\n");
    root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "450000\n");
    root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  }
  CHECK(cpu::cpu_quota(root.path()) == 4);
}

TEST_CASE("vectors and scalars round to 16 bits alike") {
  std::vector<float> values = {INFINITY, -INFINITY, 65519, 65520, 2049, 2051, 257, 259, 0x1.8p-24F};
  for (std::uint64_t bits = 0; bits <= UINT32_MAX; bits += 65521)
    values.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  const auto check = [&]<class T>(T) {
    Values expected(values.size());
    std::ranges::transform(values, expected.begin(), [](float value) { return T(value); });
    check_close(to(to(from_values(values, {std::ssize(values)}), dtype_of<T>()), DType::F32),
                expected, 0);
  };
  check(Half{});
  check(BFloat16{});
}

TEST_CASE("the vector kernels agree with the formulas on scalars") {
  const Tensor x = f32({-2, 0.5}, {2});
  check_close(gelu(x), {scalar::Gelu::value(-2.0), scalar::Gelu::value(0.5)});

  const int64_t position[] = {7, 8, 9, 0};
  const scalar::RandomBits bits(position, 0);
  Values expected;
  for (std::uint32_t i = 0; i < 1001; ++i)
    expected.push_back(scalar::unit_interval<double>(bits.block(i / 4, 0).v[i % 4]));
  const RandomScope scope({7, 8, 9});
  check_close(rand({1001}), expected, 0);
}

TEST_CASE("products of small integers are exact, at every edge of a tile and in every layout") {
  std::mt19937 random(1);
  const auto up_to = [&](int64_t most) { return static_cast<int64_t>(random() % (most + 1)); };
  // With NaN round it, which a read past an edge would spread.
  const auto factor = [&](int64_t rows, int64_t columns, DType dtype) {
    const bool transposed = up_to(1) == 1;
    if (transposed) std::swap(rows, columns);
    const int64_t before = up_to(1) * up_to(2);
    const int64_t step = std::array{before + columns + up_to(3), columns / 16 * 16 + 32,
                                    columns / 512 * 512 + 1024}[up_to(2)];
    Values values((rows + 1) * step, not_a_number);
    for (int64_t i = 0; i < rows * columns; ++i)
      values[i / columns * step + before + i % columns] = static_cast<double>(up_to(6) - 3);
    const Tensor all = to(from_values(values, {rows + 1, step}), dtype);
    const Tensor x = slice(slice(all, 0, 0, rows), 1, before, before + columns);
    return transposed ? transpose(x) : x;
  };
  for (int64_t round = 0; round < 160; ++round) {
    const DType dtype = std::array{DType::F32, DType::BF16, DType::F64, DType::F16}[round % 4];
    Ids sides = {32 + round / 4, 1 + up_to(600), round * 5 % 67};
    if (round % 40 < 12) sides = {1 + up_to(50), 1 + up_to(50), 1000 + up_to(1500)};
    if (round < 8) sides = {1100, 33 + up_to(9), 530};
    std::ranges::shuffle(sides, random);
    if (round < 4) sides = {35, 530, 1100};
    if (round >= 156) sides = {33, 35, 0};
    const int64_t m = sides[0], n = sides[1], k = sides[2];
    INFO(m, " ", n, " ", k, " ", to_string(dtype));
    const Threads threads(1 + static_cast<int>(up_to(3)));
    const Tensor a = factor(m, k, dtype), b = factor(k, n, dtype);
    const Tensor bias = select(factor(1, n, dtype), 0, 0);
    const Values left = a.to_vector<double>(), right = b.to_vector<double>();
    const Values added = bias.to_vector<double>();
    Values product(m * n), activated(m * n);
    for (int64_t i = 0; i < m * k; ++i) {
      for (int64_t j = 0; j < n; ++j) product[i / k * n + j] += left[i] * right[i % k * n + j];
    }
    for (int64_t i = 0; i < m * n; ++i) activated[i] = std::max(product[i] + added[i % n], 0.0);
    const auto rounded = [&](const Values& exact) {
      return to(from_values(exact, {m, n}), dtype).to_vector<double>();
    };
    CHECK(matmul(a, b).to_vector<double>() == rounded(product));
    CHECK(linear(a, transpose(b), bias, Activation::Relu).to_vector<double>() ==
          rounded(activated));

    for (const bool wide : {false, true}) {  // added to what is there
      const Tensor c = ones({m, n}, {wide ? compute_dtype(dtype) : dtype});
      (wide ? multiply_wide : multiply)(Factor(a), Factor(b), {c.mutable_bytes(), true});
      Values sums = product;
      for (double& sum : sums) ++sum;
      CHECK(c.to_vector<double>() == (wide ? sums : rounded(sums)));
    }
  }
}

TEST_SUITE_END();
