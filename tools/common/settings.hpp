// Every setting, once: its flag, its environment variable and its key in the config file.
#pragma once

#include <functional>

#include "tools/common/options.hpp"

namespace freshet::tools {

struct Setting {
  // Which commands have the flag. The file and the environment may hold any setting.
  enum class Scope { kState, kBackend, kPeer, kHub, kDaemon };
  enum class Form {
    kValue,
    kOptionalValue,  // The flag may stand alone.
    kPath,
    kList,    // A flag that repeats, a variable with commas, or an array.
    kSwitch,  // --NAME and --no-NAME.
    kCount,   // Of how often the flag is given.
  };

  std::string key;
  std::string flag;
  Scope scope;
  Form form;
  std::string placeholder;
  std::string help;
  std::string wanted;  // What a right value looks like.
  // False if the text is wrong. A list gains one item.
  std::function<bool(PeerOptions&, const std::string&)> set;
  std::optional<std::string> (*find_ambiguity)(std::string_view) = nullptr;

  // Why the text must not be set, beside its form: it is ambiguous, or a link. "<cause>; <remedy>".
  [[nodiscard]] std::optional<std::string> find_objection(const std::string& text) const;
  [[nodiscard]] std::string variable() const;  // FRESHET_KEY.
};

const std::vector<Setting>& all_settings();

// For a value that is not meant to be a link. As a path or a host name, one would leak.
std::optional<std::string> find_misplaced_link(const std::string& text);

}  // namespace freshet::tools
