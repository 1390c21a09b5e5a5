#include <weft/core/gold.h>
#include <weft/nn/data/batch.h>

#include <algorithm>

namespace weft {
namespace {

/// At least `width` wide.
Tensor padded(std::span<const Ids> rows, int64_t filler, Device device, int64_t width) {
  for (const Ids& row : rows) width = std::max(width, std::ssize(row));
  Ids values;
  for (const Ids& row : rows) {
    values.append_range(row);
    values.insert(values.end(), width - row.size(), filler);
  }
  return from_values(values, {std::ssize(rows), width}, device);
}

PaddedIds padded_sources(std::vector<Ids> sentences, Device device, int64_t width) {
  std::vector<int64_t> lengths;
  for (Ids& sentence : sentences) {
    sentence.push_back(token::end);
    lengths.push_back(std::ssize(sentence));
  }
  return {padded(sentences, token::end, device, width),
          from_values(lengths, {std::ssize(lengths)}, device)};
}

}  // namespace

PaddedIds pad_sources(std::span<const Ids> sentences, Device device) {
  return padded_sources({sentences.begin(), sentences.end()}, device, 0);
}

PairBatch make_batch(std::span<const IdPair> pairs, Device device, const BatchShape& least) {
  const std::size_t rows = std::max(std::ssize(pairs), least.rows);
  std::vector<Ids> sources(rows);
  std::vector<Ids> inputs(rows, {token::start});
  std::vector<Ids> gold(rows);
  int64_t tokens = 0;
  for (std::size_t row = 0; row < pairs.size(); ++row) {
    const auto& [source, target] = pairs[row];
    sources[row] = source;
    inputs[row].insert(inputs[row].end(), target.begin(), target.end());
    gold[row] = target;
    gold[row].push_back(token::end);
    tokens += std::ssize(gold[row]);
  }
  return {padded_sources(std::move(sources), device, least.source_positions),
          padded(inputs, token::end, device, least.target_positions),
          padded(gold, default_ignore_index, device, least.target_positions), tokens};
}

}  // namespace weft
