set(docs "${PROJECT_SOURCE_DIR}/docs")

# At configure time, so that clang-tidy finds the header without a build.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${docs}/tutorial.md" extract.py)
execute_process(
  COMMAND "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/extract.py" "${docs}/tutorial.md"
          "${CMAKE_CURRENT_BINARY_DIR}/tutorial_code.h"
  COMMAND_ERROR_IS_FATAL ANY)

add_executable(weft-tutorial tutorial.cpp)
target_include_directories(weft-tutorial PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_definitions(weft-tutorial PRIVATE "WEFT_TUTORIAL=\"${docs}/tutorial.md\"")
# A function in the tutorial that no test calls fails the build.
target_compile_options(weft-tutorial PRIVATE -O1 -Werror=unused-function)
target_link_libraries(weft-tutorial PRIVATE weft-suites weft::weft)
weft_test(tutorial unit weft-tutorial --test-suite=docs)

weft_test(reference unit "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/check_reference.py"
  "${PROJECT_SOURCE_DIR}")

weft_test(chart unit bash -c "'${Python3_EXECUTABLE}' '${PROJECT_SOURCE_DIR}/bench/chart.py' \
  '${docs}/benchmarks.md' | diff - '${docs}/ratios.svg'")
