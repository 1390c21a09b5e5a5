cmake_minimum_required(VERSION 4.4)

file(STRINGS core/version.h version_line REGEX "version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(weft VERSION ${version} LANGUAGES CXX
  DESCRIPTION "Tensors with autodiff, for training translation and language models")

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Weft needs g++ 16 or later, not ${CMAKE_CXX_COMPILER_VERSION}: name one in CXX")
endif()

option(WEFT_BUILD_PROGRAMS "Build the trainers, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_CUDA "Build for NVIDIA GPUs, if the toolkit and cuDNN are found" ON)
option(WEFT_MPI "Train on several processes or machines, if MPI is found" ON)
option(WEFT_UNITY "Compile each folder above the kernels as one file" ON)
option(WEFT_WERROR "Treat compiler warnings as errors" OFF)
option(WEFT_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
# These settings reach no further than this folder. A parent that names no build type would get
# unoptimised kernels.
add_compile_options("$<$<CONFIG:>:-O3;-DNDEBUG>")
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # there are none, and the scan would read each file twice
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;$<$<BOOL:${WEFT_WERROR}>:-Werror>>")
if(WEFT_SANITIZE)
  add_compile_definitions(WEFT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

set(weft_need REQUIRED)
include(cmake/WeftDependencies.cmake)
find_package(nlohmann_json REQUIRED)
find_path(WEFT_RANDOM123_INCLUDE_DIR Random123/threefry.h REQUIRED)
find_path(WEFT_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

# Headers sit beside their sources. These links let everyone include them as <weft/LAYER/...>.
set(WEFT_LAYERS core device autograd ops nn)
set(WEFT_ROOT_HEADERS weft.h format.h)
set(WEFT_INCLUDE_DIR "${PROJECT_BINARY_DIR}/include")
file(MAKE_DIRECTORY "${WEFT_INCLUDE_DIR}/weft")
foreach(entry IN LISTS WEFT_LAYERS WEFT_ROOT_HEADERS)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${entry}" "${WEFT_INCLUDE_DIR}/weft/${entry}" SYMBOLIC)
endforeach()

# All but the CUDA back end, for which the tests have a stand-in, and what needs MPI.
list(TRANSFORM WEFT_LAYERS APPEND "/*.cpp" OUTPUT_VARIABLE source_patterns)
file(GLOB_RECURSE sources RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS ${source_patterns})
list(FILTER sources EXCLUDE REGEX "^device/(cuda/|no_cuda)|^nn/distributed/mpi/")
add_library(weft-common OBJECT ${sources})
# Small files would each parse the same headers, and compile the same templates.
set_target_properties(weft-common PROPERTIES UNITY_BUILD ${WEFT_UNITY} UNITY_BUILD_MODE GROUP)
list(FILTER sources EXCLUDE REGEX "^device/")
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  string(MAKE_C_IDENTIFIER ${folder} folder)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()
# g++ takes the joined files for headers.
target_compile_options(weft-common PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
# This changes no result. Without it, g++ leaves constant arithmetic inside a loop that branches.
target_compile_options(weft-common PRIVATE -fno-trapping-math)
add_library(weft $<TARGET_OBJECTS:weft-common>)
add_library(weft::weft ALIAS weft)
set_target_properties(weft PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# weft_library_settings(TARGET): for each target that compiles or links the library's code.
function(weft_library_settings target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_features(${target} PUBLIC cxx_std_23)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${WEFT_INCLUDE_DIR}>")
  target_include_directories(${target} SYSTEM PRIVATE "${WEFT_RANDOM123_INCLUDE_DIR}" "${WEFT_DLPACK_INCLUDE_DIR}")
  target_link_libraries(${target}
    PUBLIC fmt::fmt
    PRIVATE ${WEFT_PRIVATE_LIBRARIES} $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
endfunction()
weft_library_settings(weft-common)
weft_library_settings(weft)
include(cmake/WeftCuda.cmake)
include(cmake/WeftDistributed.cmake)

# Left out: targets that add build time and no speed, and those whose vectors have no fixed size.
# The bits below HWY_AVX3 are its variants, to which each release of Highway adds.
set(WEFT_HIGHWAY_TARGETS
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|(HWY_AVX3-1)|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
target_compile_definitions(weft-common PRIVATE "${WEFT_HIGHWAY_TARGETS}")

if(WEFT_BUILD_PROGRAMS)
  find_package(CLI11 REQUIRED)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
if(WEFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WEFT_INSTALL)
  include(cmake/WeftInstall.cmake)
endif()
if(WEFT_INSTALL AND PROJECT_IS_TOP_LEVEL)
  include(cmake/WeftPackage.cmake)
endif()
