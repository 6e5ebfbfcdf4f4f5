#pragma once

#include <map>

#include "core/util/worker_pool.hpp"
#include "daemon/base/address.hpp"
#include "daemon/net/event_loop.hpp"

namespace freshet::peers {

// Looks names up on a thread of its own, and only once for all the shares that ask at about the same time.
// For the network thread only.
class Resolver {
 public:
  static constexpr Duration kFreshTime = std::chrono::seconds(2);

  struct Answer {
    std::vector<Endpoint> endpoints;
    std::string failure;  // If there are none.
  };
  using OnAnswer = std::function<void(const Answer&)>;

  explicit Resolver(net::EventLoop& loop) : loop_(loop) {}
  Resolver(const Resolver&) = delete;
  Resolver& operator=(const Resolver&) = delete;
  // It does not wait for a lookup, which cannot be cancelled and may take half a minute.
  ~Resolver();

  // The handler is called from the loop.
  void look_up(const HostPort& name, OnAnswer on_answer);

 private:
  struct Entry {
    Answer answer;
    Instant stale_at = kNever;  // While the lookup runs.
    std::vector<OnAnswer> waiting;
  };

  // Shared with the threads, which may outlive the resolver.
  struct Lifetime {
    std::mutex mutex;
    bool is_over = false;
  };

  void finish(const std::string& key, const Answer& answer);

  net::EventLoop& loop_;
  std::map<std::string, Entry> entries_;
  std::shared_ptr<Lifetime> lifetime_ = std::make_shared<Lifetime>();
  std::unique_ptr<WorkerPool> threads_ = std::make_unique<WorkerPool>(2);
};

}  // namespace freshet::peers
