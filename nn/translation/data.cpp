#include <fmt/ranges.h>
#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/nn/data/streaming.h>
#include <weft/nn/translation/data.h>

#include <algorithm>

namespace weft {

TranslationCorpora::TranslationCorpora(TranslationData data) : data_(std::move(data)) {
  WEFT_CHECK(!data_.corpora.empty(), "training needs a corpus: --src and --tgt, or --tsv");
  // What is quick to check comes first.
  Vocabulary::check_reserved(data_.reserved);
  for (const auto& [files, weight] : data_.corpora) WeightedPairs::check(weight);
  if (!data_.vocabulary.empty())
    check_fits(given_.emplace(Vocabulary::open(data_.vocabulary)), data_.vocabulary.string());
  if (!data_.valid.empty()) valid_ = ParallelText::read(data_.valid, data_.options);
  for (const auto& [files, weight] : data_.corpora) corpora_.emplace_back(files, data_.options);
}

void TranslationCorpora::check_fits(const Vocabulary& vocabulary, std::string_view name) const {
  WEFT_CHECK(!given_ || given_->serialized() == vocabulary.serialized(), "{} is not {}",
             data_.vocabulary.string(), name);
  for (const std::string& symbol : data_.reserved) {
    const auto is_symbol = [&](int64_t id) { return vocabulary.bytes_of(id) == symbol; };
    WEFT_CHECK(std::ranges::any_of(vocabulary.encode(symbol), is_symbol),
               "{} has no piece for the reserved symbol {}", name, symbol);
  }
}

std::map<std::string, std::string> TranslationCorpora::settings() const {
  std::map<std::string, std::string> settings;
  for (std::size_t i = 0; i < corpora_.size(); ++i) {
    settings[fmt::format("corpus {}", i + 1)] =
        fmt::format("{} pairs, weight {}, fingerprint {:016x}", corpora_[i].counts().pairs,
                    data_.corpora[i].weight, corpora_[i].fingerprint());
  }
  if (valid_) {
    settings["validation corpus"] =
        fmt::format("{} pairs, fingerprint {:016x}", valid_->counts.pairs, valid_->fingerprint());
  }
  if (given_) {
    settings["given vocabulary"] = fmt::format("{} subwords, fingerprint {:016x}", given_->size(),
                                               fingerprint(given_->serialized()));
  }
  if (!data_.reserved.empty())
    settings["reserved symbols"] = fmt::format("{}", fmt::join(data_.reserved, " "));
  return settings;
}

Vocabulary TranslationCorpora::vocabulary(int64_t size) const {
  if (given_) return *given_;
  int64_t bytes = 0;
  double epoch_bytes = 0;
  for (std::size_t i = 0; i < corpora_.size(); ++i) {
    bytes += corpora_[i].bytes();
    epoch_bytes += data_.corpora[i].weight * static_cast<double>(corpora_[i].bytes());
  }
  std::vector<std::string> lines;
  std::vector<std::string> targets;
  for (std::size_t i = 0; i < corpora_.size(); ++i) {
    Sampler sampler(bytes <= sample_bytes ? 1
                                          : data_.corpora[i].weight * sample_bytes / epoch_bytes);
    corpora_[i].for_each([&](std::string_view source, std::string_view target, int64_t) {
      if (!sampler.picks()) return;
      lines.emplace_back(source);
      targets.emplace_back(target);
    });
  }
  log_info(fmt::format("learning subwords from {}{} pairs",
                       bytes <= sample_bytes ? "" : "a sample of ", lines.size()));
  std::ranges::move(targets, std::back_inserter(lines));
  return Vocabulary::train(lines, size, Vocabulary::Unit::Sentence, data_.reserved);
}

TokenBatches TranslationCorpora::batches(const Vocabulary& vocabulary, const BatchOptions& options,
                                         const std::filesystem::path& cache,
                                         int64_t max_length) const {
  check_fits(vocabulary, "the model's vocabulary");
  std::vector<WeightedPairs> encoded;
  for (std::size_t i = 0; i < corpora_.size(); ++i) {
    const auto file = cache.empty() ? cache : cache / fmt::format("corpus-{}.tokens", i + 1);
    encoded.push_back({corpora_[i].encode(vocabulary, max_length, file), data_.corpora[i].weight});
  }
  return TokenBatches::mixed(std::move(encoded), options);
}

TokenBatches TranslationCorpora::valid_batches(const Vocabulary& vocabulary,
                                               const BatchOptions& options,
                                               int64_t max_length) const {
  if (!valid_) return TokenBatches::mixed({}, options);
  return TokenBatches(valid_->encode(vocabulary, max_length), options);
}

}  // namespace weft
