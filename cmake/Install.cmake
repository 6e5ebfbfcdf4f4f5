# The component `programs`: both programs, their manual and completions, and the service unit.

include(GNUInstallDirs)
set(FRESHET_GENERATED ${PROJECT_BINARY_DIR}/packaging)
file(MAKE_DIRECTORY ${FRESHET_GENERATED})

install(TARGETS freshet freshet-lab COMPONENT programs)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC COMPONENT programs)
install(DIRECTORY docs TYPE DOC COMPONENT programs)
install(DIRECTORY config TYPE DOC COMPONENT programs FILES_MATCHING PATTERN *.toml PATTERN *.yaml)
# systemd looks in lib, whatever the folder for libraries is called.
install(FILES config/freshet.service DESTINATION lib/systemd/system COMPONENT programs)

# The service's settings are the sample's, with one line switched on. Only the .deb puts them in /etc.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS config/freshet.toml)
file(READ config/freshet.toml sample)
string(REPLACE "\n# download_dir = \"/srv/freshet\"" "\ndownload_dir = \"/srv/freshet\"" settings "${sample}")
if(settings STREQUAL sample)
  message(FATAL_ERROR "config/freshet.toml has lost the download_dir line that the service needs")
endif()
file(CONFIGURE OUTPUT ${FRESHET_GENERATED}/daemon.toml CONTENT "@settings@" @ONLY)
install(FILES ${FRESHET_GENERATED}/daemon.toml DESTINATION ${CMAKE_INSTALL_DATADIR}/freshet COMPONENT programs)

# freshet_from_help(PROGRAM FORMAT PATH) installs at PATH what FORMAT.awk makes of the program's own help.
function(freshet_from_help program format path)
  set(scripts ${PROJECT_SOURCE_DIR}/packaging/manual)
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH folder)
  set(output ${FRESHET_GENERATED}/${name})
  set(plain ${output})
  set(typeset "")
  if(format STREQUAL "man")
    string(REGEX REPLACE "\\.gz$" "" page ${output})
    set(plain ${page}.scd)
    set(typeset COMMAND ${FRESHET_SCDOC} < ${plain} > ${page} COMMAND gzip -9nf ${page})
  endif()
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -E env PROGRAM=$<TARGET_FILE:${program}> TEMPLATE=${scripts}/${program}.1.scd
            awk -f ${scripts}/help.awk -f ${scripts}/${format}.awk > ${plain}
    ${typeset}
    DEPENDS ${program} ${scripts}/help.awk ${scripts}/${format}.awk ${scripts}/${program}.1.scd
    VERBATIM)
  target_sources(manual PRIVATE ${output})
  install(FILES ${output} DESTINATION ${folder} COMPONENT programs)
endfunction()

if(CMAKE_CROSSCOMPILING)
  message(STATUS "Freshet: no man pages or completions, since the programs cannot be run here")
  return()
endif()
find_program(FRESHET_SCDOC scdoc REQUIRED)
add_custom_target(manual ALL)
foreach(program freshet freshet-lab)
  freshet_from_help(${program} man ${CMAKE_INSTALL_MANDIR}/man1/${program}.1.gz)
  freshet_from_help(${program} bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions/${program})
  freshet_from_help(${program} zsh ${CMAKE_INSTALL_DATADIR}/zsh/site-functions/_${program})
  freshet_from_help(${program} fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d/${program}.fish)
endforeach()
