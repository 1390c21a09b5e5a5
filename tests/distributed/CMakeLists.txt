add_executable(weft-ranks-tests sums.cpp ../support/testing.cpp)
target_include_directories(weft-ranks-tests PRIVATE ..)
target_compile_options(weft-ranks-tests PRIVATE -O1)
target_link_libraries(weft-ranks-tests PRIVATE weft::distributed doctest::doctest)

# With no MPI in the build, the scripts get no launcher, and report themselves skipped.
set(mpirun "")
if(WEFT_HAS_MPI)
  set(mpirun "${MPIEXEC_EXECUTABLE}")
  add_executable(weft-ranks-scenes scenes.cpp)
  target_compile_options(weft-ranks-scenes PRIVATE -O1)
  target_link_libraries(weft-ranks-scenes PRIVATE weft::distributed MPI::MPI_CXX)
endif()

# ranks_test(NAME LABEL SCRIPT)
function(ranks_test name label script)
  weft_test(${name} ${label} "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/${script}")
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT "WEFT_MPIRUN=${mpirun}")
endfunction()
ranks_test(ranks unit test_library.py)
if(WEFT_BUILD_PROGRAMS)
  ranks_test(ranks-trainers programs test_trainers.py)
endif()
ranks_test(gpu-ranks unit test_gpus.py)

# What a build without MPI has in its place.
add_executable(weft-ranks-no-mpi ../consumer/project/ranks.cpp
  "${PROJECT_SOURCE_DIR}/nn/distributed/mpi/no_mpi.cpp")
target_link_libraries(weft-ranks-no-mpi PRIVATE weft::weft)
