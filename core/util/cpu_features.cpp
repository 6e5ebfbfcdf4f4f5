#include "core/util/cpu_features.hpp"

#include <algorithm>

#include <sched.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace freshet {

#ifdef __x86_64__

bool cpu_has_avx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"); }

bool cpu_has_sha_ni() {
  static const bool present = [] {
    unsigned eax = 0;
    unsigned ebx = 0;
    unsigned ecx = 0;
    unsigned edx = 0;
    return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 && (ebx & bit_SHA) != 0 &&
           __builtin_cpu_supports("sse4.1");
  }();
  return present;
}

#else

bool cpu_has_avx2() { return false; }
bool cpu_has_sha_ni() { return false; }

#endif

unsigned usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return std::max(1, CPU_COUNT(&cores));
}

}  // namespace freshet
