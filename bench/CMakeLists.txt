add_executable(weft-bench main.cpp workloads.cpp example_models.cpp ops.cpp limits.cpp
  measuring.cpp decoding.cpp decoding_task.cpp stored_models.cpp)
set_target_properties(weft-bench PROPERTIES UNITY_BUILD ${WEFT_UNITY} UNITY_BUILD_BATCH_SIZE 0)
# Highway compiles it again for each instruction set.
set_source_files_properties(limits.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(weft-bench PRIVATE "${WEFT_HIGHWAY_TARGETS}")
target_include_directories(weft-bench PRIVATE "${PROJECT_SOURCE_DIR}")
target_include_directories(weft-bench SYSTEM PRIVATE "${WEFT_RANDOM123_INCLUDE_DIR}")
target_link_libraries(weft-bench PRIVATE weft-cli PkgConfig::weft_highway)
