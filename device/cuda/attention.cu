// Chooses among our kernel for short heads, cuDNN, and our kernel for anything.
#include <weft/device/cuda/cudnn_attention.h>
#include <weft/device/cuda/short_attention.h>

namespace weft::cuda {
namespace {

template <class... Strided>
bool suits_cudnn(DType dtype, const AttentionProblem& p, const Strided&... more) {
  const auto is_aligned = [](const auto& tensor) {
    return reinterpret_cast<std::uintptr_t>(tensor.data) % 16 == 0 &&
           std::all_of(tensor.strides.begin(), tensor.strides.end() - 1,
                       [](int64_t step) { return step > 0 && step % 8 == 0; });
  };
  // One query is a step of decoding, whose shapes never repeat, and so never repay a plan.
  return is_narrow(dtype) && Gpu::active().architecture() >= 80 && p.mask.data == nullptr &&
         p.queries > 1 && p.batch * p.heads * p.keys * p.depth * p.value_depth > 0 &&
         p.depth % 8 == 0 && p.value_depth % 8 == 0 && (!p.causal || p.queries == p.keys) &&
         is_aligned(p.q) && is_aligned(p.k) && is_aligned(p.v) && (is_aligned(more) && ...);
}

WEFT_GLOBAL void check_lengths(const __grid_constant__ AttentionProblem p, FaultRecord* faults) {
  await_earlier_kernels();
  check_key_length(p, thread_index(), faults);
}

/// Writes the lengths as cuDNN takes them, and makes the statistics of one side suit the other:
/// going forward its logarithms get a scale of 1, and going backward ours become logarithms.
WEFT_GLOBAL void prepare_for_cudnn(AttentionProblem p, std::int32_t* lengths, const float* ours,
                                   float* converted) {
  await_earlier_kernels();
  const int64_t index = thread_index();
  const int64_t plane = statistics_plane(p);
  if (index < p.batch) {
    const int64_t length = p.key_lengths != nullptr ? p.key_lengths[index] : p.keys;
    lengths[index] = static_cast<std::int32_t>(p.queries);
    lengths[p.batch + index] = static_cast<std::int32_t>(std::clamp(length, int64_t{1}, p.keys));
  }
  if (index >= plane || converted == nullptr) return;
  converted[index] = ours != nullptr ? ours[index] - softmax_log_total(ours[plane + index]) : 1.0F;
}

/// Zeroes a tensor's rows for padding; or, if it has a row for each query, all those with no key.
template <class S>
WEFT_GLOBAL void clear_unseen(StridedOutput tensor, Shape shape, const int64_t* lengths,
                              bool by_key) {
  await_earlier_kernels();
  const int64_t length = std::clamp(lengths[blockIdx.x], int64_t{0}, shape[2]);
  const int64_t first = by_key || length == 0 ? length : shape[2];
  const int64_t per_row = shape[1] * shape[3];
  for (int64_t at = first * per_row + threadIdx.x; at < shape[2] * per_row; at += blockDim.x) {
    const Strides& strides = tensor.strides;
    static_cast<S*>(tensor.data)[blockIdx.x * strides[0] + at % per_row / shape[3] * strides[1] +
                                 at / per_row * strides[2] + at % shape[3]] = S{};
  }
}

/// What cuDNN needs before it, and after it.
template <class S>
class ForCudnn {
 public:
  ForCudnn(const AttentionProblem& p, const void* ours, float* converted)
      : p_(p), lengths_(2 * p.batch) {
    launch(prepare_for_cudnn, thread_each(statistics_plane(p)), p, lengths_.data(),
           static_cast<const float*>(ours), converted);
  }

  /// Given even with no padding, unless causal: without them cuDNN is reported to give NaN for some
  /// counts of keys.
  CudnnLengths lengths() const {
    if (p_.key_lengths == nullptr && p_.causal) return {};
    return {lengths_.data(), lengths_.data() + p_.batch};
  }

  void clear(const StridedOutput& tensor, const Shape& shape, bool by_key) const {
    if (p_.key_lengths != nullptr)
      launch(clear_unseen<S>, {p_.batch, dim3(usual_threads)}, tensor, shape, p_.key_lengths,
             by_key);
  }

 private:
  const AttentionProblem& p_;
  Scratch<std::int32_t> lengths_;
};

/// Launches one of our kernels, with a block for each tile of `positions`.
template <class S, class Kernel, class Args, class... More>
void launch_tiles(Kernel kernel, const Args& args, int64_t positions, More... more) {
  constexpr int64_t preferred_bytes = 63 << 10;  // several blocks to a multiprocessor
  const AttentionProblem& p = args.problem;
  const auto bytes = [&](int size) {
    return shared_elements<S>(p, size) * int64_t{sizeof(Compute<S>)};
  };
  int size = power_of_two(std::max(p.queries, p.keys), 1, warp_size);
  while (size > 1 && bytes(size) > preferred_bytes) size /= 2;
  if (bytes(size) > Gpu::active().shared_limit())
    throw Error("attention: heads of depth " + std::to_string(std::max(p.depth, p.value_depth)) +
                " do not fit this GPU's shared memory");
  const int64_t tiles = ceil_div(positions, size);
  const int threads =
      power_of_two(size * std::max<int64_t>(size, p.value_depth) / 4, warp_size, usual_threads);
  launch(kernel, {p.batch * p.heads * tiles, dim3(threads), bytes(size)}, args, size, tiles,
         more...);
}

template <class S>
void forward(const AttentionArgs& args) {
  const AttentionProblem& p = args.problem;
  FaultRecord* faults = Gpu::active().faults();
  if constexpr (sizeof(S) == 2) {
    if (is_short<S>(p))
      return launch(attend_short<S>, ShortPlan(p).grid(p, false), args, ShortPlan(p), faults);
  }
  if (p.key_lengths != nullptr) launch(check_lengths, thread_each(p.batch), p, faults);
  if (suits_cudnn(args.dtype, p, args.y)) {
    float* scales = args.statistics != nullptr
                        ? static_cast<float*>(args.statistics) + statistics_plane(p)
                        : nullptr;
    const ForCudnn<S> prepared(p, nullptr, scales);
    if (cudnn_attention(args, prepared.lengths()))
      return prepared.clear(args.y, p.y_shape(), false);
  }
  launch_tiles<S>(attend<S>, args, p.queries);
}

template <class S>
void backward(const AttentionBackwardArgs& args) {
  const AttentionProblem& p = args.problem;
  if constexpr (sizeof(S) == 2) {
    if (is_short<S>(p))
      return launch(attend_short_backward<S>, ShortPlan(p).grid(p, true), args, ShortPlan(p));
  }
  if (suits_cudnn(args.dtype, p, args.y, args.dy, args.dq, args.dk, args.dv)) {
    const Scratch<float> logarithms(statistics_plane(p));
    const ForCudnn<S> prepared(p, args.statistics, logarithms.data());
    AttentionBackwardArgs converted = args;
    converted.statistics = logarithms.data();
    if (cudnn_attention_backward(converted, prepared.lengths())) {
      prepared.clear(args.dq, p.q_shape(), false);
      prepared.clear(args.dk, p.k_shape(), true);
      return prepared.clear(args.dv, p.v_shape(), true);
    }
  }
  launch_tiles<S>(attend_backward<S>, args, p.keys, true);
  launch_tiles<S>(attend_backward<S>, args, p.queries, false);
}

}  // namespace

AttentionKernels attention_kernels() {
  return {WEFT_BY_STORAGE(forward), WEFT_BY_STORAGE(backward)};
}

}  // namespace weft::cuda
