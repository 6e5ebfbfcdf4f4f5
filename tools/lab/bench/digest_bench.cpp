#include "core/backend/cpu_backend.hpp"
#include "core/digest/parsha256.hpp"
#include "tools/lab/bench/benchmarks.hpp"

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
  return {{"parsha256.blocks", parsha256_blocks}, {"parsha256.sweep", parsha256_sweep}};
}

}  // namespace freshet::bench
