#include "tools/lab/sim/simulation.hpp"

#include <deque>
#include <numeric>

#include "daemon/base/text.hpp"
#include "daemon/manifest/publish.hpp"
#include "daemon/session/session.hpp"
#include "tools/lab/attack/attacker.hpp"
#include "tools/lab/attack/defender.hpp"
#include "tools/lab/attack/flood.hpp"
#include "tools/lab/sim/machine.hpp"
#include "tools/lab/sim/memory_stream.hpp"
#include "tools/lab/sim/profile_file.hpp"

namespace freshet::lab {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kFullBlockBytes = manifest::kDefaultBlockWords * kSourceWordBytes;
constexpr Duration kStartTime = 15ms;  // Of a process.
constexpr Duration kSeedTick = 25ms;
constexpr int kSamplesPerFloor = 100;
// Beyond so many, each is further from the last, so that a long run has few.
constexpr int kEvenSamples = 2000;
constexpr std::size_t kEvenFrames = 100;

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
         std::max(1 / slowest, scenario.multicasts ? 0 : copies / uplinks);
}

double since_start(Instant time) { return to_seconds(time - Timeline::kStart); }

struct Process {
  [[nodiscard]] double elapsed() const { return since_start(machine->now()); }

  Port* port = nullptr;
  std::string zone;
  std::size_t host = 0;  // As in a frame.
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
  Simulation(const Scenario& scenario, const Defence& defence, bool has_spare_core)
      : scenario_(scenario),
        blocks_(ceil_div(scenario.bytes, kFullBlockBytes)),
        block_words_(scenario.multicasts ? kMulticastBlockWords : kSimulatedBlockWords),
        outcome_{defence, floor_of(scenario, blocks_)},
        world_(scenario.random_seed, scenario.delay, has_spare_core),
        truth_(std::make_shared<MemoryStream>(world_.rng.bytes(blocks_ * block_words_ * kSourceWordBytes))),
        manifest_(publish()) {
    const Profile profile = load_profile(scenario.profile);
    const double scale = static_cast<double>(manifest::kDefaultBlockWords) / block_words_;
    world_.hardware = {scenario.cores, profile.costs_of(scenario.group), profile.is_gpu, scale};
    world_.wire.per_payload_byte = scale * kWireBytesPerByte;
    world_.wire.datagram_loss = scenario.datagram_loss;
    world_.wire.outage_start = Timeline::kStart + scenario.outage.start;
    world_.wire.outage_end = world_.wire.outage_start + scenario.outage.length;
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
    plan_attacks();
    plan_deaths();
  }

  Outcome run(const Observer& observer) {
    const Duration step = std::max<Duration>(1ms, from_seconds(outcome_.floor_seconds) / kSamplesPerFloor);
    const Instant limit = Timeline::kStart + scenario_.join_within +
                          from_seconds(outcome_.floor_seconds * scenario_.most_floors) + 10s;
    const auto is_done = [](const Fetcher& fetcher) {
      return fetcher.outcome.finished || fetcher.outcome.died;
    };
    std::size_t next_frame = 0;
    for (take_sample(); !outcome_.all_finished && world_.timeline.now() < limit;) {
      if (const std::size_t count = outcome_.samples.size(); observer.on_frame && count >= next_frame) {
        observer.on_frame(take_frame());
        next_frame = count + 1 + count / kEvenFrames;
      }
      const Instant now = world_.timeline.now();
      world_.timeline.run_until(now + std::max(step, (now - Timeline::kStart) / kEvenSamples));
      const double share_done = take_sample();
      outcome_.all_finished = std::ranges::all_of(fetchers_, is_done);
      if (observer.goes_on && !observer.goes_on(share_done)) break;
    }
    if (observer.on_frame) observer.on_frame(take_frame());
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
            labels == ZoneLabels::kNone ? "" : fmt::format("rack-{}", zone), hosts_++};
  }

  [[nodiscard]] double copies_through(const Link& link) const {
    return link.bytes_carried() / (static_cast<double>(blocks_ * kFullBlockBytes) * kWireBytesPerByte);
  }

  void count_rack_copies() {
    for (std::size_t rack = 0; rack < scenario_.racks.count; ++rack)
      outcome_.rack_copies =
          std::max(outcome_.rack_copies.value_or(0), copies_through(world_.ports[rack].down));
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
                                                        .block_words = block_words_,
                                                        .generation_blocks = scenario_.generation_blocks},
                                                       backend, workers));
  }

  [[nodiscard]] session::ShareSettings settings_for(const std::shared_ptr<MemoryStream>& stream) const {
    session::ShareSettings settings{.ticket = {manifest_->content_id()}};
    if (seed_.machine) settings.hints = {seed_.machine->listener().host_port()};
    settings.engine.coding = scenario_.coding;
    const std::size_t scale = manifest::kDefaultBlockWords / block_words_;
    settings.engine.receive_bytes /= scale;
    settings.engine.send_bytes /= scale;
    settings.open_store = [stream, scale](const manifest::Manifest& manifest, Backend& backend,
                                          const std::stop_token& /*stop*/) {
      return session::OpenedStore{
          storage::open_block_store(manifest, stream, backend, session::kBlockCacheBytes / scale)};
    };
    settings.on_ban = [](const session::Ban& /*ban*/) {};
    settings.on_complete = [] {};
    settings.on_failure = [](const Error& error) { throw error; };
    return settings;
  }

  [[nodiscard]] std::shared_ptr<MemoryStream> empty_stream() const {
    return std::make_shared<MemoryStream>(Bytes(truth_->bytes.size()));
  }

  void start(Process& process, session::ShareSettings settings, const Machine* beside = nullptr,
             const AttackPlan& plan = {}) {
    process.session.reset();
    process.machine = std::make_unique<Machine>(world_, *process.port, process.zone, beside);
    if (plan.attack == Attack::kFlood) make_flooder(settings, *process.machine, plan);
    process.session = std::make_unique<session::Session>(*process.machine, std::move(settings));
    host_of_[process.machine->name().node] = process.host;
  }

  void start_seed() {
    session::ShareSettings settings = settings_for(truth_);
    settings.manifest = manifest_;
    settings.engine.holds_everything = true;
    settings.engine.losses_to_survive = scenario_.leave_when_safe;
    settings.multicasts = scenario_.multicasts;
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
      const std::size_t banned = host_of_.at(ban.node);
      bans_.emplace(fetcher.process.host, banned);
      const auto lie = first_lies_.find({ban.node, fetcher.process.machine->name().node});
      if (lie == first_lies_.end()) {
        outcome_.honest_bans += banned <= fetchers_.size() ? 1 : 0;
      } else {
        outcome_.seconds_to_ban.push_back(fetcher.process.elapsed() - lie->second);
      }
    };
    start(fetcher.process, std::move(settings));
    if (&fetcher == &fetchers_.front() && scenario_.target == Target::kFetcher) surround(fetcher.process);
  }

  [[nodiscard]] std::size_t rank_of(const Process& attacker) const {
    return attacker.host - 1 - fetchers_.size();
  }

  // Those that need no data lie in wait, as do colluders.
  void plan_attacks() {
    const AttackMix& mix = scenario_.attack;
    for (std::size_t rank = 0; rank < count_attackers(scenario_); ++rank) {
      Process& attacker =
          attackers_.emplace_back(add_host(scenario_.attackers.link, rank % scenario_.racks.count));
      if (mix.uses(Tactic::kZones)) attacker.zone = false_zone(rank, seed_.zone);
      const AttackPlan plan = mix.plan_of(rank);
      const Instant start = plan.fetches_data() && !mix.colludes ? moment_to_join() : Timeline::kStart;
      world_.timeline.at(start + (plan.attack == Attack::kSybil ? plan.start : Duration{}),
                         [this, &attacker] { start_attacker(attacker); });
    }
    if (scenario_.target == Target::kSeed) surround(seed_);
  }

  [[nodiscard]] Collusion collusion_of(const Process& attacker) const {
    if (!scenario_.attack.colludes) return {};
    return {scenario_.attack.tactics, attacker_ids_, rank_of(attacker)};
  }

  void start_lying(Process& process, session::ShareSettings settings, const AttackPlan& plan,
                   const Collusion& collusion, const Machine* beside = nullptr) {
    make_attacker(
        settings, plan, [&process] { return process.port->site.now(); }, Rng(world_.rng.next()), collusion,
        [this, &process](PeerId peer) {
          const std::scoped_lock lock(records_mutex_);
          if (const std::optional<NodeId> victim = process.session->node_of(peer))
            first_lies_.try_emplace({process.machine->name().node, *victim}, process.elapsed());
        });
    start(process, std::move(settings), beside, plan);
    attacker_ids_->push_back(process.machine->name().node);
  }

  void start_attacker(Process& attacker) {
    const AttackPlan plan = scenario_.attack.plan_of(rank_of(attacker));
    session::ShareSettings settings = settings_for(empty_stream());
    if (!plan.fetches_data()) settings.manifest = manifest_;
    start_lying(attacker, std::move(settings), plan, collusion_of(attacker));
    if (plan.attack == Attack::kSybil)
      world_.timeline.at(world_.timeline.now() + kSybilLife, [this, &attacker] { start_attacker(attacker); });
  }

  // The extra IDs share the attackers' links and addresses. They claim the target's zone, take from it and
  // give nothing, since a lie would cost them their places.
  void surround(const Process& target) {
    const Instant start = std::max(world_.timeline.now(), Timeline::kStart + scenario_.attack.start);
    for (std::size_t i = 0; i < count_extra_ids(scenario_); ++i) {
      world_.timeline.at(start, [this, &target, i] {
        const Process& owner = attackers_[i % attackers_.size()];
        session::ShareSettings settings = settings_for(empty_stream());
        settings.manifest = manifest_;
        settings.hints = {target.machine->listener().host_port()};
        Collusion collusion = collusion_of(owner);
        collusion.keeps_to_target = true;
        start_lying(extra_ids_.emplace_back(Process{owner.port, target.zone, owner.host}),
                    std::move(settings), {Attack::kLeech}, collusion, owner.machine.get());
      });
    }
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
    const status::ShareStatus status = seed_.session->status();
    const auto multicast_bytes = static_cast<double>(status.multicast ? status.multicast->bytes : 0);
    outcome_.seed_copies = static_cast<double>(status.counters.packets_sent) / static_cast<double>(blocks_) +
                           multicast_bytes / static_cast<double>(truth_->bytes.size());
    outcome_.seed_received_copies = copies_through(seed_.port->down);
  }

  static double share_held(const status::ShareStatus& status) {
    return static_cast<double>(status.held_bytes) / static_cast<double>(status.total_bytes.value_or(1));
  }

  // Returns how much of the fetchers' work is done.
  double take_sample() {
    if (seed_.session) count_seed_copies();
    Sample sample{elapsed()};
    double copies = 0;
    for (auto& [process, pollution, outcome] : fetchers_) {
      if (process.session) {
        const status::ShareStatus status = process.session->status();
        copies += share_held(status);
        outcome.counters = status.counters;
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
    return copies / static_cast<double>(fetchers_.size());
  }

  [[nodiscard]] Frame take_frame() const {
    Frame frame{.seconds = elapsed(), .bans = bans_};
    const auto add = [&](const Process& process, std::uint64_t polluted_packets) {
      frame.hosts.push_back({process.session != nullptr,
                             process.session ? share_held(process.session->status()) : 0, polluted_packets});
      if (!process.session) return;
      for (const status::NeighbourStatus& neighbour : process.session->neighbours())
        frame.links.insert(std::minmax(process.host, host_of_.at(neighbour.node)));
    };
    add(seed_, 0);
    for (const Fetcher& fetcher : fetchers_) add(fetcher.process, fetcher.outcome.polluted_kept);
    for (const Process& attacker : attackers_) add(attacker, 0);
    return frame;
  }

  const Scenario& scenario_;
  std::uint64_t blocks_;
  std::uint32_t block_words_;
  Outcome outcome_;
  World world_;
  std::shared_ptr<MemoryStream> truth_;
  std::shared_ptr<manifest::Manifest> manifest_;
  std::vector<std::size_t> victims_;
  std::size_t hosts_ = 0;
  std::map<NodeId, std::size_t> host_of_;
  std::shared_ptr<std::vector<NodeId>> attacker_ids_ = std::make_shared<std::vector<NodeId>>();
  std::mutex records_mutex_;                                // For lies and bans, which sites record.
  std::map<std::pair<NodeId, NodeId>, double> first_lies_;  // By liar and victim.
  std::set<Frame::Pair> bans_;
  Process seed_;
  std::deque<Fetcher> fetchers_;
  std::deque<Process> attackers_;
  std::deque<Process> extra_ids_;
};

}  // namespace

Outcome simulate(const Scenario& scenario, const Defence& defence, const Observer& observer,
                 bool has_spare_core) {
  return Simulation(scenario, defence, has_spare_core).run(observer);
}

}  // namespace freshet::lab
