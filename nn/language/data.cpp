#include <weft/core/check.h>
#include <weft/nn/language/data.h>

namespace weft {

LanguageCorpora::LanguageCorpora(const LanguageData& data)
    : valid_(data.valid.empty() ? std::nullopt
                                : std::optional(Corpus::read(data.valid, data.options))),
      text_(data.text, data.options) {}

std::map<std::string, std::string> LanguageCorpora::settings() const {
  const auto described = [](const auto& corpus) {
    return fmt::format("{} bytes of text, fingerprint {:016x}", TextSource(corpus.texts()).bytes,
                       corpus.fingerprint());
  };
  std::map<std::string, std::string> settings{{"corpus", described(text_)}};
  if (valid_) settings["validation corpus"] = described(*valid_);
  return settings;
}

Tokenizer LanguageCorpora::tokenizer(TokenizerKind kind, int64_t size) const {
  if (kind == TokenizerKind::Words) return Tokenizer::words(text_.texts(), size);
  if (kind == TokenizerKind::Subwords) return Tokenizer::subwords(text_.texts(), size);
  WEFT_CHECK(kind == TokenizerKind::Characters,
             "a Hugging Face tokenizer comes only with a model to start from");
  const Tokenizer characters = Tokenizer::characters(text_.texts());
  WEFT_CHECK(characters.size() <= size,
             "the characters of {} need a vocabulary of {}, which is more than the {} asked for",
             text_.name(), characters.size(), size);
  return characters;
}

TokenStream LanguageCorpora::tokens(const Tokenizer& tokenizer,
                                    const std::filesystem::path& cache) const {
  return text_.encode(tokenizer, cache.empty() ? cache : cache / "corpus.tokens");
}

}  // namespace weft
