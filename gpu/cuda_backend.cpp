// Hands each call of the Backend interface to its service.
#include "gpu/cipher/gcm.hpp"
#include "gpu/coding/coding.hpp"
#include "gpu/coding/fold.hpp"
#include "gpu/device/payloads.hpp"
#include "gpu/digest/parsha256.hpp"
#include "gpu/digest/sha256.hpp"
#include "gpu/gpu_backend.hpp"
#include "gpu/hash/hasher.hpp"
#include "gpu/rsa/rsa.hpp"

namespace freshet::gpu {
namespace {

class CudaBackend final : public GpuBackend {
 public:
  explicit CudaBackend(const BackendOptions& options)
      : device_(open_device(options)),
        hasher_(*device_),
        tensor_cores_(options.tensor_cores ? TensorCores::kUse : TensorCores::kAvoid) {}

  [[nodiscard]] std::string_view name() const override { return "gpu"; }
  [[nodiscard]] std::size_t ideal_batch_bytes() const override { return kGpuBatchBytes; }
  [[nodiscard]] std::string gpu_name() const override { return device_->gpu().name; }

  PayloadDraft allocate(std::size_t size) override { return allocate_pinned_payload(*device_, size); }

  Payloads upload(std::span<const PayloadRef> payloads) override {
    return upload_payloads(*device_, payloads);
  }

  Payloads set_apart(std::span<const PayloadRef> payloads) override { return upload(payloads); }

  void copy_to_gpu(ByteView bytes) override {
    StreamContext lane(*device_);
    lane.copy(lane.scratch<std::uint8_t>(bytes.size()), bytes.data(), bytes.size());
    lane.wait();
  }

  Bytes hash(const HashKey& key, std::span<const PayloadRef> payloads) override {
    return hasher_.hash(key, payloads);
  }

  bool holds(const HashKey& key, const HashEquation& equation) override {
    return hasher_.holds(key, equation);
  }

  std::vector<Payloads> mix(std::span<const MixJob> jobs) override {
    return gpu::mix(*device_, jobs, tensor_cores_);
  }

  Pending<Folded> fold(const FoldJob& job) override { return gpu::fold(*device_, job); }

  std::vector<Payloads> decode(std::span<const DecodeJob> jobs) override {
    return gpu::decode(*device_, jobs, tensor_cores_);
  }

  std::vector<Digest> digest(ParshaParams params, std::span<const PayloadRef> messages) override {
    return parsha256_many(*device_, params, messages);
  }

  Payloads seal(std::span<const RecordJob> records) override { return seal_records(*device_, records); }
  Payloads open(std::span<const RecordJob> records) override { return open_records(*device_, records); }

  std::vector<Digest> sha256(std::span<const PayloadRef> messages) override {
    return sha256_many(*device_, messages);
  }

  std::vector<bool> verify_pss(std::span<const PssJob> jobs) override {
    return gpu::verify_pss(*device_, jobs);
  }
  std::vector<Bytes> encrypt_oaep(std::span<const OaepJob> jobs) override {
    return gpu::encrypt_oaep(*device_, jobs);
  }
  std::vector<Bytes> mod_exp(std::span<const ModExpJob> jobs) override {
    return gpu::mod_exp(*device_, jobs);
  }

 private:
  std::shared_ptr<Device> device_;
  Hasher hasher_;
  TensorCores tensor_cores_;
};

}  // namespace

bool is_shareable(const BackendOptions& options) {
  return is_shareable(options.device, options.memory_bytes);
}

std::shared_ptr<Device> open_device(const BackendOptions& options) {
  return std::make_shared<Device>(options.device, options.memory_bytes);
}

std::unique_ptr<GpuBackend> open_gpu(const BackendOptions& options) {
  return std::make_unique<CudaBackend>(options);
}

}  // namespace freshet::gpu
