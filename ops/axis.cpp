#include <weft/ops/axis.h>

namespace weft {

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
