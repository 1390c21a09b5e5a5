#pragma once

#include <weft/core/tensor.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// Shell patterns for parameters' names, such as "*.bias". A `*` matches dots too.
using NamePatterns = std::vector<std::string>;

bool matches_any(const NamePatterns& patterns, const std::string& name);
/// Throws, naming `what`, for a pattern that fits no parameter: most likely it is misspelled.
void check_each_matches(std::string_view what, const NamePatterns& patterns,
                        const std::map<std::string, Tensor>& parameters);

}  // namespace weft
