#include "daemon/session/node.hpp"

#include <utility>

#include "daemon/base/allocator.hpp"
#include "daemon/base/text.hpp"
#include "daemon/net/interfaces.hpp"
#include "daemon/protocol/session_keys.hpp"
#include "daemon/session/session.hpp"

namespace freshet::session {
namespace {

constexpr std::size_t kSignaturesPerBatch = 256;
constexpr std::size_t kMaxOwnHints = 4;
constexpr Duration kMemoryInterval = std::chrono::milliseconds(100);
// By then the connections and jobs of a removed share have ended too, and many removals share one trim.
constexpr Duration kTrimDelay = std::chrono::seconds(1);

// Each busy share may have a few jobs that wait for its disk.
constexpr std::size_t kMaxDiskThreads = 256;

// The table of a fetch's generators, and its unfolded blocks, with the default block size.
constexpr std::size_t kCheckBytes = std::size_t{6} << 20;

// A fetch needs room for a window beside its table, and has up to 40 descriptors. All take at most 40% of
// those.
std::size_t fetches_at_once(std::size_t memory_bytes) {
  return std::clamp<std::size_t>(std::min(memory_bytes / (16 << 20), descriptor_limit() / 100), 2, 64);
}

std::optional<Endpoint> address_to_advertise(const NodeOptions& options) {
  if (!options.advertise) return std::nullopt;
  const bool is_local = options.listen && options.listen->is_loopback();
  try {
    const Endpoint address =
        resolve(*options.advertise, is_local ? Lookup::kLocalOnly : Lookup::kAnyName).at(0);
    if (!address.is_shareable()) throw Error("it is not the address and port of one machine");
    return address;
  } catch (const Error& error) {
    throw Error(
        fmt::format("cannot advertise {}: {}; give --advertise an address at which others reach this node",
                    options.advertise->text(), error.what()));
  }
}

NodeOptions with_defaults(NodeOptions options) {
  if (options.threads == 0)
    options.threads = std::min<unsigned>(available_cores(), protocol::kMaxDataConnections);
  if (options.zone.empty())
    options.zone = net::own_subnet(options.listen.value_or(Endpoint{}), options.interfaces);
  return options;
}

class HostTimer final : public net::Timer {
 public:
  HostTimer(net::EventLoop& loop, net::Host::Task handler) : timer_(loop, std::move(handler)) {}

  void wake_by(Instant deadline) override { timer_.wake_by(deadline); }
  void wake_soon() override { timer_.wake_soon(); }

 private:
  net::LoopTimer timer_;
};

}  // namespace

Node::Node(const net::Identity& identity, NodeOptions options, Backend& backend)
    : options_(with_defaults(std::move(options))),
      advertised_(address_to_advertise(options_)),
      backend_(backend),
      // One more than the cores, as a worker may be waiting for the GPU.
      workers_(options_.threads + 1),
      disk_threads_(kMaxDiskThreads),
      jobs_(*this, [](const Error& error) { throw error; }),
      signatures_(
          jobs_, kSignaturesPerBatch,
          [&backend](std::span<const Signature> signatures) {
            std::vector<PssJob> batch(signatures.size());
            std::ranges::transform(signatures, batch.begin(), &Signature::job);
            return backend.verify_pss(batch);
          },
          [this](const Signature& signature, bool valid) {
            signature.answer(valid);
            signatures_.dispatch();
          }),
      transport_(loop_, backend, identity,
                 {options_.listen, advertised_, options_.allowed, options_.zone, options_.interfaces,
                  options_.threads},
                 [this](PssJob job, std::function<void(bool)> answer) {
                   signatures_.push({std::move(job), std::move(answer)});
                   signatures_.dispatch();
                 }),
      memory_timer_(loop_, [this] { divide_memory(); }),
      trim_timer_(loop_, [this] { workers_.post(return_free_memory); }) {
  if (options_.up_limit) limits_.up.emplace(Clock::now(), *options_.up_limit);
  if (options_.down_limit) limits_.down.emplace(Clock::now(), *options_.down_limit);
  if (options_.memory_bytes) fetch_queue_.emplace(*this, fetches_at_once(*options_.memory_bytes));
  net::require_interfaces(options_.interfaces);
  if (transport_.listener().is_loopback()) return;
  resolver_.emplace(loop_);
  groups_.emplace(loop_, transport_.listener(), options_.interfaces);
  for (const HostPort& peer : options_.peers) {
    resolver_->look_up(peer, [this](const peers::Resolver::Answer& answer) {
      for (const Endpoint& address : answer.endpoints) transport_.prefer(address);
    });
  }
  if (options_.discovery) {
    discovery_.emplace(
        loop_, transport_.name(), transport_.listener(),
        discovery::Options{options_.interfaces, advertised_, protocol::zone_id(options_.zone)});
  }
}

Node::~Node() = default;

std::unique_ptr<net::Timer> Node::make_timer(Task handler) {
  return std::make_unique<HostTimer>(loop_, std::move(handler));
}

void Node::run(net::JobKind kind, std::function<Task()> job) {
  Task task = [this, job = std::move(job)] { loop_.post(job()); };
  if (kind == net::JobKind::kDisk) return disk_threads_.post(std::move(task));
  (kind == net::JobKind::kLong ? long_workers_ : workers_).post(std::move(task));
}

std::vector<HostPort> Node::own_hints() const {
  if (options_.advertise) return {*options_.advertise};
  std::vector<HostPort> hints;
  for (const Endpoint& endpoint : net::reachable_endpoints(listener(), options_.interfaces)) {
    if (hints.size() < kMaxOwnHints) hints.push_back(endpoint.host_port());
  }
  return hints;
}

Session& Node::add_share(ShareSettings settings) {
  settings.hints.insert(settings.hints.end(), options_.peers.begin(), options_.peers.end());
  // The lab's peers come with a stricter choice of their own, which stands.
  if (options_.coding == swarm::Coding::kDense) settings.engine.coding = options_.coding;
  if (options_.verify == VerifyMode::kEach) settings.verify = options_.verify;
  FetchQueue* queue = fetch_queue_ && settings.is_download ? &*fetch_queue_ : nullptr;
  Session& session = *sessions_.emplace_back(std::make_unique<Session>(*this, std::move(settings), queue));
  if (options_.memory_bytes) {
    session.set_memory(memory_for(false));
    memory_timer_.wake_by(now() + kMemoryInterval);
  }
  return session;
}

void Node::remove_share(Session& session) {
  std::shared_ptr<void> files = session.hold_files();
  std::erase_if(sessions_, [&](const std::unique_ptr<Session>& other) { return other.get() == &session; });
  disk_threads_.post([files = std::move(files)]() mutable { files.reset(); });
  trim_timer_.wake_by(now() + kTrimDelay);
}

// Evenly, among the shares that have packets to move. One that has none keeps no blocks, but is ready to be
// the next that does.
PacketMemory Node::memory_for(bool is_busy) const {
  const std::size_t share =
      *options_.memory_bytes / (is_busy ? busy_sessions_ : std::bit_ceil(busy_sessions_ + 1));
  PacketMemory memory =
      PacketMemory{}.for_workers(worker_count()).within(share - std::min(share, kCheckBytes));
  if (!is_busy) memory.cache_bytes = 0;
  return memory;
}

void Node::divide_memory() {
  const auto busy = static_cast<std::size_t>(std::ranges::count_if(sessions_, &Session::is_busy));
  if (std::exchange(busy_sessions_, busy) > busy) workers_.post(return_free_memory);
  const PacketMemory of_idle = memory_for(false);
  for (const std::unique_ptr<Session>& session : sessions_)
    session->set_memory(busy > 0 && session->is_busy() ? memory_for(true) : of_idle);
  if (!sessions_.empty()) memory_timer_.wake_by(now() + kMemoryInterval);
}

}  // namespace freshet::session
