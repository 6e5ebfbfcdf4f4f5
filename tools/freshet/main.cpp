#include "tools/common/command_line.hpp"
#include "tools/freshet/commands.hpp"

namespace freshet::tools {
namespace {

void add_seed(CLI::App& app, SeedOptions& options) {
  CLI::App& command = *app.add_subcommand("seed", "Print a file's link, and serve it until stopped");
  command.add_option("PATH", options.path, "The file to share")->required()->type_name("");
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
  command.callback([&options] { seed(options); });
}

void add_fetch(CLI::App& app, FetchOptions& options) {
  CLI::App& command = *app.add_subcommand("fetch", "Fetch and verify a link's file");
  command.add_option("LINK", options.link, "What `freshet seed` printed")->required()->type_name("");
  command.add_option("-o,--output", options.output, "The file to create (default: the name in the link)")
      ->type_name("PATH");
  add_peer_flags(command, options.peer);
  command.add_flag("--keep-seeding", options.keep_seeding, "Serve on until stopped");
  command
      .add_option("--timeout", options.timeout_seconds,
                  "Give up after this long without progress (default: 30; 0: never)")
      ->type_name("SECONDS");
  command.callback([&options] {
    if (!(options.timeout_seconds >= 0)) throw CLI::ValidationError("--timeout", "it must be 0 or more");
    fetch(options);
  });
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
  CLI::App app("Gets a big file onto every machine of a LAN, even when peers lie, die or leave.", "freshet");
  SeedOptions seed_options;
  FetchOptions fetch_options;
  PeerOptions id_options;
  add_seed(app, seed_options);
  add_fetch(app, fetch_options);
  add_id(app, id_options);
  return run_command_line(app, argc, argv);
}
