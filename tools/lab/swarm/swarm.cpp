#include "tools/lab/swarm/swarm.hpp"

#include <csignal>
#include <deque>
#include <thread>

#include <fcntl.h>

#include "core/util/random.hpp"
#include "daemon/base/stop_signals.hpp"
#include "daemon/base/text.hpp"
#include "daemon/storage/scan/walk.hpp"
#include "tools/common/progress_bar.hpp"
#include "tools/common/stopwatch.hpp"
#include "tools/lab/attack/collusion.hpp"
#include "tools/lab/swarm/child.hpp"
#include "tools/lab/swarm/results.hpp"

namespace freshet::lab {
namespace {

using namespace std::chrono_literals;
using Arguments = std::vector<std::string>;

constexpr Duration kPollInterval = 10ms;
constexpr Duration kStallTimeout = 60s;
constexpr Duration kStopTimeout = 10s;

void throw_if_interrupted() {
  if (is_stop_requested()) throw Error("the swarm was interrupted; run it again for its results");
}

// Waits for a command that prints one line.
std::string await_line(Child& child, std::string_view task) {
  while (!child.wait(kPollInterval)) throw_if_interrupted();
  throw_if_interrupted();  // Ctrl-C reaches the child too.
  if (child.exit_status() != 0) throw Error(fmt::format("cannot {}: {}", task, child.standard_error()));
  return child.take_lines().at(0);
}

void write_random_file(const std::string& path, std::size_t megabytes) {
  constexpr std::size_t kMegabyte = 1'000'000;
  File file(path, O_WRONLY | O_CREAT | O_EXCL, 0644);
  Rng rng = Rng::from_entropy();
  for (std::size_t i = 0; i < megabytes; ++i) {
    throw_if_interrupted();
    file.write_at(i * kMegabyte, rng.bytes(kMegabyte));
  }
  file.close();
}

struct Member {
  // Takes in the events that it has printed since the last call.
  void listen() {
    const std::optional<int> status = process->exit_status();
    for (const std::string& text : process->take_lines()) {
      const JsonLine line = JsonLine::parse(text).value_or(JsonLine{});
      const std::string event = line.text("event");
      if (event == "link" || event == "polluting") greeting = line;
      if (event == "polluting") result.nodes.push_back(line.text("node"));
      if (event == "pollution") result.pollution = line;
      has_finished |= event == "complete";
      if (event == "progress" || event == "complete") result.figures = line;
      if (event == "link" || event == "complete") result.backend = line.text("backend");
      if (event == "peer_banned") result.banned.push_back(line.text("peer"));
      if (event == "error") result.failure = line.text("message");
    }
    if (status.value_or(0) != 0 && result.failure.empty())
      result.failure = fmt::format("it ended with status {}", *status);
    ended = status.has_value();
  }

  PeerResult result;
  std::unique_ptr<Child> process;
  std::optional<JsonLine> greeting;
  bool has_finished = false;
  bool ended = false;
};

class Swarm {
 public:
  explicit Swarm(const SwarmOptions& options)
      : options_(options), source_(options.file.empty() ? folder_ / "random.bin" : options.file) {
    if (options.file.empty()) write_random_file(source_, options.random_megabytes);
    const struct stat status = storage::open_root(source_).status();
    if (!S_ISREG(status.st_mode))
      throw Error(fmt::format("{} is a folder; give the lab's swarm one file", source_));
    size_ = static_cast<std::uint64_t>(status.st_size);
    members_.push_back({{Role::kSeed, "seed"}});
    for (std::size_t i = 1; i <= options.fetchers; ++i)
      members_.push_back({{Role::kFetcher, fmt::format("fetcher{}", i)}});
    for (std::size_t i = 1; i <= options.polluters; ++i)
      members_.push_back({{Role::kPolluter, fmt::format("polluter{}", i)}});
  }

  std::vector<PeerResult> run() {
    create_identities();
    Arguments seeding{product_, "seed"};
    seeding.insert(seeding.end(), options_.seed_flags.begin(), options_.seed_flags.end());
    start(0, seeding, {"--", source_});
    link_ = await_greeting(members_.front()).text("link");

    Arguments fetching{product_, "fetch"};
    if (options_.defence)
      fetching = {lab_, "defend", "--defence", options_.defence->name(), "--truth", source_};
    // Polluters that collude or need no data are in place first, and the fetchers are sent straight to them.
    for (std::size_t rank = 0; rank < options_.polluters; ++rank) {
      const std::size_t i = 1 + options_.fetchers + rank;
      const AttackPlan plan = options_.attack.plan_of(rank);
      start(i, polluting(rank));
      if ((!plan.fetches_data() || options_.attack.colludes) && plan.start == Duration{})
        fetching.insert(fetching.end(), {"--peer", await_greeting(members_[i]).text("address")});
    }
    for (std::size_t i = 1; i <= options_.fetchers; ++i) {
      Arguments arguments = fetching;
      arguments.insert(arguments.end(), {"-o", copy_of(members_[i])});
      start(i, arguments);
    }
    await_fetchers();
    return stop_and_collect();
  }

 private:
  [[nodiscard]] std::string state_of(const Member& member) const {
    return folder_ / (member.result.name + ".state");
  }
  [[nodiscard]] std::string copy_of(const Member& member) const {
    return folder_ / (member.result.name + ".copy");
  }

  [[nodiscard]] Arguments polluting(std::size_t rank) const {
    const AttackMix& mix = options_.attack;
    Arguments arguments{lab_,          "pollute",
                        "--attack",    std::string(mix.plan_of(rank).name()),
                        "--lie-share", fixed_point(mix.lie_share, 9),
                        "--start",     fixed_point(to_seconds(mix.start), 9)};
    if (!mix.colludes) return arguments;
    for (const Tactic tactic : mix.tactics)
      arguments.insert(arguments.end(), {"--tactics", std::string(kTacticNames.at(raw(tactic)))});
    for (const Member& ally : std::span(members_).last(options_.polluters))
      arguments.insert(arguments.end(), {"--ally", ally.result.nodes.front()});
    // Without the flag, it is in the seed's zone.
    if (const std::string zone = false_zone(rank, ""); mix.uses(Tactic::kZones) && !zone.empty())
      arguments.insert(arguments.end(), {"--zone", zone});
    return arguments;
  }

  void create_identities() {
    status_.show("creating identities");
    std::deque<Child> makers;
    for (const Member& member : members_)
      makers.emplace_back(Arguments{product_, "id", "--state-dir", state_of(member)});
    for (std::size_t i = 0; i < members_.size(); ++i)
      members_[i].result.nodes = {await_line(makers[i], "make an identity")};
  }

  // In another process, which can be ended in mid-file.
  [[nodiscard]] std::string digest_of(const std::string& file) const {
    Child hasher({lab_, "hash", "--", std::filesystem::absolute(file)});
    const std::string line = await_line(hasher, "compare the copies");
    return line.substr(line.starts_with('\\') ? 1 : 0, 2 * sizeof(Digest));
  }

  void start(std::size_t index, Arguments arguments, const Arguments& operands = {}) {
    Member& member = members_[index];
    const bool lies = member.result.role == Role::kPolluter;
    member.result.backend = lies ? "cpu" : options_.backends[index % options_.backends.size()];
    arguments.insert(arguments.end(),
                     {"--state-dir", state_of(member), "--listen", "127.0.0.1:0", "--no-discovery",
                      "--config", "/dev/null", "--json", "--backend", member.result.backend});
    arguments.insert(arguments.end(), options_.peer_flags.begin(), options_.peer_flags.end());
    arguments.insert(arguments.end(), operands.begin(), operands.end());
    member.process = std::make_unique<Child>(arguments, Arguments{"FRESHET_LINK=" + link_});
  }

  void listen_to_all() {
    std::this_thread::sleep_for(kPollInterval);
    throw_if_interrupted();
    for (Member& member : members_) {
      if (member.process) member.listen();
    }
  }

  const JsonLine& await_greeting(const Member& member) {
    status_.show(fmt::format("starting the {}", member.result.name));
    while (!member.greeting) {
      if (member.ended) throw Error(fmt::format("{} failed: {}", member.result.name, member.result.failure));
      if (members_.front().ended)
        throw Error(fmt::format("seed failed: {}", members_.front().result.failure));
      listen_to_all();
    }
    return *member.greeting;
  }

  void await_fetchers() {
    tools::RateMeter rate;
    std::uint64_t most_bytes = 0;
    tools::Stopwatch progress;
    for (std::size_t running = 1; running > 0 && progress.since_change(most_bytes) < kStallTimeout;) {
      listen_to_all();
      running = 0;
      std::uint64_t bytes = 0;
      for (std::size_t i = 1; i <= options_.fetchers; ++i) {
        running += members_[i].ended || members_[i].has_finished ? 0 : 1;
        bytes += static_cast<std::uint64_t>(members_[i].result.figures.number("bytes"));
      }
      most_bytes = std::max(most_bytes, bytes);
      status_.show(tools::format_progress(bytes, size_ * options_.fetchers, rate.update(Clock::now(), bytes),
                                          fmt::format("{} fetching", running), tools::StatusLine::columns()));
    }
  }

  std::vector<PeerResult> stop_and_collect() {
    status_.show("comparing the copies");
    std::vector<PeerResult> results;
    for (Member& member : members_) {
      member.process->signal(SIGTERM);
      member.process->wait(kStopTimeout);
      member.listen();
      if (member.result.role == Role::kPolluter && member.process->exit_status() == 128 + SIGTERM)
        member.result.failure.clear();  // It was still starting.
      PeerResult& result = results.emplace_back(member.result);
      result.peak_memory_bytes = member.process->peak_memory_bytes();
      if (result.role == Role::kSeed) result.sha256 = digest_of(source_);
      if (result.role == Role::kFetcher && result.failure.empty()) result.sha256 = digest_of(copy_of(member));
    }
    status_.clear();
    return results;
  }

  const SwarmOptions& options_;
  std::string product_ = sibling_program("freshet");
  std::string lab_ = sibling_program("freshet-lab");
  TemporaryFolder folder_;
  std::string source_;
  std::string link_;  // Empty until the seed has printed it.
  std::uint64_t size_ = 0;
  std::vector<Member> members_;  // The seed, the fetchers, the polluters.
  tools::StatusLine status_;
};

}  // namespace

void run_swarm(const SwarmOptions& options) {
  // Unwinding, unlike dying, removes the copies.
  defer_stop_signals();
  const std::vector<PeerResult> results = Swarm(options).run();
  exit_on_stop_signals();
  print_results(results, options.json);
  const std::string verdict = judge_results(results);
  if (!options.json) print_line(fmt::format("\n{}", verdict));
}

}  // namespace freshet::lab
