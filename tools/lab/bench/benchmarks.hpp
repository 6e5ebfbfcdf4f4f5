// The benchmarks, a file for each family. docs/performance.md says what each one measures.
#pragma once

#include "tools/lab/bench/run.hpp"

namespace freshet::bench {

void hash_ristretto255(Run& run);
void hash_pipeline(Run& run);
void publish(Run& run);

void verify_batch(Run& run);
void verify_latency(Run& run);

void encode(Run& run, std::size_t blocks);
void decode(Run& run, std::size_t blocks);

void parsha256_blocks(Run& run);
void parsha256_sweep(Run& run);

}  // namespace freshet::bench
