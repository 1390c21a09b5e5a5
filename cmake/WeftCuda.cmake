# Adds the CUDA back end to the library, or its stand-in. Sets WEFT_HAS_CUDA, and WEFT_CUDA_FOUND if
# the toolkit is there: a sanitized build leaves CUDA out, but its tests still emulate it.
set(WEFT_CUDA_FOUND OFF)
if(WEFT_CUDA)
  find_package(CUDAToolkit 12.5 QUIET)
  find_path(WEFT_CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(CUDAToolkit_FOUND AND WEFT_CUDNN_INCLUDE_DIR)
    set(WEFT_CUDA_FOUND ON)
  elseif(CUDAToolkit_FOUND)
    message(WARNING "Building without CUDA: the toolkit is there, but cuDNN's headers are not")
  endif()
endif()
file(GLOB WEFT_CUDA_KERNELS CONFIGURE_DEPENDS device/cuda/*.cu)
file(GLOB WEFT_CUDA_HOST_SOURCES CONFIGURE_DEPENDS device/cuda/*.cpp)

if(NOT WEFT_CUDA_FOUND OR WEFT_SANITIZE)
  set(WEFT_HAS_CUDA OFF)
  target_sources(weft PRIVATE device/no_cuda.cpp)
  return()
endif()

set(WEFT_HAS_CUDA ON)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # sm_80's code serves all of 8.x, and later GPUs compile sm_90's at first use.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
endif()
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}")
endif()
enable_language(CUDA)

# C++20 is the newest that nvcc 13.0 reads, so the headers that kernels include keep to it too.
add_library(weft-kernels OBJECT ${WEFT_CUDA_KERNELS})
set_target_properties(weft-kernels PROPERTIES POSITION_INDEPENDENT_CODE ON
  CUDA_STANDARD 20 CUDA_STANDARD_REQUIRED ON CUDA_EXTENSIONS OFF)
target_include_directories(weft-kernels PRIVATE "${WEFT_INCLUDE_DIR}")
target_include_directories(weft-kernels SYSTEM PRIVATE "${WEFT_RANDOM123_INCLUDE_DIR}")
# With warnings as errors, a kernel that spills registers stops the build.
target_compile_options(weft-kernels PRIVATE --expt-relaxed-constexpr -Xcompiler=-Wall,-Wextra
  "$<$<BOOL:${WEFT_WERROR}>:--Werror=all-warnings;-Xptxas=--warn-on-spills,--warning-as-error>")
# As on the CPU, arithmetic takes values too small to be normal as 0, and copies keep them.
set(arithmetic_kernels ${WEFT_CUDA_KERNELS})
list(FILTER arithmetic_kernels EXCLUDE REGEX "/layout\\.cu$")
set_source_files_properties(${arithmetic_kernels} PROPERTIES COMPILE_OPTIONS --ftz=true)

# A target takes this when it is made, and weft was made before CUDA was enabled.
set_target_properties(weft PROPERTIES CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
target_sources(weft PRIVATE $<TARGET_OBJECTS:weft-kernels> ${WEFT_CUDA_HOST_SOURCES})
target_include_directories(weft SYSTEM PRIVATE "${WEFT_CUDNN_INCLUDE_DIR}")
# The static runtime starts without a driver. The path is where cuBLASLt and cuDNN are looked for.
target_link_libraries(weft PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
target_link_options(weft PUBLIC "LINKER:-rpath,${CUDAToolkit_LIBRARY_DIR}")

find_path(WEFT_CUDNN_FRONTEND_DIR cudnn_frontend.h HINTS "${WEFT_CUDNN_INCLUDE_DIR}")
if(WEFT_CUDNN_FRONTEND_DIR)
  # It only builds descriptions, and optimising it takes minutes.
  set_source_files_properties(device/cuda/cudnn_attention.cpp PROPERTIES
    COMPILE_DEFINITIONS WEFT_CUDNN_FRONTEND COMPILE_OPTIONS "-O0;-isystem${WEFT_CUDNN_FRONTEND_DIR}")
endif()
