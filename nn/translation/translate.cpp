#include <fmt/ranges.h>
#include <weft/core/check.h>
#include <weft/core/fingerprint.h>
#include <weft/nn/data/pattern.h>
#include <weft/nn/data/text.h>
#include <weft/nn/search/forced_search.h>
#include <weft/nn/translation/translate.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace weft {
namespace {

/// A line, or a part of a long one.
struct Sentence {
  std::size_t line;
  Ids ids;
  std::vector<Hypothesis> found{};
};

/// Such as <2de> or >>fra<<, with the spaces before them.
std::span<const int64_t> leading_tags(std::span<const int64_t> ids, const Vocabulary& vocabulary) {
  static const Pattern tag(R"(^(<.*\w.*>|>>.+<<)$)");
  std::size_t count = 0;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const std::string piece = vocabulary.bytes_of(ids[i]);
    if (tag.occurs_in(piece)) count = i + 1;
    if (count <= i && piece != " ") break;
  }
  return ids.first(count);
}

/// Cuts a line that is too long into parts, between words where it can. Each has the line's tags.
void add_parts(std::size_t line, std::span<const int64_t> ids, const TranslationEnsemble& models,
               std::vector<Sentence>& sentences) {
  const Vocabulary& vocabulary = models.vocabulary();
  auto most = static_cast<std::size_t>(
      std::clamp<int64_t>(models.max_positions() - 1, 1, TranslationModel::max_sentence_length));
  const auto tags = leading_tags(ids.first(ids.size() > most ? most / 4 : 0), vocabulary);
  ids = ids.subspan(tags.size());
  most -= tags.size();
  while (!ids.empty()) {
    std::size_t length = std::min(ids.size(), most);
    while (length < ids.size() && length > (most + 1) / 2 && !vocabulary.starts_word(ids[length]))
      --length;
    Ids part(tags.begin(), tags.end());
    part.append_range(ids.first(length));
    sentences.push_back({line, std::move(part)});
    ids = ids.subspan(length);
  }
}

/// Calls `run(batch, sources)` on sentences of similar length. A batch of long ones, or for a wide
/// beam, is smaller, which bounds its memory.
template <class Run>
void in_batches(std::vector<Sentence>& sentences, const TranslateOptions& options, Device device,
                const Run& run) {
  std::vector<Sentence*> order;
  order.reserve(sentences.size());
  for (Sentence& sentence : sentences) order.push_back(&sentence);
  // The longest first: the memory that they leave serves all the rest.
  std::ranges::stable_sort(order, std::greater{}, [](const Sentence* s) { return s->ids.size(); });

  constexpr int64_t usual_length = 64, usual_beam = 8;
  const int64_t rows = options.sampling ? options.n_best : options.beam;
  for (std::span<Sentence*> rest = order; !rest.empty();) {
    const double share = static_cast<double>(usual_length * usual_beam) /
                         static_cast<double>(std::max(std::ssize(rest[0]->ids), usual_length) *
                                             std::max(rows, usual_beam));
    const double size = std::clamp(share * static_cast<double>(options.batch_size), 1.0,
                                   static_cast<double>(rest.size()));
    const auto batch = rest.first(static_cast<std::size_t>(size));
    rest = rest.subspan(batch.size());
    std::vector<Ids> sources;
    for (const Sentence* sentence : batch) sources.push_back(sentence->ids);
    run(batch, pad_sources(sources, device));
  }
}

SearchOptions shared_options(const TranslateOptions& options) {
  return {.beam = options.beam,
          .n_best = options.n_best,
          .length_penalty = options.length_penalty,
          .sampling = options.sampling};
}

SearchOptions search_options(const TranslationEnsemble& models, const TranslateOptions& options,
                             std::span<Sentence*> batch, std::span<const std::size_t> places) {
  SearchOptions search = shared_options(options);
  // A line break would shift every later line of the output against the input.
  search.banned = models.vocabulary().unwritable_ids();
  search.blank = models.vocabulary().blank_ids();
  search.device = models.device();
  for (std::size_t i = 0; options.sampling && i < batch.size(); ++i) {
    search.seeds.push_back(
        fingerprint(fmt::format("{} {} {}", options.seed, options.first_line + batch[i]->line,
                                fmt::join(batch[i]->ids, " "))));
  }
  if (options.gives_up)
    search.gives_up = [&, batch](std::size_t i) { return options.gives_up(batch[i]->line); };
  if (options.hook) {
    search.hook = [&, batch, places](const Tensor& logits, std::span<const Prefix> rows) {
      std::vector<Prefix> placed(rows.begin(), rows.end());
      for (Prefix& prefix : placed) prefix.sentence = places[batch[prefix.sentence]->line];
      return options.hook(logits, placed);
    };
  }
  return search;
}

/// The parts' hypotheses of one rank, or a part's last if it has fewer.
ScoredText joined(std::span<const Sentence> parts, std::size_t rank, const Vocabulary& vocabulary,
                  double length_penalty) {
  ScoredText whole;
  int64_t length = 0;
  for (const Sentence& part : parts) {
    const Hypothesis& found = part.found[std::min(rank, part.found.size() - 1)];
    if (length > 0) whole.text += ' ';
    whole.text += vocabulary.decode(found.ids);
    whole.ids.append_range(found.ids);
    whole.log_probability += found.log_probability;
    whole.unfinished = whole.unfinished || !found.ended;
    length += found.length();
  }
  whole.score = penalized(whole.log_probability, length, length_penalty);
  return whole;
}

Translation translation_of(std::span<const Sentence> parts, const Vocabulary& vocabulary,
                           double length_penalty) {
  std::size_t ranks = 0;
  for (const Sentence& part : parts) {
    if (part.found.empty()) return {};
    ranks = std::max(ranks, part.found.size());
  }
  std::vector<ScoredText> texts(ranks);
  for (std::size_t rank = 0; rank < ranks; ++rank)
    texts[rank] = joined(parts, rank, vocabulary, length_penalty);
  std::ranges::stable_sort(texts, std::greater{}, &ScoredText::score);
  return {std::move(texts[0]), {texts.begin() + 1, texts.end()}, parts.size() > 1};
}

}  // namespace

std::vector<std::string> Translation::warnings(int64_t line) const {
  std::vector<std::string> messages;
  if (in_parts)
    messages.push_back(fmt::format("line {} is long and was translated in parts", line));
  if (unfinished)
    messages.push_back(fmt::format("line {}'s translation reached the length limit", line));
  return messages;
}

void check_translate_options(const TranslateOptions& options) {
  WEFT_CHECK(options.batch_size > 0, "the batch size must be at least 1, not {}",
             options.batch_size);
  check_search_options(shared_options(options));
}

void check_lines(const std::vector<std::string>& lines, int64_t first_line) {
  for (const std::string& line : lines) {
    WEFT_CHECK(Pattern::is_utf8(line), "line {} is not UTF-8", first_line);
    ++first_line;
  }
}

std::vector<Translation> translate(const TranslationEnsemble& models,
                                   const std::vector<std::string>& lines,
                                   const TranslateOptions& options) {
  std::vector<std::size_t> places(lines.size());
  std::iota(places.begin(), places.end(), 0);
  return detail::translate(models, lines, places, options);
}

std::vector<Translation> detail::translate(const TranslationEnsemble& models,
                                           const std::vector<std::string>& lines,
                                           std::span<const std::size_t> places,
                                           const TranslateOptions& options) {
  check_translate_options(options);
  check_lines(lines, options.first_line);
  const Vocabulary& vocabulary = models.vocabulary();
  std::vector<Sentence> sentences;
  for (std::size_t line = 0; line < lines.size(); ++line) {
    if (!is_blank(lines[line]))
      add_parts(line, vocabulary.encode(trimmed(lines[line])), models, sentences);
  }

  in_batches(sentences, options, models.device(), [&](auto batch, const PaddedIds& sources) {
    const auto is_given_up = [&](const Sentence* each) { return options.gives_up(each->line); };
    if (options.gives_up && std::ranges::all_of(batch, is_given_up)) return;
    std::vector<int64_t> limits;
    for (const Sentence* sentence : batch)
      limits.push_back(std::min(2 * std::ssize(sentence->ids) + 16, models.max_positions()));
    auto found = beam_search(models.decoder(), sources, limits,
                             search_options(models, options, batch, places));
    for (std::size_t i = 0; i < batch.size(); ++i) batch[i]->found = std::move(found[i]);
  });

  std::vector<Translation> translations(lines.size());
  for (auto first = sentences.begin(), end = first; first != sentences.end(); first = end) {
    while (end != sentences.end() && end->line == first->line) ++end;
    translations[first->line] = translation_of({first, end}, vocabulary, options.length_penalty);
  }
  return translations;
}

IdPair detail::encode_for_scoring(const TranslationEnsemble& models, std::string_view source,
                                  std::string_view target, int64_t line) {
  const Vocabulary& vocabulary = models.vocabulary();
  IdPair pair{vocabulary.encode(trimmed(source)), vocabulary.encode_target(trimmed(target))};
  const int64_t longer = std::max(std::ssize(pair.source), std::ssize(pair.target));
  WEFT_CHECK(longer < models.max_positions(),
             "line {} has {} subwords, but the model can score at most {}", line, longer,
             models.max_positions() - 1);
  return pair;
}

std::vector<Hypothesis> score_pairs(const TranslationEnsemble& models,
                                    const std::vector<std::string>& sources,
                                    const std::vector<std::string>& targets,
                                    const TranslateOptions& options) {
  check_translate_options(options);
  WEFT_CHECK(sources.size() == targets.size(), "there are {} sources but {} targets",
             sources.size(), targets.size());
  check_lines(sources, options.first_line);
  check_lines(targets, options.first_line);
  std::vector<IdPair> pairs;
  pairs.reserve(sources.size());
  for (std::size_t line = 0; line < sources.size(); ++line) {
    pairs.push_back(detail::encode_for_scoring(models, sources[line], targets[line],
                                               options.first_line + std::ssize(pairs)));
  }
  return detail::score_encoded(models, std::move(pairs), options);
}

std::vector<Hypothesis> detail::score_encoded(const TranslationEnsemble& models,
                                              std::vector<IdPair> pairs,
                                              const TranslateOptions& options) {
  std::vector<Sentence> sentences;
  std::vector<Hypothesis> scored;
  for (IdPair& pair : pairs) {
    sentences.push_back({scored.size(), std::move(pair.source)});
    scored.push_back({std::move(pair.target)});
  }

  const SearchOptions search{.length_penalty = options.length_penalty, .device = models.device()};
  in_batches(sentences, options, models.device(), [&](auto batch, const PaddedIds& padded) {
    std::vector<Ids> wanted;
    for (const Sentence* sentence : batch) wanted.push_back(scored[sentence->line].ids);
    const auto found = forced_search(models.decoder(), padded, wanted, search);
    for (std::size_t i = 0; i < batch.size(); ++i) scored[batch[i]->line] = found[i];
  });
  return scored;
}

}  // namespace weft
