# An outside project, built against an installed Weft or one that it fetches.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)
enable_testing()

if(WEFT_URL)
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY ${WEFT_URL} GIT_TAG ${WEFT_COMMIT})
  FetchContent_MakeAvailable(weft)
else()
  find_package(weft REQUIRED)
endif()
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE weft::weft)
