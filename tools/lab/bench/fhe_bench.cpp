#include "tools/lab/bench/benchmarks.hpp"

namespace freshet::bench {

Benchmarks fhe_benchmarks() { return {}; }

}  // namespace freshet::bench
