#include <charconv>
#include <cmath>

#include "daemon/base/units.hpp"
#include "tools/common/command_line.hpp"
#include "tools/lab/bench/bench.hpp"
#include "tools/lab/defend.hpp"
#include "tools/lab/hash.hpp"
#include "tools/lab/pollute.hpp"
#include "tools/lab/sim/command.hpp"
#include "tools/lab/sim/scenario_file.hpp"
#include "tools/lab/swarm/swarm.hpp"
#include "tools/research/ciphers/flags.hpp"
#include "tools/research/compress/flags.hpp"
#include "tools/research/fhe/flags.hpp"

namespace freshet::lab {
namespace {

using namespace freshet::tools;

// A flag that the swarm's seed gets as it was typed.
CLI::Option* pass_on(CLI::App& command, const std::string& flag, std::vector<std::string>& flags,
                     const std::string& help) {
  return command
      .add_option_function<std::string>(
          flag, [&flags, flag](const std::string& value) { flags.insert(flags.end(), {flag, value}); }, help)
      ->type_name("");
}

// The same for a setting, which is checked here and not only once a peer has started.
void pass_on_setting(CLI::App& command, const std::string& key, std::vector<std::string>& flags) {
  const Setting& setting = *std::ranges::find(all_settings(), key, &Setting::key);
  const auto check_and_keep = [&setting, &flags](const std::string& value) {
    PeerOptions unused;
    set_from_flag(setting, unused, value);
    flags.insert(flags.end(), {setting.flag, value});
  };
  command.add_option_function<std::string>(setting.flag, check_and_keep, "Pass this setting to every peer")
      ->option_text(setting.placeholder);
}

Defence parse_defence(const std::string& text) {
  const std::optional<Defence> defence = Defence::parse(text);
  if (!defence)
    throw CLI::ValidationError("--defence", text + " is not none, batch, each or such as sample:0.1");
  return *defence;
}

template <class Target>
CLI::Option* add_defence(CLI::App& command, Target& target, const std::string& help) {
  return command
      .add_option_function<std::string>(
          "--defence,--defense", [&target](const std::string& text) { target = parse_defence(text); }, help)
      ->option_text("none|sample:P|batch|each");
}

// CLI::Range lets a NaN through.
CLI::Option* add_number(CLI::App& command, const std::string& flag, double most,
                        const std::function<void(double)>& set, const std::string& help) {
  const auto check_and_set = [flag, most, set](double value) {
    if (std::isnan(value) || value < 0 || value > most)
      throw CLI::ValidationError(flag, "it must be from 0 to " + fixed_point(most, 0));
    set(value);
  };
  return command.add_option_function<double>(flag, check_and_set, help);
}

void add_seconds(CLI::App& command, const std::string& flag, Duration& target, const std::string& help,
                 double most = kMaxSeconds) {
  add_duration(command, flag, most, [&target](double seconds) { target = from_seconds(seconds); }, help);
}

void add_attack_flags(CLI::App& command, AttackPlan& plan) {
  Choices<Attack> attacks;
  for (const std::string_view name : kAttackNames) attacks.emplace_back(name, parse_attack(name).value());
  add_choice(command, "--attack", plan.attack, attacks, "Lie in this way (default: random)");
  add_number(
      command, "--lie-share", 1, [&plan](double share) { plan.lie_share = share; },
      "Lie this often, from 0 to 1 (default: 1)")
      ->type_name("P");
  add_seconds(command, "--start", plan.start, "Be honest for this long first, such as 30s (default: 0)");
}

void add_swarm(CLI::App& app, SwarmOptions& options) {
  constexpr std::size_t kMaxPeers = 64;
  CLI::App& command =
      *app.add_subcommand("swarm", "Run a seed, fetchers and polluters on loopback, and compare the copies");
  command.add_option("FILE", options.file, "The file to share (default: random bytes)")->type_name("");
  command
      .add_option("--megabytes", options.random_megabytes,
                  "Share this many megabytes of random bytes (default: 64)")
      ->check(CLI::Range(0, 1'000'000))
      ->option_text("N");
  command.add_option("--fetchers", options.fetchers, "Start this many fetchers (default: 4)")
      ->check(CLI::Range(std::size_t{1}, kMaxPeers))
      ->option_text("N");
  command.add_option("--polluters", options.polluters, "Start this many polluters (default: 1)")
      ->check(CLI::Range(std::size_t{0}, kMaxPeers))
      ->option_text("N");
  add_attack_flags(command, options.plan);
  add_defence(command, options.defence,
              "Run the lab's fetchers, which report pollution, in place of freshet");
  limit_to(backend_choices(),
           command
               .add_option("--backend", options.backends,
                           "Give these backends to the peers in turn, the seed first, such as gpu,cpu")
               ->delimiter(',')
               ->allow_extra_args(false));
  for (const char* key : {"coding", "up_limit", "down_limit", "gpu", "gpu_memory", "verify"})
    pass_on_setting(command, key, options.peer_flags);
  limit_to(group_choices(), pass_on(command, "--group", options.seed_flags, "Pass this flag to the seed"));
  limit_to(generator_choices(),
           pass_on(command, "--generators", options.seed_flags, "Pass this flag to the seed"));
  pass_on(command, "--block-words", options.seed_flags, "Pass this flag to the seed")
      ->check(CLI::Range(std::size_t{1}, kMaxBlockWords))
      ->option_text("M");
  pass_on(command, "--generation-blocks", options.seed_flags, "Pass this flag to the seed")
      ->check(CLI::Range(std::size_t{1}, kMaxGenerationBlocks))
      ->option_text("N");
  command.add_flag("--json", options.json, "Print one JSON object for each peer");
  command.callback([&options] { run_swarm(options); });
}

void add_pollute(CLI::App& app, PolluteOptions& options) {
  CLI::App& command =
      *app.add_subcommand("pollute", "Join a test swarm of your own as a lying peer, until stopped");
  const CLI::Option* link = add_link_argument(command);
  add_attack_flags(command, options.plan);
  add_peer_flags(command, options.peer);
  run_configured(command, options.peer, [&options, link] {
    options.link = take_link(*link);
    pollute(options);
  });
}

void add_defend(CLI::App& app, DefendOptions& options) {
  CLI::App& command = *app.add_subcommand(
      "defend", "Fetch under a chosen defence until stopped, and count the pollution that got past");
  const CLI::Option* link = add_link_argument(command);
  command.add_option("-o,--output", options.output, "Create the copy here")->required()->type_name("PATH");
  command
      .add_option("--truth", options.truth, "Judge packets by this file, which is the one that was seeded")
      ->required()
      ->type_name("FILE");
  add_defence(command, options.defence, "Check combinations in this way (default: batch)");
  add_peer_flags(command, options.peer);
  run_configured(command, options.peer, [&options, link] {
    options.link = take_link(*link);
    defend(options);
  });
}

// In decimal only: CLI11 would read 010 as eight, and -1 as a huge number.
std::uint64_t parse_count(const std::string& flag, const std::string& text, std::uint64_t least,
                          std::uint64_t most) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc{} || end != text.data() + text.size() || count < least || count > most)
    throw CLI::ValidationError(flag,
                               fmt::format("{} is not a whole number from {} to {}", text, least, most));
  return count;
}

CLI::Option* add_count(CLI::App& command, const std::string& flag, std::uint64_t least, std::uint64_t most,
                       const std::function<void(std::uint64_t)>& set, const std::string& help) {
  const auto parse = [=](const std::string& text) { set(parse_count(flag, text, least, most)); };
  return command.add_option_function<std::string>(flag, parse, help)->type_name("N");
}

CLI::Option* add_list(CLI::App& command, const std::string& flag,
                      const std::function<void(const std::vector<std::string>&)>& set,
                      const std::string& help) {
  return command.add_option_function<std::vector<std::string>>(flag, set, help)
      ->delimiter(',')
      ->allow_extra_args(false);
}

void add_rate(CLI::App& command, const std::string& flag, const std::function<void(double)>& set,
              const std::string& help) {
  const auto parse = [=](const std::string& text) {
    if (const auto ambiguity = find_rate_ambiguity(text)) throw CLI::ValidationError(flag, *ambiguity);
    const std::optional<double> rate = parse_rate(text);
    if (!rate) throw CLI::ValidationError(flag, fmt::format("{} is not {}", text, kRateWanted));
    set(*rate);
  };
  command.add_option_function<std::string>(flag, parse, help)->type_name("RATE");
}

// --<prefix>up and --<prefix>down.
void add_link_flags(CLI::App& command, const std::string& prefix, const std::string& whose,
                    const std::function<void(double LinkRates::*, double)>& set) {
  const auto add = [&](const std::string& direction, double LinkRates::* member) {
    add_rate(command, fmt::format("--{}{}", prefix, direction), std::bind_front(set, member),
             fmt::format("Set the rate of {} {}link (default: 100mbit)", whose, direction));
  };
  add("up", &LinkRates::up);
  add("down", &LinkRates::down);
}

void add_rack_flags(CLI::App& command, Racks& racks) {
  add_count(
      command, "--racks", 1, kMaxSimulatedPeers, [&racks](std::uint64_t count) { racks.count = count; },
      "Spread the hosts over N racks, with the seed in the first (default: 1)");
  add_rate(
      command, "--trunk", [&racks](double rate) { racks.trunk = rate; },
      "Set the rate of each rack's link to the core switch (default: 100mbit)");
  add_choice(command, "--zones", racks.zones, zone_label_choices(),
             "Choose the zones that the hosts are given (default: racks)");
}

void add_content_flags(CLI::App& command, Scenario& scenario) {
  const auto set_size = [&scenario](const std::string& text) {
    const std::optional<std::uint64_t> bytes = parse_content_size(text);
    if (!bytes) throw CLI::ValidationError("--size", fmt::format("{} is not {}", text, kSizeWanted));
    scenario.bytes = *bytes;
  };
  command.add_option_function<std::string>("--size", set_size, "Share a file of this size (default: 64MiB)")
      ->type_name("SIZE");
  add_choice(command, "--coding", scenario.coding, coding_choices(),
             "Choose what peers send; defences differ most under dense (default: adaptive)");
  add_count(
      command, "--generation-blocks", 1, kMaxGenerationBlocks,
      [&scenario](std::uint64_t blocks) { scenario.generation_blocks = static_cast<std::uint32_t>(blocks); },
      "Mix blocks together in groups of N (default: 32)");
}

void add_network_flags(CLI::App& command, Scenario& scenario) {
  add_count(
      command, "--peers", 1, kMaxSimulatedPeers,
      [&scenario](std::uint64_t count) { scenario.fetchers = {{count, scenario.fetchers.front().link}}; },
      "Simulate N honest fetchers, all like the scenario's first group (default: 8)");
  add_link_flags(command, "", "every fetcher's", [&scenario](double LinkRates::* direction, double rate) {
    for (PeerGroup& group : scenario.fetchers) group.link.*direction = rate;
  });
  add_link_flags(command, "seed-", "the seed's", [&scenario](double LinkRates::* direction, double rate) {
    scenario.seed_link.*direction = rate;
  });
  add_seconds(command, "--delay", scenario.delay, "Set the one-way delay through a switch (default: 0.1ms)",
              kMaxDelaySeconds);
  add_rack_flags(command, scenario.racks);
  add_count(
      command, "--cores", 1, kMaxCores,
      [&scenario](std::uint64_t count) { scenario.cores = static_cast<unsigned>(count); },
      "Give each host N cores (default: 4)");
  add_count(
      command, "--attackers", 0, kMaxSimulatedPeers,
      [&scenario](std::uint64_t count) { scenario.attackers.count = count; },
      "Add N attackers to the fetchers (default: 0)");
  add_link_flags(
      command, "attacker-", "every attacker's",
      [&scenario](double LinkRates::* direction, double rate) { scenario.attackers.link.*direction = rate; });
  add_attack_flags(command, scenario.attack);
}

void add_churn_flags(CLI::App& command, Scenario& scenario) {
  const auto set_deaths = [&scenario](std::uint64_t count) {
    scenario.deaths = count;
    scenario.victims.clear();
  };
  const auto set_victims = [&scenario](const std::vector<std::string>& texts) {
    scenario.deaths = texts.size();
    scenario.victims.clear();
    for (const std::string& text : texts)
      scenario.victims.push_back(parse_count("--victims", text, 0, kMaxSimulatedPeers));
  };
  add_seconds(command, "--join-within", scenario.join_within,
              "Start the peers at random moments within this time (default: 0)", kMaxJoinSeconds);
  CLI::Option* deaths = add_count(command, "--deaths", 0, kMaxSimulatedPeers, set_deaths,
                                  "Kill N fetchers, drawn at random (default: 0)");
  add_list(command, "--victims", set_victims, "Kill these fetchers, counted from 0")
      ->option_text("N,...")
      ->excludes(deaths);
  add_count(
      command, "--leave-when-safe", 0, kMaxLosses,
      [&scenario](std::uint64_t losses) { scenario.leave_when_safe = losses; },
      "Have the seed leave once any K fetchers could be lost, and kill fetchers only then")
      ->type_name("K");
}

void add_simulate(CLI::App& app, SimulateOptions& options) {
  Experiment& experiment = options.experiment;
  const auto set_defences = [&experiment](const std::vector<std::string>& texts) {
    experiment.defences.clear();
    for (const std::string& text : texts) experiment.defences.push_back(parse_defence(text));
  };
  CLI::App& command =
      *app.add_subcommand("simulate", "Run a swarm in virtual time, and compare defences against pollution");
  // CLI11 applies options in the order of their declaration, so those below override the file.
  command
      .add_option_function<std::string>(
          "SCENARIO", [&experiment](const std::string& path) { experiment = read_scenario_file(path); },
          "A TOML file, such as config/pollution.toml; flags override it")
      ->type_name("");
  add_content_flags(command, experiment.scenario);
  add_network_flags(command, experiment.scenario);
  add_churn_flags(command, experiment.scenario);
  add_list(command, "--defence,--defense", set_defences,
           "Run once under each of these: none, sample:P, batch or each (default: batch)")
      ->option_text("NAME,...");
  add_count(
      command, "--random-seed", 0, UINT64_MAX,
      [&experiment](std::uint64_t seed) { experiment.scenario.random_seed = seed; },
      "Seed the random numbers; the same seed gives the same run (default: 1)");
  add_number(
      command, "--most-floors", kMaxFloors,
      [&experiment](double floors) { experiment.scenario.most_floors = floors; },
      "End a run after X times the least possible time, plus 10 seconds (default: 20)")
      ->type_name("X");
  command.add_option("--title", experiment.title, "Give the report this title")->type_name("TEXT");
  command.add_option("--report", options.report, "Write an HTML page with charts")->type_name("FILE");
  command.add_option("--chart", options.chart, "Write the chart of polluted peers as SVG")->type_name("FILE");
  command.add_option("--csv", options.samples_csv, "Write the totals over time")->type_name("FILE");
  command.add_option("--fetchers-csv", options.fetchers_csv, "Write a row for each fetcher")
      ->type_name("FILE");
  command.add_flag("--json", options.json, "Print JSON events in place of the table");
  command.callback([&options] {
    if (const std::optional<std::string> conflict = find_conflict(options.experiment))
      throw CLI::ValidationError(*conflict);
    run_simulations(options);
  });
}

void add_hash(CLI::App& app, HashOptions& options) {
  CLI::App& command = *app.add_subcommand("hash", "Print digests of files, as sha256sum does");
  command.add_option("FILE", options.files, "The files to hash (default: standard input)")->type_name("");
  CLI::Option* parsha = command.add_flag("--parsha256", options.parsha, "Use PARSHA-256 instead of SHA-256");
  command
      .add_option("-T", options.params.max_height,
                  fmt::format("Limit the tree to this height (default: {})", options.params.max_height))
      ->check(CLI::Range(1U, ~0U))
      ->option_text("N")
      ->needs(parsha);
  command.add_option("-l", options.params.iv_bits, "Use an IV of this many bits (default: 0)")
      ->check(CLI::IsMember({0, 128, 256}))
      ->needs(parsha);
  command.callback([&options] { hash_files(options); });
}

#ifdef FRESHET_BENCHMARKS
void add_bench(CLI::App& app, bench::Options& options) {
  CLI::App& command = *app.add_subcommand("bench", "Measure the code that the daemon runs");
  command.add_option("NAME", options.names, "The benchmarks to run (default: all that the backend has)")
      ->check(CLI::IsMember(bench::names()))
      ->option_text("...");
  command.add_flag("--json", options.json, "Print one JSON object for each benchmark");
  run_on_backend(command, [&options](const BackendOptions& backend) {
    options.backend = backend;
    bench::run(options);
  });
}
#endif

}  // namespace
}  // namespace freshet::lab

int main(int argc, char** argv) {
  using namespace freshet::lab;
  const freshet::tools::Program program("freshet-lab", argc, argv, is_cipher_key);
  CLI::App app(
      "Freshet's laboratory: test swarms, attacks, a simulator, the papers' algorithms and benchmarks.",
      program.name());
  SwarmOptions swarm_options;
  PolluteOptions pollute_options;
  DefendOptions defend_options;
  SimulateOptions simulate_options;
  HashOptions hash_options;
  add_swarm(app, swarm_options);
  add_pollute(app, pollute_options);
  add_defend(app, defend_options);
  add_simulate(app, simulate_options);
  add_hash(app, hash_options);
  add_crypt(app);
  add_compress(app);
  add_fhe(app);
#ifdef FRESHET_BENCHMARKS
  freshet::bench::Options bench_options;
  add_bench(app, bench_options);
#endif
  return freshet::tools::run_command_line(app, program);
}
