freshet_test(daemon_tests
  SOURCES
    address_book_test.cpp
    draft_test.cpp
    engine_test.cpp
    golden_test.cpp
    link_test.cpp
    manifest_test.cpp
    scheduling_test.cpp
    state_folder_test.cpp
    store_test.cpp
    swarm_test.cpp
    tree_test.cpp
    units_test.cpp
    uplink_test.cpp
    virtual_swarm.cpp
    wire_test.cpp
  LIBRARIES freshet_lab)
