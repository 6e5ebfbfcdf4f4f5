# The component `library`: core, as the target Freshet::core of find_package(Freshet).

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Freshet)

set_target_properties(freshet_core PROPERTIES EXPORT_NAME core)
target_compile_features(freshet_core INTERFACE $<INSTALL_INTERFACE:cxx_std_20>)
install(TARGETS freshet_core EXPORT Freshet
  ARCHIVE COMPONENT library
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/freshet)
install(DIRECTORY core DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/freshet COMPONENT library
  FILES_MATCHING PATTERN *.hpp)
install(EXPORT Freshet NAMESPACE Freshet:: FILE FreshetTargets.cmake DESTINATION ${package_folder} COMPONENT library)

write_basic_package_version_file(${FRESHET_GENERATED}/FreshetConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/FreshetConfig.cmake ${FRESHET_GENERATED}/FreshetConfigVersion.cmake
  DESTINATION ${package_folder} COMPONENT library)
