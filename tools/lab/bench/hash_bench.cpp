#include <sodium.h>

#include "core/backend/cpu_backend.hpp"
#include "core/digest/parsha256.hpp"
#include "core/hash/publisher_key.hpp"
#include "tools/lab/bench/benchmarks.hpp"

namespace freshet::bench {
namespace {

constexpr std::size_t kGpuBlocks = 8192;
constexpr std::size_t kCopyBytes = std::size_t{64} << 20;

// One random combination on the CPU vouches for every hash.
void expect_hashes(Run& run, const HashKey& key, const Payloads& blocks, const Bytes& hashes) {
  const Coefficients weights = run.random_weights(blocks.size());
  expect(CpuBackend().holds(key, {blocks, weights, hashes, weights}), "hashes");
}

// `timed` holds the same bytes as `blocks`.
double hash_rate(Run& run, const HashKey& key, const Payloads& blocks, const Payloads& timed) {
  Bytes hashes;
  const double rate =
      median_gb_per_second(timed.size() * kBlockBytes, [&] { hashes = run.backend().hash(key, timed); });
  expect_hashes(run, key, blocks, hashes);
  return rate;
}

Peer libsodium_hash(const HashKey& key, const PayloadRef& block) {
  const WordView words(block->bytes(), kWords);
  Bytes hash;
  const double rate = median_gb_per_second(kBlockBytes, [&] {
    hash = key.group().identity();
    for (std::size_t k = 0; k < kWords; ++k) {
      const auto exponent = std::bit_cast<Digest>(words[k]);
      Digest power{};
      // It fails only for the identity, which adds nothing.
      if (crypto_scalarmult_ristretto255(power.data(), exponent.data(), &key.generators()[32 * k]) != 0)
        continue;
      crypto_core_ristretto255_add(hash.data(), hash.data(), power.data());
    }
  });
  expect(hash == key.hash(words), "hashes");
  return {"libsodium", rate};
}

void publish_with_public_generators(Run& run) {
  const auto key = HashKey::derive_public(ristretto255(), kWords);
  const Payloads blocks = run.random_blocks(kGpuBlocks / 2);
  Bytes hashes;
  std::vector<Digest> digests;
  const double rate = median_gb_per_second(blocks.size() * kBlockBytes, [&] {
    hashes = run.backend().hash(*key, blocks);
    digests = run.backend().digest(kBlockDigestParams, blocks);
  });
  expect_hashes(run, *key, blocks, hashes);
  expect(digests == CpuBackend().digest(kBlockDigestParams, blocks), "digests");
  run.report({rate});
}

void publish_with_publisher_generators(Run& run) {
  const PublisherKey secret(ristretto255(), kWords);
  const Payloads blocks = run.random_blocks(256);
  Bytes hashes;
  std::vector<Digest> digests;
  const double rate = median_gb_per_second(blocks.size() * kBlockBytes, [&] {
    hashes.clear();
    for (const PayloadRef& block : blocks) append(hashes, secret.hash(WordView(block->bytes(), kWords)));
    digests = run.backend().digest(kBlockDigestParams, blocks);
  });
  expect_hashes(run, HashKey(ristretto255(), secret.generators()), blocks, hashes);
  expect(digests == CpuBackend(Isa::kPortable).digest(kBlockDigestParams, blocks), "digests");
  run.report({rate, openssl_sha256(blocks)});
}

void hash_ristretto255(Run& run) {
  const auto key = HashKey::derive_public(ristretto255(), kWords);
  const Payloads blocks = run.random_blocks(run.on_gpu() ? kGpuBlocks : 8);
  Figure figure{hash_rate(run, *key, blocks, run.resident(blocks))};
  if (!run.on_gpu()) figure.peer = libsodium_hash(*key, blocks.front());
  run.report(figure);
}

void hash_pipeline(Run& run) {
  const auto key = HashKey::derive_public(ristretto255(), kWords);
  const Payloads blocks = run.random_blocks(kGpuBlocks);
  const Peer kernels{"hashing on the card", hash_rate(run, *key, blocks, run.resident(blocks))};
  const Peer copy = run.pinned_copy(kCopyBytes);
  run.report({hash_rate(run, *key, blocks, blocks), kernels.value < copy.value ? kernels : copy});
}

// With the generators that a seed takes by default on that backend.
void publish(Run& run) {
  if (run.on_gpu()) {
    publish_with_public_generators(run);
  } else {
    publish_with_publisher_generators(run);
  }
}

}  // namespace

Benchmarks hash_benchmarks() {
  return {
      {"hash.ristretto255", hash_ristretto255}, {"hash.pipeline", hash_pipeline, true}, {"publish", publish}};
}

}  // namespace freshet::bench
