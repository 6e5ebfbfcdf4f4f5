#pragma once

#include <functional>

#include "core/backend/backend.hpp"
#include "core/util/random.hpp"
#include "daemon/base/meter.hpp"
#include "daemon/base/rate_limit.hpp"
#include "daemon/net/transport.hpp"

namespace freshet::discovery {
class Discovery;
}

namespace freshet::peers {
class Resolver;
}

namespace freshet::net {

class Groups;

// What all of a node's shares have together. The rates are of payload and manifest bytes.
struct Limits {
  std::optional<RateLimit> up;
  std::optional<RateLimit> down;
  Instant probes_paid_until{};  // Probes of receivers are limited for all shares together too.
  Traffic traffic;
};

// As LoopTimer, on a real or a simulated clock.
class Timer {
 public:
  virtual ~Timer() = default;
  virtual void wake_by(Instant deadline) = 0;
  virtual void wake_soon() = 0;
};

enum class JobKind {
  kPlain,
  kCheck,  // Takes milliseconds.
  kDisk,   // May wait long for a disk, and must hold up nothing else.
  kLong,   // May read a whole share, and must not hold up packets.
};

// All that a session uses of its machine, which is real or simulated. For the network thread only.
class Host {
 public:
  using Task = std::function<void()>;

  virtual ~Host() = default;

  [[nodiscard]] virtual Instant now() const = 0;
  virtual std::unique_ptr<Timer> make_timer(Task handler) = 0;
  virtual Rng make_rng() = 0;
  virtual Limits& limits() = 0;

  virtual Backend& backend() = 0;
  [[nodiscard]] virtual unsigned worker_count() const = 0;
  // Runs the job on a worker, and then the task that it returns on the network thread.
  virtual void run(JobKind kind, std::function<Task()> job) = 0;

  // Null where there is none, as on loopback.
  [[nodiscard]] virtual peers::Resolver* resolver() { return nullptr; }
  [[nodiscard]] virtual discovery::Discovery* discovery() { return nullptr; }
  [[nodiscard]] virtual Groups* groups() { return nullptr; }

  // As net::Transport.
  [[nodiscard]] virtual const Endpoint& listener() const = 0;
  [[nodiscard]] virtual const protocol::PeerName& name() const = 0;
  [[nodiscard]] virtual const std::string& zone() const = 0;
  [[nodiscard]] virtual bool may_dial(const Endpoint& endpoint) const = 0;
  [[nodiscard]] virtual bool is_dialled_from(const Endpoint& host) const = 0;
  virtual void serve(const manifest::Ticket& ticket, Transport::OnConnection on_connection) = 0;
  virtual void stop_serving(const manifest::Ticket& ticket) = 0;
  virtual void dial(const Endpoint& endpoint, const manifest::Ticket& ticket,
                    Transport::OnDialed on_dialed) = 0;
};

}  // namespace freshet::net
