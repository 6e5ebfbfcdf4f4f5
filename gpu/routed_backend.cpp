#include "gpu/routed_backend.hpp"

#include "gpu/errors.hpp"

namespace freshet {
namespace {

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

template <class Call>
auto RoutedBackend::route(const gpu::Workload& workload, Call call) {
  const auto service = static_cast<std::size_t>(workload.service);
  if (forced_ && (workload.items > 0 || workload.core_seconds > 0)) {
    auto result = call(*forced_);
    on_gpu_[service] += workload.items;
    return result;
  }
  const auto measured = [&](Backend& backend) {
    const auto start = std::chrono::steady_clock::now();
    auto result = call(backend);
    bring_to_host(result);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    if (calibration_) calibration_->on_measured(workload, &backend != &core_, time.count());
    return result;
  };
  const double saved =
      calibration_ ? calibration_->seconds_saved_by_gpu(workload) : workload.seconds_saved_by_gpu();
  if (on_demand_ && saved > 0) {
    if (const gpu::OnDemandGpu::Lease lease = on_demand_->lease_for(saved)) {
      try {
        auto result = measured(*lease);
        if (workload.is_bulk) pins_until_ = std::chrono::steady_clock::now() + kPinningTime;
        on_gpu_[service] += workload.items;
        return result;
      } catch (const gpu::GpuFault& fault) {
        on_demand_->on_failure(fault);
      }
    }
  }
  on_cpu_[service] += workload.items;
  return measured(core_);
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
  pins_until_ = std::chrono::steady_clock::now() + kPinningTime;  // From now, however long the opening took.
  return on_gpu;
}

// The same whether the GPU is open or not, because a transfer asks once, at its start.
std::size_t RoutedBackend::ideal_batch_bytes() const {
  return has_gpu() ? gpu::kGpuBatchBytes : core_.ideal_batch_bytes();
}

PayloadDraft RoutedBackend::allocate(std::size_t size) {
  if (forced_) return forced_->allocate(size);
  if (on_demand_ && std::chrono::steady_clock::now() < pins_until_.load()) {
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

PayloadRef RoutedBackend::fold(const MixJob& job) {
  return route(gpu::fold_workload(job), [&](Backend& on) { return Payloads{on.fold(job)}; }).front();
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
