#pragma once

#include <weft/nn/data/text.h>

namespace weft {

/// What double quotes mean in a tab-separated file.
enum class Quotes : std::uint8_t {
  Auto,  ///< as the file shows; one that could be meant either way is an error
  Text,  ///< nothing: they are part of the text
  /// As spreadsheets write them: a cell in quotes may hold tabs and line breaks, and "" is a quote.
  Cells,
};

/// Text or Cells, for a file that is read through to find out.
Quotes quotes_in(const std::filesystem::path& path, const std::string& encoding);

/// Reads a tab-separated file. A line break within a cell becomes a space.
class TableReader {
 public:
  TableReader(LineReader lines, bool quoted_cells)
      : lines_(std::move(lines)), quoted_cells_(quoted_cells) {}

  /// False at the end of the file.
  bool next(std::vector<std::string>& cells);
  /// Where the last row began.
  int64_t line() const { return line_; }

 private:
  /// Takes the cell that `rest` begins with, which may go on in further lines.
  std::string take_quoted(std::string_view& rest);

  LineReader lines_;
  bool quoted_cells_;
  std::string text_;
  int64_t line_ = 0;
};

}  // namespace weft
