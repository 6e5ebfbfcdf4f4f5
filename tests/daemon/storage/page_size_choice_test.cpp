#include "daemon/storage/download/page_size_choice.hpp"

#include <gtest/gtest.h>

namespace freshet::test {
namespace {

using namespace std::chrono_literals;

TEST(PageSizeChoice, TakesTheQuickerSizeAndNoticesAChange) {
  storage::PageSizeChoice choice;
  const auto share_of_huge = [&](Duration huge_time, Duration small_time) {
    constexpr int kWrites = 4096;
    int huge = 0;
    for (int write = 0; write < kWrites; ++write) {
      const bool is_huge = choice.wants_huge();
      choice.on_written(is_huge, std::size_t{1} << 20, is_huge ? huge_time : small_time);
      huge += is_huge ? 1 : 0;
    }
    return static_cast<double>(huge) / kWrites;
  };
  EXPECT_GT(share_of_huge(160us, 450us), 0.9);
  share_of_huge(700us, 500us);
  EXPECT_LT(share_of_huge(700us, 500us), 0.1);
  share_of_huge(160us, 450us);
  EXPECT_GT(share_of_huge(160us, 450us), 0.9);
}

}  // namespace
}  // namespace freshet::test
