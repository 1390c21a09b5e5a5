// Replaces device/cuda/libraries.cpp: the vendors' functions are the doubles in this program.
#include <dlfcn.h>
#include <weft/core/check.h>
#include <weft/device/cuda/libraries.h>

namespace weft::cuda {

void* symbol_in(Library /*library*/, const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  WEFT_CHECK(address != nullptr, "the emulator has no double of {}", name);
  return address;
}

}  // namespace weft::cuda
