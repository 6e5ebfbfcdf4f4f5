#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "daemon/net/host.hpp"

namespace freshet::dataplane {

// Sends work to the pool and brings its result back to the loop. Results that come after this has been
// destroyed are dropped, so `work` must own what it uses, while `done` may borrow from this object's owner.
class Jobs {
 public:
  using OnError = std::function<void(const Error&)>;

  // `on_error` hears of an Error from `work`; any other exception is a bug, and leaves through the loop.
  Jobs(net::Host& host, OnError on_error)
      : host_(host), on_error_(std::make_shared<OnError>(std::move(on_error))) {}

  [[nodiscard]] net::Host& host() const { return host_; }

  // For an error of work that ran elsewhere. The handler may destroy this.
  void report(const Error& error) const { (*std::shared_ptr(on_error_))(error); }

  template <class Work, class Done>
  void run(Work work, Done done, net::JobKind kind = net::JobKind::kPlain) {
    host_.run(kind,
              [alive = std::weak_ptr(on_error_), work = std::move(work),
               done = std::move(done)]() mutable -> net::Host::Task {
                try {
                  return [alive, finish = bind_result(work, std::move(done))]() mutable {
                    if (!alive.expired()) finish();
                  };
                } catch (const Error& error) {
                  return [alive, error] {
                    if (const auto on_error = alive.lock()) (*on_error)(error);
                  };
                } catch (...) {
                  return [bug = std::current_exception()] { std::rethrow_exception(bug); };
                }
              });
  }

 private:
  // Runs `work` now, and returns `done` ready to be called with its result, if it has one.
  template <class Work, class Done>
  static auto bind_result(Work& work, Done done) {
    if constexpr (std::is_void_v<decltype(work())>) {
      within_memory(work);
      return done;
    } else {
      return [done = std::move(done), result = within_memory(work)]() mutable { done(std::move(result)); };
    }
  }

  net::Host& host_;
  std::shared_ptr<OnError> on_error_;
};

inline constexpr Duration kHeldUpTime = std::chrono::milliseconds(400);

// One kind of job. Items gather while the workers are busy and go out together, so batches are small when
// latency is what matters and large when throughput is.
template <class Item, class Result>
class Stage {
 public:
  using Work = std::function<std::vector<Result>(std::span<const Item>)>;  // On a worker; one result an item.
  using Done = std::function<void(const Item&, Result)>;                   // On the loop.

  Stage(Jobs& jobs, std::size_t max_batch, Work work, Done done, net::JobKind kind = net::JobKind::kPlain)
      : jobs_(jobs), max_batch_(max_batch), work_(std::move(work)), done_(std::move(done)), kind_(kind) {}

  void set_after_batch(std::function<void()> task) { after_batch_ = std::move(task); }

  void push(Item item) { waiting_.push_back(std::move(item)); }

  void drop_waiting(const auto& is_dropped) { std::erase_if(waiting_, is_dropped); }

  [[nodiscard]] bool is_held_up() const {
    return running_ > 0 && jobs_.host().now() - last_start_ > kHeldUpTime;
  }

  void dispatch() {
    for (; !waiting_.empty() && running_ < jobs_.host().worker_count(); ++running_) {
      const auto end = waiting_.begin() + static_cast<std::ptrdiff_t>(std::min(max_batch_, waiting_.size()));
      const auto batch = std::make_shared<const std::vector<Item>>(std::make_move_iterator(waiting_.begin()),
                                                                   std::make_move_iterator(end));
      waiting_.erase(waiting_.begin(), end);
      last_start_ = jobs_.host().now();
      jobs_.run([work = work_, batch] { return work(*batch); },
                [this, batch](std::vector<Result> results) {
                  --running_;
                  for (std::size_t i = 0; i < results.size(); ++i) done_((*batch)[i], std::move(results[i]));
                  after_batch_();
                  dispatch();
                },
                kind_);
    }
  }

 private:
  Jobs& jobs_;
  std::size_t max_batch_;
  Work work_;
  Done done_;
  net::JobKind kind_;
  std::function<void()> after_batch_ = [] {};
  std::deque<Item> waiting_;
  unsigned running_ = 0;
  Instant last_start_{};
};

}  // namespace freshet::dataplane
