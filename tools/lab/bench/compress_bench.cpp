#include "tools/lab/bench/benchmarks.hpp"

namespace freshet::bench {

Benchmarks compress_benchmarks() { return {}; }

}  // namespace freshet::bench
