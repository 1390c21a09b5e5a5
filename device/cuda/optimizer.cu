#include <weft/device/cuda/sort.h>
#include <weft/device/cuda/teams.h>

#include <vector>

namespace weft::cuda {
namespace {

constexpr int64_t per_block = 8192;

/// As many slots as a kernel's parameters hold, so that one launch serves them all and a captured
/// launch carries its list with it.
template <class Slot>
struct Slots {
  static constexpr int most = 3600 / (sizeof(Slot) + sizeof(int));

  Slot slots[most];
  int ends[most];  ///< one past each slot's last block
  int count;

  int blocks() const { return ends[count - 1]; }
  Grid grid() const { return {blocks(), dim3(usual_threads)}; }

  WEFT_DEVICE int64_t own_index() const {
    return partition_point(0, count,
                           [&](int64_t i) { return ends[i] <= static_cast<int>(blockIdx.x); });
  }

  /// Calls `body(count, offset)` for the thread's elements of its block's slot.
  template <int N, class Body>
  WEFT_DEVICE void for_own(int64_t index, const Body& body) const {
    const int64_t first = (blockIdx.x - (index > 0 ? ends[index - 1] : 0)) * per_block;
    const int64_t end = std::min(first + per_block, slots[index].count);
    for (int64_t at = first + int64_t{threadIdx.x} * N; at < end; at += int64_t{blockDim.x} * N)
      whole_or_singly<N>(at, end, body);
  }
};

template <class Slot>
std::vector<Slots<Slot>> in_groups(std::span<const Slot> slots) {
  std::vector<Slots<Slot>> groups;
  for (const Slot& slot : slots) {
    if (groups.empty() || groups.back().count == Slots<Slot>::most) groups.emplace_back();
    Slots<Slot>& group = groups.back();
    group.ends[group.count] =
        (group.count > 0 ? group.blocks() : 0) + static_cast<int>(ceil_div(slot.count, per_block));
    group.slots[group.count++] = slot;
  }
  return groups;
}

WEFT_DEVICE double sum_over_block(double value) {
  return AlongRow<double>::reduce(value, [](double a, double b) { return a + b; });
}

/// In f64, since squares that overflow f32 may still belong to a gradient that clipping can use.
template <class T>
WEFT_GLOBAL void sum_squares(const __grid_constant__ Slots<GradientSlot> group, double* of_block) {
  await_earlier_kernels();
  const int64_t index = group.own_index();
  double sum = 0;
  group.for_own<pack_size<T>>(index, [&](auto count, int64_t at) {
    constexpr int n = decltype(count)::value;
    const Pack<double, n> g = as<double>(read<T, n>(group.slots[index].gradient, at));
    unrolled<n>([&](int i) { sum = fma(g[i], g[i], sum); });
  });
  sum = sum_over_block(sum);
  if (threadIdx.x == 0) of_block[blockIdx.x] = sum;
}

/// Faults are looked at once, here, so that one on another stream cannot leave a step half done.
WEFT_GLOBAL void root_of_sum(int64_t count, const double* squares, const FaultRecord* faults,
                             double* norm) {
  await_earlier_kernels();
  double sum = 0;
  for (int64_t i = threadIdx.x; i < count; i += blockDim.x) sum += squares[i];
  sum = sum_over_block(sum);
  if (threadIdx.x == 0) *norm = faults->claimed == 0 ? sqrt(sum) : NAN;
}

template <class T>
void gradient_norm(const GradientNormArgs& args) {
  const auto groups = in_groups(args.slots);
  int64_t blocks = 0;
  for (const auto& group : groups) blocks += group.blocks();
  const Scratch<double> squares(blocks);
  double* next = squares.data();
  for (const auto& group : groups) {
    launch(sum_squares<T>, group.grid(), group, next);
    next += group.blocks();
  }
  launch(root_of_sum, {1, dim3(usual_threads)}, blocks, squares.data(), Gpu::active().faults(),
         args.norm);
}

WEFT_GLOBAL void count_updates(const __grid_constant__ Slots<UpdateSlot> group,
                               const double* norm) {
  await_earlier_kernels();
  if (std::isfinite(*norm) && thread_index() < group.count) ++*group.slots[thread_index()].updates;
}

template <class S>
WEFT_GLOBAL void update_parameters(UpdateArgs args,
                                   const __grid_constant__ Slots<UpdateSlot> group) {
  await_earlier_kernels();
  using T = Compute<S>;
  if (!std::isfinite(*args.norm)) return;
  const int64_t index = group.own_index();
  const UpdateSlot slot = group.slots[index];
  const Updater<T> updater(args, slot);
  group.for_own<pack_size<T>>(index, [&](auto count, int64_t at) {
    constexpr int n = decltype(count)::value;
    const auto gradient = read<T, n>(slot.gradient, at);
    auto parameter = read<T, n>(slot.parameter, at);
    auto mean = slot.mean != nullptr ? read<T, n>(slot.mean, at) : Pack<T, n>{};
    auto variance = slot.variance != nullptr ? read<T, n>(slot.variance, at) : Pack<T, n>{};
    unrolled<n>([&](int i) { updater.apply(gradient[i], parameter[i], mean[i], variance[i]); });
    write<T>({slot.parameter}, at, parameter);
    if (slot.mean != nullptr) write<T>({slot.mean}, at, mean);
    if (slot.variance != nullptr) write<T>({slot.variance}, at, variance);
    if constexpr (!std::is_same_v<S, T>) write<S>({slot.rounded}, at, parameter);
  });
}

template <class S>
void update(const UpdateArgs& args) {
  for (const auto& group : in_groups(args.slots)) {
    launch(count_updates, thread_each(group.count), group, args.norm);
    launch(update_parameters<S>, group.grid(), args, group);
  }
}

template <class T>
WEFT_GLOBAL void blend_elements(const __grid_constant__ Slots<BlendSlot> group,
                                const double* share) {
  await_earlier_kernels();
  const int64_t index = group.own_index();
  const BlendSlot slot = group.slots[index];
  const auto factor = static_cast<T>(*share);
  group.for_own<pack_size<T>>(index, [&](auto count, int64_t at) {
    constexpr int n = decltype(count)::value;
    const auto x = read<T, n>(slot.x, at);
    const auto average = read<T, n>(slot.average, at);
    write<T>({slot.average}, at,
             pack_of<T, n>([&](int i) { return blended(average[i], x[i], factor); }));
  });
}

template <class T>
void blend(const BlendArgs& args) {
  for (const auto& group : in_groups(args.slots))
    launch(blend_elements<T>, group.grid(), group, args.share);
}

template <class S>
WEFT_GLOBAL void reconcile_elements(int64_t count, const S* rounded, Compute<S>* master) {
  await_earlier_kernels();
  const int64_t i = thread_index();
  if (i < count) master[i] = reconciled(master[i], rounded[i]);
}

template <class S>
void reconcile(const ReconcileArgs& args) {
  launch(reconcile_elements<S>, thread_each(args.count), args.count,
         static_cast<const S*>(args.rounded), static_cast<Compute<S>*>(args.master));
}

}  // namespace

OptimizerKernels optimizer_kernels() {
  return {WEFT_BY_COMPUTE(gradient_norm), WEFT_BY_STORAGE(update), WEFT_BY_COMPUTE(blend),
          WEFT_BY_STORAGE(reconcile)};
}

}  // namespace weft::cuda
