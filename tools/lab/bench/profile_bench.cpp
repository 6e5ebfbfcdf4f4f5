#include "tools/lab/bench/profile_bench.hpp"

#include <fstream>

#include "core/backend/cpu_backend.hpp"
#include "daemon/base/console.hpp"
#include "daemon/base/text.hpp"
#include "tools/lab/bench/arrivals.hpp"

namespace freshet::bench {
namespace {

constexpr std::array<std::size_t, 5> kProfiledBatches{1, 8, 32, 128, 512};
// Once checking each packet takes this long, the time is in proportion to their number.
constexpr double kLongCheckSeconds = 0.1;

lab::CostCurve measure_checks(Run& run, const Arrivals& arrivals, VerifyMode mode) {
  lab::CostCurve curve;
  for (const std::size_t count : kProfiledBatches) {
    std::vector<Verdict> verdicts;
    const double seconds = median_seconds([&] {
      verdicts =
          check_packets(run.backend(), arrivals.key(), arrivals.packets().first(count), mode, run.rng());
    });
    expect(verdicts == std::vector(count, Verdict::kGood), "verdicts");
    print_line(fmt::format("{:<13} {:<5} {:>4} packets {:>10.3f} ms", arrivals.key().group().name(),
                           mode == VerifyMode::kBatch ? "batch" : "each", count, 1000 * seconds));
    curve.points.push_back({count, seconds});
    if (mode == VerifyMode::kEach && count > 1 && seconds > kLongCheckSeconds) break;
  }
  return curve;
}

std::string describe_core() {
  std::string model = "a processor";
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);) {
    if (line.starts_with("model name") && !line.ends_with("unknown")) model = line.substr(line.find(':') + 2);
  }
  return fmt::format("one core of {} ({})", model, isa_name(best_isa()));
}

}  // namespace

lab::Profile measure_profile(const BackendOptions& options) {
  lab::Profile profile;
  CpuBackend cpu;
  for (const Group* group : all_groups()) {
    // Afresh, so that one group's tables have the whole budget.
    const std::unique_ptr<gpu::GpuBackend> gpu = choose_gpu(options);
    profile.is_gpu = gpu != nullptr;
    profile.hardware = gpu ? gpu->gpu_name() : describe_core();
    Run run(gpu ? static_cast<ExtendedBackend&>(*gpu) : cpu, options.device, nullptr);
    const Arrivals arrivals(run, *group, kProfiledBatches.back());
    profile.groups.push_back({std::string(group->name()), measure_checks(run, arrivals, VerifyMode::kEach),
                              measure_checks(run, arrivals, VerifyMode::kBatch)});
  }
  return profile;
}

}  // namespace freshet::bench
