#include "daemon/net/delayed_acks.hpp"

#include <algorithm>
#include <utility>

#include <sys/ioctl.h>
#include <sys/socket.h>

#include "daemon/net/socket_option.hpp"

namespace freshet::net {
namespace {

constexpr std::size_t kMaxLowWater = 64 << 10;

}  // namespace

// Each end has two pieces in flight and leaves less than two unacknowledged, so one of them goes on. If a
// loss has cut both to one piece, the kernel's timer for delayed acknowledgements ends the wait.
void DelayedAcks::on_write_blocked(std::size_t piece_bytes) {
  most_unacknowledged_ = piece_bytes * 3 / 2;
  if (piece_bytes == 0) return;
  acknowledged_ = unread_bytes();
  set_low_water(std::min(low_water_, acknowledged_ + 1));
}

// The end of a record is never kept waiting.
bool DelayedAcks::postpones_read(std::size_t record_bytes_left) {
  if (most_unacknowledged_ == 0) return false;
  const std::size_t unread = unread_bytes();
  if (unread >= std::min(record_bytes_left, kMaxLowWater) || unread > acknowledged_ + most_unacknowledged_)
    return false;
  // With nothing new, it is readable because it has ended, or is short of memory.
  if (unread < low_water_) return false;
  set_low_water(unread + 1);
  return true;
}

// On a slow link a record comes in dozens of segments, and each would wake this thread.
void DelayedAcks::on_drained(std::size_t record_bytes_left) {
  acknowledged_ = 0;
  set_low_water(most_unacknowledged_ > 0 ? 1 : std::clamp<std::size_t>(record_bytes_left, 1, kMaxLowWater));
}

std::size_t DelayedAcks::unread_bytes() const {
  int bytes = 0;
  ioctl(socket_, FIONREAD, &bytes);
  return static_cast<std::size_t>(bytes);
}

void DelayedAcks::set_low_water(std::size_t bytes) {
  if (std::exchange(low_water_, bytes) != bytes)
    try_set_option(socket_, SOL_SOCKET, SO_RCVLOWAT, static_cast<int>(bytes));
}

}  // namespace freshet::net
