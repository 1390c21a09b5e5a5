include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS weft weft-distributed EXPORT weftTargets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY ${WEFT_LAYERS} DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/weft"
  FILES_MATCHING PATTERN "*.h")
install(FILES ${WEFT_ROOT_HEADERS} DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/weft")
install(DIRECTORY docs TYPE DOC)
install(FILES README.md LICENSE TYPE DOC)

if(WEFT_BUILD_PROGRAMS)
  set(programs weft-nmt weft-lm weft-bench)
  install(TARGETS ${programs})
  if(BUILD_SHARED_LIBS)
    file(RELATIVE_PATH to_library "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
    set_property(TARGET ${programs} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${to_library}")
  endif()
endif()

if(BUILD_SHARED_LIBS)
  set_property(TARGET weft-distributed APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
endif()

get_target_property(WEFT_LIBRARY_TYPE weft TYPE)
set(config_dir "${CMAKE_INSTALL_LIBDIR}/cmake/weft")
install(EXPORT weftTargets NAMESPACE weft:: DESTINATION "${config_dir}")
write_basic_package_version_file(weftConfigVersion.cmake COMPATIBILITY SameMinorVersion)
configure_file(cmake/weftConfig.cmake weftConfig.cmake @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/weftConfig.cmake" cmake/WeftDependencies.cmake
  "${PROJECT_BINARY_DIR}/weftConfigVersion.cmake" DESTINATION "${config_dir}")
