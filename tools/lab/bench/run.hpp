// What every benchmark is given: a backend, random material, a clock and the common peers.
#pragma once

#include <functional>
#include <optional>

#include "core/util/random.hpp"
#include "gpu/gpu_backend.hpp"

namespace freshet::bench {

// The default shape of a share.
inline constexpr std::size_t kWords = 2048;
inline constexpr std::size_t kBlockBytes = kWords * kSourceWordBytes;
inline constexpr std::size_t kPacketBytes = kWords * kCodedWordBytes;

// Another implementation, or a ceiling, measured in the same run and unit.
struct Peer {
  std::string name;
  double value;
};

struct Figure {
  double value;
  std::optional<Peer> peer;
  std::string unit = "GB/s";
  std::string variant;  // Appended to the name, where a benchmark has several figures.
};

// After one call that is not timed, so that tables are built and buffers exist.
double median_seconds(const std::function<void()>& work);
double median_gb_per_second(std::size_t bytes, const std::function<void()>& work);

// Throws Error: a figure for a wrong result is never printed.
void expect(bool correct, const char* what);

bool same_bytes(const PayloadRef& a, const PayloadRef& b);

// In that backend's host memory, as if received.
Payloads host_copies(Backend& backend, std::span<const PayloadRef> payloads);

// OpenSSL's SHA-256 of each payload, on this core.
Peer openssl_sha256(std::span<const PayloadRef> payloads);

class Run {
 public:
  Run(ExtendedBackend& backend, int device, std::function<void(const Figure&)> report,
      BackendKind requested = BackendKind::kGpu)
      : backend_(backend),
        gpu_(dynamic_cast<gpu::GpuBackend*>(&backend)),
        device_(device),
        requested_(requested),
        report_(std::move(report)) {}

  [[nodiscard]] ExtendedBackend& backend() const { return backend_; }
  [[nodiscard]] bool on_gpu() const { return gpu_ != nullptr; }
  [[nodiscard]] int device() const { return device_; }  // For opening the same GPU with other limits.
  [[nodiscard]] BackendKind requested() const { return requested_; }  // By --backend.
  Rng& rng() { return rng_; }
  void report(const Figure& figure) const { report_(figure); }

  // In the backend's host memory, as if read from disk.
  Payloads random_blocks(std::size_t count);
  // Copies in the backend's host memory, as if received.
  Payloads received(std::span<const PayloadRef> payloads) { return host_copies(backend_, payloads); }
  // On the GPU, if there is one.
  Payloads resident(const Payloads& payloads);

  Coefficients random_weights(std::size_t count);  // Below 2^128.

  // One transfer of this size from pinned memory to the GPU.
  Peer pinned_copy(std::size_t bytes);

  // For a benchmark that needs more than the default budget. Without a GPU, just measures.
  void on_own_gpu(std::size_t memory_bytes, void (*measure)(Run&));

 private:
  ExtendedBackend& backend_;
  gpu::GpuBackend* gpu_;
  int device_;
  BackendKind requested_;
  std::function<void(const Figure&)> report_;
  Rng rng_ = Rng::from_entropy();
};

}  // namespace freshet::bench
