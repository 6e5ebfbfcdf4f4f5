#include "gpu/routed_backend.hpp"

#include "gpu/errors.hpp"

namespace freshet {
namespace {

// Leaves nothing that depends on the card.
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

RoutedBackend::RoutedBackend(std::unique_ptr<Backend> card, BackendKind kind, Warn warn)
    : card_(std::move(card)), kind_(kind), warn_(std::move(warn)), card_works_(card_ != nullptr) {}

template <class Call>
auto RoutedBackend::route(const gpu::Workload& workload, Call call) {
  const auto service = static_cast<std::size_t>(workload.service);
  const bool insists = kind_ == BackendKind::kGpu;
  if (card_works_ && workload.items > 0 && (insists || workload.is_faster_on_card())) {
    try {
      auto result = call(*card_);
      if (!insists) bring_to_host(result);
      on_gpu_[service] += workload.items;
      return result;
    } catch (const gpu::GpuFault& fault) {
      if (insists) throw;
      if (card_works_.exchange(false) && warn_)
        warn_(std::string("working on the CPU from here on: ") + fault.what());
    }
  }
  on_cpu_[service] += workload.items;
  return call(core_);
}

std::vector<RoutedBackend::Usage> RoutedBackend::usage() const {
  std::vector<Usage> all(gpu::kServiceNames.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = {gpu::kServiceNames[i], on_cpu_[i], on_gpu_[i]};
  return all;
}

std::size_t RoutedBackend::ideal_batch_bytes() const {
  return card_works_ ? card_->ideal_batch_bytes() : core_.ideal_batch_bytes();
}

PayloadDraft RoutedBackend::allocate(std::size_t size) {
  return card_works_ ? card_->allocate(size) : allocate_host_payload(size);
}

Payloads RoutedBackend::set_apart(std::span<const PayloadRef> payloads) {
  return kind_ == BackendKind::kGpu ? card_->set_apart(payloads) : core_.set_apart(payloads);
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

std::vector<Payloads> RoutedBackend::decode(std::span<const DecodeJob> jobs) {
  return route(gpu::decode_workload(jobs), [&](Backend& on) { return on.decode(jobs); });
}

std::vector<Digest> RoutedBackend::digest(ParshaParams params, std::span<const PayloadRef> messages) {
  return route(gpu::digest_workload(messages), [&](Backend& on) { return on.digest(params, messages); });
}

std::vector<Digest> RoutedBackend::sha256(std::span<const PayloadRef> messages) {
  return route(gpu::sha256_workload(messages), [&](Backend& on) { return on.sha256(messages); });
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

std::vector<Bytes> RoutedBackend::encrypt_oaep(std::span<const OaepJob> jobs) {
  return route(gpu::rsa_workload(jobs.size()), [&](Backend& on) { return on.encrypt_oaep(jobs); });
}

std::vector<Bytes> RoutedBackend::mod_exp(std::span<const ModExpJob> jobs) {
  return route(gpu::mod_exp_workload(jobs), [&](Backend& on) { return on.mod_exp(jobs); });
}

}  // namespace freshet
