// The CUDA kernels beside the CPU's. The default device is a GPU, real or emulated.
#include <algorithm>

#include "ops/op_inputs.h"

namespace {

using Computation = std::function<Tensors()>;

/// Runs the same code with each device as the default.
void check_same(const Computation& compute, double tolerance) {
  const auto on = [&](Device device) {
    const UseDevice use(device);
    const RandomScope random({.seed = 1});
    return compute();
  };
  const Tensors actual = on(default_device());
  const Tensors expected = on(Device::cpu());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    INFO("result " << i);
    CHECK(actual[i].device() == default_device());
    CHECK(actual[i].dtype() == expected[i].dtype());
    check_close(actual[i], expected[i].to_vector<double>(), tolerance);
  }
}

double rounding_of(DType dtype) {
  return std::array{2e-5, 1e-11, 4e-3, 3e-2}[static_cast<int>(dtype)];
}

constexpr DType floating[] = {DType::F32, DType::F64, DType::F16, DType::BF16};

/// The same bits on each device.
Tensor uniform(const Shape& shape, DType dtype = DType::F32) {
  return to(rand(shape) * 4 - 2, dtype);
}
Tensor below(int64_t limit, const Shape& shape) {
  return to(rand(shape, {DType::F64}) * static_cast<double>(limit), DType::I64);
}

}  // namespace

TEST_SUITE_BEGIN("cuda");

TEST_CASE("the op table gives the CPU's results and gradients") {
  int turn = 0;
  for_each_case([&](const OpCase& test, const Arrays& inputs, std::mt19937&) {
    for (const DType dtype : floating) {
      ++turn;
      const Layout layout = layouts[(turn / 4 + turn) % 4];
      INFO(to_string(dtype) << ", layout " << static_cast<int>(layout));
      const auto twice_backward = [&] {
        const Tensors leaves = as_leaves(inputs, dtype, layout);
        Tensors results;
        for (int pass = 0; pass < 2; ++pass) {  // the second adds to the first
          results = {test.op(leaves)};
          if (test.discrete) return results;
          backward(results[0], uniform(results[0].shape(), results[0].dtype()) / 16);
        }
        for (const Tensor& leaf : leaves) results.push_back(leaf.grad());
        return results;
      };
      check_same(twice_backward, is_narrow(dtype) ? rounding_of(dtype) : tolerance(dtype, inputs));
    }
  });
}

TEST_CASE("each way of sharing a row out: every rule and form of gold") {
  // A thread, a warp, a block and a cluster to a row; then rows that lie apart.
  const std::pair<Shape, int> rows[] = {{{37, 3}, 1},    {{5, 77}, 1},    {{3, 4099}, 1},
                                        {{2, 60001}, 1}, {{2, 70, 3}, 1}, {{4100, 2}, 0},
                                        {{40, 35}, 0}};
  for (const auto& trial : rows) {
    const Shape shape = trial.first;
    const int axis = trial.second;
    for (const DType dtype : {DType::F32, DType::BF16}) {
      INFO(to_string(shape) << " " << to_string(dtype));
      const auto compute = [&] {
        const Tensor x = (uniform(shape, dtype)).require_grad();
        Tensors results = {hardmax(x, axis), logsumexp(x, axis), argmax(x, axis)};
        Tensor coordinates = empty({50, shape.rank()}, {DType::I64});
        for (int i = 0; i < shape.rank(); ++i)
          copy_into(slice(coordinates, 1, i, i + 1), below(shape[i], {50, 1}));
        const Gold forms[] = {below(shape[axis], shape.without(axis)),
                              hardmax(uniform(shape), axis),
                              sparse(coordinates, rand({50}) / 8, shape)};
        const LossOptions options{.axis = axis, .smoothing = 0.1};
        const auto keep = [&](const Tensor& loss) {
          results.insert(results.end(), {loss, grad(loss, {x})[0]});
        };
        int turn = 0;
        for (const Gold& gold : forms) {
          keep(cross_entropy(x, gold, options));
          for (const Loss rule : {Loss::CrossEntropy, Loss::SquaredErrorShortcut,
                                  Loss::SquaredError, Loss::OneHotError}) {
            ++turn;
            const auto op = (turn + turn / 4) % 2 == 0 ? softmax : log_softmax;
            keep(softmax_loss(op(x, axis), gold, rule, {.axis = axis}));
          }
        }
        return results;
      };
      check_same(compute, rounding_of(dtype));
    }
  }
}

TEST_CASE("rows too long for the shared memory of a whole cluster") {
  check_same(
      [] {
        const Tensor x = uniform({2, 500001}).require_grad();
        const Tensor loss = cross_entropy(x, ids({3, 499990}), {.smoothing = 0.1});
        return Tensors{softmax(x) * 5e5, loss, grad(loss, {x})[0] * 5e5, topk(x, 2).indices};
      },
      2e-5);
}

TEST_CASE("sorting: topk of any size, and embeddings with many repeats") {
  for (const int64_t k : {1, 7, 300}) {
    check_same(
        [&] {
          const Ranked best = topk(to(below(200, {3, 1500}), DType::F32), k);
          const Ranked all = sort(below(50, {k, 2}) - 25, 0);
          return Tensors{best.values, best.indices, all.values, all.indices};
        },
        0);
  }
  check_same(
      [] {
        const Tensor table = uniform({50, 150}).require_grad();
        const Tensor y =
            embedding(concat({below(50, {300}), zeros({200}, {DType::I64})}, 0), table);
        return grad(y, {table}, uniform(y.shape()));
      },
      2e-5);
}

TEST_CASE("sums that several blocks share, and long norms") {
  check_same(
      [] {
        const Tensor wide = uniform({2, 20000}).require_grad();
        const Tensor tall = uniform({9000, 5}).require_grad();
        const Tensor weight = uniform({5}).require_grad();
        const Tensor gain = uniform({20000});
        return Tensors{mean(wide),
                       mean(tall, 0),
                       mean(reshape(wide, {2500, 16}), 0),
                       max(to(reshape(wide, {2, 1250, 16}), DType::BF16), 1),
                       max(wide),
                       min(tall, 0),
                       norm(wide),
                       variance(tall, 0),
                       cumsum(wide / 100, 1),
                       cumsum(tall / 100, 0),
                       grad(rms_norm(wide, gain), {wide}, uniform(wide.shape()))[0],
                       grad(mean(layer_norm(tall, weight)), {weight})[0],
                       grad(layer_norm(wide, gain), {wide}, uniform(wide.shape()))[0]};
      },
      2e-5);
}

TEST_CASE("large bf16 products whose rows are not aligned") {
  check_same(
      [] {
        const Tensor x = (uniform({129, 131}, DType::BF16) / 8).require_grad();
        const Tensor weight = uniform({133, 131}, DType::BF16).require_grad();
        const Tensor y = linear(x, weight, uniform({133}, DType::BF16));
        Tensors results = grad(y, {x, weight}, uniform(y.shape(), DType::BF16) / 8);
        results.push_back(y);
        return results;
      },
      1e-2);
}

TEST_CASE("projected losses whose classes are padded") {
  check_same(
      [] {
        const Tensor x = uniform({130, 24}, DType::BF16).require_grad();
        const Tensor weight = (uniform({141, 24}, DType::BF16) / 4).require_grad();
        const Tensor bias = uniform({141}, DType::BF16).require_grad();
        const Tensor labels = where(arange(130) < 3, -100, below(141, {130}));
        const Tensor loss = linear_cross_entropy(x, weight, bias, labels,
                                                 {.smoothing = 0.1, .reduction = Reduction::Sum});
        Tensors results = grad(loss / 8, {x, weight, bias});
        results.push_back(loss);
        return results;
      },
      1e-2);
}

TEST_CASE("16-bit attention, on each side of the sizes at which its kernel changes") {
  const std::array<int64_t, 4> sizes[] = {{1, 9, 8, 8},      {16, 16, 32, 32},  {17, 33, 20, 5},
                                          {48, 15, 64, 24},  {64, 64, 16, 16},  {65, 65, 16, 16},
                                          {20, 130, 32, 32}, {128, 128, 64, 64}};
  int turn = 0;
  for (const auto& size : sizes) {
    for (const bool causal : {false, true}) {
      const DType dtype = ++turn % 3 == 0 ? DType::F16 : DType::BF16;
      INFO(size[0] << " by " << size[1] << ", causal " << causal << ", " << to_string(dtype));
      const auto compute = [&] {
        const auto [queries, keys, depth, value_depth] = size;
        const auto heads = [&](int64_t positions, int64_t width) {
          return transpose(uniform({3, positions, 2, width}, dtype) / 2, 1, 2).require_grad();
        };
        Tensors inputs = {heads(queries, depth), heads(keys, depth), heads(keys, value_depth)};
        AttentionOptions options{.causal = causal};
        if (turn % 4 != 0) options.key_lengths = ids({keys, keys / 2, 0});
        if (turn % 5 == 0)
          options.mask = inputs.emplace_back(uniform({queries, keys}, dtype).require_grad());
        const Tensor y = attention(inputs[0], inputs[1], inputs[2], options);
        Tensors results = grad(y, inputs, uniform(y.shape(), dtype) / 4);
        results.push_back(y);
        return results;
      };
      check_same(compute, rounding_of(dtype) / 2);
    }
  }
}

TEST_CASE("a padded key's gradient is 0, whatever the queries hold") {
  for (const int64_t positions : {5, 70}) {
    const Shape shape{1, 1, positions, 8};
    const Tensor k = uniform(shape, DType::BF16).require_grad();
    const Tensor v = uniform(shape, DType::BF16).require_grad();
    const Tensor q = full(shape, not_a_number, k.options());
    for (const Tensor& gradient : grad(attention(q, k, v, {.key_lengths = ids({3})}), {k, v}, q))
      check_close(slice(gradient, 2, 3, positions), Values(8 * (positions - 3), 0), 0);
  }
}

TEST_CASE("random numbers, conversions and ranges") {
  check_same([] { return Tensors{rand({1001}), rand({7}, {DType::F64}), arange(300)}; }, 0);
  check_same([] { return Tensors{randn({1001})}; }, 1e-5);
  check_same(
      [] {
        const Tensor x = f32({-1.9, 65519, 1e-7, not_a_number, 1e30, -inf, 257}, {7});
        Tensors results;
        for (int from = 0; from < 7; ++from) {
          for (int into = 0; into < 7; ++into)
            results.push_back(to(to(x, static_cast<DType>(from)), static_cast<DType>(into)));
        }
        return results;
      },
      0);
}

TEST_CASE("AdamW and the weight average, over more parameters than one launch takes") {
  for (const DType dtype : {DType::F32, DType::F64, DType::BF16}) {
    check_same(
        [&] {
          const Params params({.dtype = dtype});
          const Params averaged({.dtype = compute_dtype(dtype)});
          for (int i = 0; i < 200; ++i) {
            for (const Params& owner : {params, averaged})
              owner.root().param(std::to_string(i), {i == 5 ? 20001 : i % 7}, init::ones);
          }
          AdamW optimizer(params, {.lr = 0.1, .clip = 1});
          WeightAverage average(params, averaged);
          for (int step = 0; step < 2; ++step) {
            for (const auto& [name, weight] : params.named())
              backward(weight, uniform(weight.shape(), dtype));
            optimizer.step();
            average.update();
          }
          Tensors results = {optimizer.gradient_norm()};
          for (const auto& [name, weight] : averaged.named()) results.push_back(weight);
          return results;
        },
        1e-5);
  }
}

TEST_SUITE_END();
