#include "gpu/routed_backend.hpp"

#include "gpu/errors.hpp"

namespace freshet {
namespace {

using Clock = std::chrono::steady_clock;

// Pinned buffers are slower to get, and pay only while batches of payloads go to the GPU.
constexpr std::chrono::seconds kPinningTime{1};

// Leaves nothing that depends on the GPU.
template <class Result>
void bring_to_host(Result& result) {
  if constexpr (std::is_same_v<Result, Payloads>) {
    for (PayloadRef& payload : result) {
      if (payload) payload = in_host_memory(payload);
    }
  } else if constexpr (std::is_same_v<Result, std::vector<Payloads>>) {
    for (Payloads& payloads : result) bring_to_host(payloads);
  }
}

}  // namespace

gpu::OnDemandGpu::Lease RoutedBackend::lease_for(const gpu::Workload& workload) {
  if (!on_demand_) return {};
  const double saved =
      calibration_ ? calibration_->seconds_saved_by_gpu(workload) : workload.seconds_saved_by_gpu();
  if (saved <= 0) return {};
  return workload.overlaps ? on_demand_->lease_at_once(saved) : on_demand_->lease_for(saved);
}

void RoutedBackend::count(const gpu::Workload& workload, bool on_gpu, std::chrono::duration<double> time) {
  (on_gpu ? on_gpu_ : on_cpu_)[static_cast<std::size_t>(workload.service)] += workload.items;
  if (calibration_) calibration_->on_measured(workload, on_gpu, time.count());
  if (on_gpu && workload.is_bulk) pins_until_ = Clock::now() + kPinningTime;
}

template <class Call>
auto RoutedBackend::on_core(const gpu::Workload& workload, Call call) {
  const auto start = Clock::now();
  auto result = call(core_);
  count(workload, false, Clock::now() - start);
  return result;
}

template <class Call>
auto RoutedBackend::route(const gpu::Workload& workload, Call call) {
  if (forced_ && (workload.items > 0 || workload.core_seconds > 0)) {
    auto result = call(*forced_);
    count(workload, true, {});
    return result;
  }
  if (const gpu::OnDemandGpu::Lease lease = lease_for(workload)) {
    try {
      const auto start = Clock::now();
      auto result = call(*lease);
      bring_to_host(result);
      count(workload, true, Clock::now() - start);
      return result;
    } catch (const gpu::GpuFault& fault) {
      on_demand_->on_failure(fault);
    }
  }
  return on_core(workload, call);
}

std::vector<RoutedBackend::Usage> RoutedBackend::usage() const {
  std::vector<Usage> all(gpu::kServiceNames.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = {gpu::kServiceNames[i], on_cpu_[i], on_gpu_[i]};
  return all;
}

// It opens the GPU before it answers: public generators would be far too slow if that then failed.
bool RoutedBackend::prepare_gpu_hashing(std::uint64_t bytes) {
  const bool on_gpu = forced_ || (on_demand_ && bytes >= gpu::kMinGpuShareBytes &&
                                  on_demand_->lease_for(gpu::kOpeningSeconds));
  pins_until_ = Clock::now() + kPinningTime;  // From now, however long the opening took.
  return on_gpu;
}

// The same whether the GPU is open or not, because a transfer asks once, at its start.
std::size_t RoutedBackend::ideal_batch_bytes() const {
  return has_gpu() ? gpu::kGpuBatchBytes : core_.ideal_batch_bytes();
}

PayloadDraft RoutedBackend::allocate(std::size_t size) {
  if (forced_) return forced_->allocate(size);
  if (on_demand_ && Clock::now() < pins_until_.load()) {
    if (const gpu::OnDemandGpu::Lease lease = on_demand_->lease_if_open()) return lease->allocate(size);
  }
  return allocate_host_payload(size);
}

Payloads RoutedBackend::set_apart(std::span<const PayloadRef> payloads) {
  return forced_ ? forced_->set_apart(payloads) : core_.set_apart(payloads);
}

Bytes RoutedBackend::hash(const HashKey& key, std::span<const PayloadRef> payloads) {
  return route(gpu::hash_workload(key, payloads), [&](Backend& on) { return on.hash(key, payloads); });
}

bool RoutedBackend::holds(const HashKey& key, const HashEquation& equation) {
  return route(gpu::check_workload(key, equation), [&](Backend& on) { return on.holds(key, equation); });
}

std::vector<Payloads> RoutedBackend::mix(std::span<const MixJob> jobs) {
  return route(gpu::mix_workload(jobs), [&](Backend& on) { return on.mix(jobs); });
}

// On the GPU it costs only the time that this thread spends on starting it and on waiting for it.
Pending<Folded> RoutedBackend::fold(const FoldJob& job) {
  const gpu::Workload workload = gpu::fold_workload(job);
  if (forced_) return route(workload, [&](Backend& on) { return on.fold(job); });
  const auto on_cpu = [this, workload](const FoldJob& same) {
    return on_core(workload, [&](Backend& on) { return on.fold(same).get(); });
  };
  gpu::OnDemandGpu::Lease lease = lease_for(workload);
  if (!lease) return on_cpu(job);
  try {
    const auto start = Clock::now();
    Pending<Folded> folding = lease->fold(job);
    // The work is destroyed first.
    struct Leased {
      gpu::OnDemandGpu::Lease lease;
      Pending<Folded> work;
    };
    return Pending<Folded>::until([this, job, workload, on_cpu, starting = Clock::now() - start,
                                   leased = Leased{std::move(lease), std::move(folding)}]() mutable {
      try {
        const auto resumed = Clock::now();
        Folded result = std::move(leased.work).get();
        count(workload, true, starting + (Clock::now() - resumed));
        return result;
      } catch (const gpu::GpuFault& fault) {
        on_demand_->on_failure(fault);
        return on_cpu(job);
      }
    });
  } catch (const gpu::GpuFault& fault) {
    on_demand_->on_failure(fault);
    return on_cpu(job);
  }
}

std::vector<Payloads> RoutedBackend::decode(std::span<const DecodeJob> jobs) {
  return route(gpu::decode_workload(jobs), [&](Backend& on) { return on.decode(jobs); });
}

std::vector<Digest> RoutedBackend::digest(ParshaParams params, std::span<const PayloadRef> messages) {
  return route(gpu::digest_workload(messages), [&](Backend& on) { return on.digest(params, messages); });
}

Payloads RoutedBackend::seal(std::span<const RecordJob> records) {
  return route(gpu::cipher_workload(gpu::Service::kSeal, records),
               [&](Backend& on) { return on.seal(records); });
}

Payloads RoutedBackend::open(std::span<const RecordJob> records) {
  return route(gpu::cipher_workload(gpu::Service::kOpen, records),
               [&](Backend& on) { return on.open(records); });
}

std::vector<bool> RoutedBackend::verify_pss(std::span<const PssJob> jobs) {
  return route(gpu::rsa_workload(jobs.size()), [&](Backend& on) { return on.verify_pss(jobs); });
}

}  // namespace freshet
