freshet_test(cli_tests
  SOURCES attack_test.cpp bad_input_test.cpp drop_off_test.cpp folder_test.cpp processes.cpp protocol_test.cpp raw_peer.cpp transfer_test.cpp
  LIBRARIES freshet_control freshet_experiments OpenSSL::SSL)
add_dependencies(cli_tests freshet freshet-lab)
target_sources(cli_tests PRIVATE process_life_test.cpp secrets_test.cpp shared_home_test.cpp typed_input_test.cpp)
set_source_files_properties(process_life_test.cpp PROPERTIES
  COMPILE_DEFINITIONS FRESHET_CONFIG_DIR="${PROJECT_SOURCE_DIR}/config")
add_library(lockless_disk MODULE lockless_disk.cpp)
target_link_libraries(lockless_disk PRIVATE freshet_options)
set_target_properties(lockless_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_dependencies(cli_tests lockless_disk)

target_sources(cli_tests PRIVATE control_test.cpp daemon_test.cpp daemons.cpp integrity_test.cpp rollout_test.cpp simulate_test.cpp status_test.cpp)
set_source_files_properties(simulate_test.cpp PROPERTIES
  COMPILE_DEFINITIONS FRESHET_CONFIG_DIR="${PROJECT_SOURCE_DIR}/config")

target_sources(cli_tests PRIVATE channel_test.cpp update_test.cpp)
target_sources(cli_tests PRIVATE crash_test.cpp interrupted.cpp)
# The sanitizers replace the same functions of libc as the faulty disk, and must be loaded first.
if(NOT FRESHET_SANITIZE)
  add_library(faulty_disk MODULE faulty_disk.cpp)
  target_link_libraries(faulty_disk PRIVATE freshet_options ${CMAKE_DL_LIBS})
  set_target_properties(faulty_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  target_sources(cli_tests PRIVATE disk_fault_test.cpp disk_log.cpp)
  add_dependencies(cli_tests faulty_disk)
endif()
target_sources(cli_tests PRIVATE sanitizer_reports.cpp)
