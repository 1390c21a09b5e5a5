#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <weft/core/check.h>
#include <weft/nn/data/pattern.h>
#include <weft/nn/data/utf8.h>

namespace weft {
namespace {

PCRE2_SPTR units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

std::string describe(int error) {
  char message[256] = {};
  pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR*>(message), sizeof message);
  return message;
}

auto new_match() {
  return std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)>(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
}

}  // namespace

Pattern::Pattern(std::string_view expression) {
  int error = 0;
  PCRE2_SIZE place = 0;
  code_.reset(pcre2_compile(units(expression), expression.size(), PCRE2_UTF | PCRE2_UCP, &error,
                            &place, nullptr),
              pcre2_code_free);
  WEFT_CHECK(code_ != nullptr, "bad pattern {}: {}", expression, describe(error));
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);  // where that fails, matches are interpreted
}

bool Pattern::is_utf8(std::string_view text) {
  static const Pattern anything("^");
  return anything.occurs_in(text);
}

bool Pattern::occurs_in(std::string_view text) const {
  return pcre2_match(code_.get(), units(text), text.size(), 0, 0, new_match().get(), nullptr) >= 0;
}

std::string Pattern::replace_all(std::string_view text, std::string_view replacement) const {
  std::string result(2 * text.size() + 1, '\0');
  for (;;) {  // twice at most: an attempt that overflows reports the size needed
    PCRE2_SIZE size = result.size();
    const int status = pcre2_substitute(code_.get(), units(text), text.size(), 0,
                                        PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_OVERFLOW_LENGTH,
                                        nullptr, nullptr, units(replacement), replacement.size(),
                                        reinterpret_cast<PCRE2_UCHAR*>(result.data()), &size);
    WEFT_CHECK(status >= 0 || status == PCRE2_ERROR_NOMEMORY, "cannot match text: {}",
               describe(status));
    result.resize(size);
    if (status >= 0) return result;
  }
}

void Pattern::split(std::string_view text,
                    const std::function<void(std::string_view, bool)>& visit) const {
  const auto match = new_match();
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
  std::size_t done = 0;
  for (std::size_t from = 0; from < text.size();) {
    // The first match checks all of the text's UTF-8; to do so every time would be quadratic.
    const int status = pcre2_match(code_.get(), units(text), text.size(), from,
                                   from > 0 ? PCRE2_NO_UTF_CHECK : 0, match.get(), nullptr);
    if (status == PCRE2_ERROR_NOMATCH) break;
    WEFT_CHECK(status >= 0, "cannot match text: {}", describe(status));
    const std::size_t start = bounds[0];
    if (start > done) visit(text.substr(done, start - done), false);
    from = done = bounds[1];
    if (done > start) {
      visit(text.substr(start, done - start), true);
    } else if (done < text.size()) {
      from += character_size(text[done]);  // an empty match only cuts
    }
  }
  if (done < text.size()) visit(text.substr(done), false);
}

}  // namespace weft
