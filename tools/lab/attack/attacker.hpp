#pragma once

#include "core/util/random.hpp"
#include "daemon/session/share_settings.hpp"
#include "tools/lab/attack/collusion.hpp"

namespace freshet::lab {

// On the network thread, when a false payload or page is about to leave, or a promise is broken.
using OnLie = std::function<void(PeerId victim)>;

// Turns the settings of a fetch into those of an attacker. The rest of its node stays honest, so every
// message and record is well formed. The fetch's own store is kept only if the plan fetches data.
void make_attacker(
    session::ShareSettings& settings, const AttackPlan& plan, std::function<Instant()> clock, const Rng& rng,
    const Collusion& collusion = {}, OnLie on_lie = [](PeerId /*victim*/) {});

}  // namespace freshet::lab
