#pragma once

#include <functional>

#include "core/backend/backend.hpp"
#include "core/util/random.hpp"
#include "daemon/net/transport.hpp"
#include "daemon/swarm/rate_limit.hpp"

namespace freshet::discovery {
class Discovery;
}

namespace freshet::node {

class Resolver;

// Payload and manifest bytes of all a node's shares together.
struct Limits {
  std::optional<swarm::RateLimit> up;
  std::optional<swarm::RateLimit> down;
  Instant probes_paid_until{};  // Probes of receivers are limited for all shares together too.
};

// As net::Timer.
class Alarm {
 public:
  virtual ~Alarm() = default;
  virtual void wake_by(Instant deadline) = 0;
  virtual void wake_soon() = 0;
};

enum class JobKind {
  kPlain,
  kCheck,  // Takes milliseconds.
  kLong,   // May read a whole share, and must not hold up packets.
};

// All that a session uses of its machine, which is real or simulated. For the network thread only.
class Host {
 public:
  using Task = std::function<void()>;

  virtual ~Host() = default;

  [[nodiscard]] virtual Instant now() const = 0;
  virtual std::unique_ptr<Alarm> make_alarm(Task handler) = 0;
  virtual Rng make_rng() = 0;
  virtual Limits& limits() = 0;

  virtual Backend& backend() = 0;
  [[nodiscard]] virtual unsigned worker_count() const = 0;
  // Runs the job on a worker, and then the task that it returns on the network thread.
  virtual void run(JobKind kind, std::function<Task()> job) = 0;

  // Null where there is none, as on loopback.
  [[nodiscard]] virtual Resolver* resolver() { return nullptr; }
  [[nodiscard]] virtual discovery::Discovery* discovery() { return nullptr; }

  // As net::Transport.
  [[nodiscard]] virtual const Endpoint& listener() const = 0;
  [[nodiscard]] virtual const net::PeerName& name() const = 0;
  [[nodiscard]] virtual bool is_uplink_underused() const = 0;
  [[nodiscard]] virtual bool may_dial(const Endpoint& endpoint) const = 0;
  virtual void serve(const share::Ticket& ticket, net::Transport::OnConnection on_connection) = 0;
  virtual void stop_serving(const share::Ticket& ticket) = 0;
  virtual void dial(const Endpoint& endpoint, const share::Ticket& ticket,
                    net::Transport::OnDialed on_dialed) = 0;
};

}  // namespace freshet::node
