// One setting, and the values to try it at.
#pragma once

#include "tools/lab/sim/settings.hpp"

namespace freshet::lab {

inline constexpr std::size_t kMaxSweeps = 2;
inline constexpr std::size_t kMaxSweptValues = 64;

struct Sweep {
  // These throw UsageError unless the key is a setting's, and each value is valid and listed once.
  Sweep(std::string_view key, std::vector<std::string> texts);
  static Sweep parse(std::string_view text);  // "KEY=A,B"

  const ScenarioSetting* setting;
  std::vector<std::string> values;  // As they were typed.
};

}  // namespace freshet::lab
