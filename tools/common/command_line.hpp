// The flags and the handling of errors that both programs share. CLI11 is slow to compile, so only their
// main files include this.
#pragma once

#include <csignal>
#include <cstdio>
#include <iostream>
#include <map>

#include <CLI/CLI.hpp>

#include "daemon/base/text.hpp"
#include "daemon/base/units.hpp"
#include "daemon/share/header.hpp"
#include "tools/common/peer.hpp"

namespace freshet::tools {

inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;

template <class Value>
using Choices = std::vector<std::pair<std::string, Value>>;

inline Choices<BackendKind> backend_choices() {
  return {{"auto", BackendKind::kAuto}, {"cpu", BackendKind::kCpu}, {"gpu", BackendKind::kGpu}};
}

inline Choices<swarm::Coding> coding_choices() {
  return {{"adaptive", swarm::Coding::kAdaptive}, {"dense", swarm::Coding::kDense}};
}

inline Choices<VerifyMode> verify_choices() {
  return {{"batch", VerifyMode::kBatch}, {"each", VerifyMode::kEach}};
}

inline Choices<share::Generators> generator_choices() {
  return {{"public", share::Generators::kPublic}, {"publisher", share::Generators::kPublisher}};
}

inline Choices<const Group*> group_choices() {
  Choices<const Group*> choices;
  for (const Group* group : all_groups()) choices.emplace_back(group->name(), group);
  return choices;
}

// Accepts only these names, and lists them in the help.
template <class Value>
CLI::Option* limit_to(const Choices<Value>& choices, CLI::Option* option) {
  std::vector<std::string> names;
  std::string listed;
  for (const auto& choice : choices) {
    names.push_back(choice.first);
    listed += concat(listed.empty() ? "" : "|", choice.first);
  }
  return option->check(CLI::IsMember(names))->option_text(listed);
}

template <class Target, class Value>
CLI::Option* add_choice(CLI::App& command, const std::string& flag, Target& target,
                        const Choices<Value>& choices, const std::string& help) {
  const auto choose = [&target, choices](const std::string& name) {
    target = std::ranges::find(choices, name, &Choices<Value>::value_type::first)->second;
  };
  return limit_to(choices, command.add_option_function<std::string>(flag, choose, help));
}

inline HostPort parse_host_port(const std::string& flag, const std::string& text) {
  const std::optional<HostPort> parsed = HostPort::parse(text);
  if (!parsed)
    throw CLI::ValidationError(flag, text + " is not HOST:PORT, such as 192.0.2.7:7441 or [::1]:7441");
  return *parsed;
}

inline void add_state_flag(CLI::App& command, std::string& state_dir) {
  command
      .add_option("--state-dir", state_dir,
                  "Identity, manifests and progress (default: ~/.local/state/freshet)")
      ->type_name("DIR");
}

inline void add_backend_flags(CLI::App& command, BackendOptions& options) {
  const auto set_memory = [&options](const std::string& text) {
    const std::optional<std::uint64_t> bytes = parse_size(text);
    if (!bytes) throw CLI::ValidationError("--gpu-memory", text + " is not a size, such as 2G or 512MiB");
    options.memory_bytes = *bytes;
  };
  add_choice(command, "--backend", options.kind, backend_choices(),
             "auto sends a batch where it is faster (default: auto)");
  command.add_option("--gpu", options.device, "Which card (default: 0)")
      ->check(CLI::Range(0, 1023))
      ->option_text("N");
  command
      .add_option_function<std::string>("--gpu-memory", set_memory,
                                        "For tables and buffers on the card (default: 2G)")
      ->type_name("SIZE");
}

inline void add_limit_flag(CLI::App& command, const std::string& flag, std::optional<double>& limit,
                           const std::string& help) {
  const auto set_limit = [&limit, flag](const std::string& text) {
    limit = parse_rate(text);
    if (!limit)
      throw CLI::ValidationError(flag, text + " is not a rate above zero, such as 50M, 10MiB/s or 100mbit");
  };
  command.add_option_function<std::string>(flag, set_limit, help)->type_name("RATE");
}

inline void add_peer_flags(CLI::App& command, PeerOptions& options) {
  const auto set_listen = [&options](const std::string& text) {
    try {
      options.listen = resolve(parse_host_port("--listen", text), Lookup::kLocalOnly).at(0);
    } catch (const Error&) {
      throw CLI::ValidationError("--listen", text + " has no IP address, such as 0.0.0.0:7441 or [::1]:7441");
    }
  };
  const auto set_peers = [&options](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) options.peers.push_back(parse_host_port("--peer", text));
  };
  add_state_flag(command, options.state_dir);
  command
      .add_option_function<std::string>("--listen", set_listen,
                                        "Default: every interface, port 7441 if it is free")
      ->type_name("ADDR:PORT");
  command
      .add_option_function<std::vector<std::string>>("--peer", set_peers, "A peer to connect to; repeatable")
      ->type_name("HOST:PORT")
      ->allow_extra_args(false);
  command.add_flag("--no-discovery")->description("Announce nothing on the LAN (this version never does)");
  add_backend_flags(command, options.backend);
  add_choice(command, "--coding", options.coding, coding_choices(),
             "dense sends only combinations (default: adaptive)");
  add_choice(command, "--verify", options.verify, verify_choices(),
             "each hashes every packet alone (default: batch)");
  add_limit_flag(command, "--up-limit", options.up_limit, "Such as 50M, 10MiB/s or 100mbit (default: none)");
  add_limit_flag(command, "--down-limit", options.down_limit, "The same, for what comes in");
  command.add_flag("--json", options.json, "Print one JSON event a line on stdout");
  command.add_flag("-v,--verbose", options.verbosity,
                   "Log peers joining and leaving; twice, failed attempts too");
}

// Parses, which runs the chosen command's callback. Any failure becomes one line and an exit status.
inline int run_command_line(CLI::App& app, int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  app.set_version_flag("--version", concat(app.get_name(), " " FRESHET_VERSION));
  app.require_subcommand(1);
  const auto fail = [&](const std::string& message, int status) {
    if (std::find(argv, argv + argc, std::string_view("--json")) != argv + argc) {
      JsonLine("error", {{"message", message}}).print();
    }
    std::fputs(concat(app.get_name(), ": ", printable(message), "\n").c_str(), stderr);
    return status;
  };
  try {
    app.parse(argc, argv);
    return 0;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    if (!chosen.empty()) {
      return fail(
          concat(error.what(), "; see `", app.get_name(), " ", chosen.front()->get_name(), " --help`"),
          kExitUsage);
    }
    const std::string cause = argc > 1 ? concat(argv[1], " is not a command") : "a command is needed";
    return fail(concat(cause, "; see `", app.get_name(), " --help`"), kExitUsage);
  } catch (const Error& error) {
    return fail(error.what(), kExitFailed);
  } catch (const std::bad_alloc&) {
    return fail("out of memory; free some and try again", kExitFailed);
  } catch (const std::exception& error) {
    return fail(concat("internal error: ", error.what(), "; please report it"), kExitFailed);
  }
}

}  // namespace freshet::tools
