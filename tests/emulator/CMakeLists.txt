# The suites again, linked to the CUDA back end as g++ builds it and to doubles of NVIDIA's libraries.
find_package(Boost QUIET CONFIG COMPONENTS context)
if(NOT WEFT_CUDA_FOUND OR NOT Boost_FOUND)
  weft_test(emulated unit sh -c "exit 77")
  return()
endif()

file(GLOB doubles CONFIGURE_DEPENDS *.cpp)
set(host_sources ${WEFT_CUDA_HOST_SOURCES})
list(FILTER host_sources EXCLUDE REGEX "/(libraries|cudnn_attention)\\.cpp$")
set(kernels)
foreach(kernel IN LISTS WEFT_CUDA_KERNELS)
  cmake_path(GET kernel STEM name)
  file(CONFIGURE OUTPUT "kernels/${name}.cpp" CONTENT
    "#include \"emulator/cuda_language.h\"\n#include <weft/device/cuda/${name}.cu>\n")
  list(APPEND kernels "${CMAKE_CURRENT_BINARY_DIR}/kernels/${name}.cpp")
endforeach()

add_executable(weft-tests-emulated $<TARGET_OBJECTS:weft-common> ${kernels} ${host_sources} ${doubles})
weft_library_settings(weft-tests-emulated)
set_target_properties(weft-tests-emulated PROPERTIES ENABLE_EXPORTS ON)  # the doubles are found by name
target_include_directories(weft-tests-emulated SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} "${WEFT_CUDNN_INCLUDE_DIR}")
target_include_directories(weft-tests-emulated PRIVATE headers)
target_compile_options(weft-tests-emulated PRIVATE -O1 -fno-strict-aliasing -Wno-unknown-pragmas)
target_link_libraries(weft-tests-emulated PRIVATE weft-suites Boost::context ${CMAKE_DL_LIBS})

# emulated_test(NAME LABEL ORDER ARGUMENT...)
function(emulated_test name label order)
  weft_test(${name} ${label} weft-tests-emulated ${ARGN})
  # That check keeps a frame's variables with the thread that entered it, which a fiber outlives.
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT ASAN_OPTIONS=detect_stack_use_after_return=0
    WEFT_DEVICE=cuda WEFT_EMULATOR_ORDER=${order})
endfunction()

foreach(order forward reversed)
  emulated_test(emulated-${order} unit ${order} --test-suite=cuda,emulator)
endforeach()
emulated_test(emulated-ops unit forward --test-suite=autograd,ops)
