#include "tools/freshet/stall_timeout.hpp"

#include "daemon/base/text.hpp"

namespace freshet::tools {
namespace {

constexpr Duration kQuietTime = std::chrono::seconds(4);

}  // namespace

void throw_stalled(double timeout_seconds, const status::StallDiagnosis& stall) {
  throw Error(fmt::format("no progress for {} s, waiting for {}: {}; {}",
                          fixed_point(timeout_seconds, timeout_seconds < 10 ? 1 : 0), stall.lacking,
                          stall.reason, stall.remedy));
}

void StallTimeout::watch(const status::ShareStatus& status) {
  if (status.verified || status.waits_for_disk) progress_ = {};
  const Duration idle = progress_.since_change(status.manifest_parts + status.held_bytes);
  if (timeout_seconds_ > 0 && to_seconds(idle) >= timeout_seconds_)
    throw_stalled(timeout_seconds_, peer_.stall_diagnosis());
  if (idle < kQuietTime || Clock::now() < next_look_) return;
  next_look_ = Clock::now() + kQuietTime;
  const status::StallDiagnosis stall_diagnosis = peer_.stall_diagnosis();
  const std::string news = stall_diagnosis.lacking + stall_diagnosis.reason;
  if (std::exchange(told_, news) != news) peer_.reporter().waiting(stall_diagnosis);
}

}  // namespace freshet::tools
