#pragma once

#include <weft/nn/distributed/ranks.h>

namespace weft {

/// The thread count with which the ranks on a machine fill it and no more, for `set_num_threads`.
/// It is the same on every rank, so that their updates round alike, and OMP_NUM_THREADS overrides
/// it. Every rank calls this, before its first op: unless told to, mpirun should not have tied each
/// of one or two ranks to a single core, and this sets them free.
int share_cores(const Ranks& ranks);

}  // namespace weft
