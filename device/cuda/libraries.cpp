#include <cublasLt.h>
#include <cudnn_version.h>
#include <dlfcn.h>
#include <weft/core/check.h>
#include <weft/device/cuda/libraries.h>

namespace weft::cuda {

void* handle_of(Library library) {
  const std::string file = library == Library::CublasLt
                               ? fmt::format("libcublasLt.so.{}", CUBLAS_VER_MAJOR)
                               : fmt::format("libcudnn.so.{}", CUDNN_MAJOR);
  void* handle = dlopen(file.c_str(), RTLD_NOW);
  WEFT_CHECK(handle != nullptr, "{}; put its folder in LD_LIBRARY_PATH", dlerror());
  return handle;
}

void* symbol_in(Library library, const char* name) {
  void* address = dlsym(handle_of(library), name);
  WEFT_CHECK(address != nullptr, "{}", dlerror());
  return address;
}

}  // namespace weft::cuda
