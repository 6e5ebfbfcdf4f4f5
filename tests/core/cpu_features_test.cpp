#include "core/util/cpu_features.hpp"

#include <gtest/gtest.h>

namespace freshet::test {
namespace {

TEST(BestIsa, StopsAtItsCapAndAtWhatTheCpuHas) {
  const Isa uncapped = best_isa_up_to("");
  EXPECT_EQ(best_isa_up_to("sse2"), uncapped);
  for (const Isa cap : kEveryIsa) {
    EXPECT_EQ(cpu_has(cap), cap <= uncapped);
    EXPECT_EQ(best_isa_up_to(isa_name(cap)), std::min(cap, uncapped));
  }
}

}  // namespace
}  // namespace freshet::test
