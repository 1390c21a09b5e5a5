// Learning byte-pair merges in time that grows only with the text. Not for users.
#pragma once

#include <weft/nn/data/string_map.h>

#include <cstdint>
#include <vector>

namespace weft {

/// Joins the most frequent neighbours in the words, which come with their counts, again and again.
/// Returns up to `count` new pieces of at most 16 characters, in order. No piece is one of `known`,
/// or holds a character that is not.
std::vector<std::string> learn_merges(const StringMap<std::int64_t>& words,
                                      const std::vector<std::string>& known, std::int64_t count);

}  // namespace weft
