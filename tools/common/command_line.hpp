// The flags and the handling of errors that both programs share. CLI11 is slow to compile, so only their
// main files include this.
#pragma once

#include <sstream>

#include <CLI/CLI.hpp>

#include "daemon/base/json_line.hpp"
#include "daemon/base/units.hpp"
#include "tools/common/choices.hpp"
#include "tools/common/config.hpp"
#include "tools/common/program.hpp"
#include "tools/common/secret_input.hpp"
#include "tools/common/settings.hpp"
#include "tools/common/usage_error.hpp"

namespace freshet::tools {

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

// Links come as an argument, as "-" for standard input, or from FRESHET_LINK. See argument_or_link.
inline CLI::Option* add_link_argument(CLI::App& command) {
  return command.add_option("LINK")
      ->description("The share's link, or - to read it from standard input (default: $FRESHET_LINK)")
      ->type_name("");
}

inline std::optional<std::string> given_value(const CLI::Option& option) {
  return option.count() == 0 ? std::nullopt : std::optional(option.results().front());
}

inline std::string take_link(const CLI::Option& argument) {
  return argument_or_link(given_value(argument), argument.get_name());
}

inline CLI::Option* add_duration(CLI::App& command, const std::string& flag, double most_seconds,
                                 const std::function<void(double)>& set, const std::string& help) {
  const auto parse = [=](const std::string& text) {
    const std::optional<double> seconds = parse_seconds(text);
    if (!seconds) throw CLI::ValidationError(flag, text + " is not a time, such as 30s, 5m or 1h");
    if (*seconds > most_seconds)
      throw CLI::ValidationError(flag, fmt::format("it must be from 0 to {:.0f} seconds", most_seconds));
    set(*seconds);
  };
  return command.add_option_function<std::string>(flag, parse, help)->type_name("TIME");
}

inline void set_from_flag(const Setting& setting, PeerOptions& options, const std::string& text) {
  options.settled.insert(setting.key);
  if (const auto objection = setting.find_objection(text))
    throw CLI::ValidationError(setting.flag, *objection);
  if (!setting.set(options, text))
    throw CLI::ValidationError(setting.flag, fmt::format("{} is not {}", text, setting.wanted));
}

inline void add_setting_flag(CLI::App& command, const Setting& setting, PeerOptions& options) {
  const auto set = [&setting, &options](const std::string& text) { set_from_flag(setting, options, text); };
  const auto set_each = [set](const std::vector<std::string>& texts) { std::ranges::for_each(texts, set); };
  switch (setting.form) {
    case Setting::Form::kSwitch:
      command.add_flag_callback(setting.flag, [set] { set("true"); }, setting.help);
      command.add_flag_callback(
          "--no-" + setting.flag.substr(2), [set] { set("false"); }, fmt::format("Turn {} off", setting.key));
      return;
    case Setting::Form::kCount:
      command.add_flag_function(
          setting.flag,
          [set](std::int64_t count) { set(fmt::format("{}", std::clamp<std::int64_t>(count, 0, 2))); },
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
                  "Read settings from this TOML file (default: ~/.config/freshet/config.toml)")
      ->type_name("FILE");
  command.add_flag("--json", options.json, "Print events on standard output, one JSON object a line");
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

// This check comes before any other, whose complaint would quote the value.
inline void refuse_misplaced_links(CLI::App& command) {
  const CLI::Validator no_link([](const std::string& text) { return find_misplaced_link(text).value_or(""); },
                               "");
  for (CLI::Option* option : command.get_options()) {
    const std::string name = option->get_name();
    if (name != "LINK" && name != "SOURCE" && name != "SHARE") option->transform(no_link);
  }
  for (CLI::App* nested : command.get_subcommands([](CLI::App* /*any*/) { return true; }))
    refuse_misplaced_links(*nested);
}

// `define` adds the flags, and only to the command that is chosen: those of all take a tenth of a start.
inline void add_command(CLI::App& app, const char* name, const char* help,
                        std::function<void(CLI::App&)> define) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.preparse_callback([&command, define = std::move(define)](std::size_t /*arguments_left*/) {
    define(command);
    refuse_misplaced_links(command);
  });
}

// Which runs the chosen command's callback, or prints the help or the version.
inline void parse_arguments(CLI::App& app, const std::vector<std::string>& arguments) {
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    print_line(text.view().substr(0, text.view().rfind('\n')));
  }
}

// Any failure becomes one line and an exit status.
inline int run_command_line(CLI::App& app, const Program& program) {
  app.set_version_flag("--version", fmt::format("{}{}", app.get_name(), " " FRESHET_VERSION));
  app.require_subcommand(1);
  refuse_misplaced_links(app);
  const std::vector<std::string>& arguments = program.arguments();
  const auto fail = [&program](const std::string& message, int status) {
    return program.fail(message, status);
  };
  try {
    parse_arguments(app, arguments);
    return program.succeed();
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    if (!chosen.empty()) {
      const bool quotes_strays = dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr;
      return fail(
          fmt::format("{}; see `{} {} --help`", quotes_strays ? without_secrets(error.what()) : error.what(),
                      app.get_name(), chosen.front()->get_name()),
          kExitUsage);
    }
    const std::string cause =
        arguments.empty() ? "a command is needed" : without_secrets(arguments.front()) + " is not a command";
    return fail(fmt::format("{}; see `{} --help`", cause, app.get_name()), kExitUsage);
  } catch (const UsageError& error) {
    return fail(error.what(), kExitUsage);
  } catch (const Error& error) {
    return fail(error.what(), kExitFailed);
  } catch (const std::bad_alloc&) {
    return fail("out of memory; free some and try again", kExitFailed);
  } catch (const std::exception& error) {
    return fail(fmt::format("internal error: {}; please report it", error.what()), kExitFailed);
  }
}

}  // namespace freshet::tools
