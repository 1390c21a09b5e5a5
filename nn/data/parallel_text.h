#pragma once

#include <weft/nn/data/encoded_pairs.h>
#include <weft/nn/data/parallel_files.h>
#include <weft/nn/data/vocabulary.h>

namespace weft {

/// Sentences and their translations, held in memory.
struct ParallelText {
  std::string name;
  std::vector<std::string> sources, targets;
  /// Where each pair is in its file.
  std::vector<int64_t> lines;
  PairCounts counts;

  static ParallelText read(const ParallelFiles& files, const ParallelOptions& options = {});

  /// The same as a ParallelCorpus of these files has.
  std::uint64_t fingerprint() const;
  /// Leaves out pairs with more than `max_length` subwords on a side, and logs a summary of all
  /// that was skipped, here and by `read`.
  EncodedPairs encode(const Vocabulary& vocabulary, int64_t max_length) const;
};

/// Sentences and their translations that stay in their files, which may be larger than memory.
class ParallelCorpus {
 public:
  /// Reads the files through, so that whatever is wrong with them is an error now.
  explicit ParallelCorpus(ParallelFiles files, ParallelOptions options = {});

  const PairCounts& counts() const { return counts_; }
  /// Of both sides, in UTF-8.
  int64_t bytes() const { return bytes_; }
  /// Of the pairs and their line numbers, whatever the files' names, packing and encoding.
  std::uint64_t fingerprint() const { return fingerprint_; }

  /// Reads the files again. It is an error if they have changed.
  void for_each(const VisitPair& visit) const;
  /// As ParallelText does, but into a `cache` file, which is mapped. One that is whole, and was
  /// made from the same pairs with the same vocabulary, is used again.
  EncodedPairs encode(const Vocabulary& vocabulary, int64_t max_length,
                      const std::filesystem::path& cache) const;

 private:
  ParallelFiles files_;
  ParallelOptions options_;
  PairCounts counts_;
  int64_t bytes_ = 0;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace weft
