// Every setting, once: its flag, its environment variable and its key in the config file.
#pragma once

#include <functional>

#include "tools/common/options.hpp"

namespace freshet::tools {

struct Setting {
  // Which commands have the flag. The file and the environment may hold any setting.
  enum class Scope { kState, kBackend, kPeer, kDaemon };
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

  [[nodiscard]] std::string variable() const;  // FRESHET_KEY.
};

const std::vector<Setting>& all_settings();

}  // namespace freshet::tools
