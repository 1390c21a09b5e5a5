#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/nn/data/parallel_text.h>
#include <weft/nn/data/sentence_encoder.h>
#include <weft/nn/data/streaming.h>
#include <weft/nn/data/token_store.h>

namespace weft {
namespace {

using ForEachPair = std::function<void(const VisitPair&)>;

/// Adds each pair to `print` on its way to `visit`.
VisitPair adding_to(Fingerprint& print, VisitPair visit = {}) {
  return [&print, visit = std::move(visit)](std::string_view source, std::string_view target,
                                            int64_t line) {
    print.add(source).add(target).add(line);
    if (visit) visit(source, target, line);
  };
}

ForEachPair pairs_of(const ParallelText& text) {
  WEFT_CHECK(text.sources.size() == text.targets.size() && text.lines.size() == text.sources.size(),
             "{} has {} sources, {} targets and {} line numbers", text.name, text.sources.size(),
             text.targets.size(), text.lines.size());
  return [&text](const VisitPair& visit) {
    for (std::size_t i = 0; i < text.lines.size(); ++i)
      visit(text.sources[i], text.targets[i], text.lines[i]);
  };
}

void write_pairs(const ForEachPair& for_each, const Vocabulary& vocabulary, int64_t max_length,
                 TokenWriter& writer) {
  struct Pair {
    std::string source, target;
    int64_t line;
    std::vector<std::int32_t> source_ids{}, target_ids{};
  };
  std::vector<SentenceEncoder> encoders(num_threads(), SentenceEncoder(vocabulary));
  Skipped too_long;
  Pipeline<Pair> pipeline(
      [&](Pair& pair, int64_t thread) {
        pair.source_ids = encoders[thread](pair.source);
        pair.target_ids = encoders[thread].target(pair.target);
      },
      [&](const Pair& pair) {
        if (std::max(std::ssize(pair.source_ids), std::ssize(pair.target_ids)) > max_length)
          return too_long.add(pair.line);
        EncodedPairs::write(pair.source_ids, pair.target_ids, writer);
      });
  for_each([&](std::string_view source, std::string_view target, int64_t line) {
    pipeline.add({std::string(source), std::string(target), line}, source.size() + target.size());
  });
  pipeline.flush();
  writer.notes.numbers = {too_long.count, too_long.first_line};
}

/// Also logs the summary.
EncodedPairs pairs_in(const TokenStore& store, std::string_view name, const PairCounts& counts,
                      int64_t max_length) {
  EncodedPairs pairs(store);
  const std::string too_long = fmt::format("more than {} subwords on a side", max_length);
  WEFT_CHECK(pairs.size() > 0, "{}: every pair has {}", name, too_long);
  const std::pair<Skipped, std::string> kinds[] = {
      {counts.blank, "a blank or missing side"},
      {counts.extra_columns, "too many columns"},
      {{store.notes.numbers[0], store.notes.numbers[1]}, too_long}};
  std::string remarks;
  for (const auto& [kind, reason] : kinds) {
    if (kind.count == 0) continue;
    remarks += fmt::format("{} {} with {} (first on line {})", remarks.empty() ? "; skipped" : ",",
                           kind.count, reason, kind.first_line);
  }
  if (counts.may_have_header)
    remarks += "; if the first pair only names the columns, pass --header";
  const std::string header =
      counts.header_line > 0 ? fmt::format(" below the header on line {}", counts.header_line) : "";
  (remarks.empty() ? log_info : log_warning)(
      fmt::format("{}: {} pairs{}{}", name, pairs.size(), header, remarks));
  return pairs;
}

}  // namespace

ParallelText ParallelText::read(const ParallelFiles& files, const ParallelOptions& options) {
  ParallelText text{files.name(), {}, {}, {}, {}};
  text.counts = read_pairs(files, options,
                           [&](std::string_view source, std::string_view target, int64_t line) {
                             text.sources.emplace_back(source);
                             text.targets.emplace_back(target);
                             text.lines.push_back(line);
                           });
  return text;
}

std::uint64_t ParallelText::fingerprint() const {
  Fingerprint print;
  pairs_of (*this)(adding_to(print));
  return print.value;
}

EncodedPairs ParallelText::encode(const Vocabulary& vocabulary, int64_t max_length) const {
  const TokenStore store = TokenStore::in_memory(
      [&](TokenWriter& writer) { write_pairs(pairs_of(*this), vocabulary, max_length, writer); });
  return pairs_in(store, name, counts, max_length);
}

ParallelCorpus::ParallelCorpus(ParallelFiles files, ParallelOptions options)
    : files_(std::move(files)), options_(std::move(options)) {
  for (const auto& path : {files_.source, files_.target, files_.table}) check_rereadable(path);
  if (!files_.table.empty() && options_.quotes == Quotes::Auto)
    options_.quotes = quotes_in(files_.table, options_.encoding);
  Fingerprint print;
  const auto count_bytes = [&](std::string_view source, std::string_view target, int64_t) {
    bytes_ += std::ssize(source) + std::ssize(target);
  };
  counts_ = read_pairs(files_, options_, adding_to(print, count_bytes));
  fingerprint_ = print.value;
}

void ParallelCorpus::for_each(const VisitPair& visit) const {
  Fingerprint print;
  read_pairs(files_, options_, adding_to(print, visit));
  print.check_is(fingerprint_, files_.name());
}

EncodedPairs ParallelCorpus::encode(const Vocabulary& vocabulary, int64_t max_length,
                                    const std::filesystem::path& cache) const {
  const std::uint64_t key =
      Fingerprint().add(fingerprint_).add(vocabulary.serialized()).add(max_length).value;
  const TokenStore store = TokenStore::cached(cache, key, [&](TokenWriter& writer) {
    log_info(fmt::format("tokenising {}", files_.name()));
    writer.index.reserve(counts_.pairs);
    write_pairs([&](const VisitPair& visit) { for_each(visit); }, vocabulary, max_length, writer);
  });
  return pairs_in(store, files_.name(), counts_, max_length);
}

}  // namespace weft
