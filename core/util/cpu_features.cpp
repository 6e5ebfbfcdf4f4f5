#include "core/util/cpu_features.hpp"

#include <algorithm>
#include <cstdlib>

#include <sched.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace freshet {

#ifdef __x86_64__

bool cpu_has(Isa isa) {
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
  const bool avx512_bw = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                         __builtin_cpu_supports("avx512bw");
  const bool avx512 = avx512_bw && __builtin_cpu_supports("avx512ifma");
  return std::array{true, avx2, avx512_bw, avx512}.at(static_cast<std::size_t>(isa));
}

namespace {

struct ExtendedFeatures {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
};

const ExtendedFeatures& extended_features() {
  static const ExtendedFeatures features = [] {
    ExtendedFeatures found;
    __get_cpuid_count(7, 0, &found.eax, &found.ebx, &found.ecx, &found.edx);
    return found;
  }();
  return features;
}

}  // namespace

bool cpu_has_sha_ni() { return (extended_features().ebx & bit_SHA) != 0 && __builtin_cpu_supports("sse4.1"); }

bool cpu_has_vaes() {
  constexpr unsigned kBoth = bit_VAES | bit_VPCLMULQDQ;
  return (extended_features().ecx & kBoth) == kBoth && __builtin_cpu_supports("aes") &&
         __builtin_cpu_supports("pclmul");
}

#else

bool cpu_has(Isa isa) { return isa == Isa::kPortable; }
bool cpu_has_sha_ni() { return false; }
bool cpu_has_vaes() { return false; }

#endif

std::string_view isa_name(Isa isa) {
  constexpr std::array<std::string_view, kEveryIsa.size()> kNames{"portable", "avx2", "avx512bw", "avx512"};
  return kNames[static_cast<std::size_t>(isa)];
}

Isa best_isa_up_to(std::string_view cap) {
  Isa best = Isa::kPortable;
  for (const Isa isa : kEveryIsa) {
    if (cpu_has(isa)) best = isa;
    if (isa_name(isa) == cap) break;
  }
  return best;
}

Isa best_isa() {
  static const Isa best = [] {
    const char* cap = secure_getenv("FRESHET_ISA");
    return best_isa_up_to(cap != nullptr ? cap : "");
  }();
  return best;
}

unsigned usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return std::max(1, CPU_COUNT(&cores));
}

}  // namespace freshet
