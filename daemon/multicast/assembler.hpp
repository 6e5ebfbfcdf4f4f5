#pragma once

#include <deque>
#include <functional>

#include "daemon/multicast/datagram.hpp"
#include "daemon/multicast/repair.hpp"

namespace freshet::multicast {

// A batch that has had no datagram for this long will get no more repairs.
inline constexpr Duration kRepairTimeout = std::chrono::seconds(1);

// Puts a stream's datagrams together into blocks, and counts what is lost. It does no I/O, and trusts
// nothing: its blocks have yet to meet their digests.
class Assembler {
 public:
  // In datagrams, since the first that was heard.
  struct Counts {
    std::uint64_t highest_sequence = 0;
    Instant highest_came{};
    std::uint64_t expected = 0;
    std::uint64_t received = 0;
    std::uint64_t abandoned = 0;  // Of batches that were never mended.

    [[nodiscard]] std::uint64_t lost() const { return expected - received; }
  };

  // It holds about so many bytes at most. Beyond that, datagrams count as lost, which slows their sender.
  Assembler(const Layout& layout, std::size_t memory_bytes);

  // Throws InvalidData for what no honest sender seals.
  void add(Instant now, const Datagram& datagram);

  [[nodiscard]] const Counts& counts() const { return counts_; }
  [[nodiscard]] bool awaits_repairs() const { return !open_.empty() || !repairable_.empty(); }
  // What each open batch lacks, the oldest first. Those that are hopeless or not wanted are dropped.
  std::vector<protocol::RepairNeed> review(Instant now, const std::function<bool(BlockIndex)>& is_wanted);

  // The caller takes from these two, and puts the blocks of a repaired batch in the second.
  std::vector<PartialBatch>& repairable() { return repairable_; }
  std::deque<Block>& blocks() { return blocks_; }

 private:
  // Datagrams are told from their duplicates this far back, as in RFC 6479. Older ones are dropped.
  static constexpr std::size_t kReplayWindow = 1024;

  struct OpenBatch {
    PartialBatch partial;
    std::uint64_t end_sequence = 0;  // After its last slice.
    Instant last_heard{};
  };
  using OpenBatches = std::map<Batch, OpenBatch>;

  bool advance_window(Instant now, std::uint64_t sequence);
  bool store(Instant now, const Datagram& datagram);
  bool make_room();
  OpenBatches::iterator open(const Datagram& datagram);
  OpenBatches::iterator close(OpenBatches::iterator batch);
  OpenBatches::iterator abandon(OpenBatches::iterator batch);

  Layout layout_;
  std::size_t max_batches_;
  Counts counts_;
  std::uint64_t first_sequence_ = 0;
  std::bitset<kReplayWindow> seen_;
  OpenBatches open_;
  std::deque<Batch> closed_;  // The last few, so that a replay cannot open one again.
  std::vector<PartialBatch> repairable_;
  std::deque<Block> blocks_;
};

}  // namespace freshet::multicast
