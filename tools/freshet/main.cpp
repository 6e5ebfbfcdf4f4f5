#include "tools/common/command_line.hpp"
#include "tools/freshet/control.hpp"

namespace freshet::tools {
namespace {

// Returns the flags.
std::vector<CLI::Option*> add_shape_flags(CLI::App& command, share::PublishOptions& publish,
                                          std::optional<share::Generators>& generators) {
  return {
      add_choice(command, "--group", publish.group, group_choices(),
                 "The hash's group (default: ristretto255)"),
      add_choice(command, "--generators", generators, generator_choices(),
                 "Default: public with a GPU; otherwise publisher, which a CPU hashes at disk speed"),
      command
          .add_option("--block-words", publish.block_words, "Words of 31 bytes in a block (default: 2048)")
          ->check(CLI::Range(std::size_t{1}, kMaxBlockWords))
          ->option_text("M"),
      command
          .add_option("--generation-blocks", publish.generation_blocks,
                      "Blocks that are mixed together (default: 32)")
          ->check(CLI::Range(std::size_t{1}, kMaxGenerationBlocks))
          ->option_text("N")};
}

void add_seed(CLI::App& app, SeedOptions& options) {
  CLI::App& command =
      *app.add_subcommand("seed", "Print the link of a file or folder, and serve it until stopped");
  command.add_option("PATH", options.path, "What to share")->required()->type_name("");
  add_peer_flags(command, options.peer);
  add_shape_flags(command, options.publish, options.generators);
  command
      .add_option("--leave-when-safe", options.losses_to_survive,
                  "Exit once the other peers could finish even if any K of them were lost")
      ->check(CLI::Range(std::size_t{0}, node::kMaxNeighbours - 1))
      ->option_text("K");
  run_configured(command, options.peer, [&options] { seed(options); });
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

void add_target_flags(CLI::App& command, std::string& output, std::string& reuse) {
  command.add_option("-o,--output", output, "What to create (default: the name in the link)")
      ->type_name("PATH");
  command.add_option("--reuse", reuse, "An older version, whose blocks need not be fetched")
      ->type_name("OLD_PATH");
}

void add_fetch(CLI::App& app, FetchOptions& options) {
  CLI::App& command =
      *app.add_subcommand("fetch", "Fetch and verify a link's file or folder, or go on with that");
  add_link(command, options.link);
  add_target_flags(command, options.output, options.reuse);
  add_peer_flags(command, options.peer);
  command.add_flag("--keep-seeding", options.keep_seeding, "Serve on until stopped");
  add_timeout(command, options.timeout_seconds);
  run_configured(command, options.peer, [&options] { fetch(options); });
}

void add_verify(CLI::App& app, ExamineOptions& options) {
  CLI::App& command = *app.add_subcommand("verify", "Name the files of a copy that differ from a link's");
  add_link(command, options.link);
  command.add_option("PATH", options.path, "The copy")->required()->type_name("");
  add_peer_flags(command, options.peer);
  add_timeout(command, options.timeout_seconds);
  run_configured(command, options.peer, [&options] { verify(options); });
}

void add_inspect(CLI::App& app, ExamineOptions& options) {
  CLI::App& command = *app.add_subcommand("inspect", "List what a link holds");
  add_link(command, options.link);
  add_peer_flags(command, options.peer);
  add_timeout(command, options.timeout_seconds);
  run_configured(command, options.peer, [&options] { inspect(options); });
}

void add_id(CLI::App& app, PeerOptions& options) {
  CLI::App& command = *app.add_subcommand("id", "Print this node's ID, creating it if need be");
  add_state_flags(command, options);
  run_configured(command, options, [&options] {
    const std::string id =
        net::Identity::load_or_create(open_state_folder(options.state_dir).identity_file()).id().hex();
    print_line(options.json ? JsonLine("id", {{"id", id}}).dump() : id);
  });
}

void add_add(CLI::App& app, ControlOptions& control, AddOptions& options) {
  CLI::App& command =
      *app.add_subcommand("add", "Have the daemon seed a path and print its link, or fetch a link");
  command.add_option("SOURCE", options.source, "A path, a link, or - for a link on standard input")
      ->required()
      ->type_name("");
  add_target_flags(command, options.output, options.reuse);
  command.add_flag("--wait", options.wait, "Exit only once the link's share is whole and verified");
  add_timeout(command, options.timeout_seconds);
  const std::vector<CLI::Option*> shape = add_shape_flags(command, options.publish, options.generators);
  add_state_flags(command, control.peer);
  run_configured(command, control.peer, [&control, &options, shape] {
    options.shapes_share = !std::ranges::all_of(shape, &CLI::Option::empty);
    add_share(control, options);
  });
}

void add_control_commands(CLI::App& app, ControlOptions& options, AddOptions& add_options) {
  enum class Share { kNone, kOptional, kRequired };
  const auto add = [&](const char* name, Share share, void (*run)(const ControlOptions&), const char* help) {
    CLI::App* command = app.add_subcommand(name, help);
    if (share != Share::kNone) {
      command->add_option("SHARE", options.share, "Its number, name, path, link or content ID")
          ->required(share == Share::kRequired)
          ->type_name("");
    }
    add_state_flags(*command, options.peer);
    run_configured(*command, options.peer, [&options, run] { run(options); });
    return command;
  };
  add_add(app, options, add_options);
  add("list", Share::kNone, show_list, "List the daemon's shares");
  add("status", Share::kOptional, show_status,
      "Show the daemon's state, or a share's, with each receiver of a seed");
  add("peers", Share::kOptional, show_peers, "List the daemon's neighbours and bans");
  add("link", Share::kRequired, show_link, "Print a share's link again");
  add("pause", Share::kRequired, pause_share, "Stop fetching and serving a share, and keep its progress");
  add("resume", Share::kRequired, resume_share, "Go on with a share that is paused or has failed");
  add("remove", Share::kRequired, remove_share, "Have the daemon forget a share; its content stays")
      ->add_flag("--delete", options.delete_content, "Delete its files too, even those of a seed");
  add("unban", Share::kRequired, unban, "Lift a ban")
      ->add_option("NODE", options.node, "Its ID, or the first digits")
      ->required()
      ->type_name("");
}

// `freshet daemon add` is `freshet add`, and so on.
void add_daemon(CLI::App& app, ControlOptions& options, AddOptions& add_options) {
  CLI::App& command =
      *app.add_subcommand("daemon", "Serve and fetch many shares, remembered across restarts, until stopped");
  add_peer_flags(command, options.peer);
  add_setting_flags(command, options.peer, {Setting::Scope::kDaemon});
  run_configured(command, options.peer, [&command, &options] {
    if (command.get_subcommands().empty()) run_daemon(options.peer, FRESHET_VERSION);
  });
  add_control_commands(command, options, add_options);
  command.require_subcommand(0, 1);
  add_control_commands(app, options, add_options);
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
  ControlOptions control_options;
  AddOptions add_options;
  add_seed(app, seed_options);
  add_fetch(app, fetch_options);
  add_verify(app, examine_options);
  add_inspect(app, examine_options);
  add_id(app, id_options);
  add_daemon(app, control_options, add_options);
  return run_command_line(app, argc, argv);
}
