#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "daemon/base/ids.hpp"

namespace freshet::net {

// Shares a node's uplink among its connections, so that together they queue only some milliseconds' worth.
// Left to themselves, a dozen TCP connections overflow a switch's buffers, lose time on repairs, and delay
// the node's own requests. Where that budget leaves the interface idle, it is raised. It does no I/O.
class Uplink {
 public:
  class Sender {
   public:
    virtual ~Sender() = default;
    // It is first in line for a turn, and should ask again.
    virtual void wake() = 0;
    // Some of its bytes wait in this machine's queue for the interface.
    [[nodiscard]] virtual bool has_bytes_queued() const = 0;
  };

  // A sender that writes nothing for this long no longer holds a turn; those who wait should ask again.
  static constexpr Duration kStallTime = std::chrono::milliseconds(150);

  // Before a sender is destroyed.
  void forget(Sender& sender);

  // On a slow uplink only a few may send at once. False puts the sender in line.
  bool take_turn(Instant now, Sender& sender);
  void end_turn(Sender& sender);

  // A sender is about to go on, after its limit has held it up.
  void on_resuming(Instant now);
  void on_written(Instant now, Sender& sender, std::size_t bytes);
  void on_round_trip(Duration time) { round_trip_ = std::min(round_trip_, time); }

  // How much one sender may have in the network. There is no limit if every path is long: TCP sizes those
  // better.
  [[nodiscard]] std::optional<std::size_t> bytes_in_flight(std::size_t records_queued) const;

 private:
  struct Sample {
    Instant start{};
    std::size_t bytes = 0;
    std::set<Sender*> senders;
  };

  // Empty if the last look was only just now.
  std::optional<bool> look_for_idleness(Instant now);
  [[nodiscard]] std::size_t budget() const;
  [[nodiscard]] std::size_t most_turns() const;

  double bytes_per_second_ = 3e6;  // The most of the last few seconds, or this until something is measured.
  double gain_ = 1;
  std::size_t usual_senders_ = 4;
  Duration round_trip_ = Duration::max();  // The shortest of all: a later path may never see empty queues.
  Sample sample_;
  Instant last_probe_{};
  std::map<Sender*, Instant> last_written_;
  std::set<Sender*> turns_;
  std::deque<Sender*> waiting_;
};

}  // namespace freshet::net
