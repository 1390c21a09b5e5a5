add_library(weft-cli STATIC cli/command.cpp cli/signals.cpp)
target_include_directories(weft-cli PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(weft-cli PUBLIC weft::weft weft::distributed CLI11::CLI11)

# Most of what these files compile is CLI11, which runs once.
set(parses_flags "$<$<CONFIG:Release>:-O1>")
target_compile_options(weft-cli PRIVATE ${parses_flags})

foreach(trainer nmt lm)
  add_executable(weft-${trainer} ${trainer}/main.cpp)
  target_link_libraries(weft-${trainer} PRIVATE weft-cli)
  target_compile_options(weft-${trainer} PRIVATE ${parses_flags})
endforeach()

foreach(lesson reverse distil lstm-translator)
  string(REPLACE "-" "_" source ${lesson}.cpp)
  add_executable(weft-${lesson} ${source})
  target_link_libraries(weft-${lesson} PRIVATE weft::weft)
endforeach()
