#pragma once

#include "core/util/worker_pool.hpp"
#include "daemon/base/threads.hpp"
#include "daemon/dataplane/jobs.hpp"
#include "daemon/net/socket_groups.hpp"
#include "daemon/net/transport.hpp"
#include "daemon/peers/discovery/discovery.hpp"
#include "daemon/peers/resolver.hpp"
#include "daemon/session/fetch_queue.hpp"
#include "daemon/session/node_options.hpp"
#include "daemon/session/share_settings.hpp"

namespace freshet::session {

class Session;

// One identity, port, backend and pool of workers, for any number of shares. The thread that runs its loop
// is the network thread.
class Node final : public net::Host {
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
  [[nodiscard]] const protocol::PeerName& name() const override { return transport_.name(); }
  [[nodiscard]] const std::string& zone() const override { return options_.zone; }
  [[nodiscard]] discovery::Discovery* discovery() override { return discovery_ ? &*discovery_ : nullptr; }
  [[nodiscard]] net::Groups* groups() override { return groups_ ? &*groups_ : nullptr; }

  [[nodiscard]] const Traffic& traffic() const { return limits_.traffic; }  // Since it started.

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

  [[nodiscard]] PacketMemory memory_for(bool is_busy) const;
  void divide_memory();

  [[nodiscard]] Instant now() const override { return Clock::now(); }
  std::unique_ptr<net::Timer> make_timer(Task handler) override;
  Rng make_rng() override { return Rng::from_entropy(); }
  [[nodiscard]] net::Limits& limits() override { return limits_; }
  [[nodiscard]] unsigned worker_count() const override { return workers_.size(); }
  void run(net::JobKind kind, std::function<Task()> job) override;
  [[nodiscard]] peers::Resolver* resolver() override { return resolver_ ? &*resolver_ : nullptr; }
  [[nodiscard]] bool may_dial(const Endpoint& endpoint) const override {
    return transport_.may_dial(endpoint);
  }
  [[nodiscard]] bool is_dialled_from(const Endpoint& host) const override {
    return transport_.is_dialled_from(host);
  }
  void serve(const manifest::Ticket& ticket, net::Transport::OnConnection on_connection) override {
    transport_.serve(ticket, std::move(on_connection));
  }
  void stop_serving(const manifest::Ticket& ticket) override { transport_.stop_serving(ticket); }
  void dial(const Endpoint& endpoint, const manifest::Ticket& ticket,
            net::Transport::OnDialed on_dialed) override {
    transport_.dial(endpoint, ticket, std::move(on_dialed));
  }

  NodeOptions options_;
  std::optional<Endpoint> advertised_;
  Backend& backend_;
  net::Limits limits_;
  net::EventLoop loop_;
  // Jobs own all that they use but the backend and the loop, so these are stopped before those.
  WorkerPool workers_;
  BlockingPool disk_threads_;
  WorkerPool long_workers_{2};
  std::optional<peers::Resolver> resolver_;
  dataplane::Jobs jobs_;
  dataplane::Stage<Signature, bool> signatures_;
  net::Transport transport_;
  std::optional<discovery::Discovery> discovery_;
  std::optional<net::SocketGroups> groups_;
  std::optional<FetchQueue> fetch_queue_;
  std::vector<std::unique_ptr<Session>> sessions_;
  std::size_t busy_sessions_ = 0;
  net::LoopTimer memory_timer_;
  net::LoopTimer trim_timer_;
};

}  // namespace freshet::session
