#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace weft {

/// An open file. Every failure throws an Error with its name and the system's reason.
class File {
 public:
  /// Opens for reading.
  explicit File(const std::filesystem::path& path);
  static File standard_input();

  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  const std::string& name() const { return name_; }
  std::size_t size() const;
  /// Whether a read would have to wait for whoever writes to this pipe or terminal.
  bool would_wait() const;
  /// From 0 to 1; nothing for a pipe or a terminal.
  std::optional<double> share_read() const;

  /// Reads what is there, up to the buffer's size; 0 at the end.
  std::size_t read_some(std::span<char> buffer) const;
  std::string read_at(std::size_t offset, std::size_t size) const;
  void read_at(std::size_t offset, std::span<char> bytes) const;
  void write(std::string_view bytes) const;
  /// Takes a lock that lasts while this is open. False if someone else holds it.
  bool try_lock() const;
  /// Waits for that lock.
  void lock() const;
  /// All of the file, to be read at random places. It stays when the file is closed or replaced.
  std::shared_ptr<const char> map() const;
  /// A part that is not empty, to be read once. Writes to it do not reach the file.
  std::shared_ptr<char> map(std::size_t offset, std::size_t size) const;

  /// Writes beside `path`, syncs and renames, so that a crash or a full disk leaves the old file.
  static void replace(const std::filesystem::path& path,
                      const std::function<void(const File&)>& write_contents);
  static void replace(const std::filesystem::path& path, std::string_view contents);
  /// Removes what a killed `replace` left in a folder, in which no one else may be writing.
  static void remove_leftovers(const std::filesystem::path& folder);

 private:
  File(int descriptor, std::string name);
  std::size_t checked(std::ptrdiff_t result, std::string_view action) const;

  std::string name_;
  int descriptor_;
};

/// All of a file, which may have up to 256 MiB. The error for a larger one calls it a `kind`.
std::string read_small_file(const std::filesystem::path& path, std::string_view kind = "file");

/// Throws for a pipe or a terminal, which a second reading would find empty.
void check_rereadable(const std::filesystem::path& path);

}  // namespace weft
