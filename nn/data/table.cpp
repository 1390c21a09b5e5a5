#include <weft/core/check.h>
#include <weft/nn/data/pattern.h>
#include <weft/nn/data/table.h>

#include <algorithm>

namespace weft {

Quotes quotes_in(const std::filesystem::path& path, const std::string& encoding) {
  static const Pattern whole(R"(^"(?:[^"]++|"")*+"$)");
  // What a spreadsheet can write between two tabs or line breaks, which may be part of a cell.
  static const Pattern part(R"(^"?(?:[^"]++|"")*+"?$|^(?:[^"]++|"")*+"?$)");
  int64_t first_opening = 0;
  bool has_doubled = false;
  bool has_loose = false;
  bool all_quoted = true;
  check_rereadable(path);
  TableReader rows(LineReader(File(path), encoding), false);
  for (std::vector<std::string> cells; rows.next(cells);) {
    for (const std::string_view cell : cells) {
      const auto quotes = std::ranges::count(cell, '"');
      const bool is_whole = quotes > 0 && whole.occurs_in(cell);
      if (first_opening == 0 && cell.starts_with('"')) first_opening = rows.line();
      has_doubled |= is_whole && quotes > 2;
      has_loose |= quotes > 0 && !is_whole && !part.occurs_in(cell);
      all_quoted &= is_whole || cell.empty();
    }
  }
  if (first_opening == 0 || (has_loose && !has_doubled)) return Quotes::Text;
  WEFT_CHECK(!has_loose && (has_doubled || all_quoted),
             "{}, line {}: a cell begins with a quote, and the file does not show what that means; "
             "pass --quotes cells if a spreadsheet saved it, or --quotes text to keep the quotes",
             path.string(), first_opening);
  return Quotes::Cells;
}

bool TableReader::next(std::vector<std::string>& cells) {
  std::optional<std::string> line = lines_.next();
  if (!line) return false;
  text_ = std::move(*line);
  line_ = lines_.line();
  cells.clear();
  for (std::string_view rest = text_;; rest.remove_prefix(1)) {
    if (quoted_cells_ && rest.starts_with('"')) {
      cells.push_back(take_quoted(rest));
    } else {
      rest.remove_prefix(cells.emplace_back(rest.substr(0, rest.find('\t'))).size());
    }
    if (rest.empty()) return true;
  }
}

std::string TableReader::take_quoted(std::string_view& rest) {
  const auto reject = [&](std::string_view problem) {
    fail("{}, line {}: a cell in quotes {}; if quotes are part of the text, pass --quotes text",
         lines_.name(), line_, problem);
  };
  std::string cell;
  const int64_t first_line = lines_.line();
  rest.remove_prefix(1);
  for (;;) {
    const std::size_t quote = rest.find('"');
    cell += rest.substr(0, quote);
    if (quote == std::string_view::npos) {
      std::optional<std::string> line = lines_.next();
      if (!line || cell.size() > LineReader::max_line_bytes) reject("is not closed");
      rest = text_ = std::move(line).value_or("");
      cell += ' ';
      continue;
    }
    rest.remove_prefix(quote + 1);
    if (rest.empty() || rest.starts_with('\t')) {
      if (lines_.line() > first_line && cell.contains('\t'))
        reject("spans lines and holds a tab, as if it had swallowed rows");
      return cell;
    }
    if (!rest.starts_with('"')) reject("has text after its closing quote");
    cell += '"';
    rest.remove_prefix(1);
  }
}

}  // namespace weft
