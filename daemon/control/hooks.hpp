#pragma once

#include "daemon/base/threads.hpp"
#include "daemon/control/shares.hpp"
#include "daemon/net/event_loop.hpp"

namespace freshet::control {

// Runs the --on-complete commands of a daemon's shares. A share's record says that its command is due until
// that has ended, so one that a crash cut short runs again. For the network thread only.
class Hooks {
 public:
  using OnEnded = std::function<void(const HostedShare&)>;  // Its record has changed.

  Hooks(net::EventLoop& loop, Shares& shares, OnEnded on_ended)
      : loop_(loop), shares_(shares), on_ended_(std::move(on_ended)) {}
  Hooks(const Hooks&) = delete;
  Hooks& operator=(const Hooks&) = delete;
  ~Hooks() { stop_.request_stop(); }  // Once the loop has stopped.

  static void make_due(HostedShare& share);
  void run_if_due(HostedShare& share);

 private:
  static constexpr std::size_t kMaxRunning = 16;

  void finish(std::uint64_t number, std::uint64_t round, const std::string& failure);

  net::EventLoop& loop_;
  Shares& shares_;
  OnEnded on_ended_;
  std::stop_source stop_;
  BlockingPool threads_{kMaxRunning};
};

}  // namespace freshet::control
