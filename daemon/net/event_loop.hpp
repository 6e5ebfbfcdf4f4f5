// The network thread, with Asio kept out of sight.
#pragma once

#include <functional>
#include <memory>

#include "daemon/base/ids.hpp"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace freshet::net {

class EventLoop {
 public:
  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  // Until stop. An exception from a handler leaves through here.
  void run();

  // These two may be called from any thread.
  void stop();
  void post(std::function<void()> task);

  // From now on SIGINT and SIGTERM call this, on the loop, instead of ending the process.
  void on_stop_signal(std::function<void()> handler);

  [[nodiscard]] boost::asio::io_context& context();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Calls its handler on the loop, never after its own destruction.
class LoopTimer {
 public:
  LoopTimer(EventLoop& loop, std::function<void()> handler);
  LoopTimer(const LoopTimer&) = delete;
  LoopTimer& operator=(const LoopTimer&) = delete;
  ~LoopTimer();

  // Makes sure that the handler runs no later than this. Asking twice runs it once.
  void wake_by(Instant deadline);
  // As soon as the handlers that are ready now have run.
  void wake_soon();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Tells when a descriptor is ready, for code that makes its own non-blocking calls. Each handler is called
// once, on the loop, and never after this is destroyed, which must come before the descriptor is closed.
class Readiness {
 public:
  Readiness(EventLoop& loop, int descriptor);
  Readiness(const Readiness&) = delete;
  Readiness& operator=(const Readiness&) = delete;
  ~Readiness();

  void when_readable(std::function<void()> handler);
  void when_writable(std::function<void()> handler);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace freshet::net
