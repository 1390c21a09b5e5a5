// Shapes with no data, and streaming.
#include <set>

#include "ops/op_inputs.h"
#include "support/copy_task.h"

TEST_SUITE_BEGIN("autograd");

TEST_CASE("every row of the op table has its real shape and dtype on the meta device") {
  for_each_case([](const OpCase& test, const Arrays& inputs, std::mt19937&) {
    for (const DType dtype : {DType::F32, DType::BF16}) {
      const auto on = [&](Device device) {
        const UseDevice use(device);
        const Tensors leaves = as_leaves(inputs, dtype);
        const Tensor y = test.op(leaves);
        Tensors all = test.discrete ? Tensors() : grad(y, leaves, ones_like(y));
        all.push_back(y);
        return all;
      };
      const Tensors real = on(Device::cpu());
      const Tensors inferred = on(Device::meta());
      for (std::size_t i = 0; i < real.size(); ++i) {
        CHECK(inferred[i].device() == Device::meta());
        CHECK(inferred[i].shape() == real[i].shape());
        CHECK(inferred[i].dtype() == real[i].dtype());
      }
    }
  });
}

TEST_CASE("a model on the meta device reports the CPU's ops, parameters and memory") {
  const auto on = [](Device device) {
    const UseDevice use(device);
    const SmallModel net{Params()};
    const PairBatch batch = make_batch(copy_task(9));
    return summarize(net.params, [&] { backward(net.model.loss(batch)); });
  };
  const Summary real = on(Device::cpu());
  CHECK(real.peak_bytes > real.parameter_bytes);
  CHECK(real.parameter_bytes == 4 * real.parameters);
  CHECK(on(Device::meta()).peak_bytes == real.peak_bytes);
  CHECK(to_string(on(Device::meta())) == to_string(real));
  CHECK(to_string(real).find("layer_norm              f32 [9, 7, 32]") != std::string::npos);
}

TEST_CASE("the meta device holds terabytes, checks shapes, and has no values") {
  const UseDevice use(Device::meta());
  const Params params;
  const Linear layer{params.root(), 1'000'000, 1'000'000, {.bias = false}};
  AdamW optimizer(params);
  const Summary summary = summarize(params, [&] { backward(sum(layer(ones({3, 1'000'000})))); });
  optimizer.step();
  CHECK(summary.parameter_bytes == 4'000'000'000'000);
  CHECK(summary.peak_bytes > 4'000'000'000'000);
  CHECK(to_string(ones({2})) == "tensor(..., shape=[2], f32, meta)");
  check_error([&] { layer(ones({3})); }, {"linear", "[3]"});
  check_error([] { ones({}).item<float>(); }, {"meta", "no values"});
  check_error([] { ones({}) + ones({}, {.device = Device::cpu()}); }, {"meta", "cpu"});
}

TEST_CASE("every row of the op table streams to the whole result, or is refused") {
  std::set<std::string> streamed;
  for_each_case([&](const OpCase& test, const Arrays& inputs, std::mt19937&) {
    if (!is_small(inputs)) return;
    const NoGrad no_grad;
    const Tensors all = as_leaves(inputs, DType::F64);
    const Tensor whole = test.op(all);
    for (unsigned chosen = 1; chosen < 1U << all.size(); ++chosen) {  // each subset of the inputs
      Tensors cut;
      for (std::size_t i = 0; i < all.size(); ++i) {
        if ((chosen >> i) % 2 == 1) cut.push_back(all[i]);
      }
      const auto with_the_rest = [&](const Tensors& pulse) {
        Tensors x = all;
        for (std::size_t i = 0, next = 0; i < x.size(); ++i) {
          if ((chosen >> i) % 2 == 1) x[i] = pulse[next++];
        }
        return test.op(x);
      };
      for (int axis = -cut[0].rank(); axis < 0; ++axis) {
        const auto fits = [&](const Tensor& x) {
          return x.rank() >= -axis && x.size(axis) == cut[0].size(axis);
        };
        if (!std::ranges::all_of(cut, fits)) continue;
        INFO("inputs " << chosen << ", axis " << axis);
        try {
          const Tensor joined = in_pulses(with_the_rest, cut, axis, 2);
          CHECK(joined.shape() == whole.shape());
          check_close(joined, whole.to_vector<double>(), 1e-12);
          streamed.insert(test.name);
        } catch (const Error& error) {
          CHECK_MESSAGE(std::string(error.what()).starts_with("cannot stream"), error.what());
        }
      }
    }
  });
  for (const std::string name : {"exp",        "add",           "where",
                                 "lt",         "tril",          "permute",
                                 "flatten",    "select",        "stack",
                                 "pad",        "concat",        "index_select",
                                 "embedding",  "one_hot",       "sum over axes",
                                 "variance",   "argmax",        "cumsum",
                                 "sort",       "matmul",        "linear",
                                 "layer_norm", "attention",     "rotary",
                                 "conv1d",     "sparse matmul", "LSTM's recurrence",
                                 "softmax",    "logsumexp"})
    CHECK_MESSAGE(streamed.contains(name), name);
}

TEST_CASE("streaming is refused beforehand, naming the op") {
  const Tensor x = randn({6, 4});
  const auto refused = [&](const std::function<Tensor(const Tensor&)>& function,
                           const std::string& cause) {
    int64_t longest = 0;
    const auto watched = [&](const Tensor& pulse) {
      longest = std::max(longest, pulse.size(0));
      return function(pulse);
    };
    check_error([&] { in_pulses(watched, x, 0, 6); }, {"cannot stream along axis 0", cause});
    CHECK(longest < 6);
  };
  refused([](auto& y) { return exp(softmax(y, 0)); }, "softmax mixes");
  refused([](auto& y) { return log_softmax(transpose(y)); }, "log_softmax mixes");
  refused([](auto& y) { return hardmax(y, axes_from(0)); }, "hardmax mixes");
  refused([](auto& y) { return y - mean(y, 0); }, "mean mixes");
  refused([](auto& y) { return dropout(y, 0.5); }, "dropout mixes");
  refused([](auto& y) { return softmax(flatten(y)); }, "softmax mixes");
  refused([](auto& y) { return matmul(y, transpose(y)); }, "matmul pairs");
  refused([](auto& y) { return y * unsqueeze(arange(y.size(0)), 1); }, "mul gives each position");
  refused([](auto& y) { return flatten(transpose(y)); }, "interleaved");
  refused([](auto& y) { return y / y.size(0); }, "length of a pulse");
  refused([](auto& y) { return y + y.template to_vector<float>()[0]; }, "reads streamed values");
  refused([](auto& y) { return zeros_like(y); }, "does not come from");
}

TEST_CASE("pulses share their random draws and may share a buffer, and a 0 hides no length") {
  const Tensor x = reshape(arange(12, {DType::F32}), {6, 2});
  Tensor buffer;
  const auto into_buffer = [&](const Tensor& pulse) {
    softmax_into(buffer, pulse * pulse);
    return buffer;
  };
  check_close(in_pulses(into_buffer, x / 8, 0, 3), softmax(x * x / 64).to_vector<double>());

  const Pulsed noisy([](const Tensors& pulse) { return pulse[0] * rand({2}); }, {x}, 0);
  check_close(noisy({x}), noisy({x}).to_vector<double>(), 0);

  check_error(
      [&] { in_pulses([](const Tensor& y) { return y / y.size(0); }, select(x, 1, 0), 0, 2); },
      {"length of a pulse"});
}

TEST_CASE("a summary leaves the gradients as they were") {
  const Params params;
  const Linear layer{params.root(), 64, 64};
  backward(sum(layer.bias));
  const auto peak = [&] {
    return summarize(params, [&] { backward(sum(layer(ones({1, 64})))); }).peak_bytes;
  };
  const std::size_t first = peak();
  CHECK(peak() == first);
  CHECK_FALSE(layer.weight.grad().defined());
  check_close(layer.bias.grad(), Values(64, 1));
}

TEST_CASE("a streamed model gives the whole result and its gradients") {
  const Params params;
  const Embedding embed{params.root() / "embed", 9, 4};
  const GatedFeedForward feed{params.root() / "feed", 4, 6};
  const Tensors batch = {to(rand({3, 7}) * 9, DType::I64), to(rand({3, 7}) * 9, DType::I64)};
  const auto losses = [&](const Tensors& x) {
    const Tensor h = embed(x[0]) + rand({4});
    const Tensor flat = feed(flatten(h, 0, 1) + zeros({x[0].numel(), 1}));
    return linear_cross_entropy(reshape(flat, h.shape()), embed.weight, x[1],
                                {.reduction = Reduction::None});
  };
  const auto outcome = [&](const auto& run) {
    const RandomScope random({.seed = 1});
    const Tensor y = run();
    return concat({flatten(y), flatten(grad(sum(y), {embed.weight})[0]), rand({1})})
        .template to_vector<double>();
  };
  check_close(outcome([&] { return in_pulses(losses, batch, 1, 3); }),
              outcome([&] { return losses(batch); }), 1e-5);
}

TEST_SUITE_END();
