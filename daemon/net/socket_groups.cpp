#include "daemon/net/socket_groups.hpp"

#include <atomic>
#include <system_error>

#include <poll.h>
#include <sys/eventfd.h>

#include "daemon/base/log.hpp"
#include "daemon/net/multicast_socket.hpp"

namespace freshet::net {
namespace {

// Without offload each datagram would wake its thread. After a small read it waits for more to gather.
constexpr Duration kGatherTime = std::chrono::microseconds(500);
constexpr std::size_t kSmallReadDatagrams = 16;

// What a group's thread shares with its handle.
class GroupThread {
 public:
  GroupThread(const Network& network, const Endpoint& group, MulticastSocket::Role role)
      : socket(network, group, role), wakeup_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "an eventfd") {
    if (wakeup_.descriptor() < 0) throw Error(std::generic_category().message(errno));
  }

  void wake() const { eventfd_write(wakeup_.descriptor(), 1); }

  // Until the socket has one of the events, the deadline, or a wake.
  void wait(short events, Instant deadline) const {
    std::array<pollfd, 2> watched{{{wakeup_.descriptor(), POLLIN}, {socket.descriptor(), events}}};
    const auto left = std::chrono::nanoseconds(std::max(deadline - Clock::now(), Duration{})).count();
    const timespec timeout{left / std::nano::den, left % std::nano::den};
    ppoll(watched.data(), events == 0 ? 1 : 2, deadline == kNever ? nullptr : &timeout, nullptr);
    if (eventfd_t count = 0; watched[0].revents != 0) eventfd_read(wakeup_.descriptor(), &count);
  }

  MulticastSocket socket;
  std::atomic<bool> has_ended = false;
  std::atomic<bool> has_news = false;  // That the network thread has yet to hear.

 private:
  File wakeup_;
};

class ThreadHandle final : public GroupHandle {
 public:
  ThreadHandle(std::shared_ptr<GroupThread> thread, std::size_t& count)
      : thread_(std::move(thread)), count_(count) {
    ++count_;
  }
  ThreadHandle(const ThreadHandle&) = delete;
  ThreadHandle& operator=(const ThreadHandle&) = delete;
  ~ThreadHandle() override {
    --count_;
    thread_->has_ended = true;
    thread_->wake();
  }

  void wake() override { thread_->wake(); }

 private:
  std::shared_ptr<GroupThread> thread_;
  std::size_t& count_;
};

// A burst that cannot be sent is lost like any other, and its listeners turn to the swarm.
void keep_sending(GroupThread& thread, GroupSource& source) {
  bool has_warned = false;
  for (Burst burst; !thread.has_ended;) {
    try {
      const Instant next = within_memory([&] { return source.next_burst(Clock::now(), burst); });
      for (ByteView rest = burst.bytes; !rest.empty() && !thread.has_ended;) {
        rest = rest.subspan(thread.socket.send_burst(rest, burst.datagram_bytes));
        if (rest.empty()) break;
        source.on_blocked();
        thread.wait(POLLOUT, kNever);
      }
      if (next > Clock::now()) thread.wait(0, next);
    } catch (const Error& error) {
      if (!std::exchange(has_warned, true)) log::warn("cannot multicast: {}", error.what());
    }
  }
}

void keep_receiving(GroupThread& thread, GroupSink& sink, const std::function<void()>& post_news) {
  for (MulticastSocket::Inbox inbox; !thread.has_ended;) {
    const std::span<const MutableBytes> datagrams = thread.socket.receive_bursts(inbox);
    if (datagrams.empty()) {
      thread.wait(POLLIN, kNever);
      continue;
    }
    if (sink.receive(Clock::now(), datagrams) && !thread.has_news.exchange(true)) post_news();
    if (datagrams.size() < kSmallReadDatagrams) std::this_thread::sleep_for(kGatherTime);
  }
}

}  // namespace

std::optional<Network> SocketGroups::network_of(const Endpoint& peer) {
  return choose_shared_network(present_.interfaces(), listener_, interfaces_, peer);
}

std::unique_ptr<GroupHandle> SocketGroups::send(const Network& network, const Endpoint& group,
                                                std::shared_ptr<GroupSource> source) {
  if (groups_open_ == kMaxGroups)
    throw Error(fmt::format("a node takes part in {} groups at most", kMaxGroups));
  const auto thread = std::make_shared<GroupThread>(network, group, MulticastSocket::Role::kSender);
  threads_.post([thread, source = std::move(source)] {
    name_this_thread("multicast");
    keep_sending(*thread, *source);
  });
  return std::make_unique<ThreadHandle>(thread, groups_open_);
}

std::unique_ptr<GroupHandle> SocketGroups::join(const Network& network, const Endpoint& group,
                                                std::shared_ptr<GroupSink> sink,
                                                std::function<void()> on_news) {
  if (groups_open_ == kMaxGroups)
    throw Error(fmt::format("a node takes part in {} groups at most", kMaxGroups));
  const auto thread = std::make_shared<GroupThread>(network, group, MulticastSocket::Role::kListener);
  const auto tell = [thread, on_news = std::move(on_news)] {
    thread->has_news = false;
    if (!thread->has_ended) on_news();
  };
  threads_.post([&loop = loop_, thread, sink = std::move(sink), tell] {
    name_this_thread("multicast");
    keep_receiving(*thread, *sink, [&] { loop.post(tell); });
  });
  return std::make_unique<ThreadHandle>(thread, groups_open_);
}

}  // namespace freshet::net
