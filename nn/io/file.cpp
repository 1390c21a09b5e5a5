#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weft/core/check.h>
#include <weft/nn/io/file.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view partial_ending = ".partial";

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

}  // namespace

File::File(int descriptor, std::string name) : name_(std::move(name)), descriptor_(descriptor) {
  checked(descriptor, "open");
}

File::File(const fs::path& path) : File(open(path.c_str(), O_RDONLY | O_CLOEXEC), path.string()) {}

File File::standard_input() { return {dup(STDIN_FILENO), "standard input"}; }

File::File(File&& other) noexcept
    : name_(std::move(other.name_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::size_t File::checked(std::ptrdiff_t result, std::string_view action) const {
  WEFT_CHECK(result >= 0, "cannot {} {}: {}", action, name_,
             std::generic_category().message(errno));
  return result;
}

std::size_t File::size() const { return checked(lseek(descriptor_, 0, SEEK_END), "read"); }

bool File::would_wait() const {
  pollfd request{descriptor_, POLLIN, 0};
  return checked(TEMP_FAILURE_RETRY(poll(&request, 1, 0)), "read") == 0;
}

std::optional<double> File::share_read() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
    return std::nullopt;
  return static_cast<double>(checked(lseek(descriptor_, 0, SEEK_CUR), "read")) /
         static_cast<double>(status.st_size);
}

bool File::try_lock() const {
  return flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void File::lock() const { TEMP_FAILURE_RETRY(flock(descriptor_, LOCK_EX)); }

std::shared_ptr<const char> File::map() const {
  const std::size_t length = size();
  void* const start = mmap(nullptr, length, PROT_READ, MAP_SHARED, descriptor_, 0);
  checked(start == MAP_FAILED ? -1 : 0, "map");
  madvise(start, length, MADV_RANDOM);  // reading ahead would push out pages that are needed
  return {static_cast<const char*>(start), [start, length](const char*) { munmap(start, length); }};
}

std::shared_ptr<char> File::map(std::size_t offset, std::size_t size) const {
  WEFT_CHECK(offset + size <= this->size(), "cannot read {}: the file is cut short", name_);
  const std::size_t head = offset % sysconf(_SC_PAGESIZE);
  void* const start = mmap(nullptr, head + size, PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor_,
                           static_cast<off_t>(offset - head));
  checked(start == MAP_FAILED ? -1 : 0, "map");
  return {static_cast<char*>(start) + head, [=](char*) { munmap(start, head + size); }};
}

std::size_t File::read_some(std::span<char> buffer) const {
  return checked(TEMP_FAILURE_RETRY(read(descriptor_, buffer.data(), buffer.size())), "read");
}

std::string File::read_at(std::size_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  read_at(offset, bytes);
  return bytes;
}

void File::read_at(std::size_t offset, std::span<char> bytes) const {
  const std::size_t size = bytes.size();
  for (std::size_t done = 0; done < size;) {
    const auto position = static_cast<off_t>(offset + done);
    const std::size_t count = checked(
        TEMP_FAILURE_RETRY(pread(descriptor_, &bytes[done], size - done, position)), "read");
    WEFT_CHECK(count > 0, "cannot read {}: the file is cut short", name_);
    done += count;
  }
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    bytes.remove_prefix(
        checked(TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size())), "write"));
  }
}

void File::replace(const fs::path& path, const std::function<void(const File&)>& write_contents) {
  const std::string partial = fmt::format("{}.{}{}", path.string(), gettid(), partial_ending);
  const File file(open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666),
                  path.string());
  try {
    write_contents(file);
    file.checked(fsync(file.descriptor_), "write");
    file.checked(rename(partial.c_str(), path.c_str()), "write");
  } catch (...) {
    unlink(partial.c_str());
    throw;
  }
  // The rename must outlast a power cut too. Some file systems cannot sync a folder.
  const File folder(folder_of(path));
  if (fsync(folder.descriptor_) != 0 && errno != EINVAL) file.checked(-1, "write");
}

void File::replace(const fs::path& path, std::string_view contents) {
  replace(path, [&](const File& file) { file.write(contents); });
}

void File::remove_leftovers(const fs::path& folder) {
  const std::string pattern = fmt::format("*.+([0-9]){}", partial_ending);
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (fnmatch(pattern.c_str(), entry.path().c_str(), FNM_EXTMATCH) == 0) fs::remove(entry, error);
  }
}

std::string read_small_file(const fs::path& path, std::string_view kind) {
  constexpr std::size_t limit = std::size_t{256} << 20;
  const File file(path);
  WEFT_CHECK(file.size() <= limit, "{} is not a {} of at most {} MiB", file.name(), kind,
             limit >> 20);
  return file.read_at(0, file.size());
}

void check_rereadable(const fs::path& path) {
  std::error_code error;
  WEFT_CHECK(!fs::is_other(path, error),
             "{} is a pipe or a device, but must be read more than once; name a file (a corpus "
             "may be gzip)",
             path.string());
}

}  // namespace weft
