#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "daemon/base/ids.hpp"

namespace freshet::net {

// The highest rate of the last few seconds.
class PeakRate {
 public:
  // True when that has begun a new sample.
  bool add(Instant now, std::size_t bytes);
  [[nodiscard]] double bytes_per_second() const { return peak_; }

 private:
  double peak_ = 3e6;  // Until something is measured.
  Instant sample_start_{};
  std::size_t sample_bytes_ = 0;
};

// Shares a node's uplink among its connections, so that together they queue only some milliseconds' worth.
// Left to themselves, a dozen TCP connections overflow a switch's buffers, lose time on repairs, and delay
// the node's own requests. It does no I/O.
class Uplink {
 public:
  enum class Sender : std::uint64_t {};

  // A sender that writes nothing for this long no longer holds a turn; those who wait should ask again.
  static constexpr Duration kStallTime = std::chrono::milliseconds(150);

  Sender new_sender() { return Sender{senders_numbered_++}; }

  // On a slow uplink only a few may send at once. If this one may not yet, `wake` is called when it is next.
  bool take_turn(Instant now, Sender sender, std::function<void()> wake);
  // Also ends a wait.
  void end_turn(Sender sender);
  void on_written(Instant now, Sender sender, std::size_t bytes);
  void on_read(Instant now, std::size_t bytes) { received_.add(now, bytes); }
  void on_round_trip(Duration time) { round_trip_ = std::min(round_trip_, time); }

  // How much one sender may have in the network. There is no limit if every path is long: TCP sizes those better.
  [[nodiscard]] std::optional<std::size_t> bytes_in_flight(std::size_t records_queued) const;

 private:
  [[nodiscard]] double capacity() const;
  [[nodiscard]] std::size_t most_turns() const;

  PeakRate sent_;
  PeakRate received_;
  std::size_t usual_senders_ = 4;
  Duration round_trip_ = Duration::max();  // The shortest of all: a later connection may never see an empty queue.
  std::set<Sender> sample_senders_;
  std::map<Sender, Instant> turns_;  // When each last wrote.
  std::deque<std::pair<Sender, std::function<void()>>> waiting_;
  std::uint64_t senders_numbered_ = 0;
};

}  // namespace freshet::net
