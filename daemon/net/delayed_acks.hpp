#pragma once

#include <cstddef>

namespace freshet::net {

// Decides when a data socket is read, so that its acknowledgements travel with the data that it sends.
//
// A peer's downlink also carries the acknowledgements of its uploads, which take up to 2% of it. Linux sends
// one as soon as two segments have come, unless the socket counts as readable and the unread bytes have
// narrowed its window. It then waits for the next read or write. So a connection that is about to write
// leaves a piece unread. Where the kernel acknowledges at once all the same, that costs only a wake-up.
class DelayedAcks {
 public:
  // The socket outlives every call.
  explicit DelayedAcks(int socket) : socket_(socket) {}

  // The connection has just written, and will write a piece of this size once that is acknowledged.
  void on_write_blocked(std::size_t piece_bytes);
  void on_writable() { most_unacknowledged_ = 0; }

  // When the socket is readable. If true, it is not to be read until it is readable again.
  [[nodiscard]] bool postpones_read(std::size_t record_bytes_left);
  // After the socket has been read until it was empty.
  void on_drained(std::size_t record_bytes_left);

 private:
  [[nodiscard]] std::size_t unread_bytes() const;
  void set_low_water(std::size_t bytes);

  int socket_;
  std::size_t low_water_ = 1;
  std::size_t acknowledged_ = 0;         // Of the unread bytes.
  std::size_t most_unacknowledged_ = 0;  // Zero unless a write is to come.
};

}  // namespace freshet::net
