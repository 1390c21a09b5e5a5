#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/nn/data/text.h>
#include <weft/nn/search/beam_search.h>
#include <weft/nn/translation/translate.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace weft {
namespace {

/// Cuts a sentence that is too long into parts, between words where it can.
std::vector<Ids> parts_of(std::span<const int64_t> ids, const Vocabulary& vocabulary) {
  constexpr std::size_t most = TranslationModel::max_sentence_length;
  std::vector<Ids> parts;
  while (!ids.empty()) {
    std::size_t length = std::min(ids.size(), most);
    while (length < ids.size() && length > most / 2 && !vocabulary.starts_word(ids[length]))
      --length;
    parts.emplace_back(ids.begin(), ids.first(length).end());
    ids = ids.subspan(length);
  }
  return parts;
}

SearchOptions search_options(const TranslationModel& model, int64_t beam) {
  const Vocabulary& vocabulary = model.vocabulary;
  // A line break would shift every later line of the output against the input.
  return {.beam = beam,
          .banned = {token::unknown, token::start, vocabulary.byte_id('\n'),
                     vocabulary.byte_id('\r'), vocabulary.byte_id(0)},
          .blank = {vocabulary.space_id(), vocabulary.byte_id(' '), vocabulary.byte_id('\t')},
          .device = model.device()};
}

/// The best hypothesis for each source. Sources of similar length are searched together.
std::vector<Hypothesis> search_all(const TranslationModel& model, const std::vector<Ids>& sources,
                                   const TranslateOptions& options) {
  std::vector<std::size_t> order(sources.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return sources[index].size(); });

  const SearchOptions search = search_options(model, options.beam);
  std::vector<Hypothesis> best(sources.size());
  for (std::span<const std::size_t> rest = order; !rest.empty();) {
    const auto members = rest.first(std::min<std::size_t>(options.batch_size, rest.size()));
    rest = rest.subspan(members.size());
    std::vector<Ids> batch;
    std::vector<int64_t> max_lengths;
    for (const std::size_t index : members) {
      batch.push_back(sources[index]);
      max_lengths.push_back(
          std::min(2 * std::ssize(batch.back()) + 16, model.transformer.config.max_positions));
    }
    const auto found =
        beam_search(model.transformer, pad_sources(batch, model.device()), max_lengths, search);
    for (std::size_t i = 0; i < members.size(); ++i) best[members[i]] = found[i].front();
  }
  return best;
}

}  // namespace

std::vector<Translation> translate(const TranslationModel& model,
                                   const std::vector<std::string>& lines,
                                   const TranslateOptions& options) {
  WEFT_CHECK(options.batch_size > 0, "translate: the batch size must be at least 1, not {}",
             options.batch_size);
  std::vector<Ids> sources;
  std::vector<std::size_t> line_of_source;
  for (std::size_t line = 0; line < lines.size(); ++line) {
    if (is_blank(lines[line])) continue;
    for (Ids& part : parts_of(model.vocabulary.encode(trimmed(lines[line])), model.vocabulary)) {
      sources.push_back(std::move(part));
      line_of_source.push_back(line);
    }
  }

  std::vector<Translation> translations(lines.size());
  const std::vector<Hypothesis> best = search_all(model, sources, options);
  for (std::size_t i = 0; i < best.size(); ++i) {
    Translation& translation = translations[line_of_source[i]];
    translation.in_parts = !translation.text.empty();
    if (translation.in_parts) translation.text += ' ';
    translation.text += model.vocabulary.decode(best[i].ids);
    translation.ids.insert(translation.ids.end(), best[i].ids.begin(), best[i].ids.end());
    translation.unfinished = translation.unfinished || !best[i].ended;
  }
  return translations;
}

void translate_file(const TranslationModel& model, File file, const std::string& encoding,
                    const TranslateOptions& options,
                    const std::function<void(const std::string&)>& emit) {
  constexpr int64_t batches_sorted_together = 16;
  const int64_t window = file.is_terminal() ? 1 : batches_sorted_together * options.batch_size;
  LineReader reader(std::move(file), encoding);
  std::vector<std::string> lines;
  int64_t number = 0;
  const auto flush = [&] {
    for (const Translation& translation : translate(model, std::exchange(lines, {}), options)) {
      ++number;
      if (translation.in_parts)
        log_warning(fmt::format("line {} is long and was translated in parts", number));
      if (translation.unfinished)
        log_warning(fmt::format("line {}'s translation reached the length limit", number));
      emit(translation.text);
    }
  };
  try {
    while (auto line = reader.next()) {
      lines.push_back(std::move(*line));
      if (std::ssize(lines) >= window) flush();
    }
  } catch (const Error&) {
    flush();
    throw;
  }
  flush();
}

}  // namespace weft
