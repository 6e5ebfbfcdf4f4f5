# The target `package`: freshet and libfreshet-dev, as .deb files in the build folder.

set(debian ${PROJECT_SOURCE_DIR}/packaging/debian)
set(CPACK_PACKAGE_CONTACT "The Freshet project <freshet@example.org>")

# What only the .deb files hold. A plain install leaves these components out.
string(TIMESTAMP today "%a, %d %b %Y %H:%M:%S +0000" UTC)
configure_file(${debian}/changelog.in ${FRESHET_GENERATED}/changelog @ONLY)
execute_process(COMMAND gzip -9nf ${FRESHET_GENERATED}/changelog)
function(freshet_debian_files component package)
  set(to DESTINATION share/doc/${package} COMPONENT ${component} EXCLUDE_FROM_ALL)
  install(FILES LICENSE RENAME copyright ${to})
  install(FILES ${FRESHET_GENERATED}/changelog.gz ${to})
endfunction()
freshet_debian_files(debian_programs freshet)
freshet_debian_files(debian_library libfreshet-dev)
install(FILES ${FRESHET_GENERATED}/daemon.toml DESTINATION /etc/freshet COMPONENT debian_programs EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${debian}/layout.cmake)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_COMPONENTS_ALL programs debian_programs library debian_library)

set(CPACK_COMPONENT_PROGRAMS_GROUP main)
set(CPACK_COMPONENT_DEBIAN_PROGRAMS_GROUP main)
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME freshet)
set(CPACK_DEBIAN_MAIN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_MAIN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_MAIN_PACKAGE_DEPENDS "adduser, ca-certificates, libcurl4 | libcurl4t64")
set(CPACK_DEBIAN_MAIN_PACKAGE_CONTROL_EXTRA ${debian}/conffiles ${debian}/postinst ${debian}/prerm ${debian}/postrm)
set(CPACK_DEBIAN_MAIN_DESCRIPTION [[
Freshet gets a big file or folder onto every machine of a LAN, even when
peers lie, die or leave. This package has the program, a service that stays
off until it is enabled, and freshet-lab for test swarms and benchmarks.]])

set(CPACK_COMPONENT_LIBRARY_GROUP dev)
set(CPACK_COMPONENT_DEBIAN_LIBRARY_GROUP dev)
set(CPACK_DEBIAN_DEV_PACKAGE_NAME libfreshet-dev)
set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS "libsodium-dev, libssl-dev (>= 3)")
set(CPACK_DEBIAN_DEV_DESCRIPTION [[
Random linear network coding with homomorphic hashes, on the CPU. This
package has the static C++20 library, its headers and the CMake target
Freshet::core.]])

include(CPack)
