// Where a tokenised corpus is kept: in memory, or in a cache file that is mapped. Not for users.
#pragma once

#include <weft/core/dtype.h>
#include <weft/nn/data/shared_array.h>

#include <array>
#include <filesystem>
#include <functional>
#include <string>

namespace weft {

/// Whatever a corpus counted as it was tokenised, so that a cache can report it again.
struct TokenNotes {
  std::array<int64_t, 4> numbers{};
  std::string text{};
};

class TokenWriter {
 public:
  explicit TokenWriter(std::function<void(std::string_view)> write) : write_(std::move(write)) {}

  void append(std::span<const std::int32_t> tokens);
  int64_t size() const { return size_; }
  /// Writes what is held back, the index and the notes.
  void finish(std::uint64_t key);

  /// Says where in the tokens things are.
  std::vector<int64_t> index;
  TokenNotes notes;

 private:
  void put(std::string_view bytes);
  void flush();

  std::function<void(std::string_view)> write_;
  std::string held_;
  int64_t size_ = 0;
  std::uint64_t checksum_ = 0;
};

struct TokenStore {
  using Fill = std::function<void(TokenWriter&)>;

  SharedArray<std::int32_t> tokens;
  SharedArray<int64_t> index;
  TokenNotes notes;

  static TokenStore in_memory(const Fill& fill);
  /// Maps the file if it is whole and has this key, which must stand for all that `fill` depends
  /// on. Otherwise writes it first, and makes its folder. With no path, it is `in_memory`.
  static TokenStore cached(const std::filesystem::path& path, std::uint64_t key, const Fill& fill);
};

}  // namespace weft
