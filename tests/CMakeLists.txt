find_package(doctest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# doctest 2.4.9 uses __COUNTER__, and includes <ciso646>, which says that it is obsolete.
add_compile_options("$<$<CXX_COMPILER_ID:Clang>:-Wno-c2y-extensions;-Wno-cpp>")

# weft_test(NAME LABEL COMMAND...): exit status 77 reports the test as skipped.
function(weft_test name label)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 3600
    ENVIRONMENT "WEFT_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */*_test.cpp ops/cases/*.cpp)
list(FILTER suites EXCLUDE REGEX "/emulator/[^/]*$")
add_library(weft-suites OBJECT main.cpp support/testing.cpp ops/op_cases.cpp ops/op_inputs.cpp
  ops/reference.cpp ${suites})
target_compile_features(weft-suites PUBLIC cxx_std_23)
target_include_directories(weft-suites PUBLIC . "${WEFT_INCLUDE_DIR}")
target_include_directories(weft-suites SYSTEM PUBLIC "${WEFT_RANDOM123_INCLUDE_DIR}" "${WEFT_DLPACK_INCLUDE_DIR}")
target_compile_options(weft-suites PRIVATE -O1)  # the time is spent in the library
target_link_libraries(weft-suites PUBLIC
  fmt::fmt doctest::doctest nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)
add_executable(weft-tests)
target_link_libraries(weft-tests PRIVATE weft-suites weft::weft)

# All that thread-sanitizer.sh builds.
add_executable(weft-service-tests EXCLUDE_FROM_ALL main.cpp support/testing.cpp nn/service_test.cpp)
target_include_directories(weft-service-tests PRIVATE .)
target_link_libraries(weft-service-tests PRIVATE weft::weft doctest::doctest)

foreach(suite core autograd nn)
  weft_test(${suite} unit weft-tests --test-suite=${suite})
endforeach()
foreach(isa avx512 avx2 neon baseline)
  weft_test(kernels-${isa} unit weft-tests --test-suite=device,ops)
  set_property(TEST kernels-${isa} APPEND PROPERTY ENVIRONMENT WEFT_ISA=${isa})
endforeach()
weft_test(huge-tensor slow weft-tests --test-suite=huge)

weft_test(gpu unit weft-tests --test-suite=autograd,ops,cuda)
weft_test(gpu-huge-tensor slow weft-tests --test-suite=huge)
set_property(TEST gpu gpu-huge-tensor APPEND PROPERTY ENVIRONMENT WEFT_DEVICE=cuda)
add_subdirectory(emulator)

if(WEFT_HAS_CUDA)
  weft_test(nvcc build "${CMAKE_CUDA_COMPILER}" -std=c++20 -Werror all-warnings
    -I "${WEFT_INCLUDE_DIR}" -c "${CMAKE_CURRENT_SOURCE_DIR}/cuda/public_header.cu" -o public_header.o)
else()
  weft_test(nvcc build sh -c "exit 77")
endif()

add_subdirectory(distributed)
add_subdirectory(docs)
add_subdirectory(fuzz)

if(WEFT_BUILD_PROGRAMS)
  set(scripts "${Python3_EXECUTABLE}" -B -m unittest discover -s "${CMAKE_CURRENT_SOURCE_DIR}/programs")
  foreach(name programs language corpora translator_options resume decoding marian)
    weft_test(cli-${name} programs ${scripts} -p test_${name}.py)
  endforeach()
  weft_test(fifty-kills slow env WEFT_KILLS=50 ${scripts} -p test_resume.py -k kills)
  weft_test(pack build "${CMAKE_CURRENT_SOURCE_DIR}/pack/check.sh" "${PROJECT_BINARY_DIR}")
  weft_test(install build "${CMAKE_CURRENT_SOURCE_DIR}/consumer/installed.sh" "${PROJECT_BINARY_DIR}")
  # Each of these builds the library again.
  foreach(way deb subproject clang conda thread-sanitizer)
    weft_test(${way} slow "${CMAKE_CURRENT_SOURCE_DIR}/consumer/${way}.sh" "${PROJECT_BINARY_DIR}")
  endforeach()
  add_subdirectory(parity)
  weft_test(multi30k slow "${CMAKE_CURRENT_SOURCE_DIR}/programs/multi30k.sh" $<TARGET_FILE:weft-nmt>)
  weft_test(gpu-multi30k slow "${CMAKE_CURRENT_SOURCE_DIR}/programs/multi30k.sh" $<TARGET_FILE:weft-nmt> cuda bf16)
  foreach(preset char lstm)
    set(check "${CMAKE_CURRENT_SOURCE_DIR}/programs/language_quality.sh" $<TARGET_FILE:weft-lm> ${preset})
    weft_test(${preset}-quality slow ${check})
    weft_test(gpu-${preset}-quality slow ${check} cuda bf16)
  endforeach()
endif()
