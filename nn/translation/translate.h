#pragma once

#include <weft/nn/search/beam_search.h>
#include <weft/nn/translation/ensemble.h>

#include <functional>
#include <string>
#include <vector>

namespace weft {

/// Those that SearchOptions has too mean the same.
struct TranslateOptions {
  int64_t beam = 4;
  /// The most sentences that are searched together.
  int64_t batch_size = 64;
  int64_t n_best = 1;
  double length_penalty = 1;
  std::optional<SamplingOptions> sampling{};
  /// A line's samples depend on this and on its number.
  std::uint64_t seed = 0;
  /// The first line's number, for samples and messages.
  int64_t first_line = 1;
  /// The `sentence` of its prefixes is their line's place among those given.
  LogitsHook hook{};
  /// Asked at each step, with such a place. A line that is given up gets an empty translation.
  std::function<bool(std::size_t line)> gives_up{};
};

struct ScoredText {
  std::string text{};
  /// The subwords that the model chose, which need not be those that the text encodes to.
  Ids ids{};
  /// As a Hypothesis has them. A blank line's are 0.
  double score = 0, log_probability = 0;
  /// The model had not finished at the length limit: twice the source's subwords, plus 16.
  bool unfinished = false;
};

struct Translation : ScoredText {
  /// The rest of the n best, in order.
  std::vector<ScoredText> others{};
  /// The source was longer than max_sentence_length, and was translated in parts.
  bool in_parts = false;

  /// What a reader should be told of the line that has this number.
  std::vector<std::string> warnings(int64_t line) const;
};

/// Throws, naming the option, unless `translate` can use these.
void check_translate_options(const TranslateOptions& options);
/// Throws, naming the line by its number, unless each is UTF-8.
void check_lines(const std::vector<std::string>& lines, int64_t first_line = 1);

/// One translation for each line, in order. Blank lines give empty ones.
std::vector<Translation> translate(const TranslationEnsemble& models,
                                   const std::vector<std::string>& lines,
                                   const TranslateOptions& options = {});

/// What a search would score each target as its source's translation. Of the options it uses the
/// batch size, the length penalty and the first line.
std::vector<Hypothesis> score_pairs(const TranslationEnsemble& models,
                                    const std::vector<std::string>& sources,
                                    const std::vector<std::string>& targets,
                                    const TranslateOptions& options = {});

namespace detail {

/// `places` has, for each line, the `sentence` by which the hook knows it.
std::vector<Translation> translate(const TranslationEnsemble& models,
                                   const std::vector<std::string>& lines,
                                   std::span<const std::size_t> places,
                                   const TranslateOptions& options);

/// Throws, naming the line, if a side is too long for the models.
IdPair encode_for_scoring(const TranslationEnsemble& models, std::string_view source,
                          std::string_view target, int64_t line);
/// `score_pairs` for pairs that `encode_for_scoring` gave, and options that have been checked.
std::vector<Hypothesis> score_encoded(const TranslationEnsemble& models, std::vector<IdPair> pairs,
                                      const TranslateOptions& options);

}  // namespace detail
}  // namespace weft
