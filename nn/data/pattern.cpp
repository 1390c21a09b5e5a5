#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <weft/core/check.h>
#include <weft/nn/data/pattern.h>

namespace weft {
namespace {

PCRE2_SPTR units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

std::string describe(int error) {
  char message[256] = {};
  pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR*>(message), sizeof message);
  return message;
}

}  // namespace

Pattern::Pattern(std::string_view expression) {
  int error = 0;
  PCRE2_SIZE place = 0;
  code_.reset(pcre2_compile(units(expression), expression.size(), PCRE2_UTF | PCRE2_UCP, &error,
                            &place, nullptr),
              pcre2_code_free);
  WEFT_CHECK(code_ != nullptr, "bad pattern {}: {}", expression, describe(error));
}

bool Pattern::is_utf8(std::string_view text) {
  static const Pattern anything("^");
  return anything.occurs_in(text);
}

bool Pattern::occurs_in(std::string_view text) const {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  return pcre2_match(code_.get(), units(text), text.size(), 0, 0, match.get(), nullptr) >= 0;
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

}  // namespace weft
