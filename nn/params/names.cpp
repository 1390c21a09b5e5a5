#include <fnmatch.h>
#include <weft/core/check.h>
#include <weft/nn/params/names.h>

#include <algorithm>

namespace weft {

bool matches_any(const NamePatterns& patterns, const std::string& name) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  });
}

void check_each_matches(std::string_view what, const NamePatterns& patterns,
                        const std::map<std::string, Tensor>& parameters) {
  for (const std::string& pattern : patterns) {
    WEFT_CHECK(
        std::ranges::any_of(parameters,
                            [&](const auto& entry) { return matches_any({pattern}, entry.first); }),
        "{}: no parameter's name matches '{}'", what, pattern);
  }
}

}  // namespace weft
