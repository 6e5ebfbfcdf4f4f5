#include "tools/common/command_line.hpp"
#include "tools/lab/bench/bench.hpp"
#include "tools/lab/defend.hpp"
#include "tools/lab/hash.hpp"
#include "tools/lab/pollute.hpp"
#include "tools/lab/swarm/swarm.hpp"

namespace freshet::lab {
namespace {

using namespace freshet::tools;

// A flag that the swarm's peers get as it was typed.
CLI::Option* pass_on(CLI::App& command, const std::string& flag, std::vector<std::string>& flags,
                     const std::string& help) {
  return command
      .add_option_function<std::string>(
          flag, [&flags, flag](const std::string& value) { flags.insert(flags.end(), {flag, value}); }, help)
      ->type_name("");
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
          "--defence", [&target](const std::string& text) { target = parse_defence(text); }, help)
      ->option_text("none|sample:P|batch|each");
}

// CLI::Range lets a NaN through.
CLI::Option* add_number(CLI::App& command, const std::string& flag, double most,
                        const std::function<void(double)>& set, const std::string& help) {
  const auto check_and_set = [flag, most, set](double value) {
    if (!(value >= 0 && value <= most))
      throw CLI::ValidationError(flag, "it must be from 0 to " + fixed_point(most, 0));
    set(value);
  };
  return command.add_option_function<double>(flag, check_and_set, help);
}

void add_seconds(CLI::App& command, const std::string& flag, Duration& target, const std::string& help) {
  constexpr double kMostSeconds = 86'400;
  add_number(
      command, flag, kMostSeconds, [&target](double seconds) { target = from_seconds(seconds); }, help)
      ->type_name("SECONDS");
}

void add_attack_flags(CLI::App& command, AttackPlan& plan) {
  Choices<Attack> attacks;
  for (const std::string_view name : kAttackNames) attacks.emplace_back(name, parse_attack(name).value());
  add_choice(command, "--attack", plan.attack, attacks, "How to lie (default: random)");
  add_number(
      command, "--lie-share", 1, [&plan](double share) { plan.lie_share = share; },
      "How often to lie, from 0 to 1 (default: 1)")
      ->type_name("P");
  add_seconds(command, "--start", plan.start, "Be honest for so long first (default: 0)");
}

void add_swarm(CLI::App& app, SwarmOptions& options) {
  constexpr std::size_t kMostPeers = 64;
  CLI::App& command =
      *app.add_subcommand("swarm", "Run a seed, fetchers and polluters on loopback, and compare the copies");
  command.add_option("FILE", options.file, "What to share (default: random bytes)")->type_name("");
  command.add_option("--megabytes", options.random_megabytes, "The size of the random file (default: 64)")
      ->check(CLI::Range(0, 1'000'000));
  command.add_option("--fetchers", options.fetchers, "Default: 4")
      ->check(CLI::Range(std::size_t{1}, kMostPeers));
  command.add_option("--polluters", options.polluters, "Default: 1")
      ->check(CLI::Range(std::size_t{0}, kMostPeers));
  add_attack_flags(command, options.plan);
  add_defence(command, options.defence,
              "Run the lab's fetchers, which report pollution, in place of freshet");
  limit_to(backend_choices(), command
                                  .add_option("--backend", options.backends,
                                              "A list such as gpu,cpu is dealt out in turn, from the seed on")
                                  ->delimiter(',')
                                  ->allow_extra_args(false));
  limit_to(coding_choices(), pass_on(command, "--coding", options.peer_flags, "For every peer"));
  pass_on(command, "--up-limit", options.peer_flags, "For every peer");
  pass_on(command, "--down-limit", options.peer_flags, "For every peer");
  pass_on(command, "--gpu", options.peer_flags, "For every peer");
  pass_on(command, "--gpu-memory", options.peer_flags, "For every peer");
  limit_to(verify_choices(), pass_on(command, "--verify", options.peer_flags, "For every peer"));
  limit_to(group_choices(), pass_on(command, "--group", options.seed_flags, "For the seed"));
  limit_to(generator_choices(), pass_on(command, "--generators", options.seed_flags, "For the seed"));
  pass_on(command, "--block-words", options.seed_flags, "For the seed")
      ->check(CLI::Range(std::size_t{1}, kMaxBlockWords));
  pass_on(command, "--generation-blocks", options.seed_flags, "For the seed")
      ->check(CLI::Range(std::size_t{1}, kMaxGenerationBlocks));
  command.add_flag("--json", options.json, "Print one JSON object a peer");
  command.callback([&options] { run_swarm(options); });
}

void add_pollute(CLI::App& app, PolluteOptions& options) {
  CLI::App& command =
      *app.add_subcommand("pollute", "Join a test swarm of your own as a lying peer, until stopped");
  command.add_option("LINK", options.link, "What `freshet seed` printed")->required()->type_name("");
  add_attack_flags(command, options.plan);
  add_peer_flags(command, options.peer);
  command.callback([&options] { pollute(options); });
}

void add_defend(CLI::App& app, DefendOptions& options) {
  CLI::App& command = *app.add_subcommand(
      "defend", "Fetch under a chosen defence until stopped, and count the pollution that got past");
  command.add_option("LINK", options.link, "What `freshet seed` printed")->required()->type_name("");
  command.add_option("-o,--output", options.output, "What to create")->required()->type_name("PATH");
  command.add_option("--truth", options.truth, "The file that was seeded, to judge by")
      ->required()
      ->type_name("FILE");
  add_defence(command, options.defence, "Default: batch");
  add_peer_flags(command, options.peer);
  command.callback([&options] { defend(options); });
}

void add_hash(CLI::App& app, HashOptions& options) {
  CLI::App& command = *app.add_subcommand("hash", "Print digests of files, as sha256sum does");
  command.add_option("FILE", options.files, "Default: standard input")->type_name("");
  CLI::Option* parsha = command.add_flag("--parsha256", options.parsha, "PARSHA-256 instead of SHA-256");
  command
      .add_option("-T", options.params.max_height,
                  concat("The greatest tree height (default: ", options.params.max_height, ")"))
      ->check(CLI::Range(1U, ~0U))
      ->needs(parsha);
  command.add_option("-l", options.params.iv_bits, "Bits of IV (default: 0)")
      ->check(CLI::IsMember({0, 128, 256}))
      ->needs(parsha);
  command.callback([&options] { hash_files(options); });
}

#ifdef FRESHET_BENCHMARKS
void add_bench(CLI::App& app, bench::Options& options) {
  CLI::App& command = *app.add_subcommand("bench", "Measure the code that the daemon runs");
  command.add_option("NAME", options.names, "Default: all that the backend has")
      ->check(CLI::IsMember(bench::names()))
      ->option_text("...");
  add_backend_flags(command, options.backend);
  command.add_flag("--json", options.json, "Print one JSON object a benchmark");
  command.callback([&options] { bench::run(options); });
}
#endif

}  // namespace
}  // namespace freshet::lab

int main(int argc, char** argv) {
  using namespace freshet::lab;
  CLI::App app("Freshet's laboratory: test swarms, attacks, digests and benchmarks.", "freshet-lab");
  SwarmOptions swarm_options;
  PolluteOptions pollute_options;
  DefendOptions defend_options;
  HashOptions hash_options;
  add_swarm(app, swarm_options);
  add_pollute(app, pollute_options);
  add_defend(app, defend_options);
  add_hash(app, hash_options);
#ifdef FRESHET_BENCHMARKS
  freshet::bench::Options bench_options;
  add_bench(app, bench_options);
#endif
  return freshet::tools::run_command_line(app, argc, argv);
}
