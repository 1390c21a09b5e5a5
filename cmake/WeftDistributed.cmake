# weft::distributed, the only target that links MPI or loads NCCL. Sets WEFT_HAS_MPI.
add_library(weft-distributed)
add_library(weft::distributed ALIAS weft-distributed)
set_target_properties(weft-distributed PROPERTIES EXPORT_NAME distributed POSITION_INDEPENDENT_CODE ON
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(weft-distributed PUBLIC weft::weft)
set(WEFT_HAS_MPI OFF)
target_sources(weft-distributed PRIVATE nn/distributed/mpi/no_mpi.cpp)
