#pragma once

#include <optional>
#include <stop_token>

#include "core/util/error.hpp"
#include "core/util/worker_pool.hpp"
#include "daemon/net/event_loop.hpp"

namespace freshet::control {

// The thread on which a daemon's shares are changed, one change after another. It may wait for the disk,
// which the network thread may not, and visits that thread for whatever lives there.
class AdminThread {
 public:
  explicit AdminThread(net::EventLoop& loop) : loop_(loop) {}
  AdminThread(const AdminThread&) = delete;
  AdminThread& operator=(const AdminThread&) = delete;
  ~AdminThread() { stop(); }

  // Once the loop has stopped. A change that is under way ends at its next wait, and the rest are dropped.
  void stop() {
    stop_.request_stop();
    thread_.reset();
  }

  [[nodiscard]] std::stop_token stop_token() const { return stop_.get_token(); }

  // From any thread. `on_error` is called on the loop; any other exception is a bug, and leaves through it.
  void post(std::function<void()> change, std::function<void(const Error&)> on_error) {
    thread_->post([this, change = std::move(change), on_error = std::move(on_error)] {
      try {
        within_memory(change);
      } catch (const Error& error) {
        loop_.post([on_error, message = std::string(error.what())] { on_error(Error(message)); });
      } catch (...) {
        loop_.post([bug = std::current_exception()] { std::rethrow_exception(bug); });
      }
    });
  }

  // Within a change: runs the task on the network thread, and returns its result or throws what it throws.
  template <class Task>
  auto on_loop(Task task) {
    using Result = std::invoke_result_t<Task>;
    if constexpr (std::is_void_v<Result>) {
      visit_loop(task);
    } else {
      std::optional<Result> result;
      visit_loop([&] { result.emplace(task()); });
      return std::move(*result);
    }
  }

  template <class Future>
  void await(const Future& future) const {
    while (future.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
      if (stop_.stop_requested()) throw Error("the daemon is stopping");
    }
  }

 private:
  // An Error crosses as its text: ThreadSanitizer cannot see how two threads share an exception.
  void visit_loop(const std::function<void()>& task) {
    const auto visit = std::make_shared<std::packaged_task<std::optional<std::string>()>>(
        [&task]() -> std::optional<std::string> {
          try {
            task();
            return std::nullopt;
          } catch (const Error& error) {
            return error.what();
          }
        });
    auto outcome = visit->get_future();
    loop_.post([visit] { (*visit)(); });
    await(outcome);
    if (const std::optional<std::string> refusal = outcome.get()) throw Error(*refusal);
  }

  net::EventLoop& loop_;
  std::stop_source stop_;
  std::optional<WorkerPool> thread_{std::in_place, 1U};
};

}  // namespace freshet::control
