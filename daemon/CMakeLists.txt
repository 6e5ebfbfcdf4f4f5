# One library a folder. cmake/Layers.cmake says which may include which.

freshet_library(freshet_base
  SOURCES
    base/address.cpp
    base/allocator.cpp
    base/console.cpp
    base/file.cpp
    base/json_line.cpp
    base/log.cpp
    base/output_queue.cpp
    base/redact.cpp
    base/shell_command.cpp
    base/stop_signals.cpp
    base/text.cpp
    base/threads.cpp
    base/units.cpp
    base/unix_socket.cpp
  PUBLIC freshet_core ${FRESHET_FMT}
  PRIVATE nlohmann_json::nlohmann_json)
# As headers only, so that a static build does not need it at run time.
target_include_directories(freshet_base SYSTEM PRIVATE $<TARGET_PROPERTY:spdlog::spdlog,INTERFACE_INCLUDE_DIRECTORIES>)
set_source_files_properties(base/log.cpp PROPERTIES COMPILE_DEFINITIONS SPDLOG_FMT_EXTERNAL)
if(NOT FRESHET_SANITIZE)
  target_link_libraries(freshet_base PRIVATE jemalloc::jemalloc)
  target_compile_definitions(freshet_base PRIVATE FRESHET_JEMALLOC)
endif()

freshet_library(freshet_manifest
  SOURCES
    manifest/block_page.cpp
    manifest/extents.cpp
    manifest/file_filter.cpp
    manifest/file_table.cpp
    manifest/header.cpp
    manifest/link.cpp
    manifest/manifest.cpp
    manifest/merkle.cpp
    manifest/outside_links.cpp
    manifest/publish.cpp
    manifest/release.cpp
    manifest/rolling_checksum.cpp
    manifest/selection.cpp
  PUBLIC freshet_base
  PRIVATE freshet_proto sodium::sodium)

freshet_library(freshet_protocol
  SOURCES
    protocol/session_keys.cpp
    protocol/update_codec.cpp
    protocol/wire.cpp
  PUBLIC freshet_manifest
  PRIVATE freshet_proto)

freshet_library(freshet_swarm
  SOURCES
    swarm/claimed_span.cpp
    swarm/durability/confirmations.cpp
    swarm/durability/durability_planner.cpp
    swarm/engine.cpp
    swarm/flow_control.cpp
    swarm/inventory.cpp
    swarm/outbox.cpp
    swarm/part_requests.cpp
    swarm/peer_holdings.cpp
    swarm/receive/check_queue.cpp
    swarm/receive/packet_picker.cpp
    swarm/receive/receiver.cpp
    swarm/receive/verifier.cpp
    swarm/receive/zone_imports.cpp
    swarm/runs.cpp
    swarm/seed/credit_graph.cpp
    swarm/seed/super_seeder.cpp
    swarm/send/coded_relay.cpp
    swarm/send/sender.cpp
  PUBLIC freshet_protocol)

freshet_library(freshet_storage
  SOURCES
    storage/block_device.cpp
    storage/blocks/block_store.cpp
    storage/blocks/coded_packet_store.cpp
    storage/blocks/served_tree.cpp
    storage/blocks/tree.cpp
    storage/download/deposit_file.cpp
    storage/download/device_download.cpp
    storage/download/device_image.cpp
    storage/download/directory_builder.cpp
    storage/download/download_check.cpp
    storage/download/download_commit.cpp
    storage/download/download_writer.cpp
    storage/download/huge_page_writer.cpp
    storage/download/leftovers.cpp
    storage/download/ordered_output.cpp
    storage/download/part_folder.cpp
    storage/download/partial_download.cpp
    storage/download/release_folder.cpp
    storage/download/replace.cpp
    storage/download/reuse.cpp
    storage/download/writer_watch.cpp
    storage/file_system.cpp
    storage/scan/compare.cpp
    storage/scan/erase.cpp
    storage/scan/fingerprint.cpp
    storage/scan/source_scan.cpp
    storage/scan/symlinks.cpp
    storage/scan/unchanged_files.cpp
    storage/scan/walk.cpp
    storage/state/channel_key_file.cpp
    storage/state/lock_support.cpp
    storage/state/machine_facts.cpp
    storage/state/machine_folders.cpp
    storage/state/sqlite.cpp
    storage/state/state_folder.cpp
  PUBLIC freshet_manifest
  PRIVATE sqlite3::sqlite3)

freshet_library(freshet_net
  SOURCES
    net/control_socket.cpp
    net/data_connection.cpp
    net/data_paths.cpp
    net/data_threads.cpp
    net/delayed_acks.cpp
    net/event_loop.cpp
    net/identity.cpp
    net/interfaces.cpp
    net/local_node.cpp
    net/multicast_socket.cpp
    net/multiplexer.cpp
    net/netlink.cpp
    net/record_scheduler.cpp
    net/send_limit.cpp
    net/socket_groups.cpp
    net/transport.cpp
    net/uplink.cpp
  PUBLIC freshet_protocol
  PRIVATE Boost::headers mnl::mnl OpenSSL::SSL)
# These need the kernel's headers, which clash with the C library's.
set_source_files_properties(net/netlink.cpp net/send_limit.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Discovery's bytes and timing, without its sockets.
freshet_library(freshet_beacon
  SOURCES
    peers/discovery/datagram.cpp
    peers/discovery/schedule.cpp
  PUBLIC freshet_protocol
  PRIVATE freshet_proto)

freshet_library(freshet_peers
  SOURCES
    peers/address_book.cpp
    peers/admission.cpp
    peers/dialling.cpp
    peers/discovery/discovery.cpp
    peers/peer_finder.cpp
    peers/peer_manager.cpp
    peers/resolver.cpp
    peers/zone_links.cpp
  PUBLIC freshet_beacon freshet_net)

freshet_library(freshet_multicast
  SOURCES
    multicast/assembler.cpp
    multicast/audience.cpp
    multicast/carousel.cpp
    multicast/datagram.cpp
    multicast/listener.cpp
    multicast/rate_control.cpp
    multicast/repair.cpp
    multicast/repair_planner.cpp
    multicast/source_choice.cpp
    multicast/transmitter.cpp
  PUBLIC freshet_protocol)

freshet_library(freshet_dataplane
  SOURCES
    dataplane/packet_work.cpp
    dataplane/peer_payloads.cpp
    dataplane/pipeline.cpp
    dataplane/running_check.cpp
  PUBLIC freshet_net freshet_storage freshet_swarm)

freshet_library(freshet_status
  SOURCES
    status/events.cpp
    status/progress_collector.cpp
    status/progress_table.cpp
    status/report_relay.cpp
    status/stall_diagnosis.cpp
  PUBLIC freshet_peers freshet_proto freshet_swarm)

freshet_library(freshet_session
  SOURCES
    session/channel_session.cpp
    session/copy_check.cpp
    session/fetch_queue.cpp
    session/fetching.cpp
    session/gossip.cpp
    session/group_receiver.cpp
    session/group_sender.cpp
    session/link_warnings.cpp
    session/manifest_exchange.cpp
    session/node.cpp
    session/seeding.cpp
    session/session.cpp
    session/session_status.cpp
    session/session_store.cpp
    session/uplink_choice.cpp
  PUBLIC freshet_dataplane freshet_multicast freshet_status)

freshet_library(freshet_control
  SOURCES
    control/changes.cpp
    control/channel_changes.cpp
    control/channel_following.cpp
    control/channel_publishing.cpp
    control/channels.cpp
    control/daemon.cpp
    control/disk_monitor.cpp
    control/hooks.cpp
    control/imports.cpp
    control/on_disk.cpp
    control/report.cpp
    control/server.cpp
    control/share_manager.cpp
    control/shares.cpp
    control/socket.cpp
    control/stored_receivers.cpp
  PUBLIC freshet_gpu freshet_hub freshet_session)

add_subdirectory(hub)
add_subdirectory(web)
