// What a caller tells a node about one share, and what it hears back.
#pragma once

#include <functional>
#include <optional>
#include <stop_token>

#include "core/hash/batch_check.hpp"
#include "daemon/dataplane/packet_work.hpp"
#include "daemon/manifest/block_set.hpp"
#include "daemon/manifest/link.hpp"
#include "daemon/net/connection.hpp"
#include "daemon/status/progress_table.hpp"
#include "daemon/status/share_status.hpp"
#include "daemon/storage/blocks/block_store.hpp"
#include "daemon/storage/download/deposit_file.hpp"
#include "daemon/storage/download/ordered_output.hpp"
#include "daemon/swarm/actions.hpp"
#include "daemon/swarm/config.hpp"

namespace freshet::session {

// What a share's packets may take, whatever its size. With the engine's two budgets (112 MiB), the
// tables and the program, a fetcher with few cores stays under 256 MiB.
inline constexpr std::size_t kBlockCacheBytes = std::size_t{16} << 20;
inline constexpr std::size_t kCodedPacketBytes = std::size_t{48} << 20;

// Those four budgets, as a node gives them.
struct PacketMemory {
  std::size_t receive_bytes = swarm::Config{}.receive_bytes;
  std::size_t send_bytes = swarm::Config{}.send_bytes;
  std::size_t cache_bytes = kBlockCacheBytes;
  std::size_t coded_bytes = kCodedPacketBytes;

  // Eight cores move several GB a second, and the windows for that are larger than the plain budgets.
  [[nodiscard]] PacketMemory for_workers(unsigned workers) const { return scaled(workers > 8 ? 2 : 1, 1); }

  [[nodiscard]] PacketMemory within(std::size_t bytes) const {
    const std::size_t whole = receive_bytes + send_bytes + cache_bytes + coded_bytes;
    return scaled(std::min(bytes, whole), whole);
  }

  [[nodiscard]] PacketMemory scaled(std::size_t times, std::size_t over) const {
    return {receive_bytes * times / over, send_bytes * times / over, cache_bytes * times / over,
            coded_bytes * times / over};
  }

  friend bool operator==(const PacketMemory&, const PacketMemory&) = default;
};

using swarm::Ban;

struct OpenedStore {
  std::unique_ptr<storage::BlockStore> store;
  manifest::BlockSet
      found;  // In it already: from a checkpoint, an older version, or a target that was right.
  std::shared_ptr<storage::DepositFile> deposits;  // Null where nothing is fetched to a disk.
  std::vector<StoredPacket> found_packets;         // These need the whole manifest.
  std::vector<std::string> warnings;               // Of what a copy will lack.
  std::shared_ptr<storage::OrderedOutput> output;  // The store's stream, if it is one.
};

// Called on a worker when the file table has come, and again if the store was closed to make way for another.
// Once it is asked to stop, its result is ignored.
using StoreOpener = std::function<OpenedStore(const manifest::Manifest&, Backend&, const std::stop_token&)>;

struct ShareSettings {
  manifest::Ticket ticket;
  std::vector<HostPort> hints;
  std::shared_ptr<manifest::Manifest> manifest;  // Null when it is to be fetched.
  swarm::Config engine;               // Its name, zone, limits and parallel jobs are set from the node.
  StoreOpener open_store;             // Null when only the manifest is wanted.
  bool needs_whole_manifest = false;  // Before the store can be opened.
  std::function<void(const manifest::Manifest&)>
      keep_manifest;         // On a worker, once it is whole. May be null.
  bool is_download = false;  // So in a daemon it waits for its turn.
  bool multicasts = false;   // For a seed.
  manifest::FileFilter filter;
  VerifyMode verify = VerifyMode::kBatch;
  std::vector<NodeId> banned;
  std::optional<status::ProgressTable::Entries>
      receivers;  // Of a seed that is to watch them: those that it knew before.

  // The lab replaces these three, to attack a swarm or weaken a peer.
  dataplane::PacketCheck check = &dataplane::PacketWork::check;
  std::function<net::ConnectionRef(net::ConnectionRef)> wrap_connection = std::identity{};
  bool seeks_peers_when_whole = false;

  // Called on the network thread.
  std::function<void(const Ban&)> on_ban;
  std::function<void()> on_complete;  // Everything is verified, synced and in place.
  std::function<void(const Error&)> on_failure;
};

}  // namespace freshet::session
