// The most that this machine's CPU can do, on all threads.
#pragma once

#include "workloads.h"

namespace weft::bench {

Workload multiply_add_limit();
/// A streaming copy of more memory than any cache holds.
Workload copy_limit();

}  // namespace weft::bench
