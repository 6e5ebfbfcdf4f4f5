// Multicast of a share's data, as a session sees it. The machine is real or simulated.
#pragma once

#include <functional>
#include <memory>

#include "daemon/net/interfaces.hpp"

namespace freshet::net {

// What the kernel cuts up in one call.
inline constexpr std::size_t kMaxBurstDatagrams = 64;
inline constexpr std::size_t kMaxBurstBytes = 65'000;

// Datagrams of one size, end to end. The last may be shorter.
struct Burst {
  Bytes bytes;
  std::size_t datagram_bytes = 0;
};

// These two are called on a thread of their group's own.
class GroupSource {
 public:
  virtual ~GroupSource() = default;
  // The burst is left empty if nothing is due. Returns when to ask again, unless woken sooner.
  virtual Instant next_burst(Instant now, Burst& burst) = 0;
  // The interface's queue is full, so the last burst has to wait.
  virtual void on_blocked() = 0;
};

class GroupSink {
 public:
  virtual ~GroupSink() = default;
  // True if the network thread has something new to do.
  virtual bool receive(Instant now, std::span<const MutableBytes> datagrams) = 0;
};

// Its destruction ends the sending or the membership, and does not wait.
class GroupHandle {
 public:
  virtual ~GroupHandle() = default;
  virtual void wake() = 0;  // The source may have something to send.
};

// For the network thread only.
class Groups {
 public:
  virtual ~Groups() = default;

  // The one that we share with this peer. Empty if a router lies between.
  virtual std::optional<Network> network_of(const Endpoint& peer) = 0;

  // These two throw Error with the cause. `on_news` is called on the network thread, until the handle ends.
  virtual std::unique_ptr<GroupHandle> send(const Network& network, const Endpoint& group,
                                            std::shared_ptr<GroupSource> source) = 0;
  virtual std::unique_ptr<GroupHandle> join(const Network& network, const Endpoint& group,
                                            std::shared_ptr<GroupSink> sink,
                                            std::function<void()> on_news) = 0;
};

}  // namespace freshet::net
