if("@WEFT_LIBRARY_TYPE@" STREQUAL "SHARED_LIBRARY")
  find_package(fmt REQUIRED)  # for <weft/format.h>
else()
  include("${CMAKE_CURRENT_LIST_DIR}/WeftDependencies.cmake")
  if("@WEFT_HAS_CUDA@" STREQUAL "ON")
    find_package(CUDAToolkit @CUDAToolkit_VERSION_MAJOR@ REQUIRED)
  endif()
  if("@WEFT_HAS_MPI@" STREQUAL "ON")
    # Not required: only a program that links weft::distributed misses them.
    find_package(Threads QUIET)
    find_package(MPI QUIET COMPONENTS CXX)
  endif()
endif()
include("${CMAKE_CURRENT_LIST_DIR}/weftTargets.cmake")
