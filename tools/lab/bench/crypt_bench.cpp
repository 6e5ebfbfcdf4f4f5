#include "tools/lab/bench/benchmarks.hpp"

namespace freshet::bench {

Benchmarks crypt_benchmarks() { return {}; }

}  // namespace freshet::bench
