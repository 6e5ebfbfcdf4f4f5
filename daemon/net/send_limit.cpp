#include "daemon/net/send_limit.hpp"

#include <algorithm>
#include <utility>

#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "daemon/net/socket_option.hpp"

namespace freshet::net {
namespace {

constexpr std::size_t kMinSegments = 4;  // Fewer could wait for a delayed acknowledgement.
// With one, a connection would stand still from each acknowledgement until its next piece has got through.
constexpr std::size_t kPiecesInFlight = 2;
constexpr std::size_t kLargestPiece = 24 << 10;
constexpr std::size_t kLargestLimitInPieces = 128 << 10;
constexpr std::size_t kLargestLimit = 384 << 10;  // About what an unprivileged process may ask for.

constexpr Duration kPathReadInterval = std::chrono::milliseconds(100);

bool let_the_kernel_size(int socket) { return try_set_option(socket, SOL_SOCKET, SO_BUF_LOCK, 0); }

std::array<std::uint32_t, SK_MEMINFO_VARS> memory_of(int socket) {
  std::array<std::uint32_t, SK_MEMINFO_VARS> counts{};
  socklen_t size = sizeof counts;
  getsockopt(socket, SOL_SOCKET, SO_MEMINFO, counts.data(), &size);
  return counts;
}

}  // namespace

SendLimit::SendLimit(int socket) : socket_(socket), can_lift_(let_the_kernel_size(socket)) {}

void SendLimit::read_path(Uplink& uplink) {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (getsockopt(socket_, IPPROTO_TCP, TCP_INFO, &info, &size) != 0 || info.tcpi_snd_mss == 0) return;
  segment_bytes_ = info.tcpi_snd_mss;
  uplink.on_round_trip(std::chrono::microseconds(info.tcpi_min_rtt));
}

void SendLimit::adjust(Instant now, Uplink& uplink, std::size_t records_queued) {
  if (now - path_read_ > kPathReadInterval) {
    path_read_ = now;
    read_path(uplink);
  }
  if (const std::size_t unsent = uplink.unsent_bytes(); std::exchange(unsent_limit_, unsent) != unsent)
    try_set_option(socket_, IPPROTO_TCP, TCP_NOTSENT_LOWAT, static_cast<int>(unsent));
  const std::size_t share = uplink.bytes_in_flight(records_queued).value_or(kLargestLimit);
  const std::size_t wanted = std::min(std::max(share, kMinSegments * segment_bytes_), kLargestLimit);
  const bool is_near = wanted < kLargestLimit && wanted > limit_ - limit_ / 8 && wanted < limit_ + limit_ / 8;
  if (!can_lift_ || wanted == limit_ || is_near) return;
  limit_ = wanted;
  try_set_option(socket_, SOL_SOCKET, SO_SNDBUF, static_cast<int>(limit_ / 2));  // The kernel doubles it.
  if (limit_ == kLargestLimit) let_the_kernel_size(socket_);
}

bool SendLimit::is_reached() const {
  if (limit_ == 0 || limit_ == kLargestLimit) return false;
  const auto memory = memory_of(socket_);
  return memory[SK_MEMINFO_WMEM_QUEUED] >= memory[SK_MEMINFO_SNDBUF];
}

bool SendLimit::has_bytes_queued() const {
  return memory_of(socket_)[SK_MEMINFO_WMEM_ALLOC] > segment_bytes_;
}

std::size_t SendLimit::piece_bytes() const {
  return limit_ > kLargestLimitInPieces ? 0 : std::min(limit_ / kPiecesInFlight, kLargestPiece);
}

std::size_t SendLimit::next_piece(std::size_t record_bytes_left) const {
  if (piece_bytes() == 0) return 0;
  const std::size_t pieces = ceil_div(record_bytes_left, piece_bytes());
  return std::min<std::size_t>(record_bytes_left,
                               ceil_div(record_bytes_left, pieces * segment_bytes_) * segment_bytes_);
}

}  // namespace freshet::net
