add_executable(weft-parity record.cpp)
target_link_libraries(weft-parity PRIVATE weft::weft)

add_executable(weft-report report.cpp)
target_link_libraries(weft-report PRIVATE weft::weft)

add_library(weft-bridge MODULE bridge.cpp examples.cpp language.cpp layers.cpp ops.cpp optimizers.cpp)
set_target_properties(weft-bridge PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
target_compile_options(weft-bridge PRIVATE -O0)  # the time is spent in the library
target_include_directories(weft-bridge PRIVATE "${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(weft-bridge PRIVATE weft::weft nlohmann_json::nlohmann_json)

foreach(name peers layers examples translator optimizers ops exchange tokenizers transformers marian tensorboard)
  weft_test(parity-${name} slow sh -c [[test -n "$WEFT_PEER_PYTHON" || exit 77 && "$WEFT_PEER_PYTHON" -B "$0"]]
    "${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py")
endforeach()
