#pragma once

#include <weft/nn/data/batch.h>
#include <weft/nn/data/shared_array.h>

namespace weft {

class TokenWriter;
struct TokenStore;

/// Sentence pairs as ids, end to end: 4 bytes an id and 8 a pair, in memory or in a mapped file.
class EncodedPairs {
 public:
  using Sentence = std::span<const std::int32_t>;

  EncodedPairs(const std::vector<IdPair>& pairs);
  /// Of the pairs that `write` put there.
  explicit EncodedPairs(const TokenStore& store);
  static void write(Sentence source, Sentence target, TokenWriter& writer);

  std::size_t size() const { return index_.size(); }
  /// Their sizes are known without reading an id.
  Sentence source(std::size_t pair) const;
  Sentence target(std::size_t pair) const;
  IdPair operator[](std::size_t pair) const;

 private:
  std::size_t start(std::size_t pair) const;

  SharedArray<std::int32_t> ids_;
  /// For each pair, its start in the high bits and its source's size in the low ones.
  SharedArray<int64_t> index_;
};

}  // namespace weft
