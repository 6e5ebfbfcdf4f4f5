// Vector instructions are picked at run time, so one binary serves every CPU.
#pragma once

#include <array>
#include <string_view>

namespace freshet {

// Each includes those before it. kAvx2 and up also use SHA-NI and VAES, where the CPU has them.
enum class Isa { kPortable, kAvx2, kAvx512Bw, kAvx512 };

inline constexpr std::array kEveryIsa{Isa::kPortable, Isa::kAvx2, Isa::kAvx512Bw, Isa::kAvx512};

std::string_view isa_name(Isa isa);

// kAvx512 takes the IFMA extension. kAvx512Bw is AVX-512 without it, as on Skylake and Cascade Lake.
bool cpu_has(Isa isa);
bool cpu_has_sha_ni();
bool cpu_has_vaes();  // With carry-less multiplication of the same width.

// The best that this CPU has, up to the one named `cap`. Any other name caps nothing.
Isa best_isa_up_to(std::string_view cap);

// The same, with the cap from the environment variable FRESHET_ISA.
Isa best_isa();

// Cores that this process may run on; at least 1.
unsigned usable_cores();

}  // namespace freshet
