#include "tools/lab/bench/hashing.hpp"

#include <sodium.h>

#include "core/backend/cpu_backend.hpp"

namespace freshet::bench {

Payloads paper_blocks(Run& run, std::size_t count) {
  Payloads blocks;
  for (std::size_t i = 0; i < count; ++i) {
    PayloadDraft draft = run.backend().allocate(kPaperWords * kSourceWordBytes);
    randombytes_buf_deterministic(draft.bytes.data(), draft.bytes.size(), run.rng().next<Rng::Key>().data());
    blocks.push_back(std::move(draft.payload));
  }
  return blocks;
}

void expect_hashes(Run& run, const HashKey& key, const Payloads& blocks, const Bytes& hashes) {
  const Coefficients weights = run.random_weights(blocks.size());
  expect(CpuBackend().holds(key, {blocks, weights, hashes, weights}), "hashes");
}

double hash_rate(Run& run, const HashKey& key, const Payloads& blocks, const std::function<Bytes()>& hash) {
  Bytes hashes;
  const double rate = median_gb_per_second(blocks.size() * blocks.front()->size(), [&] { hashes = hash(); });
  expect_hashes(run, key, blocks, hashes);
  return rate;
}

double resident_hash_rate(Run& run, const HashKey& key, const Payloads& blocks) {
  const Payloads resident = run.resident(blocks);
  return hash_rate(run, key, blocks, [&] { return run.backend().hash(key, resident); });
}

}  // namespace freshet::bench
