#include <sodium.h>

#include "core/digest/parsha256.hpp"
#include "core/digest/sha256.hpp"
#include "tools/lab/bench/benchmarks.hpp"
#include "tools/lab/bench/daemon_batch.hpp"

namespace freshet::bench {
namespace {

constexpr std::size_t kGenerationBlocks = 32;
constexpr std::size_t kCheckedDigests = 64;

std::size_t large_batch(const Run& run) { return run.on_gpu() ? 8192 : 256; }

// `timed` holds the same bytes as the first of `blocks`. Checks a sample against the portable code.
double digest_rate(Run& run, ParshaParams params, const Payloads& blocks, std::span<const PayloadRef> timed) {
  std::vector<Digest> digests;
  const double rate = median_gb_per_second(timed.size() * kBlockBytes,
                                           [&] { digests = run.backend().digest(params, timed); });
  for (std::size_t n = 0; n < kCheckedDigests; ++n) {
    const std::size_t i = run.rng().below(timed.size());
    expect(digests[i] == parsha256(blocks[i]->bytes(), params, Isa::kPortable), "digests");
  }
  return rate;
}

void parsha256_blocks(Run& run) {
  const Payloads blocks = run.random_blocks(large_batch(run));
  Figure figure{digest_rate(run, kBlockDigestParams, blocks, run.resident(blocks))};
  if (!run.on_gpu()) figure.peer = openssl_sha256(blocks);
  run.report(figure);
  if (!run.on_gpu()) return;
  const DaemonBatch daemon(run);
  const Payloads batch = daemon.received(std::span(blocks).first(DaemonBatch::kPackets));
  std::vector<Digest> digests;
  const double seconds =
      median_seconds([&] { digests = daemon.backend().digest(kBlockDigestParams, batch); });
  expect(digests == CpuBackend(Isa::kPortable).digest(kBlockDigestParams, batch), "digests");
  daemon.report(batch.size() * kBlockBytes, seconds);
}

PayloadRef random_message(Run& run, std::size_t size) {
  PayloadDraft draft = run.backend().allocate(size);
  randombytes_buf_deterministic(draft.bytes.data(), size, run.rng().next<Rng::Key>().data());
  return std::move(draft.payload);
}

// 2^20 lanes take 16 full rounds, each long enough to hide its launch.
void parsha256_large(Run& run) {
  constexpr ParshaParams kParams{.max_height = 20, .iv_bits = 0};
  const Payloads message{random_message(run, std::size_t{1} << (run.on_gpu() ? 30 : 26))};
  const Payloads timed = run.resident(message);
  std::vector<Digest> digests;
  const double rate =
      median_gb_per_second(message[0]->size(), [&] { digests = run.backend().digest(kParams, timed); });
  expect(digests[0] == parsha256(message[0]->bytes(), kParams), "digests");
  run.report({rate});
}

// A message is one thread's work, so the GPU needs tens of thousands.
void sha256_batch(Run& run) {
  constexpr std::size_t kBlocksAtOnce = 512;  // Host memory is recycled from one upload to the next.
  const std::size_t count = run.on_gpu() ? 65536 : kBlocksAtOnce;
  Payloads blocks;
  while (blocks.size() < count) {
    std::ranges::move(run.resident(run.random_blocks(kBlocksAtOnce)), std::back_inserter(blocks));
  }
  std::vector<Digest> digests;
  const double rate =
      median_gb_per_second(count * kBlockBytes, [&] { digests = run.backend().sha256(blocks); });
  for (std::size_t n = 0; n < kCheckedDigests; ++n) {
    const std::size_t i = run.rng().below(count);
    expect(digests[i] == sha256(blocks[i]->bytes()), "digests");
  }
  run.report({rate, openssl_sha256(run.random_blocks(kBlocksAtOnce))});
}

void parsha256_latency(Run& run) {
  const Payloads blocks = run.random_blocks(128);
  const Payloads timed = run.resident(blocks);
  for (const std::size_t count : {1, 32, 128}) {
    const double rate = digest_rate(run, kBlockDigestParams, blocks, std::span(timed).first(count));
    run.report({.value = static_cast<double>(count * kBlockBytes) / 1e6 / rate,
                .unit = "ms",
                .variant = ".batch" + std::to_string(count)});
  }
}

void parsha256_sweep(Run& run) {
  const Payloads blocks = run.random_blocks(large_batch(run));
  const Payloads timed = run.resident(blocks);
  std::vector<std::size_t> batches{timed.size()};
  if (run.on_gpu()) batches = {kGenerationBlocks, 512, timed.size()};
  for (const std::size_t batch : batches) {
    for (unsigned height = 1; height <= 8; ++height) {
      run.report({.value = digest_rate(run, {height, 0}, blocks, std::span(timed).first(batch)),
                  .variant = ".t" + std::to_string(height) + ".batch" + std::to_string(batch)});
    }
  }
}

}  // namespace

Benchmarks digest_benchmarks() {
  return {{"parsha256.blocks", parsha256_blocks},
          {"parsha256.large", parsha256_large},
          {"sha256.batch", [](Run& run) { run.on_own_gpu(5'000'000'000, sha256_batch); }},
          {"parsha256.latency", parsha256_latency},
          {"parsha256.sweep", parsha256_sweep}};
}

}  // namespace freshet::bench
