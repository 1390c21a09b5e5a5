#include <weft/nn/language/token_stream.h>

namespace weft {

TokenStream::TokenStream(std::string name, SharedArray<std::int32_t> tokens, int64_t gold_tokens)
    : name(std::move(name)),
      tokens_(std::move(tokens)),
      gold_tokens_(gold_tokens >= 0 ? gold_tokens : this->gold_tokens(0, size())) {}

int64_t TokenStream::gold_tokens(int64_t start, int64_t end) const {
  int64_t count = 0;
  for (int64_t place = start; place < end; ++place) count += is_gold(place) ? 1 : 0;
  return count;
}

}  // namespace weft
