include(CMakePackageConfigHelpers)

install(TARGETS weft EXPORT weftTargets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY ${WEFT_LAYERS} DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/weft"
  FILES_MATCHING PATTERN "*.h")
install(FILES ${WEFT_ROOT_HEADERS} DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/weft")

set(config_dir "${CMAKE_INSTALL_LIBDIR}/cmake/weft")
install(EXPORT weftTargets NAMESPACE weft:: DESTINATION "${config_dir}")
write_basic_package_version_file(weftConfigVersion.cmake COMPATIBILITY SameMinorVersion)
configure_file(cmake/weftConfig.cmake weftConfig.cmake @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/weftConfig.cmake" cmake/WeftDependencies.cmake
  "${PROJECT_BINARY_DIR}/weftConfigVersion.cmake" DESTINATION "${config_dir}")
