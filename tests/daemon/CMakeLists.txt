freshet_test(daemon_tests
  SOURCES
    address_book_test.cpp
    config_test.cpp
    deposit_file_test.cpp
    draft_test.cpp
    engine_test.cpp
    generator_choice_test.cpp
    golden_test.cpp
    link_test.cpp
    machine_folders_test.cpp
    manifest_test.cpp
    output_queue_test.cpp
    roster_test.cpp
    safekeeping_test.cpp
    scheduling_test.cpp
    simulation_test.cpp
    state_folder_test.cpp
    store_test.cpp
    swarm_test.cpp
    symlink_test.cpp
    tree_test.cpp
    units_test.cpp
    uplink_test.cpp
    virtual_swarm.cpp
    wire_test.cpp
  LIBRARIES freshet_lab freshet_proto)
set_source_files_properties(config_test.cpp PROPERTIES
  COMPILE_DEFINITIONS FRESHET_CONFIG_DIR="${PROJECT_SOURCE_DIR}/config")
