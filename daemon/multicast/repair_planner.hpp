#pragma once

#include <deque>

#include "daemon/multicast/layout.hpp"
#include "daemon/protocol/wire.hpp"

namespace freshet::multicast {

// Decides how many repairs each batch gets: as many as its worst listener needs, beyond those on their way.
// A listener that loses far more than the typical one has only a small allowance, so it slows nobody.
class RepairPlanner {
 public:
  struct Repairs {
    Batch batch;
    std::size_t first_index;
    std::size_t count;
  };

  // What a report was made in view of.
  struct Reporter {
    std::uint64_t highest_sequence;
    Duration round_trip;
  };

  explicit RepairPlanner(const Layout& layout) : layout_(layout) {}

  struct Conditions {
    double typical_loss = 0;
    bool has_unheard =
        false;             // Listeners that cannot report. For them each batch gets spare repairs at once.
    bool is_idle = false;  // No batch waits, so repairs cost nobody anything.
  };

  void set_conditions(const Conditions& conditions) { conditions_ = conditions; }

  // Batches start in the order of their numbers. A batch or its repairs end with that sequence number.
  void on_started(Instant now, const Batch& batch);
  void on_sent(Instant now, const Batch& batch, std::uint64_t last_sequence, std::size_t repairs);

  void on_need(Instant now, const Reporter& reporter, const protocol::RepairNeed& need);
  [[nodiscard]] bool has_due() const { return !due_.empty(); }
  Repairs take_due();

 private:
  // A listener's burst of losses, or a few batches' worth.
  static constexpr double kMaxAllowance = 4 * kMaxRepairedSlices;

  struct Sending {
    std::uint64_t last_sequence;
    Instant time;
    std::size_t repairs;  // None for the slices.
  };

  struct SentBatch {
    Batch batch;
    Instant started;
    std::size_t next_index;
    std::size_t due = 0;
    std::size_t under_way = 0;  // Taken, and not yet sent.
    std::vector<Sending> sendings;
  };

  SentBatch* find(std::uint32_t number);
  [[nodiscard]] std::size_t usual_most(const Batch& batch) const;
  void add_due(SentBatch& sent, std::size_t count);

  Layout layout_;
  Conditions conditions_;
  double allowance_ = kMaxAllowance;
  std::deque<SentBatch> batches_;
  std::deque<std::uint32_t> due_;
};

}  // namespace freshet::multicast
