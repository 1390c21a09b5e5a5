#include <weft/core/gold.h>
#include <weft/nn/data/batch.h>

#include <algorithm>

namespace weft {
namespace {

enum class Marker : std::uint8_t { StartFirst, EndLast };

/// One row for each sentence and its marker.
Tensor padded(std::span<const Ids> sentences, Marker marker, int64_t filler, Device device) {
  int64_t width = 0;
  for (const Ids& sentence : sentences) width = std::max(width, std::ssize(sentence) + 1);
  Ids values;
  for (const Ids& sentence : sentences) {
    if (marker == Marker::StartFirst) values.push_back(token::start);
    values.insert(values.end(), sentence.begin(), sentence.end());
    if (marker == Marker::EndLast) values.push_back(token::end);
    values.insert(values.end(), width - sentence.size() - 1, filler);
  }
  return from_values(values, {std::ssize(sentences), width}, device);
}

}  // namespace

PaddedIds pad_sources(std::span<const Ids> sentences, Device device) {
  std::vector<int64_t> lengths;
  for (const Ids& sentence : sentences) lengths.push_back(std::ssize(sentence) + 1);
  return {padded(sentences, Marker::EndLast, token::end, device),
          from_values(lengths, {std::ssize(lengths)}, device)};
}

PairBatch make_batch(std::span<const IdPair> pairs, Device device) {
  std::vector<Ids> sources;
  std::vector<Ids> targets;
  int64_t tokens = 0;
  for (const auto& [source, target] : pairs) {
    sources.push_back(source);
    targets.push_back(target);
    tokens += std::ssize(target) + 1;
  }
  return {pad_sources(sources, device), padded(targets, Marker::StartFirst, token::end, device),
          padded(targets, Marker::EndLast, default_ignore_index, device), tokens};
}

}  // namespace weft
