# weft::distributed, the only target that links MPI or loads NCCL. Sets WEFT_HAS_MPI.
add_library(weft-distributed)
add_library(weft::distributed ALIAS weft-distributed)
set_target_properties(weft-distributed PROPERTIES EXPORT_NAME distributed POSITION_INDEPENDENT_CODE ON
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(weft-distributed PUBLIC weft::weft)

if(WEFT_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)  # MPI's C interface is all that is used
  find_package(MPI 3.0 QUIET COMPONENTS CXX)
endif()
if(NOT WEFT_MPI OR NOT MPI_CXX_FOUND)
  set(WEFT_HAS_MPI OFF)
  target_sources(weft-distributed PRIVATE nn/distributed/mpi/no_mpi.cpp)
  return()
endif()

set(WEFT_HAS_MPI ON)
find_package(Threads REQUIRED)
target_sources(weft-distributed PRIVATE nn/distributed/mpi/mpi.cpp nn/distributed/mpi/nccl.cpp)
target_link_libraries(weft-distributed PRIVATE MPI::MPI_CXX Threads::Threads)

if(WEFT_HAS_CUDA)
  find_path(WEFT_NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(WEFT_NCCL_INCLUDE_DIR)
    target_compile_definitions(weft-distributed PRIVATE WEFT_NCCL)
    target_include_directories(weft-distributed SYSTEM PRIVATE
      "${WEFT_NCCL_INCLUDE_DIR}" ${CUDAToolkit_INCLUDE_DIRS})
    target_link_libraries(weft-distributed PRIVATE ${CMAKE_DL_LIBS})
  endif()
endif()
