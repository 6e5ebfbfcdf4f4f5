#pragma once

#include "daemon/base/threads.hpp"
#include "daemon/net/groups.hpp"

namespace freshet::net {

// Groups on real sockets, each with a thread that paces or drains it. Every handle ends before this does.
class SocketGroups final : public Groups {
 public:
  SocketGroups(EventLoop& loop, const Endpoint& listener, std::vector<std::string> interfaces)
      : loop_(loop), listener_(listener), interfaces_(std::move(interfaces)) {}

  std::optional<Network> network_of(const Endpoint& peer) override;
  std::unique_ptr<GroupHandle> send(const Network& network, const Endpoint& group,
                                    std::shared_ptr<GroupSource> source) override;
  std::unique_ptr<GroupHandle> join(const Network& network, const Endpoint& group,
                                    std::shared_ptr<GroupSink> sink, std::function<void()> on_news) override;

 private:
  // Each takes a thread and two descriptors. Further shares go by the swarm.
  static constexpr std::size_t kMaxGroups = 32;

  EventLoop& loop_;
  Endpoint listener_;
  std::vector<std::string> interfaces_;
  InterfaceCache present_;
  std::size_t groups_open_ = 0;
  BlockingPool threads_{2 * kMaxGroups};  // Those of ended groups may still be waiting for a disk.
};

}  // namespace freshet::net
