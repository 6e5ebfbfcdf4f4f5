freshet_test(daemon_tests
  SOURCES
    ../common/config_test.cpp
    base/output_queue_test.cpp
    base/threads_test.cpp
    base/units_test.cpp
    golden_test.cpp
    hub/hub_formats_test.cpp
    manifest/file_filter_test.cpp
    manifest/generator_choice_test.cpp
    manifest/link_test.cpp
    manifest/manifest_test.cpp
    manifest/release_test.cpp
    manifest/rolling_checksum_test.cpp
    net/connection_count_test.cpp
    net/delayed_acks_test.cpp
    net/interfaces_test.cpp
    net/record_scheduler_test.cpp
    net/uplink_test.cpp
    peers/address_book_test.cpp
    peers/zone_links_test.cpp
    protocol/wire_test.cpp
    session/fleet_test.cpp
    status/progress_table_test.cpp
    storage/deposit_file_test.cpp
    storage/huge_page_writer_test.cpp
    storage/machine_folders_test.cpp
    storage/page_size_choice_test.cpp
    storage/partial_download_test.cpp
    storage/state_folder_test.cpp
    storage/store_test.cpp
    storage/symlink_test.cpp
    storage/tree_test.cpp
    storage/update_test.cpp
  LIBRARIES freshet_hub freshet_lab freshet_proto)
set_source_files_properties(../common/config_test.cpp PROPERTIES
  COMPILE_DEFINITIONS FRESHET_CONFIG_DIR="${PROJECT_SOURCE_DIR}/config")

freshet_test(dataplane_tests
  SOURCES dataplane/nodes_test.cpp dataplane/packet_work_test.cpp dataplane/running_check_test.cpp
  LIBRARIES freshet_session)

freshet_test(swarm_tests
  SOURCES
    ../lab/profile_test.cpp
    ../lab/room_test.cpp
    ../lab/simulation_test.cpp
    multicast/coding_test.cpp
    multicast/planning_test.cpp
    swarm/check_queue_test.cpp
    swarm/claimed_span_test.cpp
    swarm/durability_test.cpp
    swarm/engine_test.cpp
    swarm/liveness_test.cpp
    swarm/part_requests_test.cpp
    swarm/scheduling_test.cpp
    swarm/swarm_test.cpp
    swarm/test_swarm.cpp
    swarm/zone_test.cpp
  LIBRARIES freshet_experiments)
