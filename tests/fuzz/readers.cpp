// libFuzzer's target for the reader that WEFT_READER names. A file must be read, or refused with an
// Error.
#include <sys/mman.h>
#include <unistd.h>
#include <weft/core/error.h>
#include <weft/core/log.h>
#include <weft/core/memory_pool.h>
#include <weft/nn/io/npy.h>
#include <weft/nn/io/safetensors.h>
#include <weft/nn/language/corpus.h>

#include <cstdlib>

using namespace weft;

namespace {

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) std::abort();
  return value;
}

/// The file is the tokenizer.json of the folder that WEFT_FOLDER names. Its tokens must spell the
/// text, unless it says that it lacks some.
void try_tokenizer(const std::string& path) {
  static const std::filesystem::path folder = [&] {
    std::filesystem::path named = setting("WEFT_FOLDER");
    std::filesystem::create_symlink(path, named / "tokenizer.json");
    return named;
  }();
  const Tokenizer tokenizer = Tokenizer::open(folder);
  const std::string text = "ab's  ab<end>1111\n\u00E9";
  UnknownText unknown;
  const std::string spelled = tokenizer.decode(tokenizer.encode(text, unknown));
  if (spelled != text && unknown.count == 0) std::abort();
}

Tensors load(const std::string& path) {
  static const std::string reader = setting("WEFT_READER");
  if (reader == "npy") return {load_npy(path)};
  if (reader == "tokenizer") try_tokenizer(path);
  if (reader == "corpus") Corpus::read(path);
  if (reader != "safetensors") return {};
  Tensors tensors;
  for (const auto& [name, tensor] : load_safetensors(path)) tensors.push_back(tensor);
  return tensors;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != static_cast<ssize_t>(size))
    std::abort();

  set_log_level(LogLevel::Off);
  static const MemoryPool pool;
  const UsePool use(pool);
  try {
    int64_t elements = 0;
    for (const Tensor& tensor : load("/proc/self/fd/" + std::to_string(file)))
      elements += tensor.numel();
    if (elements > static_cast<int64_t>(size)) std::abort();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  // Pools map their memory, so libFuzzer's limit on allocations does not see them.
  if (pool.stats().peak_in_use > 1 << 20) std::abort();
  return 0;
}
