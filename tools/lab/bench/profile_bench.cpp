#include "tools/lab/bench/profile_bench.hpp"

#include <deque>
#include <fstream>

#include "core/backend/cpu_backend.hpp"
#include "core/coding/coder.hpp"
#include "core/hash/batch_check.hpp"
#include "core/hash/publisher_key.hpp"
#include "daemon/base/console.hpp"
#include "daemon/base/text.hpp"
#include "daemon/manifest/geometry.hpp"
#include "tools/lab/bench/run.hpp"

namespace freshet::bench {
namespace {

constexpr std::array<std::size_t, 5> kProfiledBatches{1, 8, 32, 128, 512};
// Once checking each packet takes this long, the time is in proportion to their number.
constexpr double kLongCheckSeconds = 0.1;

// Dense packets in host memory, a whole generation after another.
class CheckTimer {
 public:
  CheckTimer(Run& run, const Group& group)
      : run_(run), secret_(group, kWords), key_(group, secret_.generators()) {
    while (packets_.size() < kProfiledBatches.back()) add_generation();
  }

  lab::CostCurve measure(VerifyMode mode) {
    lab::CostCurve curve;
    for (const std::size_t count : kProfiledBatches) {
      std::vector<Verdict> verdicts;
      const double seconds = median_seconds([&] {
        verdicts = check_packets(run_.backend(), key_, std::span(packets_).first(count), mode, run_.rng());
      });
      expect(verdicts == std::vector(count, Verdict::kGood), "verdicts");
      print_line(fmt::format("{:<13} {:<5} {:>4} packets {:>10.3f} ms", key_.group().name(),
                             mode == VerifyMode::kBatch ? "batch" : "each", count, 1000 * seconds));
      curve.points.push_back({count, seconds});
      if (mode == VerifyMode::kEach && count > 1 && seconds > kLongCheckSeconds) break;
    }
    return curve;
  }

 private:
  void add_generation() {
    constexpr std::size_t kSize = manifest::kDefaultGenerationBlocks;
    MixJob job{kWords, run_.random_blocks(kSize), {}};
    Bytes& hashes = hashes_.emplace_back();
    for (const PayloadRef& block : job.inputs) {
      append(hashes, secret_.hash(WordView(block->bytes(), kWords)));
      job.weights.append_row(mixing_weights(kSize, run_.rng()));
    }
    const Payloads coded = run_.received(run_.backend().mix({&job, 1}).front());
    const Matrix& vectors = vectors_.emplace_back(std::move(job.weights));
    for (std::size_t i = 0; i < kSize; ++i) packets_.push_back({0, hashes, vectors.row(i), coded[i]});
  }

  Run& run_;
  PublisherKey secret_;
  HashKey key_;
  std::deque<Bytes> hashes_;  // The packets point into these two.
  std::deque<Matrix> vectors_;
  std::vector<UncheckedPacket> packets_;
};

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
    CheckTimer timer(run, *group);
    profile.groups.push_back(
        {std::string(group->name()), timer.measure(VerifyMode::kEach), timer.measure(VerifyMode::kBatch)});
  }
  return profile;
}

}  // namespace freshet::bench
