// How much is asked for or offered at once, and from which part of the share.
#pragma once

#include "daemon/base/ids.hpp"

namespace freshet::swarm {

// A run is what one end of a link moves in about 12 ms, over all its paths. So a fast link needs no more
// messages, writes and wake-ups in a second than a slow one. Lengths are powers of two, so that a run of one
// peer is made of whole runs of a slower one.
class RunSizer {
 public:
  // `deliveries` counts all so far.
  void advance(Instant now, std::size_t deliveries);

  [[nodiscard]] std::size_t length() const { return length_; }
  [[nodiscard]] double in_runs(std::size_t packets) const {
    return static_cast<double>(packets) / static_cast<double>(length_);
  }
  // How long a whole run has lately taken. Zero while runs are single packets.
  [[nodiscard]] Duration time() const { return time_; }
  // The link moves several of the longest runs in the time meant for one.
  [[nodiscard]] bool is_outpaced() const { return is_outpaced_; }

 private:
  Instant sample_start_{};
  std::size_t deliveries_before_ = 0;
  std::size_t length_ = 1;
  Duration time_{};
  bool is_outpaced_ = false;
};

// A file takes one writer at a time, which is good for about 2 GB/s. So on a link that nears that, runs come
// in turn from distant parts of the share, which are mostly different files.
class Stripes {
 public:
  explicit Stripes(std::uint32_t generations) : generations_(generations) {}

  Generation next_start(const RunSizer& runs);

 private:
  std::uint64_t generations_;
  std::uint64_t turn_ = 0;
};

}  // namespace freshet::swarm
