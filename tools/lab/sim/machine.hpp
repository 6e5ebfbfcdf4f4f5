#pragma once

#include <deque>
#include <map>

#include "daemon/net/host.hpp"
#include "tools/lab/sim/groups.hpp"
#include "tools/lab/sim/processor.hpp"

namespace freshet::lab {

class Machine;

// What the machines of one run share. Only the director changes it.
struct World {
  World(std::uint64_t seed, Duration delay, bool has_spare_core = true)
      : timeline(delay, has_spare_core), rng(seed) {}

  [[nodiscard]] Machine* machine_at(const Endpoint& endpoint) const {
    const auto found = listening.find(endpoint);
    return found == listening.end() ? nullptr : found->second;
  }

  Timeline timeline;
  Rng rng;
  WireModel wire;
  std::optional<Hardware> hardware;  // As in Processor.
  bool allows_dialing = true;        // If not, the director makes every connection.
  std::deque<Port> ports;
  std::map<Endpoint, Machine*> listening;
  std::uint32_t machines_made = 0;
};

// One process, with an ID of its own. Its address is its own too, unless it runs `beside` another.
class Machine final : public net::Host {
 public:
  Machine(World& world, Port& port, std::string zone = {}, const Machine* beside = nullptr);

  // For the director: connects two machines at once, for each share that both serve.
  void connect_to(Machine& other);

  [[nodiscard]] Instant now() const override { return terminal_.port->site.now(); }
  std::unique_ptr<net::Timer> make_timer(Task handler) override;
  Rng make_rng() override { return Rng(rng_.next<Rng::Key>()); }
  net::Limits& limits() override { return limits_; }

  [[nodiscard]] net::Groups* groups() override { return &groups_; }

  Backend& backend() override { return processor_; }
  [[nodiscard]] unsigned worker_count() const override {
    return (world_.hardware ? world_.hardware->cores : 2) + 1;
  }
  void run(net::JobKind kind, std::function<Task()> job) override;

  [[nodiscard]] const Endpoint& listener() const override { return terminal_.listener; }
  [[nodiscard]] const protocol::PeerName& name() const override { return terminal_.name; }
  [[nodiscard]] const std::string& zone() const override { return terminal_.zone; }
  [[nodiscard]] bool may_dial(const Endpoint& /*endpoint*/) const override { return world_.allows_dialing; }
  // A simulated dial shows at its far end only once it is through.
  [[nodiscard]] bool is_dialled_from(const Endpoint& /*host*/) const override { return false; }
  void serve(const manifest::Ticket& ticket, net::Transport::OnConnection on_connection) override;
  void stop_serving(const manifest::Ticket& ticket) override;
  void dial(const Endpoint& endpoint, const manifest::Ticket& ticket,
            net::Transport::OnDialed on_dialed) override;

 private:
  Instant shake_hands();
  net::ConnectionRef accept(const Terminal& dialer, const manifest::Secret& share);  // The dialer's end.

  World& world_;
  Instant hands_free_{};
  Rng rng_;
  Terminal terminal_;
  Processor processor_;
  SimulatedGroups groups_{{world_.ports, world_.wire, world_.timeline.delay()}, *terminal_.port, *this};
  net::Limits limits_;
  std::map<manifest::Secret, net::Transport::OnConnection> services_;
};

}  // namespace freshet::lab
