#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/optimizer.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/simd-inl.h>

#include <numeric>
#include <vector>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

template <class Slot>
int64_t total_count(std::span<const Slot> slots) {
  int64_t total = 0;
  for (const Slot& slot : slots) total += slot.count;
  return total;
}

/// Treats the slots as one long array, and calls `body(slot, range)` on its pieces within `share`.
template <class Slot, class Body>
void for_each_piece(std::span<const Slot> slots, Range share, const Body& body) {
  int64_t start = 0;
  for (const Slot& slot : slots) {
    const Range piece{std::max<int64_t>(share.begin - start, 0),
                      std::min(share.end - start, slot.count)};
    if (piece.size() > 0) body(slot, piece);
    start += slot.count;
  }
}

template <class T>
void gradient_norm(const GradientNormArgs& args) {
  const int64_t total = total_count(args.slots);
  const int64_t parts = parts_for(total, 1);
  std::vector<double> squares(parts);
  for_each_part(parts, [&](int64_t part) {
    for_each_piece(args.slots, split(total, parts, part), [&](const auto& slot, Range piece) {
      const T* gradient = as<T>(slot.gradient, piece.begin);
      const T sum = first_lane(sum_over<T>(piece.size(), [&](auto lanes) WEFT_INLINED {
        return lanes.load(gradient) * lanes.load(gradient);
      }));
      // Squares that overflow f32 may still belong to a gradient that clipping can use.
      squares[part] += std::isinf(sum)
                           ? std::inner_product(gradient, gradient + piece.size(), gradient, 0.0,
                                                std::plus{}, std::multiplies<double>{})
                           : sum;
    });
  });
  *args.norm = std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0));
}

template <class T>
void update_piece(const UpdateArgs& args, const UpdateSlot slot, Range piece) {
  const Updater<Vec<T>> updater(args, slot);
  for_lanes<T>(piece.begin, piece.end, [&](auto lanes) WEFT_INLINED {
    Vec<T> parameter = lanes.load(as<T>(slot.parameter));
    Vec<T> mean = slot.mean != nullptr ? lanes.load(as<T>(slot.mean)) : Vec<T>();
    Vec<T> variance = slot.variance != nullptr ? lanes.load(as<T>(slot.variance)) : Vec<T>();
    updater.apply(lanes.load(as<T>(slot.gradient)), parameter, mean, variance);
    lanes.store(as<T>(slot.parameter), parameter);
    if (slot.mean != nullptr) lanes.store(as<T>(slot.mean), mean);
    if (slot.variance != nullptr) lanes.store(as<T>(slot.variance), variance);
  });
  if (!is_narrow(args.dtype)) return;
  with_storage<T>(args.dtype, [&]<class S>(S) {
    for_lanes<T>(piece.begin, piece.end, [&](auto lanes) WEFT_INLINED {
      lanes.store(as<S>(slot.rounded), lanes.load(as<T>(slot.parameter)));
    });
  });
}

template <class T>
void update(const UpdateArgs& args) {
  if (!std::isfinite(*args.norm)) return;
  for (const UpdateSlot& slot : args.slots) ++*slot.updates;
  parallel_for(total_count(args.slots), 4, [&](Range share) {
    for_each_piece(args.slots, share, [&](const UpdateSlot& slot, Range piece) {
      update_piece<T>(args, slot, piece);
    });
  });
}

template <class T>
void blend(const BlendArgs& args) {
  parallel_for(total_count(args.slots), 1, [&](Range part) {
    for_each_piece(args.slots, part, [&](const BlendSlot slot, Range piece) {
      const Vec<T> share(*args.share);
      T* average = as<T>(slot.average);
      for_lanes<T>(piece.begin, piece.end, [&](auto lanes) WEFT_INLINED {
        lanes.store(average, blended(lanes.load(average), lanes.load(as<T>(slot.x)), share));
      });
    });
  });
}

template <class T, class S>
void reconcile(const ReconcileArgs& args) {
  parallel_for(args.count, 2, [&](Range range) {
    T* master = as<T>(args.master);
    for (int64_t i = range.begin; i < range.end; ++i)
      master[i] = reconciled(master[i], as<S>(args.rounded)[i]);
  });
}

OptimizerKernels table() {
  return {WEFT_KERNEL(gradient_norm), WEFT_KERNEL(update), WEFT_KERNEL(blend),
          WEFT_STORED_KERNEL(reconcile)};
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(optimizer_kernels)
#endif
