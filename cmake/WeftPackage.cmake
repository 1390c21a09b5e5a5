# The .deb that CPack makes. `./run package` builds it shared and without CUDA.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Weft authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The C++ library, its headers and CMake package, and its programs.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# What find_package(weft) needs, beyond the libraries that the programs load.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libfmt-dev)
if(NOT BUILD_SHARED_LIBS)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS
    ", pkg-config, libdnnl-dev, libhwy-dev, libspdlog-dev, libsentencepiece-dev, libpcre2-dev"
    ", zlib1g-dev")
endif()
if(WEFT_HAS_MPI)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openmpi-bin, libopenmpi-dev")
endif()
include(CPack)
