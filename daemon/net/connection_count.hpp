#pragma once

#include <algorithm>
#include <cstddef>

namespace freshet::net {

// How many data connections two nodes should have, if `open` now carry this rate and their threads are at
// work for this share of the time. A thread that has nothing to do between runs only costs switches and
// cache, so more are opened where the threads are the limit, and otherwise only as far as single flows might
// be. While the node has threads to spare they double early, to keep pace with a window that is still
// growing.
constexpr std::size_t data_connections_for(double bytes_per_second, std::size_t open, double busy_share,
                                           std::size_t spare_threads) {
  constexpr double kLeastPerConnection = 200e6;  // Well below what one thread carries.
  constexpr double kMostPerConnection = 1e9;     // Clouds often hold one flow to 10 Gbit/s.
  constexpr double kBusy = 0.85;
  const auto carrying = [&](double each) { return 1 + static_cast<std::size_t>(bytes_per_second / each); };
  const std::size_t doubled = busy_share > kBusy / 2 ? open + std::min(open, spare_threads) : 0;
  const std::size_t by_load = std::max(doubled, busy_share > kBusy ? open + 1 : open);
  return std::clamp(by_load, carrying(kMostPerConnection), carrying(kLeastPerConnection));
}

}  // namespace freshet::net
