#pragma once

#include <string>
#include <vector>

namespace weft {

/// The instruction sets that both this build and this machine have, best first: some of avx512,
/// avx2, neon and baseline.
std::vector<std::string> supported_isas();

/// The one that CPU kernels use: the best, or what the environment variable WEFT_ISA names. It is
/// settled at the first call, or the first op.
const std::string& active_isa();

}  // namespace weft
