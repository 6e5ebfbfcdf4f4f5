#include "tools/lab/bench/benchmarks.hpp"

namespace freshet::bench {
namespace {}  // namespace

Benchmarks bignum_benchmarks() { return {}; }

}  // namespace freshet::bench
