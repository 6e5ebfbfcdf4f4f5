#include "tools/lab/report/page.hpp"

#include "tools/lab/report/markup.hpp"
#include "tools/lab/report/notes.hpp"
#include "tools/lab/report/plots.hpp"
#include "tools/lab/report/summary.hpp"
#include "tools/lab/sim/value_text.hpp"

namespace freshet::lab {
namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --page: #f6f8fa; --card: #fff; --ink: #1f2328; --dim: #59636e; --rule: #d8dee4; }
@media (prefers-color-scheme: dark) {
  :root { --page: #0d1117; --card: #151b23; --ink: #e6edf3; --dim: #9198a1; --rule: #30363d; }
}
body { max-width: 1160px; margin: 0 auto; padding: 32px 20px; background: var(--page); color: var(--ink);
       font: 15px/1.5 system-ui, sans-serif; overflow-wrap: break-word; }
h1 { margin: 0; font-size: 28px; line-height: 1.25; }
h2 { margin: 32px 0 10px; font-size: 18px; }
p, dt, th { color: var(--dim); }
p { margin: 8px 0; }
.card { margin: 0; padding: 12px; background: var(--card); border: 1px solid var(--rule); border-radius: 8px;
        overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 6px 10px; text-align: right; }
th { font-size: 13px; }
td { border-top: 1px solid var(--rule); white-space: nowrap; }
tr > :first-child { text-align: left; font-weight: 600; }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(440px, 100%), 1fr)); gap: 16px; }
svg { display: block; width: 100%; height: auto; fill: var(--dim); }
svg > text:first-of-type { fill: var(--ink); }
dl.card { display: grid; grid-template-columns: max-content 1fr; gap: 6px 28px; padding: 16px 22px; }
dd { margin: 0; }
</style>
)";

constexpr std::string_view kMethod =
    "Freshet's own engine, coder and hashes, run in virtual time. Pollution is judged by the true content, "
    "at honest fetchers.";

constexpr std::string_view kGlossary =
    "Wasted bytes were received and then rejected, useless, or lost in a decoding that failed. "
    "Time to ban is the median, from an attacker's first lie to the peer that bans it.";

std::string describe(const LinkRates& link) {
  const auto megabits = [](double rate) { return decimal_text(rate * 8 / 1e6) + " Mbit/s"; };
  return fmt::format("{} down, {} up", megabits(link.down), megabits(link.up));
}

std::string describe(const PeerGroup& group) {
  return fmt::format("{} at {}", group.count, describe(group.link));
}
std::string describe(Duration time) { return human_seconds(to_seconds(time)); }

std::string describe_deaths(const Scenario& scenario) {
  std::string victims;
  for (const std::size_t victim : scenario.victims)
    victims += fmt::format("{}{}", victims.empty() ? "fetchers " : ", ", victim);
  return fmt::format("{}{}", victims.empty() ? fmt::format("{}", scenario.deaths) : victims,
                     scenario.leave_when_safe ? ", when the seed leaves" : ", at random moments");
}

std::string settings_list(const Experiment& experiment) {
  const Scenario& scenario = experiment.scenario;
  std::string html = "<dl class='card'>\n";
  const auto add = [&html](std::string_view name, std::string_view value) {
    html += fmt::format("{}{}\n", text_element("dt", name), text_element("dd", value));
  };
  if (!experiment.file_name.empty()) add("Based on", experiment.file_name);
  for (const Sweep& sweep : experiment.sweeps)
    add(fmt::format("Swept: {}", sweep.setting->key),
        join(sweep.values, ", ") + ", in place of the value below");
  add("Size", human_bytes(static_cast<double>(scenario.bytes)));
  add("Coding", fmt::format("{}, {} blocks a generation",
                            scenario.coding == swarm::Coding::kDense ? "dense" : "adaptive",
                            scenario.generation_blocks));
  add("Seed", describe(scenario.seed_link));
  if (scenario.leave_when_safe)
    add("Seed leaves", fmt::format("once any {} fetchers could be lost", *scenario.leave_when_safe));
  for (const PeerGroup& group : scenario.fetchers) add("Fetchers", describe(group));
  const auto listed = [&scenario](std::string_view key) {
    return join(split(std::get<std::string>(find_scenario_setting(key)->get(scenario).value()), "+"), ", ");
  };
  add("Attackers", describe(PeerGroup{count_attackers(scenario), scenario.attackers.link}));
  if (count_attackers(scenario) > 0 || !experiment.sweeps.empty()) {
    add("Attack",
        fmt::format("{}, lying {:.1f}% of the time, from {}", listed("attack"),
                    100 * scenario.attack.lie_share,
                    scenario.attack.start == Duration{} ? "the start" : describe(scenario.attack.start)));
  }
  if (scenario.attack.colludes)
    add("Collusion", fmt::format("{}, with a {} as target", listed("tactics"), listed("target")));
  if (const auto [racks, trunk, zones] = scenario.racks; racks > 1) {
    add("Racks", fmt::format("{}, with trunks of {}", racks, describe(LinkRates{trunk, trunk})));
    add("Zones", kZoneLabelNames.at(raw(zones)));
  }
  add("Cores", fmt::format("{} a host", scenario.cores));
  add("Checks", fmt::format("as in the profile {}{}", scenario.profile,
                            scenario.group.empty() ? "" : ", in " + scenario.group));
  add("Delay", describe(scenario.delay) + " one way");
  if (scenario.join_within > Duration{}) add("Peers join", "within " + describe(scenario.join_within));
  if (scenario.deaths > 0) add("Deaths", describe_deaths(scenario));
  add("Cut off after", fixed_point(scenario.most_floors, 1) + " floors and 10 s");
  add("Random seed",
      fmt::format("{}{}", scenario.random_seed,
                  experiment.repeat > 1 ? fmt::format(", and the next {}", experiment.repeat - 1) : ""));
  return html + "</dl>\n";
}

std::string table(const std::vector<tools::Row>& rows) {
  std::string html = "<div class='card'><table>\n";
  for (const tools::Row& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) html += text_element(&row == &rows.front() ? "th" : "td", cell);
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

}  // namespace

std::string report_page(const Results& results) {
  const Experiment& experiment = results.experiment;
  std::string notes;
  for (const std::string& note : summary_notes(results)) notes += text_element("p", note);
  std::string charts;
  for (const std::string& svg : plot_all(results))
    charts += fmt::format("<figure class='card'>{}</figure>\n", svg);
  return fmt::format(
      "{}{}\n{}{}\n<h2>Defences side by side</h2>\n{}{}\n<h2>Charts</h2>\n<div "
      "class='charts'>\n{}</div>\n<h2>Scenario</h2>\n{}</html>\n",
      kHead, text_element("title", experiment.title), text_element("h1", experiment.title),
      text_element("p", kMethod), table(summary_table(results)), notes + text_element("p", kGlossary), charts,
      settings_list(experiment));
}

}  // namespace freshet::lab
