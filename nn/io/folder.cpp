#include <unistd.h>
#include <weft/core/check.h>
#include <weft/nn/io/folder.h>

namespace weft {

namespace fs = std::filesystem;

bool is_present(const fs::path& path) {
  std::error_code error;
  const bool found = fs::exists(path, error);
  WEFT_CHECK(!error, "cannot look at {}: {}", path.string(), error.message());
  return found;
}

std::vector<fs::path> files_in(const fs::path& folder) {
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  WEFT_CHECK(!error || error == std::errc::no_such_file_or_directory,
             "cannot read the folder {}: {}", folder.string(), error.message());
  return {begin(entries), end(entries)};
}

void check_is_empty(const fs::path& folder) {
  WEFT_CHECK(files_in(folder).empty(), "{} is not empty", folder.string());
}

void remove_file(const fs::path& path) {
  std::error_code error;
  fs::remove(path, error);
  WEFT_CHECK(!error, "cannot remove {}: {}", path.string(), error.message());
}

void rename_file(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  WEFT_CHECK(!error, "cannot rename {}: {}", from.string(), error.message());
}

File claim_folder(const fs::path& folder) {
  const std::string name = folder.string();
  std::error_code error;
  fs::create_directories(folder, error);
  WEFT_CHECK(!error, "cannot make the folder {}: {}", name, error.message());
  WEFT_CHECK(access(name.c_str(), W_OK) == 0, "cannot write to the folder {}", name);
  File lock(folder);
  WEFT_CHECK(lock.try_lock(), "another run is training in {}", name);
  File::remove_leftovers(folder);
  return lock;
}

}  // namespace weft
