#include "gpu/calibration.hpp"

#include <algorithm>
#include <cmath>

namespace freshet::gpu {
namespace {

// A probe costs at most kCloseRatio batches in kCallsPerProbe, or 3%.
constexpr double kCloseRatio = 4;
constexpr unsigned kCallsPerProbe = 128;

// One batch moves a factor by at most an eighth, since it may have built a table or lost its core.
constexpr double kSmoothing = 8;
constexpr double kMaxSurprise = 2;

}  // namespace

double Calibration::seconds_saved_by_gpu(const Workload& workload) {
  if (std::isinf(workload.gpu_seconds)) return workload.seconds_saved_by_gpu();
  const std::scoped_lock lock(mutex_);
  Factors& factors = services_.at(static_cast<std::size_t>(workload.service));
  const double core = workload.core_seconds * factors.core;
  const double gpu = workload.gpu_seconds * factors.gpu;
  const bool is_close = std::max(core, gpu) < kCloseRatio * std::min(core, gpu);
  const bool is_probe = is_close && ++factors.close_calls % kCallsPerProbe == 0;
  return is_probe ? (gpu - core) / kCallsPerProbe : core - gpu;
}

void Calibration::on_measured(const Workload& workload, bool on_gpu, double seconds) {
  // A batch that is far too small for a GPU is mostly overhead, and says little of the others.
  if (workload.core_seconds * kCloseRatio < workload.gpu_seconds) return;
  const std::scoped_lock lock(mutex_);
  Factors& factors = services_.at(static_cast<std::size_t>(workload.service));
  double& factor = on_gpu ? factors.gpu : factors.core;
  const double measured = seconds / (on_gpu ? workload.gpu_seconds : workload.core_seconds);
  factor += (std::min(measured, kMaxSurprise * factor) - factor) / kSmoothing;
}

}  // namespace freshet::gpu
