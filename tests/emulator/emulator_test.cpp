// That the emulator catches what it should, and what only it can show of the back end.
#include "emulator/cuda_language.h"
// The order matters.
#include <weft/device/cuda/kernel.h>

#include <thread>

#include "emulator/emulator.h"
#include "support/copy_task.h"

namespace {

using cuda::launch;
using emulator::count;

struct Setting {
  Setting(bool& flag, bool value) : flag(flag), before(std::exchange(flag, value)) {}
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { flag = before; }

  bool& flag;
  bool before;
};

/// One thread tells the block a number.
WEFT_GLOBAL void tell(unsigned teller, bool with_barrier, float* heard) {
  cuda::await_earlier_kernels();
  if (threadIdx.x == teller) *cuda::shared_as<float>() = 7;
  if (with_barrier) __syncthreads();
  heard[threadIdx.x] = *cuda::shared_as<float>();
}

WEFT_GLOBAL void part_ways(bool at_barrier) {
  cuda::await_earlier_kernels();
  if (threadIdx.x >= 16) return;
  at_barrier ? __syncthreads() : void(__shfl_xor_sync(~0U, 1, 1));
}

WEFT_GLOBAL void hurry() {}

WEFT_GLOBAL void abandon_copy(const float* from) {
  cuda::await_earlier_kernels();
  cuda::fetch(cuda::shared_as<float>(), from);
}

WEFT_GLOBAL void leave_cluster() {
  cuda::await_earlier_kernels();
  if (blockIdx.y == 0) __cluster_barrier_wait();
}

/// Attention that suits cuDNN, with its gradients.
Values attention_outcome() {
  const RandomScope random({});
  const Tensor x = randn({2, 2, 65, 8}, {DType::BF16}).require_grad();
  const Tensor y = attention(x, x * 2, -x, {.causal = true, .key_lengths = ids({3, 0})});
  return concat({y, grad(y, {x}, randn(y.shape(), y.options()) / 4)[0]}, 0).to_vector<double>();
}

}  // namespace

TEST_SUITE_BEGIN("emulator");

TEST_CASE("a missing barrier gives a wrong result in one order or the other") {
  const auto is_right = [](unsigned teller, bool with_barrier, bool reversed) {
    const Setting order(emulator::reversed, reversed);
    const Tensor heard = zeros({64});
    launch(tell, {1, dim3(64), 4}, teller, with_barrier, heard.mutable_data<float>());
    return heard.to_vector<float>() == std::vector<float>(64, 7);
  };
  for (const bool reversed : {false, true}) {
    for (const unsigned teller : {0, 63}) {
      CHECK(is_right(teller, true, reversed));
      CHECK(is_right(teller, false, reversed) == (reversed == (teller == 63)));
    }
  }
}

TEST_CASE("the emulator refuses what a GPU would") {
  const Tensor x = zeros({64});
  check_error([] { launch(part_ways, {1, dim3(32)}, true); }, {"part of a block"});
  check_error([] { launch(part_ways, {1, dim3(32)}, false); }, {"part of a warp"});
  check_error([] { launch(part_ways, {1, dim3(2048)}, true); }, {"launch bounds"});
  check_error([] { launch(part_ways, {1, dim3(16), 1 << 20}, true); }, {"shared memory"});
  check_error([] { launch(hurry, {1, dim3(1)}), synchronize(); }, {"did not wait"});
  check_error([&] { launch(abandon_copy, {1, dim3(1), 16}, x.data<float>()), synchronize(); },
              {"copies under way"});
  check_error([] { launch(leave_cluster, {1, dim3(1), 0, 2, true}), synchronize(); },
              {"part of a cluster"});
  check_error([] { launch(leave_cluster, {1, dim3(1), 0, 16, true}); }, {"cluster size"});
  const Captured allocates([](const Tensors&) {
    void* memory = nullptr;
    WEFT_CUDA(cudaMalloc, &memory, 1);
    return Tensors{};
  });
  allocates({x});
  check_error([&] { allocates({x}); }, {"cudaMalloc", "being captured"});

  const Tensor c = zeros({4});
  check_error(
      [&] {
        backend(c.device())
            .matmul.matmul(
                {DType::F32, 1, 2, 2, 4, {x.bytes(), 3}, {x.bytes(), 2}, {c.mutable_bytes()}});
      },
      {"columns overlap"});
}

TEST_CASE("after its first epochs, training neither waits for the GPU nor asks it for memory") {
  for (const bool capture : {false, true}) {
    const SmallModel net{Params({.dtype = DType::BF16})};
    TokenBatches batches(copy_task(20), {.tokens = 48, .bucketed = true});
    AdamW optimizer(net.params);
    const auto steps = static_cast<int64_t>(batches.size());
    std::map<std::string, int64_t> at_epoch_end, in_last_epoch;
    const auto note = [&](const TrainState&) {
      for (const char* event : {"host wait", "cudaMalloc", "cudaGraphLaunch", "launch"})
        in_last_epoch[event] = count(event) - std::exchange(at_epoch_end[event], count(event));
    };
    const auto waits_for_a_reading = [] {
      const int64_t before = count("host wait");
      ones({}).item<float>();
      return count("host wait") - before;
    }();
    train(optimizer, batches, [&](const PairBatch& batch) { return net.model.loss(batch); },
          {.epochs = 3, .progress = false, .capture = capture, .hooks = {{note}}});
    CHECK(in_last_epoch["host wait"] == waits_for_a_reading);  // for its losses and norms
    CHECK(in_last_epoch["cudaMalloc"] == 0);
    CHECK(in_last_epoch["cudaGraphLaunch"] == (capture ? steps : 0));
    CHECK((in_last_epoch["launch"] < 20 * steps) == capture);
  }
}

TEST_CASE("cuDNN's attention and ours agree, and either's backward follows the other's forward") {
  const int64_t before = count("cudnn_attention");
  const Values expected = attention_outcome();
  CHECK(count("cudnn_attention") == before + 1);
  for (const int refused : {1, 2, 3}) {
    const Setting forward(emulator::refuse_attention, (refused & 1) != 0);
    const Setting backward(emulator::refuse_attention_backward, (refused & 2) != 0);
    check_close(attention_outcome(), expected, 2e-2);
  }
}

TEST_CASE("bias and ReLU are an epilogue, or our own kernel where cuBLASLt has none") {
  for (const bool refused : {false, true}) {
    const Setting setting(emulator::refuse_epilogues, refused);
    const int64_t before = count("epilogue");
    const int64_t rows = refused ? 101 : 103;  // plans are kept by shape
    const Tensor y =
        linear(ones({rows, 2}), f32({1, 2, -3, -4}, {2, 2}), f32({1, 1}, {2}), Activation::Relu);
    check_close(mean(y, 0), {4, 0});
    CHECK(count("epilogue") - before == (refused ? 0 : 1));
  }
}

TEST_CASE("a second, older GPU works beside the first, and the caller's device stays current") {
  const Values expected = attention_outcome();
  const Tensor x = f32({1, 2}, {2});
  const UseDevice second(Device::cuda(1));
  check_close(attention_outcome(), expected, 2e-2);
  check_close(matmul(to(x, Device::cuda(1)), ones({2})), {3});
  check_error([&] { x + ones({2}); }, {"cuda:0", "cuda:1"});
  int current = -1;
  cudaGetDevice(&current);
  CHECK(current == 0);
}

TEST_CASE("a thread that uses only the second GPU makes no context on the first") {
  const int64_t before = count("context on 0");
  std::thread([] {
    const UseDevice second(Device::cuda(1));
    check_close(matmul(ones({2}), ones({2})), {2});
  }).join();
  CHECK(count("context on 0") == before);
}

TEST_SUITE_END();
