#pragma once

#include <algorithm>
#include <vector>

#include "daemon/swarm/actions.hpp"

namespace freshet::swarm {

// Decides when waiting packets are checked. A batch has a fixed cost of a millisecond or more, so the checker
// pauses between batches for a multiple of what the last one took. The busier the machine, the longer that
// is, and the larger the batches grow.
class CheckQueue {
 public:
  enum class Priority {
    kRelaxed,  // Source blocks that are already being passed on.
    kPrompt,   // Coded packets, which wait for their check.
    kSuspect,  // From a new ID, or with a wrong digest: batched apart, so that a liar spoils no large batch.
  };

  CheckQueue(std::size_t parallel, std::size_t packet_bytes, Rng& rng);

  // How many packets of the budget these take, of which `folded` have no payload any more.
  [[nodiscard]] std::size_t weight_of(std::size_t packets, std::size_t folded) const {
    return packets - folded + folded / folded_per_packet_;
  }
  [[nodiscard]] std::size_t waiting() const { return trusted_.size() + suspect_.size(); }
  void set_full_batch(std::size_t packets) { full_batch_ = packets; }
  void push(Instant now, Check::Packet packet, Priority priority);

  // Takes out the packets that have not been started.
  template <class Predicate>
  std::vector<PacketId> remove_if(Predicate doomed) {
    std::vector<PacketId> removed;
    for (std::vector<Check::Packet>* waiting : {&trusted_, &suspect_}) {
      std::erase_if(*waiting, [&](const Check::Packet& packet) {
        if (!doomed(packet.id)) return false;
        removed.push_back(packet.id);
        return true;
      });
    }
    return removed;
  }

  // `urgent`: something waits for these verdicts and nothing else. `is_last`: no more packets are to come.
  std::vector<Check> take_due(Instant now, bool urgent, bool is_last);
  void on_finished(Instant now);
  [[nodiscard]] Instant deadline() const;

 private:
  std::size_t full_batch_ = 1;
  std::size_t parallel_;
  std::size_t folded_per_packet_;
  std::vector<Check::Packet> trusted_;
  std::vector<Check::Packet> suspect_;
  std::size_t folded_ = 0;  // Of the trusted.
  std::size_t running_ = 0;
  Duration relaxed_wait_;
  Instant started_{};
  Instant paused_until_{};
  Instant wanted_by_ = kNever;
};

}  // namespace freshet::swarm
