#pragma once

#include <algorithm>
#include <cstddef>

namespace freshet::net {

// How many data connections two nodes should have, if `open` now carry this rate and their threads are at
// work for this share of the time. A thread that has nothing to do between runs only costs switches and
// cache, so more are opened where the threads are the limit, and otherwise only as far as single flows might
// be.
constexpr std::size_t data_connections_for(double bytes_per_second, std::size_t open, double busy_share) {
  constexpr double kLeastPerConnection = 200e6;  // Well below what one thread carries.
  constexpr double kMostPerConnection = 700e6;
  constexpr double kBusy = 0.85;
  const auto carrying = [&](double each) { return 1 + static_cast<std::size_t>(bytes_per_second / each); };
  const std::size_t by_load = busy_share > kBusy ? open + 1 : open;
  return std::clamp(by_load, carrying(kMostPerConnection), carrying(kLeastPerConnection));
}

}  // namespace freshet::net
