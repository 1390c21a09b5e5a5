# An outside project, built against an installed Weft.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(weft REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE weft::weft)
