#include "tools/common/command_line.hpp"
#include "tools/lab/bench/bench.hpp"
#include "tools/lab/bench/profile_bench.hpp"
#include "tools/lab/defend.hpp"
#include "tools/lab/hash.hpp"
#include "tools/lab/output_file.hpp"
#include "tools/lab/pollute.hpp"
#include "tools/lab/serve/command.hpp"
#include "tools/lab/sim/command.hpp"
#include "tools/lab/sim/profile_file.hpp"
#include "tools/lab/sim/scenario_file.hpp"
#include "tools/lab/sim/value_text.hpp"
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

// `take` throws UsageError for a wrong value.
CLI::Option* add_text(CLI::App& command, const std::string& flag, std::string_view placeholder,
                      std::string_view help, const std::function<void(const std::string&)>& take) {
  const auto parse = [=](const std::string& text) {
    try {
      take(text);
    } catch (const UsageError& error) {
      throw CLI::ValidationError(flag.substr(0, flag.find(',')), error.what());
    }
  };
  CLI::Option* option = command.add_option_function<std::string>(flag, parse, std::string(help));
  option->option_text(std::string(placeholder));
  // A list may also be given as several flags.
  return placeholder.ends_with("...")
             ? option->multi_option_policy(CLI::MultiOptionPolicy::Join)->delimiter(',')
             : option;
}

template <class Target>
void add_defence(CLI::App& command, Target& target, std::string_view help) {
  add_text(command, "--defence,--defense", "none|sample:P|batch|each", help,
           [&target](const std::string& text) { target = parse_defence(text); });
}

// `edit` is given what sets the value in a scenario.
using EditScenario = std::function<void(const std::function<void(Scenario&)>&)>;

void add_scenario_flag(CLI::App& command, const ScenarioSetting& setting, const EditScenario& edit) {
  const std::string flag = fmt::format("--{}", setting.key);
  const auto set = [&setting, edit](const std::string& text) {
    edit([&](Scenario& scenario) { setting.set(scenario, text); });
  };
  if (setting.placeholder.empty()) {
    command.add_flag_function(
        flag, [set](std::int64_t count) { set(count > 0 ? "true" : "false"); }, std::string(setting.help));
  } else {
    add_text(command, flag, setting.placeholder, setting.help, set);
  }
}

// Real attackers take these as simulated ones do.
void add_attack_flags(CLI::App& command, AttackMix& mix, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    add_scenario_flag(command, *find_scenario_setting(key), [&mix](const auto& set) {
      Scenario scenario{.attack = mix};
      set(scenario);
      mix = scenario.attack;
    });
  }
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
  add_attack_flags(command, options.attack, {"attack", "lie-share", "start", "collude", "tactics"});
  command.get_option("--tactics")->needs("--collude");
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
  add_text(command, "--attack", join(kAttackNames, "|"), "Lie in this way (default: random)",
           [&options](const std::string& name) {
             options.attack.kinds = {static_cast<Attack>(to_index(name, kAttackNames))};
           });
  add_attack_flags(command, options.attack, {"lie-share", "start", "tactics"});
  CLI::Option* allies =
      add_text(command, "--ally", "ID,...", "Collude with these nodes; give each of them the same list",
               [&options](const std::string& list) { options.allies = parse_allies(list); });
  command.get_option("--tactics")->needs(allies);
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

void add_experiment_flags(CLI::App& command, Experiment& experiment) {
  for (const ScenarioSetting& setting : scenario_settings()) {
    add_scenario_flag(command, setting, [&experiment, &setting](const auto& set) {
      set(experiment.scenario);
      std::erase_if(experiment.sweeps, [&setting](const Sweep& sweep) { return sweep.setting == &setting; });
    });
  }
  command.get_option("--victims")->excludes("--deaths");
  command.get_option("--attackers")->excludes("--attacker-share");
  add_text(command, "--defence,--defense", "NAME,...",
           "Run under each of these: none, sample:P, batch or each (default: batch)",
           [&experiment](const std::string& list) { experiment.defences = parse_defences(list); });
  const auto set_sweeps = [&experiment](const std::vector<std::string>& texts) {
    experiment.sweeps.clear();
    try {
      for (const std::string& text : texts) experiment.sweeps.push_back(Sweep::parse(text));
    } catch (const UsageError& error) {
      throw CLI::ValidationError("--sweep", error.what());
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--sweep", set_sweeps, "Run at each of these values of the flag named KEY; give it once or twice")
      ->allow_extra_args(false)
      ->option_text("KEY=A,B");
  add_text(command, "--repeat", "N", "Make each run N times, with random seeds that count up (default: 1)",
           [&experiment](const std::string& text) { experiment.repeat = to_count(text, 1, kMaxRuns); });
}

void add_simulate(CLI::App& app, SimulateOptions& options) {
  Experiment& experiment = options.experiment;
  CLI::App& command =
      *app.add_subcommand("simulate", "Run a swarm in virtual time, and compare defences against pollution");
  // CLI11 applies options in the order of their declaration, so those below override the file.
  command
      .add_option_function<std::string>(
          "SCENARIO", [&experiment](const std::string& path) { experiment = read_scenario_file(path); },
          "A TOML file, such as config/pollution.toml; flags override it")
      ->type_name("");
  add_experiment_flags(command, experiment);
  add_text(command, "--jobs", "N", "Use at most N cores (default: all)", [&options](const std::string& text) {
    options.jobs = static_cast<unsigned>(to_count(text, 1, kMaxCores));
  });
  command.add_option("--title", experiment.title, "Give the report this title")->type_name("TEXT");
  command.add_option("--report", options.report, "Write an HTML page with charts")->type_name("FILE");
  command.add_option("--chart", options.chart, "Write the main chart as SVG")->type_name("FILE");
  command.add_option("--csv", options.samples_csv, "Write the totals over time")->type_name("FILE");
  command.add_option("--fetchers-csv", options.fetchers_csv, "Write a row for each fetcher")
      ->type_name("FILE");
  command.add_option("--summary-csv", experiment.summary_csv, "Write a row for each run and defence")
      ->type_name("FILE");
  command.add_flag("--json", options.json, "Print JSON events in place of the table");
  command.callback([&options] {
    if (const std::optional<std::string> conflict = find_conflict(options.experiment))
      throw CLI::ValidationError(*conflict);
    run_simulations(options);
  });
}

void add_serve(CLI::App& app, Endpoint& listen) {
  CLI::App& command = *app.add_subcommand(
      "serve", "Serve the workbench: attacks, ciphers and the papers' comparisons, in a browser");
  listen = parse_loopback_address("127.0.0.1:0");
  add_text(command, "--listen", "ADDR:PORT",
           "Listen at this loopback address (default: 127.0.0.1 and any free port)",
           [&listen](const std::string& text) { listen = parse_loopback_address(text); });
  run_on_backend(command, [&listen](const BackendOptions& backend) { serve(listen, backend); });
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
  CLI::Option* json = command.add_flag("--json", options.json, "Print one JSON object for each benchmark");
  const CLI::Option* profile =
      command.add_option("--save-profile")
          ->description("Measure only what checks cost, and save that for `simulate --profile`")
          ->type_name("FILE")
          ->excludes(json, "NAME");
  run_on_backend(command, [&options, profile](const BackendOptions& backend) {
    options.backend = backend;
    if (profile->count() == 0) return bench::run(options);
    const OutputFile file(profile->results().front());
    const std::string text = profile_text(bench::measure_profile(backend));
    file.write([&text](std::ostream& out) { out << text; });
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
  freshet::Endpoint workbench_address;
  HashOptions hash_options;
  add_swarm(app, swarm_options);
  add_pollute(app, pollute_options);
  add_defend(app, defend_options);
  add_simulate(app, simulate_options);
  add_serve(app, workbench_address);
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
