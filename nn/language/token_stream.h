#pragma once

#include <weft/core/dtype.h>
#include <weft/nn/data/shared_array.h>

#include <string>

namespace weft {

/// A corpus as one run of tokens, in memory or in a mapped file. Copies share them.
class TokenStream {
 public:
  struct Example {
    int64_t start;  ///< it runs to the next one's start
    int64_t line;   ///< in the file
  };

  /// In `tokens`, an id that is not to be predicted stands as ~id: those of a prefix and a prompt,
  /// and the first. A caller that has counted the others saves a pass over them.
  TokenStream(std::string name, SharedArray<std::int32_t> tokens, int64_t gold_tokens = -1);

  int64_t size() const { return std::ssize(tokens_); }
  int64_t id(int64_t place) const { return is_gold(place) ? tokens_[place] : ~tokens_[place]; }
  bool is_gold(int64_t place) const { return tokens_[place] >= 0; }
  int64_t gold_tokens() const { return gold_tokens_; }
  int64_t gold_tokens(int64_t start, int64_t end) const;
  int64_t end_of(std::size_t example) const {
    return example + 1 < examples.size() ? examples[example + 1].start : size();
  }

  std::string name;
  /// If documents are kept apart. A window then holds one example, and never part of the next.
  SharedArray<Example> examples;
  /// The size in UTF-8 of the text that is to be predicted.
  int64_t bytes = 0;

 private:
  SharedArray<std::int32_t> tokens_;
  int64_t gold_tokens_;
};

}  // namespace weft
