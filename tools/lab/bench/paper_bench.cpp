#include "tools/lab/bench/benchmarks.hpp"

namespace freshet::bench {
namespace {}  // namespace

Benchmarks paper_benchmarks() { return {}; }

}  // namespace freshet::bench
