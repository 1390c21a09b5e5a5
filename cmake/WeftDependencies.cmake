# What the library links. Read by Weft's own build and by find_package(weft), which set `weft_need`
# to REQUIRED, or to nothing if they can do without.
find_package(fmt ${weft_need})
find_package(spdlog ${weft_need})
find_package(OpenMP ${weft_need} COMPONENTS CXX)
find_package(ZLIB ${weft_need})
find_package(PkgConfig ${weft_need})
if(PKG_CONFIG_FOUND)
  pkg_check_modules(weft_highway ${weft_need} QUIET IMPORTED_TARGET libhwy-contrib libhwy)
  pkg_check_modules(weft_sentencepiece ${weft_need} QUIET IMPORTED_TARGET sentencepiece)
  pkg_check_modules(weft_pcre2 ${weft_need} QUIET IMPORTED_TARGET libpcre2-8)
endif()

# Found by hand: Debian's CMake config for oneDNN insists on OpenCL's development package.
find_path(WEFT_ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl.h ${weft_need})
find_library(WEFT_ONEDNN_LIBRARY dnnl ${weft_need})
if(WEFT_ONEDNN_INCLUDE_DIR AND WEFT_ONEDNN_LIBRARY AND NOT TARGET weft::onednn)
  add_library(weft::onednn UNKNOWN IMPORTED)
  set_target_properties(weft::onednn PROPERTIES
    IMPORTED_LOCATION "${WEFT_ONEDNN_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${WEFT_ONEDNN_INCLUDE_DIR}")
endif()

set(WEFT_PRIVATE_LIBRARIES spdlog::spdlog OpenMP::OpenMP_CXX weft::onednn PkgConfig::weft_highway
  PkgConfig::weft_sentencepiece PkgConfig::weft_pcre2 ZLIB::ZLIB)
