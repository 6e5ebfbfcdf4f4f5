#include "tools/lab/sim/sweep.hpp"

#include <algorithm>

#include "daemon/base/text.hpp"
#include "tools/common/usage_error.hpp"
#include "tools/lab/sim/value_text.hpp"

namespace freshet::lab {

Sweep::Sweep(std::string_view key, std::vector<std::string> texts)
    : setting(find_scenario_setting(key)), values(std::move(texts)) {
  if (key.starts_with("defen"))
    throw tools::UsageError("every run is made under each defence, so list those as the defences");
  if (setting == nullptr) refuse_value(key, "the name of a setting, such as attacker-share");
  if (values.empty() || values.size() > kMaxSweptValues) {
    throw tools::UsageError(
        fmt::format("{} has {} values, and may have from 1 to {}", key, values.size(), kMaxSweptValues));
  }
  std::vector<ScenarioSetting::Value> seen;
  for (const std::string& text : values) {
    Scenario scenario;
    setting->set(scenario, text);
    const ScenarioSetting::Value value = setting->get(scenario);
    if (std::ranges::count(seen, value) > 0) throw tools::UsageError(text + " is listed twice");
    seen.push_back(value);
  }
}

Sweep Sweep::parse(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) refuse_value(text, "a setting and its values, such as peers=8,16,32");
  return {text.substr(0, equals), split(text.substr(equals + 1), ",")};
}

}  // namespace freshet::lab
