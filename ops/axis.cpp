#include <weft/core/check.h>
#include <weft/ops/axis.h>

namespace weft {

Axes::Axes(std::span<const int> axes) : all_(false) {
  for (const int axis : axes) listed_.push_back(axis);
}

Axes::Axes(Axis axis) : Axes(axis.index) { and_later_ones_ = axis.to_the_end; }

unsigned Axes::mask(std::string_view op, const Shape& shape) const {
  const unsigned every = (1U << shape.rank()) - 1;
  if (all_) return every;
  unsigned bits = 0;
  for (const int64_t axis : listed_) {
    const unsigned bit = 1U << shape.resolve_axis(op, static_cast<int>(axis));
    WEFT_CHECK((bits & bit) == 0, "{}: axes {} name an axis of shape {} twice", op, listed_, shape);
    bits |= and_later_ones_ ? every & ~(bit - 1) : bit;
  }
  return bits;
}

Shape Axes::reduce(std::string_view op, const Shape& shape, bool keepdim) const {
  const unsigned bits = mask(op, shape);
  Shape result;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool stays = (bits >> axis) % 2 == 0;
    if (stays || keepdim) result.push_back(stays ? shape[axis] : 1);
  }
  return result;
}

ClassAxes::ClassAxes(std::string_view op, const Shape& whole, Axis axis) : kept(whole) {
  const int first = whole.resolve_axis(op, axis.index);
  const int last = axis.to_the_end ? whole.rank() : first + 1;
  layout = {whole.numel(0, first), whole.numel(first, last), whole.numel(last)};
  for (int i = 0; i < whole.rank(); ++i) {
    if (i >= first && i < last) {
      kept[i] = 1;
    } else {
      rows.push_back(whole[i]);
    }
  }
}

}  // namespace weft
