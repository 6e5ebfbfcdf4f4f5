#pragma once

#include <deque>
#include <map>

#include "core/backend/cpu_backend.hpp"
#include "daemon/net/host.hpp"
#include "tools/lab/sim/links.hpp"

namespace freshet::lab {

class Machine;

// Simulated links need no cipher.
class PlainBackend final : public CpuBackend {
 public:
  [[nodiscard]] std::size_t ideal_batch_bytes() const override {
    return CpuBackend::ideal_batch_bytes() / kBlockScale;
  }
  Payloads seal(std::span<const RecordJob> records) override;
  Payloads open(std::span<const RecordJob> records) override { return seal(records); }
};

// What the machines of one run share. Only the director changes it.
struct World {
  World(std::uint64_t seed, Duration delay) : timeline(delay), rng(seed) {}

  [[nodiscard]] Machine* machine_at(const Endpoint& endpoint) const {
    const auto found = listening.find(endpoint);
    return found == listening.end() ? nullptr : found->second;
  }

  Timeline timeline;
  std::deque<Port> ports;
  Rng rng;
  PlainBackend backend;
  std::map<Endpoint, Machine*> listening;
  std::uint32_t machines_made = 0;
};

// One process, with an ID and an address of its own, and all the cores that it wants.
class Machine final : public net::Host {
 public:
  Machine(World& world, Port& port);

  [[nodiscard]] Instant now() const override { return terminal_.port->site.now(); }
  std::unique_ptr<net::Timer> make_timer(Task handler) override;
  Rng make_rng() override { return Rng(rng_.next<Rng::Key>()); }
  net::Limits& limits() override { return limits_; }

  Backend& backend() override { return world_.backend; }
  [[nodiscard]] unsigned worker_count() const override { return 3; }
  void run(net::JobKind kind, std::function<Task()> job) override;

  [[nodiscard]] const Endpoint& listener() const override { return terminal_.listener; }
  [[nodiscard]] const protocol::PeerName& name() const override { return terminal_.name; }
  [[nodiscard]] bool is_uplink_underused() const override { return terminal_.port->idle_share > 0.75; }
  [[nodiscard]] bool may_dial(const Endpoint& /*endpoint*/) const override { return true; }
  void serve(const manifest::Ticket& ticket, net::Transport::OnConnection on_connection) override;
  void stop_serving(const manifest::Ticket& /*ticket*/) override { world_.listening.erase(listener()); }
  void dial(const Endpoint& endpoint, const manifest::Ticket& ticket,
            net::Transport::OnDialed on_dialed) override;

 private:
  Instant shake_hands();
  net::ConnectionRef accept(const Terminal& dialer);  // The dialer's end.

  World& world_;
  Instant hands_free_{};
  Rng rng_;
  Terminal terminal_;
  net::Limits limits_;
  net::Transport::OnConnection on_connection_;
};

}  // namespace freshet::lab
