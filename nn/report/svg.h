// What Weft's pictures share. Not for users.
#pragma once

#include <string>
#include <string_view>

namespace weft {

/// `elements` on a white ground, which keeps them readable in a dark viewer too.
std::string svg_document(double width, double height, std::string_view elements);

/// A line whose middle is at height `y`. `text` may be any bytes; `attributes` are markup.
std::string svg_text(double x, double y, std::string_view text, std::string_view attributes = {});

/// Room enough for `text`, whichever monospaced font the viewer has.
double svg_text_width(std::string_view text);

}  // namespace weft
