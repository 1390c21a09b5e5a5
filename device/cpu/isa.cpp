#include <fmt/ranges.h>
#include <hwy/targets.h>
#include <weft/core/check.h>
#include <weft/device/cpu/backend.h>
#include <weft/device/cpu/isa.h>
#include <weft/device/cpu/onednn.h>

#include <algorithm>
#include <cstdlib>

namespace weft {
namespace {

/// Highway's targets, best first. The last is the one that needs no more than the compiler assumes.
const std::vector<int64_t>& targets() {
  static const std::vector<int64_t> found = hwy::SupportedAndGeneratedTargets();
  return found;
}

std::string name_of(int64_t target) {
  if (target == HWY_AVX3) return "avx512";
  if (target == HWY_AVX2) return "avx2";
  if (target == HWY_NEON) return "neon";
  return target == HWY_STATIC_TARGET ? "baseline" : hwy::TargetName(target);
}

std::string choose_isa() {
  const std::vector<std::string> names = supported_isas();
  const char* forced = std::getenv("WEFT_ISA");
  if (forced == nullptr || *forced == '\0') return names.front();
  const auto found = std::ranges::find(names, forced);
  WEFT_CHECK(found != names.end(), "WEFT_ISA={} is not available on this machine, which has {}",
             forced, fmt::join(names, ", "));
  cpu::limit_onednn_to(*found);
  return *found;
}

}  // namespace

std::vector<std::string> supported_isas() {
  std::vector<std::string> names(targets().size());
  std::ranges::transform(targets(), names.begin(), name_of);
  return names;
}

const std::string& active_isa() {
  static const std::string chosen = choose_isa();
  return chosen;
}

void cpu::dispatch_to_active_isa() {
  const auto active = std::ranges::find(targets(), active_isa(), name_of);
  if (active != targets().begin()) hwy::DisableTargets(*active - 1);  // better ones have lower bits
}

}  // namespace weft
