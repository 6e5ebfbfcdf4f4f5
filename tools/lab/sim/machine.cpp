#include "tools/lab/sim/machine.hpp"

#include "daemon/base/text.hpp"

namespace freshet::lab {
namespace {

using namespace std::chrono_literals;

// What they take on one core, beside the time for their bytes.
constexpr Duration kJobTime = 20us;
constexpr Duration kCheckTime = 2ms;         // Where no profile says.
constexpr Duration kHandshakeTime = 2500us;  // At each end, one at a time.
constexpr int kHandshakeTrips =
    7;  // Before the last answer: TCP, TLS, the greetings, and the data connection.

class VirtualTimer final : public net::Timer {
 public:
  VirtualTimer(Port& port, net::Host::Task handler)
      : port_(port), state_(std::make_shared<State>(State{std::move(handler)})) {}

  void wake_by(Instant deadline) override {
    if (deadline >= state_->armed_for) return;
    state_->armed_for = deadline;
    port_.run_at(deadline, [weak = std::weak_ptr(state_), deadline] {
      const auto state = weak.lock();
      if (!state || state->armed_for != deadline) return;
      state->armed_for = kNever;
      state->handler();
    });
  }

  void wake_soon() override { wake_by(port_.site.now()); }

 private:
  struct State {
    net::Host::Task handler;
    Instant armed_for = kNever;
  };

  Port& port_;
  std::shared_ptr<State> state_;
};

// In 10.0.0.0/8. Nothing is ever sent to it.
Endpoint address_of(std::uint32_t number) {
  const std::string host = fmt::format("10.{}.{}.{}", number >> 16 & 0xff, number >> 8 & 0xff, number & 0xff);
  return resolve({host, net::kDefaultPort}, Lookup::kLocalOnly).at(0);
}

// A dialer that has ended meanwhile hangs up.
void answer(const World& world, Timeline::Site& from, const Terminal& dialer,
            net::Transport::OnDialed on_dialed, net::ConnectionRef made) {
  from.send(dialer.port->site, from.now() + world.timeline.delay(),
            [&world, dialer, on_dialed = std::move(on_dialed), made = std::move(made)] {
              if (world.machine_at(dialer.listener) != nullptr) {
                on_dialed(made,
                          made ? net::DialFailure{}
                               : net::DialFailure{net::DialFailure::Cause::kRefused, "Connection refused"});
              } else if (made) {
                made->close();
              }
            });
}

}  // namespace

Machine::Machine(World& world, Port& port, std::string zone, const Machine* beside)
    : world_(world),
      rng_(world.rng.next()),
      terminal_{&port, {{rng_.next<Digest>()}}, address_of(++world.machines_made), std::move(zone), this},
      processor_(world.hardware) {
  if (beside == nullptr) return;
  terminal_.listener = beside->listener();
  while (world.machine_at(terminal_.listener) != nullptr) ++terminal_.listener.port;
}

void Machine::connect_to(Machine& other) {
  for (const auto& [share, on_connection] : services_) {
    const auto [ours, theirs] =
        connect(world_.timeline.delay(), world_.wire, terminal_, other.terminal_, rng_.next<Digest>());
    on_connection(ours);
    other.services_.at(share)(theirs);
  }
}

std::unique_ptr<net::Timer> Machine::make_timer(Task handler) {
  return std::make_unique<VirtualTimer>(*terminal_.port, std::move(handler));
}

void Machine::run(net::JobKind kind, std::function<Task()> job) {
  Task then = job();
  const Duration fixed_time = kind == net::JobKind::kCheck && !world_.hardware ? kCheckTime : kJobTime;
  terminal_.port->run_at(processor_.finish_job(now(), fixed_time), std::move(then));
}

void Machine::serve(const manifest::Ticket& ticket, net::Transport::OnConnection on_connection) {
  services_[ticket.secret] = std::move(on_connection);
  world_.listening[listener()] = this;
}

void Machine::stop_serving(const manifest::Ticket& ticket) {
  services_.erase(ticket.secret);
  if (services_.empty()) world_.listening.erase(listener());
}

Instant Machine::shake_hands() { return hands_free_ = std::max(hands_free_, now()) + kHandshakeTime; }

void Machine::dial(const Endpoint& endpoint, const manifest::Ticket& ticket,
                   net::Transport::OnDialed on_dialed) {
  const Machine* far = world_.machine_at(endpoint);
  Timeline::Site& there = (far == nullptr ? terminal_ : far->terminal_).port->site;
  terminal_.port->site.send(
      there, shake_hands() + kHandshakeTrips * world_.timeline.delay(),
      [&world = world_, &there, dialer = terminal_, endpoint, share = ticket.secret,
       on_dialed = std::move(on_dialed)] {
        Machine* listener = world.machine_at(endpoint);
        there.at(listener == nullptr ? there.now() : listener->shake_hands(),
                 [&world, &there, dialer, endpoint, share, on_dialed] {
                   Machine* still_there = world.machine_at(endpoint);
                   answer(world, there, dialer, on_dialed,
                          still_there == nullptr ? nullptr : still_there->accept(dialer, share));
                 });
      });
}

net::ConnectionRef Machine::accept(const Terminal& dialer, const manifest::Secret& share) {
  const auto [theirs, ours] =
      connect(world_.timeline.delay(), world_.wire, dialer, terminal_, rng_.next<Digest>());
  terminal_.port->site.at(now(), [&world = world_, endpoint = listener(), share, made = ours] {
    if (Machine* machine = world.machine_at(endpoint)) machine->services_.at(share)(made);
  });
  return theirs;
}

}  // namespace freshet::lab
