#include "daemon/net/event_loop.hpp"

#include <optional>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "daemon/base/stop_signals.hpp"

namespace freshet::net {

namespace asio = boost::asio;

struct EventLoop::State {
  asio::io_context context{1};
  std::optional<Readiness> stop_request;
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() {
  const auto keep_running = asio::make_work_guard(state_->context);
  state_->context.run();
}

void EventLoop::stop() { state_->context.stop(); }
void EventLoop::post(std::function<void()> task) { asio::post(state_->context, std::move(task)); }
asio::io_context& EventLoop::context() { return state_->context; }

void EventLoop::on_stop_signal(std::function<void()> handler) {
  state_->stop_request.emplace(*this, defer_stop_signals()).when_readable(std::move(handler));
}

struct LoopTimer::State {
  State(asio::io_context& context, std::function<void()> on_time)
      : timer(context), handler(std::move(on_time)) {}

  asio::steady_timer timer;
  std::function<void()> handler;
  Instant armed_for = kNever;
  bool posted = false;
};

LoopTimer::LoopTimer(EventLoop& loop, std::function<void()> handler)
    : state_(std::make_shared<State>(loop.context(), std::move(handler))) {}

LoopTimer::~LoopTimer() = default;

void LoopTimer::wake_by(Instant deadline) {
  if (deadline >= state_->armed_for) return;
  state_->armed_for = deadline;
  state_->timer.expires_at(deadline);
  state_->timer.async_wait([weak = std::weak_ptr(state_)](boost::system::error_code error) {
    const auto state = weak.lock();
    if (error || !state) return;
    state->armed_for = kNever;
    state->handler();
  });
}

void LoopTimer::wake_soon() {
  if (std::exchange(state_->posted, true)) return;
  asio::post(state_->timer.get_executor(), [weak = std::weak_ptr(state_)] {
    const auto state = weak.lock();
    if (!state) return;
    state->posted = false;
    state->handler();
  });
}

struct Readiness::State : std::enable_shared_from_this<State> {
  using Descriptor = asio::posix::stream_descriptor;

  State(asio::io_context& context, int number) : descriptor(context, number) {}

  void wait(Descriptor::wait_type event, std::function<void()> handler) {
    descriptor.async_wait(event,
                          [weak = weak_from_this(), handler = std::move(handler)](boost::system::error_code) {
                            if (!weak.expired()) handler();
                          });
  }

  Descriptor descriptor;
};

Readiness::Readiness(EventLoop& loop, int descriptor)
    : state_(std::make_shared<State>(loop.context(), descriptor)) {}

Readiness::~Readiness() { state_->descriptor.release(); }

void Readiness::when_readable(std::function<void()> handler) {
  state_->wait(State::Descriptor::wait_read, std::move(handler));
}

void Readiness::when_writable(std::function<void()> handler) {
  state_->wait(State::Descriptor::wait_write, std::move(handler));
}

}  // namespace freshet::net
