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
// the node's own requests. The rate is the most that the uplink has carried lately. It does no I/O.
class Uplink {
 public:
  enum class Sender : std::uint64_t {};

  // A sender that writes nothing for this long no longer holds a turn; those who wait should ask again.
  static constexpr Duration kStallTime = std::chrono::milliseconds(60);
  // Less than this in flight would cost more in acknowledgements than it saves.
  static constexpr std::size_t kLeastInFlight = 8 << 10;

  Sender new_sender() { return Sender{senders_numbered_++}; }

  // On a slow uplink only a few may send at once. If this one may not yet, `wake` is called when it is next.
  bool take_turn(Instant now, Sender sender, std::function<void()> wake);
  // Also ends a wait.
  void end_turn(Sender sender);
  void on_written(Instant now, Sender sender, std::size_t bytes);

  // How much one sender may have in the network. There is no limit for a long path, which TCP sizes better.
  [[nodiscard]] std::optional<std::size_t> bytes_in_flight(Duration round_trip) const;

 private:
  [[nodiscard]] std::size_t most_turns() const;

  double bytes_per_second_ = 4e6;  // Until something is measured.
  std::size_t usual_senders_ = 4;
  Instant sample_start_{};
  std::size_t sample_bytes_ = 0;
  std::set<Sender> sample_senders_;
  std::map<Sender, Instant> turns_;  // When each last wrote.
  std::deque<std::pair<Sender, std::function<void()>>> waiting_;
  std::uint64_t senders_numbered_ = 0;
};

}  // namespace freshet::net
