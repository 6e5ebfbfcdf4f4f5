#include "tools/lab/pollute.hpp"

#include <thread>
#include <utility>

#include "daemon/base/stop_signals.hpp"
#include "daemon/base/text.hpp"
#include "daemon/session/file_shares.hpp"
#include "tools/lab/attack/attacker.hpp"
#include "tools/lab/attack/flood.hpp"
#include "tools/lab/sim/value_text.hpp"
#include "tools/lab/swarm/child.hpp"

namespace freshet::lab {
namespace {

Collusion collusion_among(const PolluteOptions& options, const NodeId& self) {
  if (options.allies.empty()) return {};
  return {options.attack.tactics, std::make_shared<const std::vector<NodeId>>(options.allies),
          static_cast<std::size_t>(std::ranges::find(options.allies, self) - options.allies.begin())};
}

// Under one ID. False once it is asked to stop.
bool attack_once(const PolluteOptions& options, const manifest::Link& link, const storage::StateFolder& state,
                 bool is_first_id) {
  const TemporaryFolder scratch;
  const AttackPlan plan = options.attack.plan_of(0);
  const bool is_sybil = plan.attack == Attack::kSybil;
  tools::PeerOptions peer_options = options.peer;
  if (is_sybil) peer_options.state_dir = scratch / "state";
  tools::Peer peer(peer_options);

  session::ShareSettings settings = session::prepare_fetch({link, scratch / "copy"}, state);
  settings.on_complete = [] {};
  make_attacker(settings, plan, Clock::now, Rng::from_entropy(), collusion_among(options, peer.id()));
  if (plan.attack == Attack::kFlood) make_flooder(settings, peer.node(), plan);

  Instant end = is_sybil ? Clock::now() + kSybilLife : kNever;
  bool has_greeted = false;
  bool is_over = false;
  peer.run(std::move(settings), [&](const status::ShareStatus& status) {
    const bool is_ready = plan.poses_as_seed() ? status.verified : status.total_bytes.has_value();
    if (is_ready && !std::exchange(has_greeted, true)) {
      const std::string address = peer.node().listener().text();
      post_line(options.peer.json
                    ? JsonLine("polluting", {{"node", peer.id().hex()}, {"address", address}}).dump()
                    : fmt::format("polluting from {} as {}", address, peer.id().hex()),
                is_sybil ? Importance::kEvent : Importance::kResult);
    }
    peer.reporter().progress(status, status.verified);
    // Fetchers that are still starting know only the first ID's port.
    if (is_sybil && is_first_id && status.counters.packets_sent == 0) end = Clock::now() + kSybilLife;
    is_over = Clock::now() >= end;
    return !is_over;
  });
  peer.reporter().progress(peer.status(), true, true);
  return is_over;
}

}  // namespace

std::vector<NodeId> parse_allies(std::string_view list) {
  std::vector<NodeId> allies;
  for (const std::string& text : split(list, ",")) {
    if (text.size() != 2 * sizeof(Digest) || text.find_first_not_of("0123456789abcdef") != std::string::npos)
      refuse_value(text, "a node's ID, as `freshet id` prints it");
    std::ranges::copy(from_hex(text), allies.emplace_back().bytes.begin());
  }
  return allies;
}

void pollute(const PolluteOptions& options) {
  const manifest::Link link = manifest::parse_link(options.link);
  const storage::StateFolder state = tools::open_state_folder(options.peer.state_dir);
  if (options.attack.kinds.front() == Attack::kSybil) std::this_thread::sleep_for(options.attack.start);
  defer_stop_signals();  // Unwinding removes the scratch folder.
  bool is_first_id = true;
  while (!is_stop_requested() && attack_once(options, link, state, is_first_id)) is_first_id = false;
}

}  // namespace freshet::lab
