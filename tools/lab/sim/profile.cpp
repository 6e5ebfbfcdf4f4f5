#include "tools/lab/sim/profile.hpp"

#include <algorithm>
#include <cmath>

#include "core/util/error.hpp"
#include "daemon/base/text.hpp"

namespace freshet::lab {

double CostCurve::seconds(std::size_t packets) const {
  if (packets == 0) return 0;
  const auto above = std::ranges::lower_bound(points, packets, {}, &Point::packets);
  if (above == points.end()) return seconds_per_packet() * static_cast<double>(packets);
  if (above->packets == packets) return above->seconds;
  const Point& below = *std::prev(above);
  return std::lerp(
      below.seconds, above->seconds,
      static_cast<double>(packets - below.packets) / static_cast<double>(above->packets - below.packets));
}

double CostCurve::seconds_per_packet() const {
  return points.back().seconds / static_cast<double>(points.back().packets);
}

double GroupCosts::batch_seconds(std::size_t packets) const {
  return batch.points.empty() ? each.seconds(1) : batch.seconds(packets);
}

// What a packet adds to a large batch: all but the one hash, which is charged when the sum is tested.
double GroupCosts::folding_seconds(std::size_t packets) const {
  if (batch.points.empty()) return 0;
  const auto [most, seconds] = batch.points.back();
  return std::max(0.0, seconds - batch.seconds(1)) * static_cast<double>(packets) / static_cast<double>(most);
}

const GroupCosts& Profile::costs_of(std::string_view group) const {
  if (group.empty()) return groups.front();
  const auto found = std::ranges::find(groups, group, &GroupCosts::group);
  if (found == groups.end()) {
    throw Error(fmt::format("the profile of {} has no figures for {}; use the group {}", hardware, group,
                            groups.front().group));
  }
  return *found;
}

}  // namespace freshet::lab
