// A GPU and a clock that a test controls, so that the policy of `auto` is tested on any machine.
#pragma once

#include "gpu/routed_backend.hpp"

namespace freshet::test {

struct FakeGpu {
  std::atomic<bool> shareable = true;
  std::atomic<bool> failed = false;  // Opening it, digests and fetching results then throw GpuFault.
  std::atomic<int> attempts = 0;     // To open it.
  std::atomic<int> contexts = 0;
  std::atomic<int> allocations = 0;
  std::atomic<int> warnings = 0;
  std::atomic<gpu::TimePoint> now{};
  std::function<void()> while_opening = [] {};
  std::function<void()> while_releasing = [] {};

  void advance(gpu::TimePoint::duration time) { now = now.load() + time; }

  void throw_if_failed() const {
    if (failed) throw gpu::GpuFault("the GPU fell off the bus");
  }
};

// Lost with its GPU.
class FakeResident final : public Payload {
 public:
  FakeResident(PayloadRef contents, const FakeGpu& gpu) : contents_(std::move(contents)), gpu_(gpu) {}

  [[nodiscard]] std::size_t size() const override { return contents_->size(); }
  [[nodiscard]] ByteView bytes() const override { return host_copy()->bytes(); }
  [[nodiscard]] PayloadRef host_copy() const override {
    gpu_.throw_if_failed();
    require(gpu_.contexts > 0, "a payload on the GPU is read only while that is open");
    return contents_;
  }

 private:
  PayloadRef contents_;
  const FakeGpu& gpu_;
};

class FakeGpuBackend final : public CpuBackend {
 public:
  explicit FakeGpuBackend(FakeGpu& gpu) : gpu_(gpu) { ++gpu_.contexts; }
  FakeGpuBackend(const FakeGpuBackend&) = delete;
  FakeGpuBackend& operator=(const FakeGpuBackend&) = delete;
  ~FakeGpuBackend() override {
    --gpu_.contexts;
    gpu_.while_releasing();
  }

  PayloadDraft allocate(std::size_t size) override {
    ++gpu_.allocations;
    return CpuBackend::allocate(size);
  }

  std::vector<Payloads> mix(std::span<const MixJob> jobs) override {
    std::vector<Payloads> results = CpuBackend::mix(jobs);
    for (PayloadRef& payload : results.front()) payload = std::make_shared<FakeResident>(payload, gpu_);
    return results;
  }

  std::vector<Digest> digest(ParshaParams params, std::span<const PayloadRef> messages) override {
    gpu_.throw_if_failed();
    return CpuBackend::digest(params, messages);
  }

  Pending<Folded> fold(const FoldJob& job) override {
    gpu_.throw_if_failed();
    return Pending<Folded>::until([this, job] { return CpuBackend::fold(job).get(); });
  }

 private:
  FakeGpu& gpu_;
};

class FakeDriver final : public gpu::Driver {
 public:
  explicit FakeDriver(FakeGpu& gpu) : gpu_(gpu) {}

  bool is_shareable() override { return gpu_.shareable; }

  std::unique_ptr<Backend> open() override {
    ++gpu_.attempts;
    gpu_.while_opening();
    gpu_.throw_if_failed();
    return std::make_unique<FakeGpuBackend>(gpu_);
  }

 private:
  FakeGpu& gpu_;
};

// It has no thread until the test starts one.
inline std::unique_ptr<gpu::OnDemandGpu> on_demand(FakeGpu& fake) {
  return std::make_unique<gpu::OnDemandGpu>(
      std::make_unique<FakeDriver>(fake), [&fake](const std::string&) { ++fake.warnings; },
      [&fake] { return fake.now.load(); });
}

}  // namespace freshet::test
