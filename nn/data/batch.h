#pragma once

#include <weft/core/tensor.h>

#include <array>
#include <span>
#include <vector>

namespace weft {

/// A sentence as subword ids.
using Ids = std::vector<int64_t>;

/// The ids that every Vocabulary reserves.
namespace token {
inline constexpr int64_t unknown = 0;
inline constexpr int64_t start = 1;
inline constexpr int64_t end = 2;
}  // namespace token

struct IdPair {
  Ids source, target;
};

struct PaddedIds {
  Tensor ids;      ///< [batch, positions]
  Tensor lengths;  ///< [batch]
};

struct PairBatch {
  PaddedIds source;
  Tensor target;   ///< the decoder's input: the start token, then the sentence
  Tensor gold;     ///< the sentence, the end token, then default_ignore_index
  int64_t tokens;  ///< in the gold, without padding

  std::array<Tensor*, 4> tensors() { return {&source.ids, &source.lengths, &target, &gold}; }
};

/// Closes each sentence with the end token, and pads them to one length.
PaddedIds pad_sources(std::span<const Ids> sentences, Device device = default_device());

/// The least sizes of a batch's tensors. Padding makes up the difference.
struct BatchShape {
  int64_t rows = 0, source_positions = 0, target_positions = 0;
};

PairBatch make_batch(std::span<const IdPair> pairs, Device device = default_device(),
                     const BatchShape& least = {});

}  // namespace weft
