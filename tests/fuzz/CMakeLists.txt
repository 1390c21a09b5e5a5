# The fuzzer is built by clang when the test runs, whichever compiler built the library.
set(cuda_runtime "")
if(WEFT_HAS_CUDA)
  set(cuda_runtime $<TARGET_FILE:CUDA::cudart_static>)
endif()
weft_test(fuzz-readers slow "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py"
  -I "${WEFT_INCLUDE_DIR}" $<TARGET_FILE:weft> -Wl,-rpath,$<TARGET_FILE_DIR:weft>
  $<TARGET_FILE:spdlog::spdlog> $<TARGET_FILE:fmt::fmt> $<TARGET_FILE:weft::dnnl>
  $<TARGET_FILE:weft::sentencepiece> $<TARGET_FILE:weft::sentencepiece_train>
  ${weft_highway_LINK_LIBRARIES} ${weft_pcre2_LINK_LIBRARIES}
  ${ZLIB_LIBRARIES} ${OpenMP_CXX_LIBRARIES} ${cuda_runtime})

# Never built: it gives clang-tidy the flags for this file.
add_library(weft-fuzz-target OBJECT EXCLUDE_FROM_ALL readers.cpp)
target_link_libraries(weft-fuzz-target PRIVATE weft::weft)
