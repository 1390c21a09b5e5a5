#include <weft/core/check.h>
#include <weft/nn/io/gzip.h>
#include <zlib.h>

#include <utility>

namespace weft {
namespace {

constexpr std::size_t block_bytes = std::size_t{1} << 16;
constexpr std::string_view gzip_mark = "\x1F\x8B";

constexpr std::pair<std::string_view, const char*> other_formats[] = {
    {"PK\x03\x04", "a zip archive or a workbook"},
    {"BZh91AY&SY", "packed with bzip2"},
    {"\xFD\x37zXZ", "packed with xz"},
    {"\x28\xB5\x2F\xFD", "packed with zstd"}};

}  // namespace

bool UnpackingReader::read_more() {
  if (before_waiting && file_.would_wait()) before_waiting();
  const std::size_t held = input_.size();
  input_.resize(held + block_bytes);
  input_.resize(held + file_.read_some(std::span(input_).subspan(held)));
  return input_.size() > held;
}

void UnpackingReader::detect_format() {
  if (input_ == gzip_mark.substr(0, 1)) read_more();
  for (const auto& [mark, format] : other_formats) {
    WEFT_CHECK(!input_.starts_with(mark), "{} is {}; only plain text and gzip can be read", name(),
               format);
  }
  if (!input_.starts_with(gzip_mark)) return;
  stream_.reset(new z_stream{}, [](z_stream* stream) {
    inflateEnd(stream);
    delete stream;
  });
  constexpr int with_gzip_header = 16;
  WEFT_CHECK(inflateInit2(stream_.get(), MAX_WBITS + with_gzip_header) == Z_OK,
             "cannot unpack {}: zlib does not start", name());
}

std::string UnpackingReader::read_some() {
  if (stream_ == nullptr) {
    read_more();
    if (!std::exchange(begun_, true)) detect_format();
    if (stream_ == nullptr) return std::exchange(input_, {});
  }
  std::string output(block_bytes, '\0');
  stream_->next_out = reinterpret_cast<Bytef*>(output.data());
  stream_->avail_out = block_bytes;
  while (stream_->avail_out == block_bytes) {
    if (!in_member_ && input_.empty() && !read_more()) break;
    stream_->next_in = reinterpret_cast<Bytef*>(input_.data());
    stream_->avail_in = static_cast<uInt>(input_.size());
    const int status = inflate(stream_.get(), Z_NO_FLUSH);
    input_.erase(0, input_.size() - stream_->avail_in);
    in_member_ = status != Z_STREAM_END;
    if (status == Z_STREAM_END) {
      inflateReset(stream_.get());
    } else if (status == Z_BUF_ERROR) {
      WEFT_CHECK(read_more(), "{} is a gzip file that is cut short", name());
    } else if (status != Z_OK) {
      fail("{} is a damaged gzip file: {}", name(),
           stream_->msg != nullptr ? stream_->msg : zError(status));
    }
  }
  output.resize(block_bytes - stream_->avail_out);
  return output;
}

void UnpackingReader::check_rest() {
  while (stream_ != nullptr && !read_some().empty()) {
  }
}

}  // namespace weft
