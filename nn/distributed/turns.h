#pragma once

#include <weft/nn/distributed/ranks.h>

namespace weft {

/// Returns `work()`, which runs on the first rank, and then on the others. So they find the files
/// that it wrote.
template <class Work>
auto first_then_others(const Ranks& ranks, const Work& work) {
  if (!ranks.is_first()) ranks.from_first({});
  auto result = work();
  if (ranks.is_first()) ranks.from_first({});
  return result;
}

}  // namespace weft
