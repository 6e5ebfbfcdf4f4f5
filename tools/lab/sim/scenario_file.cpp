#include "tools/lab/sim/scenario_file.hpp"

#include "core/coding/words.hpp"
#include "daemon/base/text.hpp"
#include "daemon/base/units.hpp"
#include "tools/common/toml_file.hpp"

namespace freshet::lab {
namespace {

using tools::TomlValue;

std::optional<swarm::Coding> parse_coding(std::string_view name) {
  if (name == "adaptive") return swarm::Coding::kAdaptive;
  if (name == "dense") return swarm::Coding::kDense;
  return std::nullopt;
}

std::string attack_wanted() {
  std::string names;
  for (const std::string_view name : kAttackNames)
    names += fmt::format("{}{}", names.empty() ? "one of " : ", ", name);
  return names;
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
  table.allow_only({"up", "down", "leave_when_safe"});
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
  table.allow_only({"count", "up", "down", "attack", "lie_share", "start"});
  scenario.attackers.link = read_link(table);
  if (const auto count = table.find("count")) scenario.attackers.count = count->count(0, kMaxSimulatedPeers);
  if (const auto attack = table.find("attack"))
    scenario.attack.attack = attack->parsed(parse_attack, attack_wanted());
  if (const auto share = table.find("lie_share")) scenario.attack.lie_share = share->number(0, 1);
  if (const auto start = table.find("start"))
    scenario.attack.start = from_seconds(start->seconds(kMaxSeconds));
}

void read_racks(const TomlValue& table, Racks& racks) {
  table.allow_only({"count", "trunk", "zones"});
  if (const auto count = table.find("count")) racks.count = count->count(1, kMaxSimulatedPeers);
  if (const auto trunk = table.find("trunk")) racks.trunk = read_rate(*trunk);
  if (const auto zones = table.find("zones")) {
    racks.zones = zones->parsed(
        [](std::string_view name) { return tools::find_choice(zone_label_choices(), std::string(name)); },
        "racks, none or wrong");
  }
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
  if (const auto size = top.find("size")) scenario.bytes = size->parsed(parse_content_size, kSizeWanted);
  if (const auto coding = top.find("coding"))
    scenario.coding = coding->parsed(parse_coding, "adaptive or dense");
  if (const auto blocks = top.find("generation_blocks"))
    scenario.generation_blocks = static_cast<std::uint32_t>(blocks->count(1, kMaxGenerationBlocks));
  if (const auto delay = top.find("delay")) scenario.delay = from_seconds(delay->seconds(kMaxDelaySeconds));
  if (const auto seed = top.find("random_seed")) scenario.random_seed = seed->count(0, INT64_MAX);
  if (const auto floors = top.find("most_floors")) scenario.most_floors = floors->number(0, kMaxFloors);
  if (const auto cores = top.find("cores"))
    scenario.cores = static_cast<unsigned>(cores->count(1, kMaxCores));
  if (const auto table = top.find("racks")) read_racks(*table, scenario.racks);
  if (const auto table = top.find("seed")) read_seed(*table, scenario);
  if (const auto groups = top.find("fetchers")) read_fetchers(*groups, scenario);
  if (const auto table = top.find("attackers")) read_attackers(*table, scenario);
  if (const auto table = top.find("churn")) read_churn(*table, scenario);
  return scenario;
}

}  // namespace

Experiment read_scenario_file(const Path& path) {
  const TomlValue top = TomlValue::load(path);
  top.allow_only({"title", "defences", "defenses", "size", "coding", "generation_blocks", "delay",
                  "random_seed", "most_floors", "seed", "fetchers", "attackers", "churn", "racks", "cores"});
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
  return experiment;
}

}  // namespace freshet::lab
