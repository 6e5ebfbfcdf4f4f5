#include "tools/common/command_line.hpp"
#include "tools/lab/bench/bench.hpp"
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
  limit_to(backend_choices(), command
                                  .add_option("--backend", options.backends,
                                              "A list such as gpu,cpu is dealt out in turn, from the seed on")
                                  ->delimiter(',')
                                  ->allow_extra_args(false));
  limit_to(coding_choices(), pass_on(command, "--coding", options.peer_flags, "For every peer"));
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
  add_choice(command, "--attack", options.attack, Choices<Attack>{{"random", Attack::kRandom}},
             "How to lie (default: random)");
  add_peer_flags(command, options.peer);
  command.callback([&options] { pollute(options); });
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
  HashOptions hash_options;
  add_swarm(app, swarm_options);
  add_pollute(app, pollute_options);
  add_hash(app, hash_options);
#ifdef FRESHET_BENCHMARKS
  freshet::bench::Options bench_options;
  add_bench(app, bench_options);
#endif
  return freshet::tools::run_command_line(app, argc, argv);
}
