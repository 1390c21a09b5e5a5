#include <fmt/format.h>
#include <weft/nn/data/pattern.h>
#include <weft/nn/data/utf8.h>
#include <weft/nn/report/svg.h>

namespace weft {
namespace {

constexpr double font_size = 13;

/// XML has no way to write most control characters. Those of ASCII become their signs, such as ␊.
std::string visible(std::string_view bytes) {
  std::string rest(bytes);
  std::string text;
  for (const char c : take_whole_characters(rest)) {
    if (static_cast<unsigned char>(c) < ' ') {
      text += {'\xE2', '\x90', static_cast<char>(0x80 + c)};
    } else {
      text += c;
    }
  }
  if (!rest.empty()) text += replacement_character;
  static const Pattern unfit(R"([\p{Cc}\x{FFFE}\x{FFFF}])");
  return unfit.replace_all(text, replacement_character);
}

std::string escaped(std::string_view text) {
  std::string markup;
  for (const char c : text)
    markup += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : std::string(1, c);
  return markup;
}

}  // namespace

std::string svg_document(double width, double height, std::string_view elements) {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}"
 font-family="monospace" font-size="{2}" fill="#222">
<rect width="100%" height="100%" fill="white"/>
{3}</svg>
)",
      width, height, font_size, elements);
}

std::string svg_text(double x, double y, std::string_view text, std::string_view attributes) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" dy="0.35em" xml:space="preserve" {}>{}</text>)"
                     "\n",
                     x, y, attributes, escaped(visible(text)));
}

double svg_text_width(std::string_view text) {
  constexpr double ems_by_bytes[] = {0, 0.62, 0.7, 1.1, 1.4};  // CJK takes three, and emoji four
  double ems = 0;
  for (const char c : visible(text)) ems += ems_by_bytes[character_size(c)];
  return ems * font_size;
}

}  // namespace weft
