#pragma once

#include <weft/nn/language/model.h>
#include <weft/nn/language/text_batches.h>

#include <vector>

namespace weft {

struct ScoreOptions {
  /// The most tokens that a prediction sees. 0 for the model's context, up to 2,048; but a model
  /// with no context limit then reads a corpus without prompts in one go.
  int64_t window = 0;
  /// How many tokens each window after the first predicts; 0 for half the window.
  int64_t stride = 0;
};

struct TextScore {
  /// The natural logarithm of the probability of `tokens` tokens, which spell `bytes` of UTF-8.
  double log_probability = 0;
  int64_t tokens = 0, bytes = 0;
  /// As they were used. Both are 0 for a text that was read in one go.
  int64_t window = 0, stride = 0;
  /// For a line's score, its number.
  int64_t line = 0;

  /// The mean cross-entropy of a token.
  double loss() const;
  double perplexity() const;
  double bits_per_byte() const;
};

/// One line of JSON.
std::string to_string(const TextScore& score);

/// Predicts every token but those of prompts, once.
TextScore score(const LanguageModel& model, const Corpus& corpus, const ScoreOptions& options = {});
/// Each line by itself: of plain text with its line end, of JSON with the end token.
std::vector<TextScore> score_lines(const LanguageModel& model, const Corpus& corpus,
                                   const ScoreOptions& options = {});
/// The gold of these batches, with a state that is carried wherever they continue.
TextScore score(const LanguageNetwork& network, const TextBatches& batches);

}  // namespace weft
