// cuBLASLt and cuDNN are loaded at first use. They are very large, and a program that stays on the
// CPU needs neither.
#pragma once

#include <cstdint>

/// One of a library's functions, by its name in the library's header.
#define WEFT_FROM(library, function)                                         \
  ([] {                                                                      \
    static const auto address = reinterpret_cast<decltype(&function)>(       \
        ::weft::cuda::symbol_in(::weft::cuda::Library::library, #function)); \
    return address;                                                          \
  }())

namespace weft::cuda {

enum class Library : std::uint8_t { CublasLt, Cudnn };

/// What dlopen gave. Throws if the library cannot be loaded.
void* handle_of(Library library);
void* symbol_in(Library library, const char* name);

}  // namespace weft::cuda
