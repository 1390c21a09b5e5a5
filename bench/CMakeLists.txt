add_executable(weft-bench main.cpp workloads.cpp example_models.cpp ops.cpp limits.cpp
  measuring.cpp decoding.cpp decoding_task.cpp stored_models.cpp)
target_compile_definitions(weft-bench PRIVATE "${WEFT_HIGHWAY_TARGETS}")
target_include_directories(weft-bench PRIVATE "${PROJECT_SOURCE_DIR}")
target_include_directories(weft-bench SYSTEM PRIVATE "${WEFT_RANDOM123_INCLUDE_DIR}")
target_link_libraries(weft-bench PRIVATE weft-cli PkgConfig::weft_highway)
