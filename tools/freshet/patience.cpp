#include "tools/freshet/patience.hpp"

#include "daemon/base/text.hpp"

namespace freshet::tools {
namespace {

constexpr Duration kQuietTime = std::chrono::seconds(4);

}  // namespace

void Patience::watch(const node::ShareStatus& status) {
  if (status.verified || status.waits_for_disk) progress_ = {};
  const Duration idle = progress_.since_change(status.manifest_parts + status.held_bytes);
  if (timeout_seconds_ > 0 && to_seconds(idle) >= timeout_seconds_) {
    const auto [lacking, reason, remedy] = peer_.shortfall();
    throw Error(concat("no progress for ", fixed_point(timeout_seconds_, timeout_seconds_ < 10 ? 1 : 0),
                       " s, waiting for ", lacking, ": ", reason, "; ", remedy));
  }
  if (idle < kQuietTime || Clock::now() < next_look_) return;
  next_look_ = Clock::now() + kQuietTime;
  const node::Shortfall shortfall = peer_.shortfall();
  const std::string news = shortfall.lacking + shortfall.reason;
  if (std::exchange(told_, news) != news) peer_.reporter().waiting(shortfall);
}

}  // namespace freshet::tools
