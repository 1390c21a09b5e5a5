#pragma once

#include <weft/nn/io/file.h>

#include <memory>
#include <string>

struct z_stream_s;

namespace weft {

/// Reads a file from front to back, and unpacks it if it begins as gzip does. Unlike zlib's gzread,
/// it waits for no more of a pipe than is there, and passes over nothing that follows a member.
class UnpackingReader {
 public:
  explicit UnpackingReader(File file) : file_(std::move(file)) {}

  const std::string& name() const { return file_.name(); }
  /// Up to 64 KiB; empty at the end.
  std::string read_some();
  /// Throws if the rest is damaged gzip. Its checksum comes last, so garbled bytes come out first.
  void check_rest();
  const File& file() const { return file_; }

  /// If set, it is called when a read is about to wait for the file's writer.
  std::function<void()> before_waiting;

 private:
  bool read_more();
  void detect_format();

  File file_;
  std::string input_;
  /// Null unless the file is gzip.
  std::shared_ptr<z_stream_s> stream_;
  bool begun_ = false, in_member_ = false;
};

}  // namespace weft
