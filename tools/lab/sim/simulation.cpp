#include "tools/lab/sim/simulation.hpp"

#include <deque>
#include <numeric>

#include "daemon/base/text.hpp"
#include "daemon/manifest/publish.hpp"
#include "daemon/session/session.hpp"
#include "tools/lab/attack/attacker.hpp"
#include "tools/lab/attack/defender.hpp"
#include "tools/lab/sim/experiment.hpp"
#include "tools/lab/sim/machine.hpp"
#include "tools/lab/sim/memory_stream.hpp"

namespace freshet::lab {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kFullBlockBytes = manifest::kDefaultBlockWords * kSourceWordBytes;
constexpr Duration kStartTime = 15ms;  // Of a process.
constexpr Duration kSeedTick = 25ms;
constexpr int kSamplesPerFloor = 100;

double floor_of(const Scenario& scenario, std::uint64_t blocks) {
  double slowest = scenario.seed_link.up;
  if (scenario.racks.count > 1) slowest = std::min(slowest, scenario.racks.trunk);
  double uplinks = scenario.seed_link.up;
  double copies = 0;
  for (const auto& [count, link] : scenario.fetchers) {
    if (count > 0) slowest = std::min(slowest, link.down);
    uplinks += static_cast<double>(count) * link.up;
    copies += static_cast<double>(count);
  }
  return static_cast<double>(blocks * kFullBlockBytes) * kWireBytesPerByte *
         std::max(1 / slowest, copies / uplinks);
}

double since_start(Instant time) { return to_seconds(time - Timeline::kStart); }

struct Process {
  [[nodiscard]] double elapsed() const { return since_start(machine->now()); }

  Port* port = nullptr;
  std::string zone;
  std::unique_ptr<Machine> machine;
  std::unique_ptr<session::Session> session;  // Null before it starts, and once it has ended.
};

struct Fetcher {
  Process process;
  std::shared_ptr<const Pollution> pollution;
  FetcherOutcome outcome;
};

class Simulation {
 public:
  Simulation(const Scenario& scenario, const Defence& defence)
      : scenario_(scenario),
        blocks_(ceil_div(scenario.bytes, kFullBlockBytes)),
        outcome_{defence, floor_of(scenario, blocks_)},
        world_(scenario.random_seed, scenario.delay),
        truth_(std::make_shared<MemoryStream>(
            world_.rng.bytes(blocks_ * kSimulatedBlockWords * kSourceWordBytes))),
        manifest_(publish()) {
    world_.cores = scenario.cores;
    for (std::size_t rack = 0; rack < scenario.racks.count; ++rack)
      world_.ports.emplace_back(world_.timeline, LinkRates{scenario.racks.trunk, scenario.racks.trunk});
    start_seed();
    for (const PeerGroup& group : scenario.fetchers) {
      for (std::size_t i = 0; i < group.count; ++i) {
        Fetcher& fetcher = fetchers_.emplace_back(add_host(group.link, rack_of(1 + fetchers_.size())));
        const Instant start = moment_to_join();
        fetcher.outcome.joined = since_start(start);
        world_.timeline.at(start, [this, &fetcher] { start_fetcher(fetcher); });
      }
    }
    // Those that need no data lie in wait.
    for (std::size_t i = 0; i < scenario.attackers.count; ++i) {
      Process& attacker =
          attackers_.emplace_back(add_host(scenario.attackers.link, i % scenario.racks.count));
      const Instant start = scenario.attack.fetches_data() ? moment_to_join() : Timeline::kStart;
      const bool waits = scenario.attack.attack == Attack::kSybil;
      world_.timeline.at(start + (waits ? scenario.attack.start : Duration{}),
                         [this, &attacker] { start_attacker(attacker); });
    }
    plan_deaths();
  }

  Outcome run(const std::function<void(const Sample&)>& on_sample) {
    const Duration step = std::max<Duration>(1ms, from_seconds(outcome_.floor_seconds) / kSamplesPerFloor);
    const Instant limit = Timeline::kStart + scenario_.join_within +
                          from_seconds(outcome_.floor_seconds * scenario_.most_floors) + 10s;
    const auto is_done = [](const Fetcher& fetcher) {
      return fetcher.outcome.finished || fetcher.outcome.died;
    };
    for (take_sample(); !outcome_.all_finished && world_.timeline.now() < limit;) {
      world_.timeline.run_until(world_.timeline.now() + step);
      take_sample();
      if (on_sample) on_sample(outcome_.samples.back());
      outcome_.all_finished = std::ranges::all_of(fetchers_, is_done);
    }
    outcome_.seconds = outcome_.all_finished ? 0 : elapsed();
    for (const Fetcher& fetcher : fetchers_) {
      outcome_.fetchers.push_back(fetcher.outcome);
      outcome_.seconds = std::max(outcome_.seconds, fetcher.outcome.finished.value_or(0));
    }
    if (scenario_.racks.count > 1) count_rack_copies();
    std::ranges::sort(outcome_.seconds_to_ban);
    return outcome_;
  }

 private:
  [[nodiscard]] double elapsed() const { return since_start(world_.timeline.now()); }

  // The seed is host 0.
  [[nodiscard]] std::size_t rack_of(std::size_t host) const {
    return host * scenario_.racks.count / (1 + count_fetchers(scenario_));
  }

  // The first ports are the racks' trunks.
  Process add_host(const LinkRates& rates, std::size_t rack) {
    const auto [racks, trunk, labels] = scenario_.racks;
    const std::size_t zone = labels == ZoneLabels::kWrong ? world_.ports.size() % racks : rack;
    return {&world_.ports.emplace_back(world_.timeline, rates, &world_.ports.at(rack)),
            labels == ZoneLabels::kNone ? "" : fmt::format("rack-{}", zone)};
  }

  void count_rack_copies() {
    const double copy = static_cast<double>(blocks_ * kFullBlockBytes) * kWireBytesPerByte;
    for (std::size_t rack = 0; rack < scenario_.racks.count; ++rack)
      outcome_.rack_copies =
          std::max(outcome_.rack_copies.value_or(0), world_.ports[rack].down.bytes_carried() / copy);
  }

  Instant moment_within(Duration time) {
    return Timeline::kStart + Duration(world_.rng.below(time.count() + 1));
  }
  Instant moment_to_join() { return moment_within(scenario_.join_within + kStartTime) + kStartTime; }

  std::shared_ptr<manifest::Manifest> publish() {
    CpuBackend backend;
    WorkerPool workers(1);
    manifest::FileTable table{{.mode = 0644, .size = truth_->bytes.size()}};
    const auto read = [this](std::uint64_t offset, MutableBytes out) {
      std::ignore = truth_->read(offset, out);
    };
    return manifest::Manifest::whole(manifest::publish(table, {read},
                                                       {.generators = manifest::Generators::kPublic,
                                                        .block_words = kSimulatedBlockWords,
                                                        .generation_blocks = scenario_.generation_blocks},
                                                       backend, workers));
  }

  [[nodiscard]] session::ShareSettings settings_for(const std::shared_ptr<MemoryStream>& stream) const {
    session::ShareSettings settings{.ticket = {manifest_->content_id()}};
    if (seed_.machine) settings.hints = {seed_.machine->listener().host_port()};
    settings.engine.coding = scenario_.coding;
    settings.engine.receive_bytes /= kBlockScale;
    settings.engine.send_bytes /= kBlockScale;
    settings.open_store = [stream](const manifest::Manifest& manifest, Backend& backend,
                                   const std::stop_token& /*stop*/) {
      return session::OpenedStore{
          storage::open_block_store(manifest, stream, backend, session::kBlockCacheBytes / kBlockScale)};
    };
    settings.on_ban = [](const session::Ban& /*ban*/) {};
    settings.on_complete = [] {};
    settings.on_failure = [](const Error& error) { throw error; };
    return settings;
  }

  [[nodiscard]] std::shared_ptr<MemoryStream> empty_stream() const {
    return std::make_shared<MemoryStream>(Bytes(truth_->bytes.size()));
  }

  void start(Process& process, session::ShareSettings settings) {
    process.session.reset();
    process.machine = std::make_unique<Machine>(world_, *process.port, process.zone);
    process.session = std::make_unique<session::Session>(*process.machine, std::move(settings));
  }

  void start_seed() {
    session::ShareSettings settings = settings_for(truth_);
    settings.manifest = manifest_;
    settings.engine.holds_everything = true;
    settings.engine.losses_to_survive = scenario_.leave_when_safe;
    seed_ = add_host(scenario_.seed_link, 0);
    start(seed_, std::move(settings));
    if (scenario_.leave_when_safe) leave_if_safe();
  }

  void leave_if_safe() {
    if (!seed_.session->status().safety.value().is_safe) {
      world_.timeline.at(world_.timeline.now() + kSeedTick, [this] { leave_if_safe(); });
      return;
    }
    count_seed_copies();
    outcome_.seed_left = elapsed();
    seed_.session.reset();
    for (const std::size_t victim : victims_) kill(fetchers_.at(victim));
  }

  void start_fetcher(Fetcher& fetcher) {
    if (fetcher.outcome.died) return;
    const auto stream = empty_stream();
    session::ShareSettings settings = settings_for(stream);
    fetcher.pollution = make_defender(settings, outcome_.defence, truth_, world_.rng.next());
    settings.on_complete = [this, &fetcher, stream] {
      if (stream->bytes == truth_->bytes) fetcher.outcome.finished = fetcher.process.elapsed();
    };
    settings.on_ban = [this, &fetcher](const session::Ban& ban) {
      const std::scoped_lock lock(records_mutex_);
      const auto lie = first_lies_.find({ban.node, fetcher.process.machine->name().node});
      if (lie == first_lies_.end()) {
        outcome_.honest_bans += attacker_ids_.contains(ban.node) ? 0 : 1;
      } else {
        outcome_.seconds_to_ban.push_back(fetcher.process.elapsed() - lie->second);
      }
    };
    start(fetcher.process, std::move(settings));
  }

  void start_attacker(Process& attacker) {
    session::ShareSettings settings = settings_for(empty_stream());
    if (!scenario_.attack.fetches_data()) settings.manifest = manifest_;
    make_attacker(
        settings, scenario_.attack, [&attacker] { return attacker.port->site.now(); }, Rng(world_.rng.next()),
        [this, &attacker](PeerId peer) {
          const std::scoped_lock lock(records_mutex_);
          if (const std::optional<NodeId> victim = attacker.session->node_of(peer))
            first_lies_.try_emplace({attacker.machine->name().node, *victim}, attacker.elapsed());
        });
    start(attacker, std::move(settings));
    attacker_ids_.insert(attacker.machine->name().node);
    if (scenario_.attack.attack == Attack::kSybil)
      world_.timeline.at(world_.timeline.now() + kSybilLife, [this, &attacker] { start_attacker(attacker); });
  }

  void plan_deaths() {
    std::vector<std::size_t> everyone(fetchers_.size());
    std::iota(everyone.begin(), everyone.end(), 0);
    victims_ = scenario_.victims.empty() ? world_.rng.sample(everyone, scenario_.deaths) : scenario_.victims;
    if (scenario_.leave_when_safe) return;
    for (const std::size_t victim : victims_) {
      world_.timeline.at(moment_within(from_seconds(outcome_.floor_seconds)),
                         [this, victim] { kill(fetchers_.at(victim)); });
    }
  }

  static void kill(Fetcher& fetcher) {
    fetcher.outcome.died = true;
    fetcher.process.session.reset();
  }

  void count_seed_copies() {
    outcome_.seed_copies =
        static_cast<double>(seed_.session->status().counters.packets_sent) / static_cast<double>(blocks_);
  }

  void take_sample() {
    if (seed_.session) count_seed_copies();
    Sample sample{elapsed()};
    for (auto& [process, pollution, outcome] : fetchers_) {
      if (process.session) {
        outcome.counters = process.session->status().counters;
        outcome.polluted_kept = pollution->kept;
        outcome.polluted_sent = pollution->sent;
        outcome.polluted_written = pollution->written;
        outcome.wasted_bytes =
            kFullBlockBytes * (outcome.counters.packets_rejected + outcome.counters.packets_useless +
                               outcome.counters.packets_discarded);
      }
      sample.polluted_peers += outcome.polluted_kept > 0 ? 1 : 0;
      sample.polluted_packets += outcome.polluted_kept;
      sample.wasted_bytes += outcome.wasted_bytes;
      sample.finished_peers += outcome.finished ? 1 : 0;
    }
    outcome_.samples.push_back(sample);
  }

  const Scenario& scenario_;
  std::uint64_t blocks_;
  Outcome outcome_;
  World world_;
  std::shared_ptr<MemoryStream> truth_;
  std::shared_ptr<manifest::Manifest> manifest_;
  std::vector<std::size_t> victims_;
  std::set<NodeId> attacker_ids_;
  std::mutex records_mutex_;                                // For lies and bans, which sites record.
  std::map<std::pair<NodeId, NodeId>, double> first_lies_;  // By liar and victim.
  Process seed_;
  std::deque<Fetcher> fetchers_;
  std::deque<Process> attackers_;
};

}  // namespace

Outcome simulate(const Scenario& scenario, const Defence& defence,
                 const std::function<void(const Sample&)>& on_sample) {
  return Simulation(scenario, defence).run(on_sample);
}

}  // namespace freshet::lab
