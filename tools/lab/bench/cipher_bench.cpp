#include "tools/lab/bench/benchmarks.hpp"

namespace freshet::bench {
namespace {}  // namespace

Benchmarks cipher_benchmarks() { return {}; }

}  // namespace freshet::bench
