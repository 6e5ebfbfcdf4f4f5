#pragma once

#include "tools/common/peer.hpp"
#include "tools/common/stopwatch.hpp"

namespace freshet::tools {

[[noreturn]] void throw_stalled(double timeout_seconds, const status::StallDiagnosis& stall);

// Says what a peer that gets nothing is waiting for, and in the end gives up.
class StallTimeout {
 public:
  // A timeout of 0 is never.
  StallTimeout(Peer& peer, double timeout_seconds) : peer_(peer), timeout_seconds_(timeout_seconds) {}

  // Throws Error at the timeout.
  void watch(const status::ShareStatus& status);

 private:
  Peer& peer_;
  double timeout_seconds_;
  Stopwatch progress_;
  Instant next_look_{};
  std::string told_;
};

}  // namespace freshet::tools
