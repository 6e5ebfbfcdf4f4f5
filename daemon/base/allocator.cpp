#include "daemon/base/allocator.hpp"

#ifdef FRESHET_JEMALLOC

#include <fmt/format.h>
#include <jemalloc/jemalloc.h>

// Where huge pages are on for all, each of the many arenas would hold several of them.
const char* malloc_conf = "thp:never";  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

void freshet::return_free_memory() {
  mallctl(fmt::format("arena.{}.purge", MALLCTL_ARENAS_ALL).c_str(), nullptr, nullptr, nullptr, 0);
}

#else

// A sanitizer has an allocator of its own.
void freshet::return_free_memory() {}

#endif
