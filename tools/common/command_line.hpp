// The flags and the handling of errors that both programs share. CLI11 is slow to compile, so only their
// main files include this.
#pragma once

#include <csignal>
#include <cstdio>
#include <iostream>

#include <CLI/CLI.hpp>

#include "daemon/base/json_line.hpp"
#include "tools/common/choices.hpp"
#include "tools/common/config.hpp"
#include "tools/common/settings.hpp"

namespace freshet::tools {

inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;

// Accepts only these names, and lists them in the help.
template <class Value>
CLI::Option* limit_to(const Choices<Value>& choices, CLI::Option* option) {
  std::vector<std::string> names;
  for (const auto& choice : choices) names.push_back(choice.first);
  return option->check(CLI::IsMember(names))->option_text(list_names(choices));
}

template <class Target, class Value>
CLI::Option* add_choice(CLI::App& command, const std::string& flag, Target& target,
                        const Choices<Value>& choices, const std::string& help) {
  const auto choose = [&target, choices](const std::string& name) {
    const Value chosen = find_choice(choices, name).value();
    target = chosen;
  };
  return limit_to(choices, command.add_option_function<std::string>(flag, choose, help));
}

inline void add_setting_flag(CLI::App& command, const Setting& setting, PeerOptions& options) {
  const auto set = [&setting, &options](const std::string& text) {
    options.settled.insert(setting.key);
    if (!setting.set(options, text))
      throw CLI::ValidationError(setting.flag, concat(text, " is not ", setting.wanted));
  };
  const auto set_each = [set](const std::vector<std::string>& texts) { std::ranges::for_each(texts, set); };
  switch (setting.form) {
    case Setting::Form::kSwitch:
      command.add_flag_callback(setting.flag, [set] { set("true"); }, setting.help);
      command.add_flag_callback("--no-" + setting.flag.substr(2), [set] { set("false"); }, "Do not");
      return;
    case Setting::Form::kCount:
      command.add_flag_function(
          setting.flag, [set](std::int64_t count) { set(concat(std::clamp<std::int64_t>(count, 0, 2))); },
          setting.help);
      return;
    case Setting::Form::kList:
      command.add_option_function<std::vector<std::string>>(setting.flag, set_each, setting.help)
          ->allow_extra_args(false)
          ->option_text(setting.placeholder);
      return;
    default:
      command.add_option_function<std::string>(setting.flag, set, setting.help)
          ->expected(setting.form == Setting::Form::kOptionalValue ? 0 : 1, 1)
          ->option_text(setting.placeholder);
  }
}

inline void add_setting_flags(CLI::App& command, PeerOptions& options,
                              std::initializer_list<Setting::Scope> scopes) {
  for (const Setting& setting : all_settings()) {
    if (std::ranges::count(scopes, setting.scope) > 0) add_setting_flag(command, setting, options);
  }
}

inline void add_state_flags(CLI::App& command, PeerOptions& options) {
  add_setting_flags(command, options, {Setting::Scope::kState});
  command
      .add_option("--config", options.config_file,
                  "A TOML file of settings (default: ~/.config/freshet/config.toml)")
      ->type_name("FILE");
  command.add_flag("--json", options.json, "Print one JSON event a line on stdout");
}

inline void add_peer_flags(CLI::App& command, PeerOptions& options) {
  add_state_flags(command, options);
  add_setting_flags(command, options, {Setting::Scope::kPeer, Setting::Scope::kBackend});
}

// Runs the command once the environment and the config file have filled in what no flag has set.
inline void run_configured(CLI::App& command, PeerOptions& options, std::function<void()> run) {
  command.callback([&options, run = std::move(run)] {
    complete_options(options);
    run();
  });
}

// An argument that was not expected may be a key or a link, which must not reach a log.
inline std::string without_secrets(std::string text) {
  constexpr std::ptrdiff_t kShortestSecret = 16;
  const auto is_part = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  for (auto start = text.begin(); start != text.end();) {
    const auto end = std::find_if_not(start, text.end(), is_part);
    if (end - start >= kShortestSecret) std::fill(start, end, '*');
    start = std::find_if(end, text.end(), is_part);
  }
  return text;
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
      const bool quotes_strays = dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr;
      return fail(concat(quotes_strays ? without_secrets(error.what()) : error.what(), "; see `",
                         app.get_name(), " ", chosen.front()->get_name(), " --help`"),
                  kExitUsage);
    }
    const std::string cause =
        argc > 1 ? without_secrets(argv[1]) + " is not a command" : "a command is needed";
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
