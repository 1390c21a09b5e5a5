#pragma once

#include <weft/nn/distributed/ranks.h>

namespace weft {

/// Runs `work` on the first rank, and then on the others, which so find the files that it wrote.
template <class Work>
void first_then_others(const Ranks& ranks, const Work& work) {
  if (ranks.is_first()) work();
  ranks.from_first({});
  if (!ranks.is_first()) work();
}

}  // namespace weft
