#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "core/util/adaptive_mutex.hpp"
#include "daemon/base/ids.hpp"

namespace freshet::net {

// Shares a node's uplink among its connections, so that together they queue only some milliseconds' worth.
// Left to themselves, a dozen TCP connections overflow a switch's buffers, lose time on repairs, and delay
// the node's own requests. Where that budget leaves the interface idle, it is raised. Thread-safe, and it
// does no I/O.
class Uplink {
 public:
  // Called from any thread.
  class Sender {
   public:
    virtual ~Sender() = default;
    // Some of its bytes wait in this machine's queue for the interface.
    [[nodiscard]] virtual bool has_bytes_queued() const = 0;
  };

  // Before a sender is destroyed.
  void forget(Sender& sender);

  // A sender is about to go on, after its limit has held it up.
  void on_resuming(Instant now);
  void on_written(Instant now, Sender& sender, std::size_t bytes);
  void on_round_trip(Duration time);

  // How much one sender may have in the network. There is no limit if every path is long: TCP sizes those
  // better.
  [[nodiscard]] std::optional<std::size_t> bytes_in_flight(std::size_t records_queued) const;
  // How much one sender may leave unsent in its socket.
  [[nodiscard]] std::size_t unsent_bytes() const;

 private:
  struct Sample {
    Instant start{};
    std::size_t bytes = 0;
    std::set<Sender*> senders;
  };

  [[nodiscard]] std::size_t budget() const;

  mutable AdaptiveMutex mutex_;
  double bytes_per_second_ = 3e6;  // The most of the last few seconds, or this until something is measured.
  double gain_ = 1;
  std::size_t usual_senders_ = 4;
  Duration round_trip_ = Duration::max();  // The shortest of all: a later path may never see empty queues.
  Sample sample_;
  Instant last_probe_{};
  std::map<Sender*, Instant> last_written_;
};

}  // namespace freshet::net
