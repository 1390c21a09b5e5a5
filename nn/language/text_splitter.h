// How a Hugging Face tokenizer cuts text into words before it merges bytes. Not for users.
#pragma once

#include <weft/nn/data/pattern.h>
#include <weft/nn/data/string_map.h>
#include <weft/nn/io/json.h>

#include <bitset>
#include <functional>
#include <set>
#include <vector>

namespace weft {

using VisitText = std::function<void(std::string_view)>;

/// Tokens such as <|endoftext|>, which are found in the text as they stand.
class AddedTokens {
 public:
  void add(const std::string& text, std::int32_t id);
  /// Appends the id of each token, the leftmost and then the longest, and visits the text between.
  void split(std::string_view text, std::vector<std::int32_t>& ids, const VisitText& visit) const;

 private:
  StringMap<std::int32_t> ids_;
  std::bitset<256> first_bytes_;
  std::set<std::size_t, std::greater<>> sizes_;
};

/// The "pre_tokenizer" of a tokenizer.json: any Split and Digits steps, then ByteLevel.
class PreTokenizer {
 public:
  explicit PreTokenizer(const Json& description);

  void split(std::string_view text, const VisitText& visit) const { split_from(0, text, visit); }

 private:
  void split_from(std::size_t step, std::string_view text, const VisitText& visit) const;

  /// Each cuts the parts that the one before left.
  std::vector<Pattern> steps_;
};

}  // namespace weft
