// Vector instructions are picked at run time, so one binary serves every CPU.
#pragma once

namespace freshet {

enum class Isa { kPortable, kBest };

bool cpu_has_avx2();
bool cpu_has_sha_ni();

// Cores that this process may run on; at least 1.
unsigned usable_cores();

}  // namespace freshet
