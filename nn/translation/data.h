#pragma once

#include <weft/nn/data/parallel_text.h>
#include <weft/nn/data/token_batches.h>
#include <weft/nn/translation/model.h>

#include <map>
#include <optional>

namespace weft {

struct WeightedFiles {
  ParallelFiles files{};
  /// As in WeightedPairs.
  double weight = 1;
};

struct TranslationData {
  std::vector<WeightedFiles> corpora{};
  /// May be empty.
  ParallelFiles valid{};
  /// For all of those files.
  ParallelOptions options{};
  /// A SentencePiece model. If it is empty, a vocabulary is learned.
  std::filesystem::path vocabulary{};
  /// Tags such as <2de>, each of which must be one piece.
  std::vector<std::string> reserved{};
};

/// A translator's way from files to batches. Only the validation text is held in memory.
class TranslationCorpora {
 public:
  /// A vocabulary is learned from about this much of the text, if there is more.
  static constexpr int64_t sample_bytes = int64_t{32} << 20;

  /// Reads and checks every file, and writes nothing.
  explicit TranslationCorpora(TranslationData data);

  /// What a run must not change if it is to be resumed. No file's name is in it.
  std::map<std::string, std::string> settings() const;
  /// The given one, or else at most `size` subwords for both languages.
  Vocabulary vocabulary(int64_t size) const;
  /// Keeps each corpus's tokens in a file in the `cache` folder, or with no folder, in memory.
  TokenBatches batches(const Vocabulary& vocabulary, const BatchOptions& options,
                       const std::filesystem::path& cache,
                       int64_t max_length = TranslationModel::max_sentence_length) const;

  const std::optional<ParallelText>& valid() const { return valid_; }
  /// There are none without validation text.
  TokenBatches valid_batches(const Vocabulary& vocabulary, const BatchOptions& options,
                             int64_t max_length = TranslationModel::max_sentence_length) const;

 private:
  void check_fits(const Vocabulary& vocabulary, std::string_view name) const;

  TranslationData data_;
  std::optional<Vocabulary> given_;
  std::optional<ParallelText> valid_;
  std::vector<ParallelCorpus> corpora_;
};

}  // namespace weft
