#pragma once

#include <weft/core/dtype.h>
#include <weft/nn/io/gzip.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace weft {

/// Reads a text file, plain or gzip, as lines of UTF-8. Only LF ends a line; a CR before it and a
/// byte-order mark are dropped. Bytes that the encoding cannot explain are an error that names the
/// line.
class LineReader {
 public:
  static constexpr std::size_t max_line_bytes = std::size_t{1} << 20;

  /// `encoding` is any name that iconv knows.
  explicit LineReader(File file, std::string encoding = "UTF-8",
                      std::size_t line_limit = max_line_bytes);

  std::optional<std::string> next();
  /// The lines not read yet.
  std::vector<std::string> rest();
  const std::string& name() const { return file_.name(); }
  /// The number of the last line that was read.
  int64_t line() const { return lines_read_; }
  /// From 0 to 1, a little ahead of the lines; nothing for a pipe or a terminal.
  std::optional<double> share_read() const { return file_.file().share_read(); }
  /// `action` is called whenever `next` is about to wait for a pipe or a terminal.
  void before_waiting(std::function<void()> action) { file_.before_waiting = std::move(action); }

 private:
  /// Decodes more of the file; false at its end.
  bool refill();
  [[noreturn]] void reject(std::string_view problem);

  UnpackingReader file_;
  std::string encoding_;
  std::size_t line_limit_;
  std::shared_ptr<void> converter_;
  std::string undecoded_, text_;
  std::size_t position_ = 0;  // in text_
  int64_t lines_read_ = 0;
  bool at_end_ = false, at_bad_bytes_ = false;
};

std::vector<std::string> read_lines(const std::filesystem::path& path,
                                    const std::string& encoding = "UTF-8");

/// Whether a line has nothing but Unicode's white space.
bool is_blank(std::string_view line);

/// Without the spaces and tabs at its ends, which are no part of a sentence.
std::string_view trimmed(std::string_view line);

}  // namespace weft
