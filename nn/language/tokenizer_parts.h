// What each kind of tokenizer must supply. Not for users.
#pragma once

#include <weft/nn/io/model_files.h>
#include <weft/nn/language/tokenizer.h>

#include <functional>

namespace weft {

struct TokenizerParts {
  using Encode = void(std::string_view text, UnknownText& unknown, std::vector<std::int32_t>& ids);

  TokenizerKind kind{};
  /// The bytes that each id stands for.
  std::vector<std::string> pieces{};
  /// Appends the ids of a text that is known to be UTF-8.
  std::function<Encode> encode{};
  Ids prefix{};
  int64_t begin_token = 0, end_token = 0;
  std::map<std::string, std::string> files{};
};

namespace tokenizer_file {
inline constexpr const char* learned = "weft-tokenizer.json";
inline constexpr const char* subwords = "subwords.spm";
inline constexpr const char* hugging_face = "tokenizer.json";
inline constexpr const char* special_tokens = "special_tokens_map.json";
/// Those of Hugging Face come first. Weft does not read the last four of them, but others may.
inline constexpr std::string_view all[] = {
    hugging_face,        tokenizer_config_file, special_tokens, "vocab.json", "merges.txt",
    "added_tokens.json", "chat_template.jinja", learned,        subwords};
inline constexpr std::span<const std::string_view> of_hugging_face = std::span(all).first(7);
}  // namespace tokenizer_file

TokenizerParts open_learned_tokenizer(const std::filesystem::path& folder);
TokenizerParts open_hugging_face_tokenizer(const std::filesystem::path& folder);

}  // namespace weft
