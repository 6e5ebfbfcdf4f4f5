#include "tools/common/config.hpp"

#include <cstdlib>

#include "daemon/base/text.hpp"
#include "tools/common/settings.hpp"
#include "tools/common/toml_file.hpp"
#include "tools/common/usage_error.hpp"

namespace freshet::tools {
namespace {

// Empty if it is not set.
std::string variable(const std::string& name) {
  const char* value = secure_getenv(name.c_str());
  return value == nullptr ? "" : value;
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  for (std::size_t start = 0;
       (start = text.find_first_not_of(separators, start)) != std::string_view::npos;) {
    start += parts.emplace_back(text.substr(start, text.find_first_of(separators, start) - start)).size();
  }
  return parts;
}

// By the XDG Base Directory Specification, which ignores relative paths.
std::optional<Path> find_config_file() {
  if (std::string named = variable("FRESHET_CONFIG"); !named.empty()) {
    if (const auto misplaced = find_misplaced_link(named)) throw Error("FRESHET_CONFIG: " + *misplaced);
    return named;
  }
  const std::string own = variable("XDG_CONFIG_HOME");
  std::vector<std::string> folders = split(variable("XDG_CONFIG_DIRS"), ":");
  if (folders.empty()) folders = {"/etc/xdg"};
  if (own.starts_with('/') || !variable("HOME").empty())
    folders.insert(folders.begin(), own.starts_with('/') ? own : variable("HOME") + "/.config");
  for (const std::string& folder : folders) {
    Path file = Path(folder) / "freshet/config.toml";
    if (file.is_absolute() && is_present(file)) return file;
  }
  return std::nullopt;
}

void apply_environment(PeerOptions& options) {
  for (const Setting& setting : all_settings()) {
    const std::string text = variable(setting.variable());
    if (text.empty() || !options.settled.insert(setting.key).second) continue;
    for (const std::string& item :
         setting.form == Setting::Form::kList ? split(text, ", \t\r\n") : std::vector{text}) {
      if (const auto objection = setting.find_objection(item))
        throw Error(fmt::format("{}: {}", setting.variable(), *objection));
      if (!setting.set(options, item))
        throw Error(
            fmt::format("{} has the wrong value {}; make it {}", setting.variable(), item, setting.wanted));
    }
  }
}

// No shell has seen it, and the daemon's working folder is nobody's choice.
std::string path_from(const Path& file, const std::string& text) {
  if (text.empty()) return text;
  if ((text == "~" || text.starts_with("~/")) && !variable("HOME").empty())
    return variable("HOME") + text.substr(1);
  return folder_of(file) / text;
}

void apply_value(const Setting& setting, const TomlValue& value, const Path& file, PeerOptions& options) {
  using Form = Setting::Form;
  for (const TomlValue& item : setting.form == Form::kList ? value.items() : std::vector{value}) {
    const bool must_be_text = setting.form == Form::kPath || setting.form == Form::kList;
    const std::string text = must_be_text ? item.text() : item.spelling(setting.wanted);
    if (const auto objection = setting.find_objection(text)) item.complain(*objection);
    if (!setting.set(options, setting.form == Form::kPath ? path_from(file, text) : text))
      item.refuse(setting.wanted);
  }
}

void apply_file(const Path& file, PeerOptions& options) {
  const TomlValue table = TomlValue::load(file);
  std::vector<std::string_view> keys;
  for (const Setting& setting : all_settings()) keys.emplace_back(setting.key);
  table.allow_only(keys);
  for (const Setting& setting : all_settings()) {
    const std::optional<TomlValue> value = table.find(setting.key);
    if (!value) continue;
    // One that is overridden is checked all the same, or it would fail on some later day.
    PeerOptions unused;
    apply_value(setting, *value, file, options.settled.insert(setting.key).second ? options : unused);
  }
}

}  // namespace

void complete_options(PeerOptions& options) {
  try {
    apply_environment(options);
    const std::optional<Path> file = options.config_file.empty() ? find_config_file() : options.config_file;
    if (file) apply_file(*file, options);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

}  // namespace freshet::tools
