#include <sodium.h>

#include "core/backend/cpu_backend.hpp"
#include "core/digest/parsha256.hpp"
#include "core/group/modp.hpp"
#include "core/hash/publisher_key.hpp"
#include "tools/lab/bench/benchmarks.hpp"
#include "tools/lab/bench/daemon_batch.hpp"
#include "tools/lab/bench/hashing.hpp"

namespace freshet::bench {
namespace {

constexpr std::size_t kGpuBlocks = 8192;
constexpr std::size_t kCopyBytes = std::size_t{64} << 20;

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
  Figure figure{resident_hash_rate(run, *key, blocks)};
  if (!run.on_gpu()) figure.peer = libsodium_hash(*key, blocks.front());
  run.report(figure);
  if (!run.on_gpu()) return;
  const DaemonBatch daemon(run);
  const Payloads batch = daemon.received(std::span(blocks).first(DaemonBatch::kPackets));
  Bytes hashes;
  const double seconds = median_seconds([&] { hashes = daemon.backend().hash(*key, batch); });
  expect_hashes(run, *key, batch, hashes);
  daemon.report(batch.size() * kBlockBytes, seconds);
}

// On a GPU, with a backend of its own: the tables take half of a backend's memory.
void hash_modp(Run& run, const Group& group, std::size_t table_bytes) {
  const auto key = HashKey::derive_public(group, kPaperWords);
  if (!run.on_gpu()) {
    run.report({resident_hash_rate(run, *key, paper_blocks(run, 8))});
    return;
  }
  const Payloads blocks = paper_blocks(run, kGpuPaperBlocks);
  const Payloads resident = run.resident(blocks);
  const auto gpu = gpu::open_gpu({.device = run.device(), .memory_bytes = 2 * table_bytes});
  run.report({hash_rate(run, *key, blocks, [&] { return gpu->hash(*key, resident); })});
}

void hash_modp1024(Run& run) { hash_modp(run, modp1024(), 5'000'000'000); }
void hash_modp2048(Run& run) { hash_modp(run, modp2048(), 9'000'000'000); }

void hash_pipeline(Run& run) {
  const auto key = HashKey::derive_public(ristretto255(), kWords);
  const Payloads blocks = run.random_blocks(kGpuBlocks);
  const Peer kernels{"hashing on the GPU", resident_hash_rate(run, *key, blocks)};
  const Peer copy = run.pinned_copy(kCopyBytes);
  const double rate = hash_rate(run, *key, blocks, [&] { return run.backend().hash(*key, blocks); });
  run.report({rate, kernels.value < copy.value ? kernels : copy});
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
  return {{"hash.ristretto255", hash_ristretto255},
          {"hash.modp1024", hash_modp1024},
          {"hash.modp2048", hash_modp2048},
          {"hash.pipeline", hash_pipeline, true},
          {"publish", publish}};
}

}  // namespace freshet::bench
