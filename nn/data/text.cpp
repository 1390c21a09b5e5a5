#include <iconv.h>
#include <weft/core/check.h>
#include <weft/nn/data/pattern.h>
#include <weft/nn/data/text.h>

#include <cerrno>
#include <cstdint>
#include <utility>

namespace weft {

LineReader::LineReader(File file, std::string encoding, std::size_t line_limit)
    : file_(std::move(file)), encoding_(std::move(encoding)), line_limit_(line_limit) {
  iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
  WEFT_CHECK(reinterpret_cast<std::intptr_t>(converter) != -1,
             "unknown encoding '{}'; iconv --list names those that are known", encoding_);
  converter_.reset(converter, iconv_close);
}

void LineReader::reject(std::string_view problem) {
  file_.check_rest();
  const bool has_mark = undecoded_.starts_with("\xFF\xFE") || undecoded_.starts_with("\xFE\xFF");
  fail("{}, line {}: {}; if the file is not {}, name its encoding with --encoding{}", name(),
       lines_read_ + 1, problem, encoding_,
       has_mark ? " (it looks like UTF-16, a spreadsheet's \"Unicode text\")" : "");
}

bool LineReader::refill() {
  if (at_bad_bytes_ || (at_end_ && !undecoded_.empty())) {
    reject(fmt::format("byte {:02X} is not valid here", static_cast<unsigned char>(undecoded_[0])));
  }
  if (at_end_) return false;
  const std::string bytes = file_.read_some();
  at_end_ = bytes.empty();
  undecoded_ += bytes;

  std::size_t out_left = 16 * undecoded_.size();  // more than any encoding's characters grow
  const auto buffer = std::make_unique_for_overwrite<char[]>(out_left);
  char* in = undecoded_.data();
  char* out = buffer.get();
  std::size_t in_left = undecoded_.size();
  at_bad_bytes_ =
      iconv(converter_.get(), &in, &in_left, &out, &out_left) == SIZE_MAX && errno == EILSEQ;
  undecoded_.erase(0, undecoded_.size() - in_left);
  text_.erase(0, std::exchange(position_, 0));
  text_.append(buffer.get(), out);
  return true;
}

std::optional<std::string> LineReader::next() {
  std::size_t end = text_.find('\n', position_);
  while (end == std::string::npos) {
    const std::size_t searched = text_.size() - position_;
    if (searched > line_limit_ || !refill()) break;
    end = text_.find('\n', position_ + searched);
  }
  std::string_view line = std::string_view(text_).substr(position_, end - position_);
  if (line.contains('\0')) reject("text cannot hold a NUL byte");
  WEFT_CHECK(lines_read_ > 0 || end != std::string::npos || line.find('\r') >= line.size() - 1,
             "{} ends its lines in CR alone; save it with LF or CRLF", name());
  WEFT_CHECK(line.size() <= line_limit_, "{}, line {}: longer than the limit of {} bytes", name(),
             lines_read_ + 1, line_limit_);
  if (!Pattern::is_utf8(line)) reject("a character lies beyond Unicode");  // iconv lets those by
  if (line.starts_with("ï»¿")) reject("it begins with the byte-order mark of UTF-8");
  position_ = end == std::string::npos ? text_.size() : end + 1;

  // On any line, since files that were joined end to end keep their marks.
  if (constexpr std::string_view mark = "\uFEFF"; line.starts_with(mark))
    line.remove_prefix(mark.size());
  if (end == std::string::npos && line.empty()) return std::nullopt;
  if (line.ends_with('\r')) line.remove_suffix(1);
  ++lines_read_;
  return std::string(line);
}

std::vector<std::string> LineReader::rest() {
  std::vector<std::string> lines;
  while (auto line = next()) lines.push_back(std::move(*line));
  return lines;
}

bool is_blank(std::string_view line) {
  if (!line.empty() && line[0] > ' ' && line[0] <= '~') return false;  // as most lines are
  static const Pattern visible(R"(\S)");
  return !visible.occurs_in(line) && Pattern::is_utf8(line);
}

std::string_view trimmed(std::string_view line) {
  const std::size_t first = line.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return line.substr(first, line.find_last_not_of(" \t") + 1 - first);
}

std::vector<std::string> read_lines(const std::filesystem::path& path,
                                    const std::string& encoding) {
  return LineReader(File(path), encoding).rest();
}

}  // namespace weft
