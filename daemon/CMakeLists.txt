# One library a folder, so that the build holds the layers apart.

freshet_library(freshet_base
  SOURCES
    base/address.cpp
    base/console.cpp
    base/file.cpp
    base/json_line.cpp
    base/log.cpp
    base/output_queue.cpp
    base/redact.cpp
    base/stop_signals.cpp
    base/text.cpp
    base/units.cpp
    base/unix_socket.cpp
  PUBLIC freshet_core
  PRIVATE nlohmann_json::nlohmann_json)
# Header-only, so that a static build needs neither library at run time.
target_include_directories(freshet_base SYSTEM PRIVATE
  $<TARGET_PROPERTY:spdlog::spdlog,INTERFACE_INCLUDE_DIRECTORIES>
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
set_source_files_properties(base/log.cpp PROPERTIES COMPILE_DEFINITIONS "SPDLOG_FMT_EXTERNAL;FMT_HEADER_ONLY")

freshet_library(freshet_share
  SOURCES
    share/block_page.cpp
    share/extents.cpp
    share/file_table.cpp
    share/header.cpp
    share/link.cpp
    share/manifest.cpp
    share/merkle.cpp
    share/outside_links.cpp
    share/publish.cpp
  PUBLIC freshet_base
  PRIVATE freshet_proto)

freshet_library(freshet_swarm
  SOURCES
    swarm/check_queue.cpp
    swarm/chooser.cpp
    swarm/confirmations.cpp
    swarm/downlink.cpp
    swarm/engine.cpp
    swarm/flow.cpp
    swarm/handout.cpp
    swarm/intake.cpp
    swarm/inventory.cpp
    swarm/outbox.cpp
    swarm/part_requests.cpp
    swarm/peer_view.cpp
    swarm/placement.cpp
    swarm/promises.cpp
    swarm/safekeeping.cpp
    swarm/supply.cpp
    swarm/throttle.cpp
  PUBLIC freshet_share)

freshet_library(freshet_store
  SOURCES
    store/block_store.cpp
    store/compare.cpp
    store/deposit_file.cpp
    store/draft.cpp
    store/draft_check.cpp
    store/draft_commit.cpp
    store/draft_folder.cpp
    store/draft_writer.cpp
    store/erase.cpp
    store/file_system.cpp
    store/fingerprint.cpp
    store/lock_support.cpp
    store/machine_facts.cpp
    store/machine_folders.cpp
    store/packet_shelf.cpp
    store/reuse.cpp
    store/served_tree.cpp
    store/skeleton.cpp
    store/sqlite.cpp
    store/state_folder.cpp
    store/survey.cpp
    store/symlinks.cpp
    store/tree.cpp
    store/walk.cpp
    store/writer_watch.cpp
  PUBLIC freshet_share
  PRIVATE sqlite3::sqlite3)

# The protocol's bytes, without its sockets.
freshet_library(freshet_wire
  SOURCES net/session_keys.cpp net/wire.cpp
  PUBLIC freshet_share
  PRIVATE freshet_proto)

freshet_library(freshet_net
  SOURCES
    net/connection.cpp
    net/event_loop.cpp
    net/identity.cpp
    net/send_limit.cpp
    net/uplink.cpp
    net/transport.cpp
  PUBLIC freshet_wire
  PRIVATE Boost::headers OpenSSL::SSL)
# It needs the kernel's tcp.h, which clashes with the C library's.
set_source_files_properties(net/send_limit.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

freshet_library(freshet_node
  SOURCES
    node/address_book.cpp
    node/census.cpp
    node/copy_check.cpp
    node/fetching.cpp
    node/link_warnings.cpp
    node/manifest_exchange.cpp
    node/neighbourhood.cpp
    node/node.cpp
    node/packet_work.cpp
    node/pipeline.cpp
    node/resolver.cpp
    node/roster.cpp
    node/scout.cpp
    node/seeding.cpp
    node/session.cpp
    node/session_status.cpp
    node/session_store.cpp
    node/shortfall.cpp
  PUBLIC freshet_discovery freshet_net freshet_store freshet_swarm)

freshet_library(freshet_events
  SOURCES control/events.cpp
  PUBLIC freshet_base freshet_proto)

freshet_library(freshet_control
  SOURCES
    control/changes.cpp
    control/daemon.cpp
    control/disk_monitor.cpp
    control/on_disk.cpp
    control/report.cpp
    control/runner.cpp
    control/server.cpp
    control/shares.cpp
    control/socket.cpp
    control/stored_receivers.cpp
  PUBLIC freshet_events freshet_gpu freshet_node)

add_subdirectory(discovery)
add_subdirectory(web)
