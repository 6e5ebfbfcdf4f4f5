// What the benchmarks of homomorphic hashing share.
#pragma once

#include "tools/lab/bench/run.hpp"

namespace freshet::bench {

// The papers' m.
inline constexpr std::size_t kPaperWords = 512;
inline constexpr std::size_t kGpuPaperBlocks = 32768;

// Random, of kPaperWords, in the backend's host memory.
Payloads paper_blocks(Run& run, std::size_t count);

// One random combination on the CPU vouches for every hash.
void expect_hashes(Run& run, const HashKey& key, const Payloads& blocks, const Bytes& hashes);

// In GB/s. `hash` returns the hashes of `blocks`, which are checked.
double hash_rate(Run& run, const HashKey& key, const Payloads& blocks, const std::function<Bytes()>& hash);

// By the run's backend, with the blocks on the GPU if there is one.
double resident_hash_rate(Run& run, const HashKey& key, const Payloads& blocks);

}  // namespace freshet::bench
