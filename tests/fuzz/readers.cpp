// libFuzzer's target for the reader that WEFT_READER names. A file must be read, or refused with an
// Error.
#include <sys/mman.h>
#include <unistd.h>
#include <weft/core/error.h>
#include <weft/core/memory_pool.h>
#include <weft/nn/io/npy.h>
#include <weft/nn/io/safetensors.h>

#include <cstdlib>

using namespace weft;

namespace {

Tensors load(const std::string& path) {
  static const char* const reader = std::getenv("WEFT_READER");
  if (reader != nullptr && reader == std::string_view("npy")) return {load_npy(path)};
  Tensors tensors;
  for (const auto& [name, tensor] : load_safetensors(path)) tensors.push_back(tensor);
  return tensors;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != static_cast<ssize_t>(size))
    std::abort();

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
