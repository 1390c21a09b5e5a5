#pragma once

#include <weft/nn/data/table.h>

#include <functional>

namespace weft {

/// Two files with the same number of lines, or else one tab-separated `table`. Any may be gzip.
struct ParallelFiles {
  std::filesystem::path source{}, target{}, table{};

  bool empty() const { return source.empty() && target.empty() && table.empty(); }
  std::string name() const;
};

struct ParallelOptions {
  std::string encoding = "UTF-8";
  /// A table's source and target columns, from 1. Empty for a table that has only those two.
  std::vector<int64_t> columns{};
  /// Whether a table's first row names its columns.
  bool header = false;
  Quotes quotes = Quotes::Auto;
};

/// The pairs that were left out for one reason.
struct Skipped {
  int64_t count = 0, first_line = 0;

  void add(int64_t line) {
    if (count++ == 0) first_line = line;
  }
};

struct PairCounts {
  /// Those that are not skipped.
  int64_t pairs = 0;
  Skipped blank{}, extra_columns{};
  /// Whether a table's first pair is two bare words, and no header was expected.
  bool may_have_header = false;
  /// The last that was passed over as a header, or 0.
  int64_t header_line = 0;
};

/// Sentences without the spaces and tabs at their ends, and their line.
using VisitPair =
    std::function<void(std::string_view source, std::string_view target, int64_t line)>;

/// Streams the pairs of which neither side is blank. It is an error if there are none.
PairCounts read_pairs(const ParallelFiles& files, const ParallelOptions& options,
                      const VisitPair& visit);

}  // namespace weft
