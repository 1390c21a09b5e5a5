#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

struct pcre2_real_code_8;

namespace weft {

/// A PCRE2 regular expression over UTF-8, with Unicode's character classes.
class Pattern {
 public:
  explicit Pattern(std::string_view expression);

  static bool is_utf8(std::string_view text);

  /// False for text that is not UTF-8.
  bool occurs_in(std::string_view text) const;
  /// `replacement` may refer to groups as $1, $2 and so on.
  std::string replace_all(std::string_view text, std::string_view replacement) const;
  /// Cuts the text before and after every match, and visits the parts in order. None is empty.
  void split(std::string_view text,
             const std::function<void(std::string_view part, bool is_match)>& visit) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace weft
