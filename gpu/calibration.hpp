#pragma once

#include <mutex>

#include "core/util/adaptive_mutex.hpp"
#include "gpu/routing.hpp"

namespace freshet::gpu {

// Corrects the estimates of routing.hpp by what batches have really taken on this machine, under its present
// load. It has no clock of its own. Thread-safe.
class Calibration {
 public:
  // Negative if the CPU is to do it. Now and then a close call goes the other way, so that both stay
  // measured.
  double seconds_saved_by_gpu(const Workload& workload);
  void on_measured(const Workload& workload, bool on_gpu, double seconds);

 private:
  struct Factors {
    double core = 1;
    double gpu = 1;
    double calls_since_probe = 0;
    unsigned gpu_calls = 0;
  };

  Factors& factors_of(const Workload& workload);

  AdaptiveMutex mutex_;
  std::array<Factors, kServiceNames.size()> services_;
  Factors overlapping_;  // Apart, since only part of their time is measured.
};

}  // namespace freshet::gpu
