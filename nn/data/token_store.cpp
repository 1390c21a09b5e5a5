// The layout is tokens, padding to 8 bytes, index, the notes' text, a Trailer, and the CRC-32 of
// all that in 8 bytes. Numbers are as the machine has them.
#include <weft/core/check.h>
#include <weft/core/fingerprint.h>
#include <weft/core/log.h>
#include <weft/core/version.h>
#include <weft/nn/data/token_store.h>
#include <weft/nn/io/crc.h>
#include <weft/nn/io/file.h>

#include <cstring>
#include <optional>

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t block_bytes = std::size_t{1} << 20;
/// Another release may cut text into other tokens.
constexpr std::uint64_t format = fingerprint("Weft tokens 1") ^ fingerprint(version);

struct Trailer {
  std::uint64_t format, key;
  std::uint64_t token_bytes, index_bytes, text_bytes;
  decltype(TokenNotes::numbers) numbers;

  std::uint64_t index_start() const { return (token_bytes + 7) / 8 * 8; }
  std::uint64_t text_start() const { return index_start() + index_bytes; }
};

struct Ending {
  Trailer trailer;
  std::uint64_t checksum;

  static Ending of(std::string_view bytes) {
    Ending ending{};
    std::memcpy(&ending, bytes.end() - sizeof ending, sizeof ending);
    return ending;
  }
};

template <class T>
std::string_view bytes_of(const T* values, std::size_t count = 1) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

TokenStore viewing(std::string_view bytes, const std::shared_ptr<const void>& owner) {
  const Trailer trailer = Ending::of(bytes).trailer;
  return {{bytes.substr(0, trailer.token_bytes), owner},
          {bytes.substr(trailer.index_start(), trailer.index_bytes), owner},
          {trailer.numbers, std::string(bytes.substr(trailer.text_start(), trailer.text_bytes))}};
}

TokenStore mapped(const File& file) {
  const std::shared_ptr<const char> bytes = file.map();
  return viewing({bytes.get(), file.size()}, bytes);
}

bool is_sound(const File& file, std::uint64_t key) {
  if (file.size() < sizeof(Ending)) return false;
  const std::size_t body = file.size() - sizeof(Ending);
  const auto [trailer, checksum] = Ending::of(file.read_at(body, sizeof(Ending)));
  if (trailer.format != format || trailer.key != key) return false;
  // Read, not mapped, so that the process does not grow by the size of the file.
  std::uint64_t found = 0;
  for (std::size_t done = 0; done < body; done += block_bytes)
    found = extend_crc(found, file.read_at(done, std::min(block_bytes, body - done)));
  return extend_crc(found, bytes_of(&trailer)) == checksum;
}

std::optional<TokenStore> reused(const fs::path& path, std::uint64_t key) {
  std::error_code error;
  if (!fs::exists(path, error)) return std::nullopt;
  const File file(path);
  return is_sound(file, key) ? std::optional(mapped(file)) : std::nullopt;
}

void write_store(std::uint64_t key, const TokenStore::Fill& fill,
                 std::function<void(std::string_view)> write) {
  TokenWriter writer(std::move(write));
  fill(writer);
  writer.finish(key);
}

}  // namespace

void TokenWriter::put(std::string_view bytes) {
  checksum_ = extend_crc(checksum_, bytes);
  write_(bytes);
}

void TokenWriter::flush() {
  put(held_);
  held_.clear();
}

void TokenWriter::append(std::span<const std::int32_t> tokens) {
  held_ += bytes_of(tokens.data(), tokens.size());
  size_ += std::ssize(tokens);
  if (held_.size() >= block_bytes) flush();
}

void TokenWriter::finish(std::uint64_t key) {
  const std::string_view entries = bytes_of(index.data(), index.size());
  const Trailer trailer{
      format, key, size_ * sizeof(std::int32_t), entries.size(), notes.text.size(), notes.numbers};
  held_.append(trailer.index_start() - trailer.token_bytes, '\0');
  flush();
  put(entries);
  put(notes.text);
  put(bytes_of(&trailer));
  write_(bytes_of(&checksum_));
}

TokenStore TokenStore::in_memory(const Fill& fill) {
  const auto bytes = std::make_shared<std::string>();
  write_store(0, fill, [&](std::string_view more) { *bytes += more; });
  return viewing(*bytes, bytes);
}

TokenStore TokenStore::cached(const fs::path& path, std::uint64_t key, const Fill& fill) {
  if (path.empty()) return in_memory(fill);
  if (auto store = reused(path, key)) return std::move(*store);

  const fs::path folder = fs::absolute(path).parent_path();
  std::error_code error;
  fs::create_directories(folder, error);
  WEFT_CHECK(!error, "cannot make the cache folder {}: {}", folder.string(), error.message());
  const File lock(folder);
  lock.lock();
  if (auto store = reused(path, key)) return std::move(*store);  // another process came first
  if (fs::remove(path, error))
    log_info(fmt::format("{} is out of date or damaged, and is made again", path.string()));
  File::remove_leftovers(folder);
  File::replace(path, [&](const File& file) {
    write_store(key, fill, [&](std::string_view bytes) { file.write(bytes); });
  });
  return mapped(File(path));
}

}  // namespace weft
