#pragma once

#include <atomic>

#include "daemon/session/share_settings.hpp"
#include "tools/lab/attack/plans.hpp"

namespace freshet::lab {

// What got past an honest peer, judged by the true content and not by any hash.
struct Pollution {
  std::atomic<std::uint64_t> kept = 0;  // Packets that it accepted as good, and so was free to mix.
  std::atomic<std::uint64_t> sent = 0;
  std::atomic<std::uint64_t> written = 0;  // Blocks.
};

// Gives a fetch this defence, and watches all that it keeps, sends and writes. `truth` is the share's stream.
std::shared_ptr<const Pollution> make_defender(session::ShareSettings& settings, const Defence& defence,
                                               const std::shared_ptr<const storage::Stream>& truth,
                                               std::uint64_t seed);

}  // namespace freshet::lab
