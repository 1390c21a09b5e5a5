#include <fmt/ranges.h>
#include <weft/core/check.h>
#include <weft/nn/data/parallel_files.h>
#include <weft/nn/data/pattern.h>

#include <algorithm>

namespace weft {
namespace {

void read_two_files(const ParallelFiles& files, const std::string& encoding,
                    const VisitPair& visit) {
  LineReader sources(File(files.source), encoding);
  LineReader targets(File(files.target), encoding);
  for (;;) {
    const std::optional<std::string> source = sources.next();
    const std::optional<std::string> target = targets.next();
    if (!source && !target) break;
    if (source && target) visit(*source, *target, sources.line());
  }
  WEFT_CHECK(sources.line() == targets.line(), "{} has {} lines, but {} has {}: they must match",
             sources.name(), sources.line(), targets.name(), targets.line());
}

void read_table(const std::filesystem::path& path, const ParallelOptions& options,
                PairCounts& counts, const VisitPair& visit) {
  const bool chosen = !options.columns.empty();
  const std::vector<int64_t> columns = chosen ? options.columns : std::vector<int64_t>{1, 2};
  WEFT_CHECK(columns.size() == 2 && columns[0] != columns[1] && std::ranges::min(columns) > 0,
             "--columns needs two different numbers from 1, the source's and the target's, not {}",
             fmt::join(columns, ","));
  const Quotes quotes =
      options.quotes == Quotes::Auto ? quotes_in(path, options.encoding) : options.quotes;
  TableReader rows(LineReader(File(path), options.encoding), quotes == Quotes::Cells);

  const int64_t needed = std::ranges::max(columns);
  int64_t widest = 0;
  bool in_header = options.header;
  int64_t layout = 0;  // the width of the first row that is wide enough
  for (std::vector<std::string> cells; rows.next(cells);) {
    const int64_t width = std::ssize(cells);
    widest = std::max(widest, width);
    while (!cells.empty() && is_blank(cells.back())) cells.pop_back();
    if (layout == 0 && std::ssize(cells) >= needed) {
      WEFT_CHECK(chosen || cells.size() == 2,
                 "{}, line {}: {} columns; name the source's and the target's with --columns",
                 path.string(), rows.line(), cells.size());
      layout = chosen ? width : 2;
    }
    if (in_header) {
      in_header = cells.size() < 2;  // a title may stand above it
      counts.header_line = rows.line();
      continue;
    }
    if (std::ssize(cells) > std::max(layout, needed)) {  // a stray tab has cut a sentence
      counts.extra_columns.add(rows.line());
      continue;
    }
    const auto cell = [&](int64_t column) {
      return column <= std::ssize(cells) ? std::string_view(cells[column - 1]) : "";
    };
    visit(cell(columns[0]), cell(columns[1]), rows.line());
  }
  WEFT_CHECK(widest == 0 || widest >= needed,
             "{}: no line has {} columns; tabs must separate them, not commas or semicolons",
             path.string(), needed);
}

}  // namespace

std::string ParallelFiles::name() const {
  return table.empty() ? fmt::format("{} and {}", source.string(), target.string())
                       : table.string();
}

PairCounts read_pairs(const ParallelFiles& files, const ParallelOptions& options,
                      const VisitPair& visit) {
  WEFT_CHECK(
      files.source.empty() == files.target.empty() && files.source.empty() != files.table.empty(),
      "a corpus needs a source and a target, or else a tab-separated file alone; they are '{}', "
      "'{}' and '{}'",
      files.source.string(), files.target.string(), files.table.string());
  PairCounts counts;
  const VisitPair sift = [&](std::string_view source, std::string_view target, int64_t line) {
    if (is_blank(source) || is_blank(target)) return counts.blank.add(line);
    if (counts.pairs++ == 0 && !files.table.empty() && !options.header) {
      static const Pattern name(R"(^\s*[A-Za-z][\w-]*\s*$)");
      counts.may_have_header = name.occurs_in(source) && name.occurs_in(target);
    }
    visit(trimmed(source), trimmed(target), line);
  };
  if (files.table.empty()) {
    read_two_files(files, options.encoding, sift);
  } else {
    read_table(files.table, options, counts, sift);
  }
  WEFT_CHECK(counts.pairs > 0, "{}: {}", files.name(),
             counts.blank.count > 0 ? "every pair has a blank side" : "empty, with no pairs");
  return counts;
}

}  // namespace weft
