#include "tools/lab/sim/settings.hpp"

#include <algorithm>

#include "core/coding/words.hpp"
#include "daemon/base/text.hpp"
#include "daemon/base/units.hpp"
#include "tools/lab/sim/value_text.hpp"

namespace freshet::lab {
namespace {

using SettingValue = ScenarioSetting::Value;
using Needs = ScenarioSetting::Needs;
using Text = std::string_view;

constexpr Text kListSeparators = ",+";  // Within a sweep, commas part the values.
constexpr std::array<Text, 2> kSwitchNames{"false", "true"};
constexpr std::array<Text, 3> kGroupNames{"ristretto255", "modp2048", "modp1024"};

template <class Enum>
std::vector<Enum> parse_names(Text list, std::span<const Text> names) {
  std::vector<Enum> values;
  for (const std::string& name : split(list, kListSeparators))
    values.push_back(static_cast<Enum>(to_index(name, names)));
  return values;
}

template <class Enum>
SettingValue list_of(const std::vector<Enum>& values, std::span<const Text> names) {
  std::vector<Text> chosen(values.size());
  std::ranges::transform(values, chosen.begin(), [names](Enum value) { return names[raw(value)]; });
  return join(chosen, "+");
}

SettingValue count_of(std::uint64_t count) { return count; }

template <double LinkRates::* kDirection>
void set_fetcher_rate(Scenario& scenario, Text text) {
  for (PeerGroup& group : scenario.fetchers) group.link.*kDirection = to_rate(text);
}

template <double LinkRates::* kDirection>
SettingValue fetcher_rate(const Scenario& scenario) {
  const double rate = scenario.fetchers.front().link.*kDirection;
  const auto differs = [rate](const PeerGroup& group) { return group.link.*kDirection != rate; };
  return std::ranges::any_of(scenario.fetchers, differs) ? SettingValue{} : rate;
}

void set_every_rate(Scenario& scenario, Text text) {
  const double rate = to_rate(text);
  scenario.seed_link = scenario.attackers.link = {rate, rate};
  for (PeerGroup& group : scenario.fetchers) group.link = {rate, rate};
}

SettingValue common_rate(const Scenario& scenario) {
  const LinkRates link{scenario.seed_link.up, scenario.seed_link.up};
  const auto is_alike = [&link](const PeerGroup& group) { return group.link == link; };
  const bool are_alike = scenario.seed_link == link && std::ranges::all_of(scenario.fetchers, is_alike) &&
                         (count_attackers(scenario) == 0 || is_alike(scenario.attackers));
  return are_alike ? link.up : SettingValue{};
}

void set_size(Scenario& scenario, Text text) {
  scenario.bytes = parse_size(text).value_or(0);
  if (scenario.bytes == 0) refuse_value(text, kSizeWanted);
}

void set_victims(Scenario& scenario, Text list) {
  scenario.victims.clear();
  for (const std::string& text : split(list, kListSeparators))
    scenario.victims.push_back(to_count(text, 0, kMaxSimulatedPeers));
  scenario.deaths = scenario.victims.size();
}

SettingValue victims_of(const Scenario& scenario) {
  std::string list;
  for (const std::size_t victim : scenario.victims)
    list += fmt::format("{}{}", list.empty() ? "" : "+", victim);
  return list.empty() ? SettingValue{} : list;
}

constexpr auto kScenarioSettings = std::to_array<ScenarioSetting>({
    {"size", "SIZE", "Share a file of this size (default: 64MiB)", set_size,
     [](const Scenario& s) { return count_of(s.bytes); }},
    {"coding", "adaptive|dense",
     "Choose what peers send; defences differ most under dense (default: adaptive)",
     [](Scenario& s, Text text) { s.coding = static_cast<swarm::Coding>(to_index(text, kCodingNames)); },
     [](const Scenario& s) -> SettingValue { return std::string(kCodingNames.at(raw(s.coding))); }},
    {"generation-blocks", "N", "Mix blocks together in groups of N (default: 32)",
     [](Scenario& s, Text text) {
       s.generation_blocks = static_cast<std::uint32_t>(to_count(text, 1, kMaxGenerationBlocks));
     },
     [](const Scenario& s) { return count_of(s.generation_blocks); }},
    {"peers", "N", "Simulate N honest fetchers, all like the scenario's first group (default: 8)",
     [](Scenario& s, Text text) {
       s.fetchers = {{to_count(text, 1, kMaxSimulatedPeers), s.fetchers[0].link}};
     },
     [](const Scenario& s) { return count_of(count_fetchers(s)); }},
    {"link-rate", "RATE", "Set the rate of every host's link, in both directions (default: 100mbit)",
     set_every_rate, common_rate},
    {"up", "RATE", "Set the rate of every fetcher's uplink", set_fetcher_rate<&LinkRates::up>,
     fetcher_rate<&LinkRates::up>},
    {"down", "RATE", "Set the rate of every fetcher's downlink", set_fetcher_rate<&LinkRates::down>,
     fetcher_rate<&LinkRates::down>},
    {"seed-up", "RATE", "Set the rate of the seed's uplink",
     [](Scenario& s, Text text) { s.seed_link.up = to_rate(text); },
     [](const Scenario& s) -> SettingValue { return s.seed_link.up; }},
    {"seed-down", "RATE", "Set the rate of the seed's downlink",
     [](Scenario& s, Text text) { s.seed_link.down = to_rate(text); },
     [](const Scenario& s) -> SettingValue { return s.seed_link.down; }},
    {"multicast", "", "Have the seed multicast the share",
     [](Scenario& s, Text text) { s.multicasts = to_index(text, kSwitchNames) == 1; },
     [](const Scenario& s) -> SettingValue { return s.multicasts; }},
    {"datagram-loss", "P", "Have each fetcher lose this share of the multicast, such as 0.01 (default: 0)",
     [](Scenario& s, Text text) { s.datagram_loss = to_number(text, 1); },
     [](const Scenario& s) -> SettingValue { return s.datagram_loss; }, Needs::kMulticast},
    {"delay", "TIME", "Set the one-way delay through a switch (default: 0.1ms)",
     [](Scenario& s, Text text) { s.delay = to_duration(text, kMaxDelaySeconds); },
     [](const Scenario& s) -> SettingValue { return to_seconds(s.delay); }},
    {"racks", "N", "Spread the hosts over N racks, with the seed in the first (default: 1)",
     [](Scenario& s, Text text) { s.racks.count = to_count(text, 1, kMaxSimulatedPeers); },
     [](const Scenario& s) { return count_of(s.racks.count); }},
    {"trunk", "RATE", "Set the rate of each rack's link to the core switch (default: 100mbit)",
     [](Scenario& s, Text text) { s.racks.trunk = to_rate(text); },
     [](const Scenario& s) -> SettingValue { return s.racks.trunk; }, Needs::kRacks},
    {"zones", "racks|none|wrong", "Choose the zones that the hosts are given (default: racks)",
     [](Scenario& s, Text text) { s.racks.zones = static_cast<ZoneLabels>(to_index(text, kZoneLabelNames)); },
     [](const Scenario& s) -> SettingValue { return std::string(kZoneLabelNames.at(raw(s.racks.zones))); },
     Needs::kRacks},
    {"cores", "N", "Give each host N cores (default: 4)",
     [](Scenario& s, Text text) { s.cores = static_cast<unsigned>(to_count(text, 1, kMaxCores)); },
     [](const Scenario& s) { return count_of(s.cores); }},
    {"profile", "NAME|FILE", "Charge checks as this profile does, such as h200 or ./mine.toml (default: cpu)",
     [](Scenario& s, Text text) { s.profile = text; },
     [](const Scenario& s) -> SettingValue { return s.profile; }},
    {"group", "ristretto255|modp2048|modp1024", "Charge checks in this group (default: the profile's first)",
     [](Scenario& s, Text text) { s.group = kGroupNames.at(to_index(text, kGroupNames)); },
     [](const Scenario& s) { return s.group.empty() ? SettingValue{} : s.group; }},
    {"attacker-share", "P", "Add attackers until they are this share of the peers, such as 0.1 or 1/3",
     [](Scenario& s, Text text) { s.attacker_share = to_number(text, kMaxAttackerShare); },
     [](const Scenario& s) -> SettingValue {
       const auto attackers = static_cast<double>(count_attackers(s));
       return s.attacker_share.value_or(attackers / (attackers + static_cast<double>(count_fetchers(s))));
     }},
    {"attackers", "N", "Add N attackers to the fetchers (default: 0)",
     [](Scenario& s, Text text) {
       s.attackers.count = to_count(text, 0, kMaxSimulatedPeers);
       s.attacker_share.reset();
     },
     [](const Scenario& s) { return count_of(count_attackers(s)); }},
    {"attacker-up", "RATE", "Set the rate of every attacker's uplink",
     [](Scenario& s, Text text) { s.attackers.link.up = to_rate(text); },
     [](const Scenario& s) -> SettingValue { return s.attackers.link.up; }, Needs::kAttackers},
    {"attacker-down", "RATE", "Set the rate of every attacker's downlink",
     [](Scenario& s, Text text) { s.attackers.link.down = to_rate(text); },
     [](const Scenario& s) -> SettingValue { return s.attackers.link.down; }, Needs::kAttackers},
    {"attack", "KIND,...", kAttackHelp,
     [](Scenario& s, Text text) { s.attack.kinds = parse_names<Attack>(text, kAttackNames); },
     [](const Scenario& s) { return list_of(s.attack.kinds, kAttackNames); }, Needs::kAttackers},
    {"lie-share", "P", "Lie this often, from 0 to 1 (default: 1)",
     [](Scenario& s, Text text) { s.attack.lie_share = to_number(text, 1); },
     [](const Scenario& s) -> SettingValue { return s.attack.lie_share; }, Needs::kAttackers},
    {"start", "TIME", "Be honest for this long first, such as 30s (default: 0)",
     [](Scenario& s, Text text) { s.attack.start = to_duration(text, kMaxSeconds); },
     [](const Scenario& s) -> SettingValue { return to_seconds(s.attack.start); }, Needs::kAttackers},
    {"collude", "", "Have the attackers work together",
     [](Scenario& s, Text text) { s.attack.colludes = to_index(text, kSwitchNames) == 1; },
     [](const Scenario& s) -> SettingValue { return s.attack.colludes; }, Needs::kAttackers},
    {"tactics", "NAME,...", kTacticsHelp,
     [](Scenario& s, Text text) { s.attack.tactics = parse_names<Tactic>(text, kTacticNames); },
     [](const Scenario& s) { return list_of(s.attack.tactics, kTacticNames); }, Needs::kCollusion},
    {"target", "fetcher|seed", "Have colluders surround the first fetcher or the seed (default: fetcher)",
     [](Scenario& s, Text text) { s.target = static_cast<Target>(to_index(text, kTargetNames)); },
     [](const Scenario& s) -> SettingValue { return std::string(kTargetNames.at(raw(s.target))); },
     Needs::kCollusion},
    {"join-within", "TIME", "Start peers at random moments within this time (default: 0)",
     [](Scenario& s, Text text) { s.join_within = to_duration(text, kMaxJoinSeconds); },
     [](const Scenario& s) -> SettingValue { return to_seconds(s.join_within); }},
    {"deaths", "N", "Kill N fetchers, drawn at random (default: 0)",
     [](Scenario& s, Text text) {
       s.deaths = to_count(text, 0, kMaxSimulatedPeers);
       s.victims.clear();
     },
     [](const Scenario& s) { return count_of(s.deaths); }},
    {"victims", "N,...", "Kill these fetchers, counted from 0", set_victims, victims_of},
    {"leave-when-safe", "K",
     "Have the seed leave once any K fetchers could be lost, and kill fetchers only then",
     [](Scenario& s, Text text) { s.leave_when_safe = to_count(text, 0, kMaxLosses); },
     [](const Scenario& s) { return s.leave_when_safe ? count_of(*s.leave_when_safe) : SettingValue{}; }},
    {"most-floors", "X", "End a run after X times the least possible time, plus 10 seconds (default: 20)",
     [](Scenario& s, Text text) { s.most_floors = to_number(text, kMaxFloors); },
     [](const Scenario& s) -> SettingValue { return s.most_floors; }},
    {"random-seed", "N", "Seed the random numbers; the same seed gives the same run (default: 1)",
     [](Scenario& s, Text text) { s.random_seed = to_count(text, 0, UINT64_MAX); },
     [](const Scenario& s) { return count_of(s.random_seed); }},
});

}  // namespace

std::string ScenarioSetting::column() const {
  std::string name(key);
  std::ranges::replace(name, '-', '_');
  return name;
}

std::span<const ScenarioSetting> scenario_settings() { return kScenarioSettings; }

const ScenarioSetting* find_scenario_setting(std::string_view name) {
  for (const ScenarioSetting& setting : kScenarioSettings) {
    if (name == setting.key || name == setting.column()) return &setting;
  }
  return nullptr;
}

Defence parse_defence(std::string_view text) {
  const std::optional<Defence> defence = Defence::parse(text);
  if (!defence) refuse_value(text, "none, batch, each or such as sample:0.1");
  return *defence;
}

std::vector<Defence> parse_defences(std::string_view list) {
  std::vector<Defence> defences;
  std::ranges::transform(split(list, ","), std::back_inserter(defences), parse_defence);
  return defences;
}

}  // namespace freshet::lab
