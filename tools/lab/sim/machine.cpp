#include "tools/lab/sim/machine.hpp"

#include "daemon/base/text.hpp"

namespace freshet::lab {
namespace {

using namespace std::chrono_literals;

// About what they take on one core, at full size.
constexpr Duration kJobTime = 100us;
constexpr Duration kCheckTime = 2ms;
constexpr Duration kHandshakeTime = 2500us;  // At each end, one at a time.
constexpr int kHandshakeTrips = 8;  // One way: TCP, TLS, the greetings, and the data connection.

class VirtualAlarm final : public node::Alarm {
 public:
  VirtualAlarm(Timeline& timeline, node::Host::Task handler)
      : timeline_(timeline), state_(std::make_shared<State>(State{std::move(handler)})) {}

  void wake_by(Instant deadline) override {
    if (deadline >= state_->armed_for) return;
    state_->armed_for = deadline;
    timeline_.at(deadline, [weak = std::weak_ptr(state_), deadline] {
      const auto state = weak.lock();
      if (!state || state->armed_for != deadline) return;
      state->armed_for = kNever;
      state->handler();
    });
  }

  void wake_soon() override { wake_by(timeline_.now()); }

 private:
  struct State {
    node::Host::Task handler;
    Instant armed_for = kNever;
  };

  Timeline& timeline_;
  std::shared_ptr<State> state_;
};

// In 10.0.0.0/8. Nothing is ever sent to it.
Endpoint address_of(std::uint32_t number) {
  const std::string host = concat("10.", number >> 16 & 0xff, ".", number >> 8 & 0xff, ".", number & 0xff);
  return resolve({host, net::kDefaultPort}, Lookup::kLocalOnly).at(0);
}

}  // namespace

Payloads PlainBackend::seal(std::span<const RecordJob> records) {
  Payloads payloads(records.size());
  std::ranges::transform(records, payloads.begin(), &RecordJob::input);
  return payloads;
}

Machine::Machine(World& world, std::shared_ptr<Port> port)
    : world_(world),
      terminal_{std::move(port), {{world.rng.next<Digest>()}}, address_of(++world.machines_made)} {}

std::unique_ptr<node::Alarm> Machine::make_alarm(Task handler) {
  return std::make_unique<VirtualAlarm>(world_.timeline, std::move(handler));
}

void Machine::run(node::JobKind kind, std::function<Task()> job) {
  if (kind == node::JobKind::kPlain) {
    world_.timeline.at(now() + kJobTime, job());
  } else {
    world_.timeline.at(now() + kCheckTime,
                       [done = world_.checker.submit(std::move(job)).share()] { done.get()(); });
  }
}

void Machine::serve(const share::Ticket& /*ticket*/, net::Transport::OnConnection on_connection) {
  on_connection_ = std::move(on_connection);
  world_.listening[listener()] = this;
}

Instant Machine::shake_hands(Instant from) { return hands_free_ = std::max(hands_free_, from) + kHandshakeTime; }

void Machine::dial(const Endpoint& endpoint, const share::Ticket& /*ticket*/,
                   net::Transport::OnDialed on_dialed) {
  const auto finish = [&world = world_, from = terminal_, endpoint, on_dialed = std::move(on_dialed)] {
    if (!world.listening.contains(from.listener)) return;
    const auto found = world.listening.find(endpoint);
    if (found == world.listening.end()) {
      on_dialed(nullptr, "Connection refused");
      return;
    }
    const auto [ours, theirs] =
        connect(world.timeline, world.delay, from, found->second->terminal_, world.rng.next<Digest>());
    found->second->on_connection_(theirs);
    on_dialed(ours, {});
  };
  Instant done = shake_hands(now());
  if (const auto far = world_.listening.find(endpoint); far != world_.listening.end()) done = std::max(done, far->second->shake_hands(now())) + kHandshakeTime;
  world_.timeline.at(done + kHandshakeTrips * world_.delay, finish);
}

}  // namespace freshet::lab
