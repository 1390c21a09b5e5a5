# What the library links. Read by Weft's own build and by find_package(weft), which set `weft_need`
# to REQUIRED, or to nothing if they can do without.
find_package(fmt ${weft_need})
find_package(spdlog ${weft_need})
find_package(OpenMP ${weft_need} COMPONENTS CXX)
find_package(ZLIB ${weft_need})
find_package(PkgConfig ${weft_need})
if(PKG_CONFIG_FOUND)
  pkg_check_modules(weft_highway ${weft_need} QUIET IMPORTED_TARGET libhwy-contrib libhwy)
  pkg_check_modules(weft_pcre2 ${weft_need} QUIET IMPORTED_TARGET libpcre2-8)
endif()

# weft_find_by_hand(NAME HEADER): makes libNAME the target weft::NAME.
function(weft_find_by_hand name header)
  find_path(WEFT_${name}_INCLUDE_DIR ${header} ${weft_need})
  find_library(WEFT_${name}_LIBRARY ${name} ${weft_need})
  if(WEFT_${name}_INCLUDE_DIR AND WEFT_${name}_LIBRARY AND NOT TARGET weft::${name})
    add_library(weft::${name} UNKNOWN IMPORTED)
    set_target_properties(weft::${name} PROPERTIES
      IMPORTED_LOCATION "${WEFT_${name}_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${WEFT_${name}_INCLUDE_DIR}")
  endif()
endfunction()

# Debian's own files for these insist on packages that they neither need nor bring: oneDNN's CMake
# config on OpenCL's, and SentencePiece's pkg-config file on protobuf's.
weft_find_by_hand(dnnl oneapi/dnnl/dnnl.h)
weft_find_by_hand(sentencepiece sentencepiece_processor.h)
weft_find_by_hand(sentencepiece_train sentencepiece_trainer.h)

set(WEFT_PRIVATE_LIBRARIES spdlog::spdlog OpenMP::OpenMP_CXX weft::dnnl PkgConfig::weft_highway
  weft::sentencepiece weft::sentencepiece_train PkgConfig::weft_pcre2 ZLIB::ZLIB)

# From version 0.2.2, SentencePiece's functions return Abseil's types.
if(WEFT_sentencepiece_INCLUDE_DIR)
  file(STRINGS "${WEFT_sentencepiece_INCLUDE_DIR}/sentencepiece_processor.h" weft_abseil REGEX "absl::Status")
  if(weft_abseil)
    find_package(absl ${weft_need})
    list(APPEND WEFT_PRIVATE_LIBRARIES absl::status)
  endif()
endif()
