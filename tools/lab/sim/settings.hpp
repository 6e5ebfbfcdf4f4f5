// The settings of a scenario by name. Flags, sweeps, records and the workbench all use this one table.
#pragma once

#include <span>

#include "daemon/base/json_line.hpp"
#include "tools/lab/sim/scenario.hpp"

namespace freshet::lab {

struct ScenarioSetting {
  using Value = std::optional<JsonLine::Value>;  // Sizes in bytes, rates in bytes a second, times in seconds.

  // What it acts on. It changes nothing in a scenario without that.
  enum class Needs { kNothing, kAttackers, kCollusion, kRacks, kMulticast };

  std::string_view key;          // The flag, without its dashes.
  std::string_view placeholder;  // Empty for a switch, whose values are true and false.
  std::string_view help;
  void (*set)(Scenario&, std::string_view);  // Throws UsageError. It opens no file.
  Value (*get)(const Scenario&);             // Empty where the scenario has no single value.
  Needs needs = Needs::kNothing;

  [[nodiscard]] std::string column() const;  // The key, with underscores.
};

// Where two set the same thing, the later one is the narrower.
std::span<const ScenarioSetting> scenario_settings();

// By its key or its column. Null if there is none.
const ScenarioSetting* find_scenario_setting(std::string_view name);

// These throw UsageError.
Defence parse_defence(std::string_view text);
std::vector<Defence> parse_defences(std::string_view list);

}  // namespace freshet::lab
