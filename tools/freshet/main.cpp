#include "tools/common/command_line.hpp"
#include "tools/freshet/commands.hpp"

namespace freshet::tools {
namespace {

void add_seed(CLI::App& app, SeedOptions& options) {
  CLI::App& command =
      *app.add_subcommand("seed", "Print the link of a file or folder, and serve it until stopped");
  command.add_option("PATH", options.path, "What to share")->required()->type_name("");
  add_peer_flags(command, options.peer);
  add_choice(command, "--group", options.publish.group, group_choices(),
             "The hash's group (default: ristretto255)");
  add_choice(command, "--generators", options.generators, generator_choices(),
             "Default: public with a GPU; otherwise publisher, which a CPU hashes at disk speed");
  command
      .add_option("--block-words", options.publish.block_words,
                  "Words of 31 bytes in a block (default: 2048)")
      ->check(CLI::Range(std::size_t{1}, kMaxBlockWords));
  command
      .add_option("--generation-blocks", options.publish.generation_blocks,
                  "Blocks that are mixed together (default: 32)")
      ->check(CLI::Range(std::size_t{1}, kMaxGenerationBlocks));
  command
      .add_option("--leave-when-safe", options.losses_to_survive,
                  "Exit once the other peers could finish even if any K of them were lost")
      ->check(CLI::Range(std::size_t{0}, node::kMaxNeighbours - 1))
      ->option_text("K");
  command.callback([&options] { seed(options); });
}

void add_link(CLI::App& command, std::string& link) {
  command.add_option("LINK", link, "What `freshet seed` printed")->required()->type_name("");
}

void add_timeout(CLI::App& command, double& seconds) {
  const auto set_timeout = [&seconds](double given) {
    if (!(given >= 0)) throw CLI::ValidationError("--timeout", "it must be 0 or more");
    seconds = given;
  };
  command
      .add_option_function<double>("--timeout", set_timeout,
                                   "Give up after this long without progress (default: 30; 0: never)")
      ->type_name("SECONDS");
}

void add_fetch(CLI::App& app, FetchOptions& options) {
  CLI::App& command =
      *app.add_subcommand("fetch", "Fetch and verify a link's file or folder, or go on with that");
  add_link(command, options.link);
  command.add_option("-o,--output", options.output, "What to create (default: the name in the link)")
      ->type_name("PATH");
  command.add_option("--reuse", options.reuse, "An older version, whose blocks need not be fetched")
      ->type_name("OLD_PATH");
  add_peer_flags(command, options.peer);
  command.add_flag("--keep-seeding", options.keep_seeding, "Serve on until stopped");
  add_timeout(command, options.timeout_seconds);
  command.callback([&options] { fetch(options); });
}

void add_verify(CLI::App& app, ExamineOptions& options) {
  CLI::App& command = *app.add_subcommand("verify", "Name the files of a copy that differ from a link's");
  add_link(command, options.link);
  command.add_option("PATH", options.path, "The copy")->required()->type_name("");
  add_peer_flags(command, options.peer);
  add_timeout(command, options.timeout_seconds);
  command.callback([&options] { verify(options); });
}

void add_inspect(CLI::App& app, ExamineOptions& options) {
  CLI::App& command = *app.add_subcommand("inspect", "List what a link holds");
  add_link(command, options.link);
  add_peer_flags(command, options.peer);
  add_timeout(command, options.timeout_seconds);
  command.callback([&options] { inspect(options); });
}

void add_id(CLI::App& app, PeerOptions& options) {
  CLI::App& command = *app.add_subcommand("id", "Print this node's ID, creating it if need be");
  add_state_flag(command, options.state_dir);
  command.add_flag("--json", options.json, "Print it as a JSON event");
  command.callback([&options] {
    const std::string id =
        net::Identity::load_or_create(open_state_folder(options.state_dir).identity_file()).id().hex();
    print_line(options.json ? JsonLine("id", {{"id", id}}).dump() : id);
  });
}

}  // namespace
}  // namespace freshet::tools

int main(int argc, char** argv) {
  using namespace freshet::tools;
  CLI::App app("Gets a big file or folder onto every machine of a LAN, even when peers lie, die or leave.",
               "freshet");
  SeedOptions seed_options;
  FetchOptions fetch_options;
  ExamineOptions examine_options;
  PeerOptions id_options;
  add_seed(app, seed_options);
  add_fetch(app, fetch_options);
  add_verify(app, examine_options);
  add_inspect(app, examine_options);
  add_id(app, id_options);
  return run_command_line(app, argc, argv);
}
