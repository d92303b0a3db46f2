# What find_package(synth) needs.
include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/synth")
install(TARGETS synth EXPORT synth-targets)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/synth" TYPE INCLUDE)
install(EXPORT synth-targets NAMESPACE synth:: DESTINATION "${package_dir}")
write_basic_package_version_file("${PROJECT_BINARY_DIR}/synth-config-version.cmake"
                                 COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_SOURCE_DIR}/cmake/synth-config.cmake"
              "${PROJECT_BINARY_DIR}/synth-config-version.cmake"
        DESTINATION "${package_dir}")
