#include <weft/nn/data/sentence_encoder.h>

#include <algorithm>

namespace weft {
namespace {

constexpr std::size_t most_words = std::size_t{1} << 17;
/// Longer ones, as in text without spaces, seldom come twice.
constexpr std::size_t longest_word = 48;

/// Whether a word by itself gets the pieces that it gets within a sentence.
bool words_stand_alone(const Vocabulary& vocabulary) {
  if (vocabulary.is_marian()) return false;  // a language tag counts only at the start
  for (int64_t id = 0; id < vocabulary.size(); ++id) {
    if (vocabulary.bytes_of(id).find(' ', 1) != std::string::npos) return false;
  }
  const Ids word = vocabulary.encode("a");
  Ids twice = word;
  twice.append_range(word);
  return vocabulary.encode("a a") == twice;
}

}  // namespace

SentenceEncoder::SentenceEncoder(const Vocabulary& vocabulary)
    : vocabulary_(vocabulary), words_stand_alone_(words_stand_alone(vocabulary)) {}

std::vector<std::int32_t> SentenceEncoder::operator()(std::string_view sentence) {
  std::vector<std::int32_t> ids;
  const auto append = [&](const Ids& more) { ids.append_range(more); };
  for (std::size_t start = 0; start <= sentence.size();) {
    const std::string_view word = sentence.substr(start, sentence.find(' ', start) - start);
    if (!words_stand_alone_ || word.empty() || word.size() > longest_word) {
      ids.clear();
      append(vocabulary_.encode(sentence));
      break;
    }
    if (known_.size() == most_words) known_.clear();
    auto found = known_.find(word);
    if (found == known_.end()) found = known_.emplace(word, vocabulary_.encode(word)).first;
    append(found->second);
    start += word.size() + 1;
  }
  return ids;
}

std::vector<std::int32_t> SentenceEncoder::target(std::string_view sentence) {
  if (!vocabulary_.is_marian()) return (*this)(sentence);
  const Ids ids = vocabulary_.encode_target(sentence);
  return {ids.begin(), ids.end()};
}

}  // namespace weft
