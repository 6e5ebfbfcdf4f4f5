#pragma once

#include "core/util/worker_pool.hpp"
#include "daemon/net/transport.hpp"
#include "daemon/node/jobs.hpp"
#include "daemon/node/share_settings.hpp"

namespace freshet::node {

class Session;

// One identity, port, backend and pool of workers, for any number of shares. The thread that runs its loop
// is the network thread.
class Node final : public Host {
 public:
  // Starts listening; throws Error if it cannot. The backend outlives the node.
  Node(const net::Identity& identity, const std::optional<Endpoint>& listen, Backend& backend);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node() override;

  [[nodiscard]] net::EventLoop& loop() { return loop_; }
  [[nodiscard]] Backend& backend() override { return backend_; }
  [[nodiscard]] WorkerPool& workers() { return workers_; }
  [[nodiscard]] const Endpoint& listener() const override { return transport_.listener(); }

  // For the shares that are added afterwards.
  [[nodiscard]] Limits& limits() override { return limits_; }

  // The session lasts as long as the node.
  const Session& add_share(ShareSettings settings);

 private:
  struct Signature {
    PssJob job;
    std::function<void(bool)> answer;
  };

  [[nodiscard]] Instant now() const override { return Clock::now(); }
  std::unique_ptr<Alarm> make_alarm(Task handler) override;
  Rng make_rng() override { return Rng::from_entropy(); }
  [[nodiscard]] unsigned worker_count() const override { return workers_.size(); }
  void run(JobKind kind, std::function<Task()> job) override;
  [[nodiscard]] const net::PeerName& name() const override { return transport_.name(); }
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
