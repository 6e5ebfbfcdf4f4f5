// What the lab parses: a sweep, and so every setting, and a request to the workbench.
#include "daemon/base/text.hpp"
#include "tests/fuzz/target.hpp"
#include "tools/common/usage_error.hpp"
#include "tools/lab/serve/access.hpp"
#include "tools/lab/sim/sweep.hpp"
#include "tools/lab/sim/value_text.hpp"

namespace freshet::fuzz {
namespace {

constexpr std::string_view kToken = "0f1e";

void check_sweep(std::string_view text) {
  const auto sweep = unless_refused<tools::UsageError>([text] { return lab::Sweep::parse(text); });
  if (!sweep) return;
  for (const std::string& value : sweep->values) {
    lab::Scenario scenario;
    sweep->setting->set(scenario, value);
    require(scenario.bytes > 0 && scenario.cores > 0 && scenario.racks.count > 0 &&
                scenario.seed_link.up > 0 && scenario.delay >= Duration{} && !scenario.attack.kinds.empty() &&
                lab::count_fetchers(scenario) > 0,
            "a scenario that is accepted can be run");
    require(lab::count_attackers(scenario) <= lab::kMaxSimulatedPeers, "the attackers are bounded");
    const lab::ScenarioSetting::Value taken = sweep->setting->get(scenario);
    const auto* name = taken ? std::get_if<std::string>(&*taken) : nullptr;
    if (name == nullptr) continue;
    sweep->setting->set(scenario, *name);
    require(sweep->setting->get(scenario) == taken, "a record's text sets the same value");
  }
}

void check_request(const std::string& target, const std::string& host, const std::string& origin) {
  const web::Request request{
      .method = "POST", .target = target, .hosts = {host}, .origins = {origin}, .content_length = 0};
  if (lab::find_refusal(request, kToken)) return;
  require(target.starts_with(fmt::format("/{}/{}", kToken, lab::path_below_token(request, kToken))),
          "only a path below the token is served");
  require(origin == "http://" + host, "only the page's own origin is served");
  require(host.starts_with("localhost") || host.starts_with("127.0.0.1") || host.find("::1") <= 1 ||
              host.starts_with("[localhost]") || host.starts_with("[127.0.0.1]"),
          "only loopback is served");
}

// Three lines are a request. The origin is also tried as the host's, since no mutation changes both alike.
void fuzz_lab(ByteView input) {
  const std::vector<std::string> lines = lab::split(text_of(input), "\n");
  if (lines.size() != 3) return check_sweep(text_of(input));
  check_request(lines[0], lines[1], lines[2]);
  check_request(lines[0], lines[1], "http://" + lines[1]);
}

std::vector<Bytes> lab_inputs() {
  std::vector<Bytes> inputs =
      as_inputs({"/0f1e/about?a\n127.0.0.1:80\nhttp://127.0.0.1:80", "/0f1e/\n[::1]\nnull",
                 "attack=leech+sybil,random", "attacker_share=0,1/3", "link-rate=1gbit,5MB/s"});
  for (const lab::ScenarioSetting& setting : lab::scenario_settings())
    inputs.push_back(as_inputs({fmt::format("{}=1,2", setting.key)}).front());
  return inputs;
}

}  // namespace

const Target kLab{"lab", fuzz_lab, lab_inputs};

}  // namespace freshet::fuzz
