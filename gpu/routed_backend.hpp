#pragma once

#include <atomic>

#include "core/backend/cpu_backend.hpp"
#include "gpu/calibration.hpp"
#include "gpu/on_demand_gpu.hpp"

namespace freshet {

enum class BackendKind {
  kAuto,  // Large work opens the GPU. Records stay on the CPU, which also takes over if the GPU fails.
  kCpu,
  kGpu,  // Every batch goes to the GPU, payloads stay there, and its failure is an error.
};

// The daemon's backend: sends each batch to the CPU or to a GPU, and counts what ran where.
class RoutedBackend final : public Backend {
 public:
  using Warn = gpu::OnDemandGpu::Warn;

  struct Usage {
    std::string_view service;
    std::uint64_t on_cpu;
    std::uint64_t on_gpu;
  };

  // One for each BackendKind: kCpu, kGpu and kAuto.
  RoutedBackend() = default;
  explicit RoutedBackend(std::unique_ptr<Backend> gpu) : forced_(std::move(gpu)) {}
  // Without a calibration, the estimates stand as they are.
  explicit RoutedBackend(std::unique_ptr<gpu::OnDemandGpu> gpu,
                         std::unique_ptr<gpu::Calibration> calibration = nullptr)
      : on_demand_(std::move(gpu)), calibration_(std::move(calibration)) {}

  [[nodiscard]] std::vector<Usage> usage() const;

  [[nodiscard]] std::string_view name() const override { return has_gpu() ? "gpu" : "cpu"; }
  bool prepare_gpu_hashing(std::uint64_t bytes) override;
  [[nodiscard]] std::size_t ideal_batch_bytes() const override;
  [[nodiscard]] std::size_t record_batch_bytes() const override {
    return forced_ ? ideal_batch_bytes() : core_.record_batch_bytes();
  }
  PayloadDraft allocate(std::size_t size) override;
  Payloads set_apart(std::span<const PayloadRef> payloads) override;
  Bytes hash(const HashKey& key, std::span<const PayloadRef> payloads) override;
  bool holds(const HashKey& key, const HashEquation& equation) override;
  std::vector<Payloads> mix(std::span<const MixJob> jobs) override;
  Pending<Folded> fold(const FoldJob& job) override;
  std::vector<Payloads> decode(std::span<const DecodeJob> jobs) override;
  std::vector<Digest> digest(ParshaParams params, std::span<const PayloadRef> messages) override;
  Payloads seal(std::span<const RecordJob> records) override;
  Payloads open(std::span<const RecordJob> records) override;
  std::vector<bool> verify_pss(std::span<const PssJob> jobs) override;

 private:
  // The CPU's share of the work, with results in memory that the GPU reads fast.
  class Core final : public CpuBackend {
   public:
    explicit Core(Backend& owner) : owner_(owner) {}
    PayloadDraft allocate(std::size_t size) override { return owner_.allocate(size); }

   private:
    Backend& owner_;
  };

  using Counters = std::array<std::atomic<std::uint64_t>, gpu::kServiceNames.size()>;

  [[nodiscard]] bool has_gpu() const { return forced_ || (on_demand_ && on_demand_->is_usable()); }

  // Null if the CPU is to do it.
  gpu::OnDemandGpu::Lease lease_for(const gpu::Workload& workload);
  void count(const gpu::Workload& workload, bool on_gpu, std::chrono::duration<double> time);
  template <class Call>
  auto on_core(const gpu::Workload& workload, Call call);
  template <class Call>
  auto route(const gpu::Workload& workload, Call call);

  std::unique_ptr<Backend> forced_;
  std::unique_ptr<gpu::OnDemandGpu> on_demand_;
  std::unique_ptr<gpu::Calibration> calibration_;
  std::atomic<gpu::TimePoint> pins_until_{};
  Core core_{*this};
  Counters on_cpu_{};
  Counters on_gpu_{};
};

}  // namespace freshet
