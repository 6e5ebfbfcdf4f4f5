#include "gpu/calibration.hpp"

#include <algorithm>
#include <cmath>

namespace freshet::gpu {
namespace {

// Probes cost about 3%: one in kCallsPerProbe while the times are close, and fewer the further apart they
// are.
constexpr double kCloseRatio = 4;
constexpr unsigned kCallsPerProbe = 128;

// These load kernels and pin memory, and their inputs were made before anything was pinned.
constexpr unsigned kFirstGpuCalls = 64;

// One batch moves a factor by at most an eighth, since it may have built a table or lost its core.
constexpr double kSmoothing = 8;
constexpr double kMaxSurprise = 2;

}  // namespace

Calibration::Factors& Calibration::factors_of(const Workload& workload) {
  return workload.overlaps ? overlapping_ : services_.at(static_cast<std::size_t>(workload.service));
}

double Calibration::seconds_saved_by_gpu(const Workload& workload) {
  if (std::isinf(workload.gpu_seconds)) return workload.seconds_saved_by_gpu();
  const std::scoped_lock lock(mutex_);
  Factors& factors = factors_of(workload);
  const double core = workload.core_seconds * factors.core;
  const double gpu = workload.gpu_seconds * factors.gpu;
  const double ratio = std::max(core, gpu) / std::min(core, gpu);
  // A GPU that once was slow gets another chance while it is open. A batch that never suited it gets none.
  const bool is_in_doubt = ratio < kCloseRatio || (core > gpu) != (workload.seconds_saved_by_gpu() > 0);
  if (!is_in_doubt) return core - gpu;
  factors.calls_since_probe += std::min(1.0, kCloseRatio / ratio);
  if (factors.calls_since_probe < kCallsPerProbe) return core - gpu;
  factors.calls_since_probe = 0;
  return std::copysign(std::min(core, gpu) / kCallsPerProbe, gpu - core);
}

void Calibration::on_measured(const Workload& workload, bool on_gpu, double seconds) {
  // A batch that is far too small for a GPU is mostly overhead, and says little of the others.
  if (workload.core_seconds * kCloseRatio < workload.gpu_seconds) return;
  const std::scoped_lock lock(mutex_);
  Factors& factors = factors_of(workload);
  if (on_gpu && factors.gpu_calls < kFirstGpuCalls) {
    ++factors.gpu_calls;
    return;
  }
  double& factor = on_gpu ? factors.gpu : factors.core;
  const double measured = seconds / (on_gpu ? workload.gpu_seconds : workload.core_seconds);
  factor += (std::min(measured, kMaxSurprise * factor) - factor) / kSmoothing;
}

}  // namespace freshet::gpu
