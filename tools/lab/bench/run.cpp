#include "tools/lab/bench/run.hpp"

#include <chrono>

#include <sodium.h>

#include "core/digest/sha256.hpp"

namespace freshet::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMinSamples = 5;
constexpr auto kMinDuration = std::chrono::milliseconds(200);

}  // namespace

double median_seconds(const std::function<void()>& work) {
  work();
  std::vector<double> samples;
  for (const auto end = Clock::now() + kMinDuration; samples.size() < kMinSamples || Clock::now() < end;) {
    const auto start = Clock::now();
    work();
    samples.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

double median_gb_per_second(std::size_t bytes, const std::function<void()>& work) {
  return static_cast<double>(bytes) / 1e9 / median_seconds(work);
}

void expect(bool correct, const char* what) {
  if (!correct) {
    throw Error(std::string("a benchmark computed wrong ") + what + "; run the tests on this machine");
  }
}

bool same_bytes(const PayloadRef& a, const PayloadRef& b) {
  return a && b && std::ranges::equal(a->bytes(), b->bytes());
}

Peer openssl_sha256(std::span<const PayloadRef> payloads) {
  std::size_t bytes = 0;
  for (const PayloadRef& payload : payloads) bytes += payload->size();
  return {"OpenSSL SHA-256", median_gb_per_second(bytes, [&] {
            for (const PayloadRef& payload : payloads) sha256(payload->bytes());
          })};
}

Payloads Run::random_blocks(std::size_t count) {
  Payloads blocks;
  for (std::size_t i = 0; i < count; ++i) {
    PayloadDraft draft = backend_.allocate(kBlockBytes);
    randombytes_buf_deterministic(draft.bytes.data(), draft.bytes.size(), rng_.next<Rng::Key>().data());
    blocks.push_back(std::move(draft.payload));
  }
  return blocks;
}

Payloads host_copies(Backend& backend, std::span<const PayloadRef> payloads) {
  Payloads copies;
  for (const PayloadRef& payload : payloads) {
    PayloadDraft draft = backend.allocate(payload->size());
    std::ranges::copy(payload->bytes(), draft.bytes.begin());
    copies.push_back(std::move(draft.payload));
  }
  return copies;
}

Payloads Run::resident(const Payloads& payloads) { return on_gpu() ? gpu_->upload(payloads) : payloads; }

Coefficients Run::random_weights(std::size_t count) {
  Coefficients weights(count);
  for (Scalar& weight : weights) weight = {{rng_.next(), rng_.next(), 0, 0}};
  return weights;
}

void Run::on_own_gpu(std::size_t memory_bytes, void (*measure)(Run&)) {
  const auto gpu = on_gpu() ? gpu::open_gpu({.device = device_, .memory_bytes = memory_bytes}) : nullptr;
  Run own(gpu ? *gpu : backend_, device_, report_, requested_);
  measure(own);
}

Peer Run::pinned_copy(std::size_t bytes) {
  const PayloadDraft source = backend_.allocate(bytes);
  rng_.fill(source.bytes);
  return {"pinned copy", median_gb_per_second(bytes, [&] { gpu_->copy_to_gpu(source.bytes); })};
}

}  // namespace freshet::bench
