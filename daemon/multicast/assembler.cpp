#include "daemon/multicast/assembler.hpp"

namespace freshet::multicast {
namespace {

constexpr std::size_t kMinOpenBatches = 8;
constexpr std::size_t kMaxOpenBatches = 1024;
constexpr std::size_t kClosedRemembered = 32;

}  // namespace

Assembler::Assembler(const Layout& layout, std::size_t memory_bytes)
    : layout_(layout),
      max_batches_(std::clamp(memory_bytes / (layout.max_batch_blocks() * layout.geometry.block_bytes()),
                              kMinOpenBatches, kMaxOpenBatches)) {}

// A duplicate is stored like any other: a forger must not keep the true datagram out by taking its number.
void Assembler::add(Instant now, const Datagram& datagram) {
  validate_datagram(layout_, datagram);
  if (!advance_window(now, datagram.sequence) || !store(now, datagram)) return;
  auto seen = seen_[datagram.sequence % kReplayWindow];
  if (!seen && datagram.sequence >= first_sequence_) ++counts_.received;
  seen = true;
}

bool Assembler::advance_window(Instant now, std::uint64_t sequence) {
  std::uint64_t& highest = counts_.highest_sequence;
  if (sequence <= highest) return highest - sequence < kReplayWindow;
  if (highest == 0) first_sequence_ = sequence;
  for (std::uint64_t back = 0; back < std::min<std::uint64_t>(sequence - highest, kReplayWindow); ++back)
    seen_.reset((sequence - back) % kReplayWindow);
  highest = sequence;
  counts_.highest_came = now;
  counts_.expected = highest - first_sequence_ + 1;
  return true;
}

// False if there is no room for it.
bool Assembler::store(Instant now, const Datagram& datagram) {
  const auto& [sequence, batch, index, body] = datagram;
  const bool is_slice = index < layout_.slices_in(batch);
  auto found = open_.find(batch);
  if (found == open_.end()) {
    if (!is_slice || std::ranges::count(closed_, batch) > 0) return true;
    if (!make_room()) return false;
    found = open(datagram);
  }
  PartialBatch& partial = found->second.partial;
  if (!is_slice) {
    if (partial.repairs.size() == kMaxRepairedSlices) return true;
    if (!partial.repairs.try_emplace(index, body.begin(), body.end()).second) return true;
  } else {
    if (!partial.missing[index]) return true;
    const std::size_t block = layout_.block_of(index);
    std::ranges::copy(body, &partial.blocks[block].bytes[layout_.offset_of(index)]);
    partial.missing.reset(index);
    if (partial.is_whole(layout_, block))
      blocks_.push_back({batch.block(block), partial.blocks[block].payload});
  }
  found->second.last_heard = now;
  if (partial.repairs.size() < partial.missing.count()) return true;
  if (partial.missing.any()) repairable_.push_back(std::move(partial));
  close(found);
  return true;
}

// Blocks that wait for the disk keep their place. A batch that waits for repairs makes way.
bool Assembler::make_room() {
  const std::size_t waiting = repairable_.size() + blocks_.size() / layout_.max_batch_blocks();
  if (waiting + 1 >= max_batches_) return false;
  if (waiting + open_.size() >= max_batches_)
    abandon(std::ranges::min_element(open_, {}, [](const auto& entry) { return entry.second.last_heard; }));
  return true;
}

// A batch's slices have consecutive sequence numbers.
Assembler::OpenBatches::iterator Assembler::open(const Datagram& datagram) {
  const std::size_t slices = layout_.slices_in(datagram.batch);
  PartialBatch partial{datagram.batch, {}, ~SliceMask{} >> (kMaxIndices - slices)};
  for (std::size_t block = 0; block < datagram.batch.blocks; ++block)
    partial.blocks.push_back(allocate_host_payload(layout_.geometry.block_bytes()));
  return open_
      .emplace(datagram.batch, OpenBatch{std::move(partial), datagram.sequence - datagram.index + slices})
      .first;
}

Assembler::OpenBatches::iterator Assembler::close(OpenBatches::iterator batch) {
  if (closed_.size() == kClosedRemembered) closed_.pop_front();
  closed_.push_back(batch->first);
  return open_.erase(batch);
}

Assembler::OpenBatches::iterator Assembler::abandon(OpenBatches::iterator batch) {
  counts_.abandoned += layout_.slices_in(batch->first) - batch->second.partial.missing.count();
  return close(batch);
}

std::vector<protocol::RepairNeed> Assembler::review(Instant now,
                                                    const std::function<bool(BlockIndex)>& is_wanted) {
  std::vector<protocol::RepairNeed> needs;
  for (auto entry = open_.begin(); entry != open_.end();) {
    const auto& [partial, end_sequence, last_heard] = entry->second;
    const std::size_t lost = partial.missing.count();
    const bool has_passed = counts_.highest_sequence + 1 >= end_sequence;
    if (!partial.lacks_any(layout_, is_wanted)) {
      entry = close(entry);
    } else if (now - last_heard > kRepairTimeout || (has_passed && lost > kMaxRepairedSlices)) {
      entry = abandon(entry);
    } else {
      if (lost <= kMaxRepairedSlices && needs.size() < protocol::kMaxRepairNeeds)
        needs.push_back({partial.batch.number, static_cast<std::uint32_t>(lost - partial.repairs.size())});
      ++entry;
    }
  }
  return needs;
}

}  // namespace freshet::multicast
