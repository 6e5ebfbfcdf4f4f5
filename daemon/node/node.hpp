#pragma once

#include "core/util/worker_pool.hpp"
#include "daemon/net/transport.hpp"
#include "daemon/node/jobs.hpp"
#include "daemon/node/share_settings.hpp"

namespace freshet::node {

class Session;

// One identity, port, backend and pool of workers, for any number of shares. The thread that runs its loop
// is the network thread.
class Node {
 public:
  // Starts listening; throws Error if it cannot. The backend outlives the node.
  Node(const net::Identity& identity, const std::optional<Endpoint>& listen, Backend& backend);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  [[nodiscard]] net::EventLoop& loop() { return loop_; }
  [[nodiscard]] Backend& backend() { return backend_; }
  [[nodiscard]] WorkerPool& workers() { return workers_; }
  [[nodiscard]] const Endpoint& listener() const { return transport_.listener(); }

  // For the shares that are added afterwards.
  [[nodiscard]] Limits& limits() { return limits_; }

  // The session lasts as long as the node.
  const Session& add_share(ShareSettings settings);

 private:
  struct Signature {
    PssJob job;
    std::function<void(bool)> answer;
  };

  Backend& backend_;
  Limits limits_;
  net::EventLoop loop_;
  // Jobs own all that they use but the backend and the loop, so it is stopped before those.
  WorkerPool workers_;
  Jobs jobs_;
  Stage<Signature, bool> signatures_;
  net::Transport transport_;
  std::vector<std::unique_ptr<Session>> sessions_;
};

}  // namespace freshet::node
