// The benchmarks, a file for each family. docs/performance.md says what each one measures.
#pragma once

#include "tools/lab/bench/run.hpp"

namespace freshet::bench {

struct Benchmark {
  std::string_view name;
  void (*measure)(Run&);
  bool needs_gpu = false;
};

using Benchmarks = std::vector<Benchmark>;

Benchmarks hash_benchmarks();
Benchmarks verify_benchmarks();
Benchmarks coding_benchmarks();
Benchmarks digest_benchmarks();
Benchmarks cipher_benchmarks();
Benchmarks bignum_benchmarks();
Benchmarks paper_benchmarks();
Benchmarks fhe_benchmarks();
Benchmarks crypt_benchmarks();
Benchmarks compress_benchmarks();

}  // namespace freshet::bench
