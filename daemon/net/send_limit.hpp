#pragma once

#include <atomic>

#include "daemon/net/uplink.hpp"

namespace freshet::net {

// Holds a data socket to its share of the uplink, through the size of its send buffer.
class SendLimit {
 public:
  // The socket outlives every call.
  explicit SendLimit(int socket);

  // Before each write.
  void adjust(Instant now, Uplink& uplink, std::size_t records_queued);

  [[nodiscard]] bool is_reached() const;
  [[nodiscard]] bool has_bytes_queued() const;  // For the interface. From any thread.

  [[nodiscard]] std::size_t piece_bytes() const;  // About what one write sends. Zero for no limit.
  // How much to write next, as a packet of its own, of a record that has this much left. Zero for no limit.
  // A traffic shaper cuts up larger bursts, and they are then acknowledged segment by segment.
  [[nodiscard]] std::size_t next_piece(std::size_t record_bytes_left) const;

 private:
  void read_path(Uplink& uplink);

  int socket_;
  bool can_lift_;  // Before Linux 5.15, a buffer that has been sized by hand never grows by itself again.
  Instant path_read_{};
  std::atomic<std::size_t> segment_bytes_ = 1448;
  std::size_t limit_ = 0;
  std::size_t unsent_limit_ = 0;
};

}  // namespace freshet::net
