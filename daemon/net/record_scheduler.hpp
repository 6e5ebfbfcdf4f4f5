#pragma once

#include <atomic>
#include <deque>
#include <list>
#include <mutex>
#include <unordered_map>

#include "core/util/adaptive_mutex.hpp"
#include "daemon/net/connection.hpp"

namespace freshet::net {

// The packets that wait to go to one node, and the choice of a data connection for each. A connection takes
// a run of them whenever it has sent its last, so each carries as much as its path can. Thread-safe, and it
// does no I/O.
class RecordScheduler {
 public:
  // What data threads know of one share.
  struct Stream {
    Stream(StreamId number, std::shared_ptr<PayloadHandler> given) : id(number), handler(std::move(given)) {}

    const StreamId id;
    const std::shared_ptr<PayloadHandler> handler;  // Null until the share's store is open.
    std::atomic<Instant> slow_until = Instant{};    // Meanwhile its disk is left to other threads.
  };

  struct Run {
    StreamId stream{};
    std::vector<OutgoingPacket> packets;
  };

  // One data connection.
  struct Carrier {
    std::function<void()> wake;  // It should call take. Must not block.
    std::size_t path = 0;
    bool is_preferred = false;

    bool is_idle = true;
    std::size_t run_length = 1;
    double seconds_per_byte = 0;
    Instant last_taken{};
    std::uint64_t bytes_moved = 0;  // Both ways, since take_busiest_path.
  };
  using CarrierRef = std::list<Carrier>::iterator;

  void set_stream(StreamId id, std::shared_ptr<PayloadHandler> handler);
  void remove_stream(StreamId id);
  [[nodiscard]] std::shared_ptr<Stream> find_stream(StreamId id) const;  // Null once it is closed.

  CarrierRef add_carrier(Instant now, Carrier carrier);
  void remove_carrier(CarrierRef carrier);

  void push(Instant now, StreamId stream, std::vector<OutgoingPacket> packets);
  [[nodiscard]] std::size_t waiting() const { return waiting_; }

  // Empty if there is nothing for this carrier, which is then woken when there is.
  Run take(Instant now, CarrierRef carrier);
  // Its socket has accepted the whole run.
  void on_run_sent(Instant now, CarrierRef carrier, std::size_t bytes);
  void on_received(CarrierRef carrier, std::size_t bytes);

  // The path of the carrier that has moved the most since the last call.
  std::size_t take_busiest_path();

 private:
  [[nodiscard]] bool is_usable(Instant now, const Carrier& carrier) const;
  void wake_one(Instant now);

  mutable AdaptiveMutex mutex_;
  std::unordered_map<StreamId, std::shared_ptr<Stream>> streams_;
  std::list<Carrier> carriers_;
  std::deque<std::pair<StreamId, OutgoingPacket>> queue_;
  std::atomic<std::size_t> waiting_ = 0;
};

}  // namespace freshet::net
