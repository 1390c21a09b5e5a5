# What the library links. Read by Weft's own build and by find_package(weft).
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(weft_highway REQUIRED QUIET IMPORTED_TARGET libhwy-contrib libhwy)
pkg_check_modules(weft_sentencepiece REQUIRED QUIET IMPORTED_TARGET sentencepiece)
pkg_check_modules(weft_pcre2 REQUIRED QUIET IMPORTED_TARGET libpcre2-8)

# Found by hand: Debian's CMake config for oneDNN insists on OpenCL's development package.
if(NOT TARGET weft::onednn)
  find_path(WEFT_ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl.h REQUIRED)
  find_library(WEFT_ONEDNN_LIBRARY dnnl REQUIRED)
  add_library(weft::onednn UNKNOWN IMPORTED)
  set_target_properties(weft::onednn PROPERTIES
    IMPORTED_LOCATION "${WEFT_ONEDNN_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${WEFT_ONEDNN_INCLUDE_DIR}")
endif()
