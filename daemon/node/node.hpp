#pragma once

#include "core/util/worker_pool.hpp"
#include "daemon/discovery/discovery.hpp"
#include "daemon/net/transport.hpp"
#include "daemon/node/jobs.hpp"
#include "daemon/node/node_options.hpp"
#include "daemon/node/resolver.hpp"
#include "daemon/node/share_settings.hpp"

namespace freshet::node {

class Session;

// One identity, port, backend and pool of workers, for any number of shares. The thread that runs its loop
// is the network thread.
class Node final : public Host {
 public:
  // Starts listening; throws Error if it cannot. The backend outlives the node.
  Node(const net::Identity& identity, NodeOptions options, Backend& backend);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node() override;

  [[nodiscard]] const NodeOptions& options() const { return options_; }
  [[nodiscard]] net::EventLoop& loop() { return loop_; }
  [[nodiscard]] Backend& backend() override { return backend_; }
  [[nodiscard]] WorkerPool& workers() { return workers_; }
  [[nodiscard]] const Endpoint& listener() const override { return transport_.listener(); }
  [[nodiscard]] const net::PeerName& name() const override { return transport_.name(); }
  [[nodiscard]] discovery::Discovery* discovery() override { return discovery_ ? &*discovery_ : nullptr; }

  // Where a link should say that this node is.
  [[nodiscard]] std::vector<HostPort> own_hints() const;

  // A ticket has one session at a time, which lasts until it is removed or the node ends.
  Session& add_share(ShareSettings settings);
  // Not from within one of the session's callbacks. Its files are closed a little later, on a worker.
  void remove_share(Session& session);

 private:
  struct Signature {
    PssJob job;
    std::function<void(bool)> answer;
  };

  void divide_memory();

  [[nodiscard]] Instant now() const override { return Clock::now(); }
  std::unique_ptr<Alarm> make_alarm(Task handler) override;
  Rng make_rng() override { return Rng::from_entropy(); }
  [[nodiscard]] Limits& limits() override { return limits_; }
  [[nodiscard]] unsigned worker_count() const override { return workers_.size(); }
  void run(JobKind kind, std::function<Task()> job) override;
  [[nodiscard]] Resolver* resolver() override { return resolver_ ? &*resolver_ : nullptr; }
  [[nodiscard]] bool is_uplink_underused() const override { return transport_.is_uplink_underused(); }
  [[nodiscard]] bool may_dial(const Endpoint& endpoint) const override {
    return transport_.may_dial(endpoint);
  }
  void serve(const share::Ticket& ticket, net::Transport::OnConnection on_connection) override {
    transport_.serve(ticket, std::move(on_connection));
  }
  void stop_serving(const share::Ticket& ticket) override { transport_.stop_serving(ticket); }
  void dial(const Endpoint& endpoint, const share::Ticket& ticket,
            net::Transport::OnDialed on_dialed) override {
    transport_.dial(endpoint, ticket, std::move(on_dialed));
  }

  NodeOptions options_;
  std::optional<Endpoint> advertised_;
  Backend& backend_;
  Limits limits_;
  net::EventLoop loop_;
  // Jobs own all that they use but the backend and the loop, so these are stopped before those.
  WorkerPool workers_;
  WorkerPool long_workers_{2};
  std::optional<Resolver> resolver_;
  Jobs jobs_;
  Stage<Signature, bool> signatures_;
  net::Transport transport_;
  std::optional<discovery::Discovery> discovery_;
  std::vector<std::unique_ptr<Session>> sessions_;
  std::size_t busy_sessions_ = 0;
  net::Timer memory_timer_;
};

}  // namespace freshet::node
