#include "tools/lab/sim/scenario_file.hpp"

#include "core/coding/words.hpp"
#include "daemon/base/text.hpp"
#include "daemon/base/units.hpp"
#include "tools/common/toml_file.hpp"
#include "tools/common/usage_error.hpp"
#include "tools/lab/sim/profile_file.hpp"
#include "tools/lab/sim/value_text.hpp"

namespace freshet::lab {
namespace {

using tools::TomlValue;

// As it would be typed after a flag.
std::vector<std::string> flag_texts(const TomlValue& list) {
  constexpr double kLargest = 1e15;
  std::vector<std::string> texts;
  for (const TomlValue& item : list.items()) {
    texts.push_back(item.is_fraction() ? decimal_text(item.number(0, kLargest))
                                       : item.spelling("a number, or text in quotes"));
  }
  return texts;
}

// Gives a complaint about the value its file and line.
template <class Read>
void read_at(const TomlValue& value, const Read& read) {
  try {
    read();
  } catch (const tools::UsageError& error) {
    value.complain(fmt::format("{}; change it", error.what()));
  }
}

// For keys that are named as their flags are.
void read_settings(const TomlValue& table, std::initializer_list<std::string_view> keys, Scenario& scenario) {
  for (const std::string_view key : keys) {
    if (const auto value = table.find(key))
      read_at(*value, [&] { find_scenario_setting(key)->set(scenario, join(flag_texts(*value), ",")); });
  }
}

double read_rate(const TomlValue& value) {
  if (const auto ambiguity = find_rate_ambiguity(value.spelling(kRateWanted))) value.complain(*ambiguity);
  return value.parsed(parse_rate, kRateWanted);
}

LinkRates read_link(const TomlValue& table) {
  LinkRates link;
  if (const auto up = table.find("up")) link.up = read_rate(*up);
  if (const auto down = table.find("down")) link.down = read_rate(*down);
  return link;
}

void read_seed(const TomlValue& table, Scenario& scenario) {
  table.allow_only({"up", "down", "leave_when_safe", "multicast", "datagram_loss"});
  read_settings(table, {"multicast", "datagram_loss"}, scenario);
  scenario.seed_link = read_link(table);
  if (const auto losses = table.find("leave_when_safe"))
    scenario.leave_when_safe = losses->count(0, kMaxLosses);
}

void read_fetchers(const TomlValue& groups, Scenario& scenario) {
  scenario.fetchers.clear();
  for (const TomlValue& table : groups.items()) {
    table.allow_only({"count", "up", "down"});
    PeerGroup& group = scenario.fetchers.emplace_back(PeerGroup{.link = read_link(table)});
    if (const auto count = table.find("count")) group.count = count->count(1, kMaxSimulatedPeers);
  }
  if (scenario.fetchers.empty()) groups.refuse("at least one group");
}

void read_attackers(const TomlValue& table, Scenario& scenario) {
  table.allow_only(
      {"count", "share", "up", "down", "attack", "lie_share", "start", "collude", "tactics", "target"});
  scenario.attackers.link = read_link(table);
  if (const auto count = table.find("count")) scenario.attackers.count = count->count(0, kMaxSimulatedPeers);
  if (const auto share = table.find("share")) {
    if (table.find("count")) share->complain("it overrides count; keep one of the two");
    read_at(*share,
            [&] { scenario.attacker_share = to_number(join(flag_texts(*share), ","), kMaxAttackerShare); });
  }
  read_settings(table, {"attack", "lie_share", "start", "collude", "tactics", "target"}, scenario);
}

void read_racks(const TomlValue& table, Scenario& scenario) {
  Racks& racks = scenario.racks;
  table.allow_only({"count", "trunk", "zones"});
  if (const auto count = table.find("count")) racks.count = count->count(1, kMaxSimulatedPeers);
  if (const auto trunk = table.find("trunk")) racks.trunk = read_rate(*trunk);
  read_settings(table, {"zones"}, scenario);
}

void read_churn(const TomlValue& table, Scenario& scenario) {
  table.allow_only({"join_within", "deaths", "victims"});
  if (const auto time = table.find("join_within"))
    scenario.join_within = from_seconds(time->seconds(kMaxJoinSeconds));
  const auto deaths = table.find("deaths");
  if (deaths) scenario.deaths = deaths->count(0, kMaxSimulatedPeers);
  if (const auto victims = table.find("victims")) {
    for (const TomlValue& victim : victims->items())
      scenario.victims.push_back(victim.count(0, kMaxSimulatedPeers));
    if (deaths && scenario.deaths != scenario.victims.size()) deaths->refuse("the number of victims");
    scenario.deaths = scenario.victims.size();
  }
}

Scenario read_scenario(const TomlValue& top) {
  Scenario scenario;
  read_settings(top,
                {"size", "coding", "generation_blocks", "delay", "random_seed", "most_floors", "cores",
                 "profile", "group"},
                scenario);
  if (const auto table = top.find("racks")) read_racks(*table, scenario);
  if (const auto table = top.find("seed")) read_seed(*table, scenario);
  if (const auto groups = top.find("fetchers")) read_fetchers(*groups, scenario);
  if (const auto table = top.find("attackers")) read_attackers(*table, scenario);
  if (const auto table = top.find("churn")) read_churn(*table, scenario);
  return scenario;
}

// A file from someone else must not be able to overwrite just any other.
std::string read_csv_name(const TomlValue& value) {
  const std::string name = value.text();
  if (!name.ends_with(".csv") || name.find('/') != std::string::npos || printable(name) != name)
    value.refuse("a name that ends in .csv, without a folder");
  return name;
}

void read_sweeps(const TomlValue& tables, Experiment& experiment) {
  for (const TomlValue& table : tables.items()) {
    table.allow_only({"key", "values"});
    read_at(table,
            [&] { experiment.sweeps.emplace_back(table.at("key").text(), flag_texts(table.at("values"))); });
  }
}

void find_profiles_beside(const Path& file, Experiment& experiment) {
  const auto resolve_name = [&file](std::string& name) {
    if (is_profile_path(name)) name = file.parent_path() / name;
  };
  resolve_name(experiment.scenario.profile);
  for (Sweep& sweep : experiment.sweeps) {
    if (sweep.setting->key == "profile") std::ranges::for_each(sweep.values, resolve_name);
  }
}

template <class Items, class Name>
std::string toml_list(const Items& items, const Name& name_of) {
  std::vector<std::string> texts(items.size());
  std::ranges::transform(items, texts.begin(), [&](const auto& item) { return toml_string(name_of(item)); });
  return fmt::format("[{}]", join(texts, ", "));
}

std::string link_text(const LinkRates& link) {
  return fmt::format("up = \"{}\"\ndown = \"{}\"\n", rate_text(link.up), rate_text(link.down));
}

std::string attackers_text(const Scenario& scenario) {
  const auto& [kinds, lie_share, start, colludes, tactics] = scenario.attack;
  return fmt::format(
      "\n[attackers]\n{}\n{}attack = {}\nlie_share = {}\nstart = {}\ncollude = {}\ntactics = {}\ntarget = "
      "\"{}\"\n",
      scenario.attacker_share ? fmt::format("share = {}", *scenario.attacker_share)
                              : fmt::format("count = {}", scenario.attackers.count),
      link_text(scenario.attackers.link),
      toml_list(kinds, [](Attack kind) { return kAttackNames.at(raw(kind)); }), lie_share, to_seconds(start),
      colludes, toml_list(tactics, [](Tactic tactic) { return kTacticNames.at(raw(tactic)); }),
      kTargetNames.at(raw(scenario.target)));
}

std::string tables_text(const Scenario& scenario) {
  std::string text = "\n[seed]\n" + link_text(scenario.seed_link);
  if (scenario.multicasts || scenario.datagram_loss > 0)
    text += fmt::format("multicast = {}\ndatagram_loss = {}\n", scenario.multicasts, scenario.datagram_loss);
  if (scenario.leave_when_safe) text += fmt::format("leave_when_safe = {}\n", *scenario.leave_when_safe);
  for (const auto& [count, link] : scenario.fetchers)
    text += fmt::format("\n[[fetchers]]\ncount = {}\n{}", count, link_text(link));
  text += attackers_text(scenario);
  text += fmt::format("\n[racks]\ncount = {}\ntrunk = \"{}\"\nzones = \"{}\"\n", scenario.racks.count,
                      rate_text(scenario.racks.trunk), kZoneLabelNames.at(raw(scenario.racks.zones)));
  text += fmt::format("\n[churn]\njoin_within = {}\ndeaths = {}\n", to_seconds(scenario.join_within),
                      scenario.deaths);
  if (scenario.victims.empty()) return text;
  text += "victims = [";
  for (const std::size_t victim : scenario.victims) text += fmt::format("{}, ", victim);
  return text.replace(text.size() - 2, 2, "]\n");
}

}  // namespace

Experiment read_scenario_file(const Path& path) {
  const TomlValue top = TomlValue::load(path);
  top.allow_only({"title", "defences",    "defenses",    "size",    "coding",   "generation_blocks",
                  "delay", "random_seed", "most_floors", "seed",    "fetchers", "attackers",
                  "churn", "racks",       "cores",       "profile", "group",    "repeat",
                  "sweep", "summary_csv"});
  Experiment experiment{.file_name = path.filename(), .scenario = read_scenario(top)};
  if (const auto title = top.find("title")) experiment.title = title->text();
  const auto british = top.find("defences");
  const auto american = top.find("defenses");
  if (british && american) american->complain("it is another spelling of defences; keep one of the two");
  if (const auto& defences = british ? british : american) {
    experiment.defences.clear();
    for (const TomlValue& defence : defences->items())
      experiment.defences.push_back(
          defence.parsed(Defence::parse, "none, batch, each or such as sample:0.1"));
  }
  if (const auto repeat = top.find("repeat")) experiment.repeat = repeat->count(1, kMaxRuns);
  if (const auto name = top.find("summary_csv")) experiment.summary_csv = read_csv_name(*name);
  if (const auto tables = top.find("sweep")) read_sweeps(*tables, experiment);
  find_profiles_beside(path, experiment);
  return experiment;
}

std::string scenario_text(const Experiment& experiment) {
  const Scenario& scenario = experiment.scenario;
  // TOML's integers end at 2^63.
  const std::string seed = fmt::format("{}", scenario.random_seed);
  std::string text = fmt::format(
      "title = {}\ndefences = {}\nrepeat = {}\nrandom_seed = {}\nsize = \"{}B\"\ncoding = \"{}\"\n"
      "generation_blocks = {}\ndelay = {}\ncores = {}\nmost_floors = {}\nprofile = {}\n",
      toml_string(experiment.title), toml_list(experiment.defences, std::mem_fn(&Defence::name)),
      experiment.repeat, scenario.random_seed > INT64_MAX ? toml_string(seed) : seed, scenario.bytes,
      kCodingNames.at(raw(scenario.coding)), scenario.generation_blocks, to_seconds(scenario.delay),
      scenario.cores, scenario.most_floors, toml_string(scenario.profile));
  if (!scenario.group.empty()) text += fmt::format("group = \"{}\"\n", scenario.group);
  text += tables_text(scenario);
  for (const Sweep& sweep : experiment.sweeps) {
    text += fmt::format("\n[[sweep]]\nkey = \"{}\"\nvalues = {}\n", sweep.setting->key,
                        toml_list(sweep.values, std::identity{}));
  }
  return text;
}

}  // namespace freshet::lab
