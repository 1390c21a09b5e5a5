#pragma once

#include <weft/nn/data/string_map.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace weft {

/// Byte-pair encoding of one word at a time: starting from its bytes, it joins the neighbours whose
/// merge comes first in a list, the leftmost first, until no merge applies.
class ByteBpe {
 public:
  struct Merge {
    std::int32_t left, right, joined;
  };

  /// `pieces` maps bytes to ids. With `whole_words`, a word that is a piece becomes that piece,
  /// whether or not the merges lead there.
  ByteBpe(StringMap<std::int32_t> pieces, std::span<const Merge> merges, bool whole_words);

  bool has_piece(unsigned char byte) const { return byte_ids_[byte] != none; }
  /// Appends to `ids`, in time n log n. False if it left out a byte that has no piece.
  bool encode(std::string_view word, std::vector<std::int32_t>& ids) const;

 private:
  static constexpr std::int32_t none = -1;

  struct Rule {
    std::int32_t rank, joined;
  };

  /// Null if the two do not merge.
  const Rule* rule_for(std::int32_t left, std::int32_t right) const;
  bool merge(std::string_view word, std::vector<std::int32_t>& ids) const;

  std::array<std::int32_t, 256> byte_ids_{};
  std::unordered_map<std::uint64_t, Rule> rules_;
  /// The words that become one piece, as most words of a text do.
  StringMap<std::int32_t> whole_words_;
};

}  // namespace weft
