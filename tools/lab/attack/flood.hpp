#pragma once

#include "daemon/net/host.hpp"
#include "daemon/session/share_settings.hpp"
#include "tools/lab/attack/plans.hpp"

namespace freshet::lab {

// Turns the settings of a fetch into those of a link's holder that floods the seed's multicast group with
// well-sealed false datagrams. In the swarm it stays honest. The host outlives the share.
void make_flooder(session::ShareSettings& settings, net::Host& host, const AttackPlan& plan);

}  // namespace freshet::lab
