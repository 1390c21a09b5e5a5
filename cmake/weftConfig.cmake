include("${CMAKE_CURRENT_LIST_DIR}/WeftDependencies.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/weftTargets.cmake")
