#include <cmath>
#include <utility>

#include "daemon/base/threads.hpp"
#include "daemon/peers/peer_manager.hpp"
#include "tools/common/command_line.hpp"
#include "tools/freshet/control.hpp"

namespace freshet::tools {
namespace {

// Returns the flags.
std::vector<CLI::Option*> add_shape_flags(CLI::App& command, SourceOptions& source) {
  manifest::PublishOptions& publish = source.publish;
  return {
      command.add_flag("--follow-links", source.follow_links,
                       "Send the files and folders that symlinks lead to, instead of the links"),
      command.add_flag("--no-times", source.no_times,
                       "Leave out times and hard links, so that equal content has the same ID anywhere"),
      command.add_flag("--multicast", source.multicasts,
                       "Send the share once to all fetchers on the local network, who join by themselves"),
      add_choice(command, "--group", publish.group, group_choices(),
                 "Use this group for the homomorphic hash (default: ristretto255)"),
      add_choice(command, "--generators", source.generators, generator_choices(),
                 "Choose the hash's generators; a CPU is much faster with publisher (default: public "
                 "with --no-times or for a large share on a GPU, otherwise publisher)"),
      command
          .add_option("--block-words", publish.block_words,
                      "Put M words of 31 bytes in each block (default: 2048)")
          ->check(CLI::Range(std::size_t{1}, kMaxBlockWords))
          ->option_text("M"),
      command
          .add_option("--generation-blocks", publish.generation_blocks,
                      "Mix blocks together in groups of N (default: 32)")
          ->check(CLI::Range(std::size_t{1}, kMaxGenerationBlocks))
          ->option_text("N")};
}

// Their order counts, so each is taken as it is parsed.
void add_filter_flags(CLI::App& command, FilterRules& rules) {
  const auto add = [&](const char* flag, bool includes, const char* help) {
    command
        .add_option_function<std::string>(
            flag, [&rules, includes](const std::string& pattern) { rules.push_back({includes, pattern}); },
            help)
        ->trigger_on_parse()
        ->type_name("GLOB");
  };
  add("--include", true, "Take only the files that match this gitignore pattern; may be repeated");
  add("--exclude", false, "Leave out the files that match; of several patterns that match, the last wins");
}

void define_seed(CLI::App& command, SeedOptions& options) {
  command.add_option("PATH", options.path, "The file, folder or block device to share")
      ->required()
      ->type_name("");
  add_peer_flags(command, options.peer);
  add_filter_flags(command, options.filter);
  add_shape_flags(command, options.source);
  command
      .add_option("--leave-when-safe", options.losses_to_survive,
                  "Exit once the other peers could finish even if any K of them were lost")
      ->check(CLI::Range(std::size_t{0}, peers::kMaxNeighbours - 1))
      ->option_text("K");
  run_configured(command, options.peer, [&options] { seed(options); });
}

void add_timeout(CLI::App& command, double& seconds) {
  add_duration(
      command, "--timeout", HUGE_VAL, [&seconds](double given) { seconds = given; },
      "Give up after this long without progress, such as 5m; 0 means never (default: 30s)");
}

template <class Options>
void add_target_flags(CLI::App& command, Options& options) {
  command
      .add_option("-o,--output", options.output,
                  "Put the copy here; a folder share fills an empty folder, and a file goes inside a folder "
                  "(default: the name in the link)")
      ->type_name("PATH");
  command
      .add_option("--reuse", options.reuse,
                  "Copy matching blocks from this older version instead of fetching them")
      ->type_name("OLD_PATH");
  command.add_flag("--update", options.updates,
                   "Make a path that exists match the share, and leave its other names alone");
  add_filter_flags(command, options.filter);
  command.add_flag("--hub-cache", options.fills_hub_cache,
                   "Put an hf:// name's files into the Hugging Face cache, which -o may name");
  command
      .add_option("--on-complete", options.on_complete,
                  "Have sh run this once the copy is whole and in place, with its path in $FRESHET_PATH")
      ->type_name("COMMAND");
}

void define_fetch(CLI::App& command, FetchOptions& options) {
  const CLI::Option* link = add_link_argument(command);
  add_target_flags(command, options);
  add_peer_flags(command, options.peer);
  add_setting_flags(command, options.peer, {Setting::Scope::kHub});
  command.add_flag("--overwrite-device", options.overwrites_device,
                   "Write a one-file share onto the block device that -o names, over what it holds");
  command.add_flag("--keep-seeding", options.keep_seeding, "Keep serving the finished copy until stopped");
  add_timeout(command, options.timeout_seconds);
  run_configured(command, options.peer, [&options, link] {
    options.link = take_link(*link);
    fetch(options);
  });
}

void define_verify(CLI::App& command, ExamineOptions& options) {
  const CLI::Option* link = add_link_argument(command);
  const CLI::Option* path = command.add_option("PATH", options.path, "The copy to check")->type_name("");
  add_filter_flags(command, options.filter);
  add_peer_flags(command, options.peer);
  add_timeout(command, options.timeout_seconds);
  run_configured(command, options.peer, [&options, link, path] {
    std::optional<std::string> first = given_value(*link);
    if (path->count() == 0) {
      // With FRESHET_LINK, the only argument is the path.
      if (!first || first == "-" || manifest::holds_link(*first)) throw CLI::RequiredError("PATH");
      options.path = *std::exchange(first, std::nullopt);
    }
    options.link = argument_or_link(first, "LINK");
    verify(options);
  });
}

void define_inspect(CLI::App& command, ExamineOptions& options) {
  const CLI::Option* link = add_link_argument(command);
  add_peer_flags(command, options.peer);
  add_timeout(command, options.timeout_seconds);
  run_configured(command, options.peer, [&options, link] {
    options.link = take_link(*link);
    inspect(options);
  });
}

void define_partials(CLI::App& command, PartialsOptions& options) {
  command.add_flag("--delete", options.deletes,
                   "Delete those that no process is fetching and no daemon's share has");
  add_duration(
      command, "--idle", HUGE_VAL, [&options](double given) { options.least_idle_seconds = given; },
      "Delete only those that nothing has written to for this long, such as 24h")
      ->needs("--delete");
  add_state_flags(command, options.peer);
  run_configured(command, options.peer, [&options] { show_partials(options); });
}

void define_id(CLI::App& command, PeerOptions& options) {
  add_state_flags(command, options);
  run_configured(command, options, [&options] {
    const std::string id =
        net::Identity::load_or_create(open_state_folder(options.state_dir).identity_file()).id().hex();
    print_line(options.json ? JsonLine("id", {{"id", id}}).dump() : id);
  });
}

void define_add(CLI::App& command, ControlOptions& control, AddOptions& options) {
  const CLI::Option* source = command.add_option("SOURCE")
                                  ->description(
                                      "A path, a link, hf://OWNER/NAME[@REVISION], a URL, or - to read a "
                                      "link from standard input (default: $FRESHET_LINK)")
                                  ->type_name("");
  add_target_flags(command, options);
  command.add_option("--sha256", options.sha256, "Keep a URL's file only if it has this hash")
      ->type_name("HEX");
  command.add_flag("--wait", options.wait, "Exit only once the link's share is whole and verified");
  add_timeout(command, options.timeout_seconds);
  const std::vector<CLI::Option*> shape = add_shape_flags(command, options.shape);
  add_state_flags(command, control.peer);
  run_configured(command, control.peer, [&control, &options, shape, source] {
    options.source = take_link(*source);
    options.shapes_share = !std::ranges::all_of(shape, &CLI::Option::empty);
    add_share(control, options);
  });
}

void define_publish(CLI::App& command, ControlOptions& control, AddOptions& options) {
  command.add_option("NAME", options.channel, "The channel, which is made if it is new")
      ->required()
      ->type_name("");
  command.add_option("PATH", options.source, "The file or folder to release")->required()->type_name("");
  add_filter_flags(command, options.filter);
  add_shape_flags(command, options.shape);
  add_state_flags(command, control.peer);
  run_configured(command, control.peer, [&control, &options] { publish(control, options); });
}

void add_gate_flags(CLI::App& command, ControlOptions& options) {
  command
      .add_option("--wait-for", options.receivers_wanted,
                  "Exit 0 only once N receivers hold the share, or the latest release, whole")
      ->check(CLI::Range(std::size_t{0}, status::ProgressTable::kMaxEntries))
      ->option_text("N");
  add_duration(
      command, "--timeout", HUGE_VAL, [&options](double given) { options.wait_seconds = given; },
      "Wait no longer than this in all, such as 10m, and then name who lags (default: no limit)")
      ->needs("--wait-for");
}

// FRESHET_LINK stands in only where leaving SHARE out has no other meaning, and a slip does no harm.
enum class Share { kNone, kOrAll, kOrVariable, kRequired };

void define_control(CLI::App& command, ControlOptions& options, Share share,
                    void (*run)(const ControlOptions&)) {
  const CLI::Option* named = nullptr;
  if (share != Share::kNone) {
    const char* otherwise = share == Share::kOrAll        ? " (default: all)"
                            : share == Share::kOrVariable ? " (default: $FRESHET_LINK)"
                                                          : "";
    named = command.add_option("SHARE")
                ->description(fmt::format("The share's number, name, path, link or content ID, or - to "
                                          "read its link from standard input{}",
                                          otherwise))
                ->required(share == Share::kRequired)
                ->type_name("");
  }
  add_state_flags(command, options.peer);
  run_configured(command, options.peer, [&options, run, share, named] {
    if (named != nullptr && (named->count() > 0 || share == Share::kOrVariable))
      options.share = take_link(*named);
    run(options);
  });
}

void add_link_flags(CLI::App& command, ControlOptions& options) {
  command.add_flag("--new-secret", options.replaces_secret,
                   "First replace its secret, so that this node refuses the old link");
}

void add_remove_flags(CLI::App& command, ControlOptions& options) {
  command.add_flag("--delete", options.delete_content,
                   "Also delete the files that still match the share, even those of a seed");
}

void add_unban_node(CLI::App& command, ControlOptions& options) {
  command.add_option("NODE", options.node, "The banned node's ID, or its first digits")
      ->required()
      ->type_name("");
}

void add_control_commands(CLI::App& app, ControlOptions& options, AddOptions& add_options) {
  const auto add = [&](const char* name, Share share, void (*run)(const ControlOptions&), const char* help,
                       void (*add_more)(CLI::App&, ControlOptions&) = nullptr) {
    add_command(app, name, help, [&options, share, run, add_more](CLI::App& command) {
      define_control(command, options, share, run);
      if (add_more != nullptr) add_more(command, options);
    });
  };
  add_command(app, "add",
              "Have the daemon seed a path and print its link, or fetch a link, or follow a channel",
              [&](CLI::App& command) { define_add(command, options, add_options); });
  add_command(app, "publish", "Release a path to a channel of the daemon, and print the channel's link",
              [&](CLI::App& command) { define_publish(command, options, add_options); });
  add("rollback", Share::kRequired, roll_back, "Release a channel's previous content again");
  add("list", Share::kNone, show_list, "List the daemon's shares");
  add("status", Share::kOrAll, show_status,
      "Show the daemon's state, or a share's, with each receiver of a seed", add_gate_flags);
  add("peers", Share::kOrAll, show_peers, "List the daemon's neighbours and bans");
  add("link", Share::kOrVariable, show_link, "Print a share's link again", add_link_flags);
  add("pause", Share::kOrVariable, pause_share, "Stop fetching and serving a share, and keep its progress");
  add("resume", Share::kOrVariable, resume_share, "Resume a share that is paused or has failed");
  add("remove", Share::kRequired, remove_share, "Have the daemon forget a share; its content stays",
      add_remove_flags);
  add("unban", Share::kRequired, unban, "Lift a ban", add_unban_node);
}

// `freshet daemon add` is `freshet add`, and so on.
void define_daemon(CLI::App& command, ControlOptions& options, AddOptions& add_options) {
  add_peer_flags(command, options.peer);
  add_setting_flags(command, options.peer, {Setting::Scope::kDaemon, Setting::Scope::kHub});
  run_configured(command, options.peer, [&command, &options] {
    if (command.get_subcommands().empty()) run_daemon(options.peer, FRESHET_VERSION);
  });
  add_control_commands(command, options, add_options);
  command.require_subcommand(0, 1);
}

}  // namespace
}  // namespace freshet::tools

int main(int argc, char** argv) {
  using namespace freshet::tools;
  freshet::grow_descriptor_table();
  const Program program("freshet", argc, argv);
  CLI::App app("Gets a big file or folder onto every machine of a LAN, even when peers lie, die or leave.",
               program.name());
  SeedOptions seed_options;
  FetchOptions fetch_options;
  ExamineOptions examine_options;
  PartialsOptions partials_options;
  PeerOptions id_options;
  ControlOptions control_options;
  AddOptions add_options;
  add_command(app, "seed", "Print the link of a file or folder, and serve it until stopped",
              [&](CLI::App& command) { define_seed(command, seed_options); });
  add_command(app, "fetch", "Fetch and verify a link's file or folder, or hf://OWNER/NAME[@REVISION]",
              [&](CLI::App& command) { define_fetch(command, fetch_options); });
  add_command(app, "verify", "Name the files of a copy that differ from a link's",
              [&](CLI::App& command) { define_verify(command, examine_options); });
  add_command(app, "inspect", "List what a link holds",
              [&](CLI::App& command) { define_inspect(command, examine_options); });
  add_command(app, "partials", "List unfinished downloads, or delete the abandoned ones",
              [&](CLI::App& command) { define_partials(command, partials_options); });
  add_command(app, "id", "Print this node's ID, creating it if need be",
              [&](CLI::App& command) { define_id(command, id_options); });
  add_command(app, "daemon", "Serve and fetch many shares, remembered across restarts, until stopped",
              [&](CLI::App& command) { define_daemon(command, control_options, add_options); });
  add_control_commands(app, control_options, add_options);
  return run_command_line(app, program);
}
