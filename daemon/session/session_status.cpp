// The part of a session that only looks.
#include "daemon/session/group_receiver.hpp"
#include "daemon/session/group_sender.hpp"
#include "daemon/session/session.hpp"

namespace freshet::session {
namespace {

constexpr std::uint32_t kMaxCells = 1024;

}  // namespace

// Padding is spread evenly over the blocks, so that the count ends at the files' own size.
std::uint64_t Session::bytes_of_blocks(std::uint64_t blocks) const {
  if (!exchange_.manifest()) return 0;
  const manifest::Header& header = exchange_.manifest()->header();
  const manifest::Geometry& geometry = header.geometry;
  const std::uint64_t in_stream =
      std::min(geometry.stream_bytes, std::min(blocks, geometry.blocks()) * geometry.block_bytes());
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(in_stream) * header.file_bytes() /
                                    std::max<std::uint64_t>(1, geometry.stream_bytes));
}

void Session::count_chosen_bytes(status::ShareStatus& status) const {
  const std::shared_ptr<const manifest::Selection> selection = exchange_.manifest()->selection();
  const std::uint64_t chosen = exchange_.manifest()->geometry().blocks() - selection->skipped.count();
  const auto bytes_of = [&](std::uint64_t blocks) {
    return blocks >= chosen ? selection->file_bytes
                            : static_cast<std::uint64_t>(static_cast<__uint128_t>(blocks) *
                                                         selection->file_bytes / chosen);
  };
  status.total_bytes = selection->file_bytes;
  status.held_bytes = bytes_of(engine_->inventory().blocks_held() - engine_->inventory().blocks_skipped());
  status.found_bytes = bytes_of(blocks_found_);
}

std::optional<std::uint64_t> Session::blocks_held_by(PeerId peer) const {
  if (!engine_ || !engine_->has_peer(peer)) return std::nullopt;
  // The last block counts only once the peer says that its copy is synced and in place.
  const std::uint64_t blocks = exchange_.manifest()->geometry().blocks();
  const std::uint64_t most = engine_->peer_is_complete(peer) || blocks == 0 ? blocks : blocks - 1;
  return std::min(engine_->blocks_held_by(peer), most);
}

status::ShareStatus Session::status() const {
  const std::vector<PeerId> peers = neighbours_.peers();
  status::ShareStatus status{.manifest_parts = exchange_.parts_held(),
                             .peers = peers.size(),
                             .peers_in_need = peers.size(),
                             .time_without_progress = host_.now() - last_progress_,
                             .traffic = neighbours_.traffic()};
  if (!engine_) return status;
  status.total_bytes = exchange_.manifest()->header().file_bytes();
  status.held_bytes = bytes_of_blocks(engine_->inventory().blocks_held());
  status.found_bytes = bytes_of_blocks(blocks_found_);
  if (work_ && !settings_.filter.is_empty()) count_chosen_bytes(status);
  status.waits_for_disk =
      pipeline_ ? pipeline_->is_held_up() || is_draining_ : opening_store_ && (!is_queued_ || has_source());
  status.is_checking = opening_store_ && !pipeline_ && !is_queued_;
  status.is_queued = is_queued_;
  status.is_behind_others = is_queued_ && queue_ != nullptr && queue_->is_full();
  status.peers_in_need -= std::ranges::count_if(peers, [this](PeerId peer) {
    return engine_->peer_is_complete(peer) && !engine_->owes_confirmation(peer);
  });
  status.is_last_source =
      std::ranges::none_of(whole_before_us_, [this](PeerId peer) { return engine_->has_peer(peer); });
  status.is_keeper = engine_->is_keeper();
  status.has_withdrawn_files = !changed_here_.entries.empty();
  status.safety = engine_->safety();
  if (group_sender_) status.multicast = group_sender_->status();
  if (group_receiver_) status.multicast = group_receiver_->status();
  status.verified = pipeline_ && engine_->inventory().is_complete();
  status.counters = engine_->counters();
  if (status.verified || status.waits_for_disk) status.time_without_progress = {};
  return status;
}

bool Session::is_busy() const {
  return pipeline_ && (!engine_->inventory().is_complete() || engine_->has_downloader());
}

status::StallDiagnosis Session::stall_diagnosis() const {
  status::Circumstances now{exchange_.manifest().get(), pipeline_ ? &engine_->inventory() : nullptr,
                            neighbours_.peers().size(), neighbours_.failures()};
  for (const auto& [peer, files] : changed_at_)
    now.withdrawn.insert(files.entries.begin(), files.entries.end());
  return status::explain_wait(now);
}

std::vector<status::NeighbourStatus> Session::neighbours() const {
  std::vector<status::NeighbourStatus> listed;
  for (const PeerId peer : neighbours_.peers()) {
    const net::PeerInfo& info = neighbours_.connection(peer)->info();
    listed.push_back({info.name.node, info.address(), info.zone,
                      bytes_of_blocks(blocks_held_by(peer).value_or(0)), neighbours_.traffic(peer),
                      group_sender_ ? group_sender_->loss_of(peer) : std::nullopt});
  }
  return listed;
}

std::vector<status::ReceiverStatus> Session::receivers() const {
  std::vector<status::ReceiverStatus> listed;
  for (const auto& [node, entry] : progress_.progress_table().entries()) {
    const bool is_whole =
        !entry.has_left && exchange_.manifest() && entry.blocks >= exchange_.manifest()->geometry().blocks();
    listed.push_back({node, entry.address, bytes_of_blocks(entry.blocks), is_whole, entry.heard,
                      entry.has_left, entry.host});
    if (!is_whole && entry.multicast_heard > host_.now() - 2 * status::kMulticastInterval)
      listed.back().multicast_loss = entry.multicast_loss;
  }
  for (const PeerId peer : group_sender_ ? neighbours_.peers() : std::vector<PeerId>{}) {
    const auto found = std::ranges::find(listed, neighbours_.connection(peer)->info().name.node,
                                         &status::ReceiverStatus::node);
    if (found != listed.end()) found->multicast_loss = group_sender_->loss_of(peer);
  }
  std::ranges::stable_sort(listed, {}, &status::ReceiverStatus::held_bytes);
  return listed;
}

status::GenerationMap Session::generation_map() const {
  if (!engine_) return {};
  const manifest::Geometry& geometry = exchange_.manifest()->geometry();
  const swarm::Inventory& inventory = engine_->inventory();
  status::GenerationMap map{
      geometry.generations(),
      std::max(1U, static_cast<std::uint32_t>(ceil_div(geometry.generations(), kMaxCells))),
      geometry.generation_blocks};
  const std::size_t cells = ceil_div(map.generations, map.generations_per_cell);
  map.cells.assign(cells, UINT8_MAX);
  if (inventory.is_complete()) return map;

  const std::vector<std::uint64_t> ranks = inventory.ranks(map.generations_per_cell);
  const std::uint64_t cell_blocks = std::uint64_t{map.generations_per_cell} * geometry.generation_blocks;
  for (std::size_t cell = 0; cell < cells; ++cell) {
    const std::uint64_t blocks = std::min(cell_blocks, geometry.blocks() - cell * cell_blocks);
    if (ranks[cell] < blocks)
      map.cells[cell] = static_cast<std::uint8_t>(ceil_div(ranks[cell] * (UINT8_MAX - 1), blocks));
  }
  return map;
}

std::optional<NodeId> Session::node_of(PeerId peer) const {
  const net::Connection* to = neighbours_.connection(peer);
  return to == nullptr ? std::nullopt : std::optional(to->info().name.node);
}

std::optional<storage::Verified> Session::verified() const {
  return work_ ? work_->storage().verified() : std::nullopt;
}

std::shared_ptr<const manifest::Manifest> Session::whole_manifest() const {
  return exchange_.manifest() && exchange_.manifest()->is_whole() ? exchange_.manifest() : nullptr;
}

}  // namespace freshet::session
