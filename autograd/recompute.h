#pragma once

#include <weft/core/tensor.h>

#include <functional>

namespace weft {

namespace detail {
Tensor recompute(std::function<Tensor()> block, Device device);
/// Whether this thread is in a block's second run.
bool is_running_again();
}  // namespace detail

/// `block(x, more...)`, but its ops save nothing for backward, which runs it again instead, with
/// the same random numbers. That trades time for memory, and changes no gradient.
///
/// The block and its arguments are copied. What it refers to must last, unchanged, until backward.
template <class Block, class... More>
Tensor recompute(Block block, const Tensor& x, More... more) {
  return detail::recompute([=] { return block(x, more...); }, x.device());
}

}  // namespace weft
