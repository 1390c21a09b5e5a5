#pragma once

#include <weft/nn/data/vocabulary.h>

#include <filesystem>
#include <string>
#include <vector>

namespace weft {

/// Sentences and their translations, line for line.
struct ParallelText {
  std::string name;
  std::vector<std::string> sources, targets;

  /// The files must have the same number of lines. Pairs with a blank side are dropped, and counted
  /// in the log.
  static ParallelText read(const std::filesystem::path& source, const std::filesystem::path& target,
                           const std::string& encoding = "UTF-8");

  /// Pairs with more than `max_length` subwords on a side are left out, and counted in the log.
  std::vector<IdPair> encode(const Vocabulary& vocabulary, int64_t max_length) const;
};

}  // namespace weft
