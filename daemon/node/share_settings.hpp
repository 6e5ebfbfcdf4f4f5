// What a caller tells a node about one share, and what it hears back.
#pragma once

#include <functional>
#include <optional>
#include <stop_token>

#include "core/hash/batch_check.hpp"
#include "daemon/node/conduct.hpp"
#include "daemon/share/block_set.hpp"
#include "daemon/share/link.hpp"
#include "daemon/store/block_store.hpp"
#include "daemon/store/deposit_file.hpp"
#include "daemon/swarm/config.hpp"

namespace freshet::node {

// Far more than a peer dials, which leaves room for newcomers.
inline constexpr std::size_t kMaxNeighbours = 40;

// What a share's packets may take, whatever its size. With the engine's intake and outflow (56 MiB), the
// tables and the program, a fetcher stays well under 256 MiB.
inline constexpr std::size_t kBlockCacheBytes = std::size_t{16} << 20;
inline constexpr std::size_t kPacketShelfBytes = std::size_t{48} << 20;

struct OpenedStore {
  std::unique_ptr<store::BlockStore> store;
  share::BlockSet found;  // In it already: from a checkpoint, an older version, or a target that was right.
  std::shared_ptr<store::DepositFile> deposits;    // Null where nothing is fetched to a disk.
  std::vector<swarm::StoredPacket> found_packets;  // These need the whole manifest.
};

// Called once, on a worker, when the file table has come. Once it is asked to stop, its result is ignored.
using StoreOpener = std::function<OpenedStore(const share::Manifest&, Backend&, const std::stop_token&)>;

struct ShareSettings {
  share::Ticket ticket;
  std::vector<HostPort> hints;
  std::shared_ptr<share::Manifest> manifest;  // Null when it is to be fetched.
  swarm::Config engine;                       // Its limits and its parallel jobs are set from the node.
  StoreOpener open_store;                     // Null when only the manifest is wanted.
  bool needs_whole_manifest = false;          // Before the store can be opened.
  std::function<void(const share::Manifest&)> keep_manifest;  // On a worker, once it is whole. May be null.
  VerifyMode verify = VerifyMode::kBatch;
  std::shared_ptr<Conduct> conduct = std::make_shared<Conduct>();

  // Called on the network thread.
  std::function<void(const NodeId&, const std::string& reason)> on_ban;
  std::function<void()> on_complete;  // Everything is verified, synced and in place.
  std::function<void(const Error&)> on_failure;
};

struct ShareStatus {
  std::optional<std::uint64_t> total_bytes;  // Known once the header has come.
  std::uint64_t held_bytes = 0;              // Coded packets count as the blocks they will yield.
  std::uint64_t found_bytes = 0;             // Of those held, which were on disk before.
  std::uint32_t manifest_parts = 0;
  std::size_t peers = 0;
  std::size_t peers_in_need = 0;
  bool waits_for_disk = false;
  bool verified = false;        // Nothing more is needed from peers.
  bool is_last_source = false;  // No neighbour that is still here was whole before this peer.
  bool is_keeper = false;       // A seed may have left, counting on this peer.
  bool has_withdrawn_files = false;
  swarm::Counters counters;
  std::optional<swarm::Safety> safety;
};

}  // namespace freshet::node
