#include "daemon/base/units.hpp"

#include <gtest/gtest.h>

namespace freshet::test {
namespace {

TEST(Units, SizesAsPeopleTypeThem) {
  EXPECT_EQ(parse_size("2G"), 2'000'000'000U);
  EXPECT_EQ(parse_size("1.5 gb"), 1'500'000'000U);
  EXPECT_EQ(parse_size("512MiB"), 512U << 20);
  EXPECT_EQ(parse_size("77"), 77U);
  for (const char* text : {"", "G", "-1G", "2X", "2GG", "1,5G", "nan", "inf", "9999999T"}) {
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
  }
}

TEST(Rates, AreReadInBytesOrBits) {
  const std::vector<std::pair<const char*, double>> examples{{"50M", 50e6},          {"50m", 50e6},
                                                             {"50MB/s", 50e6},       {"50MBps", 50e6},
                                                             {"50mb", 50e6},         {"10MiB/s", 10 << 20},
                                                             {"1.5 GiB", 3 << 29},   {"100mbit", 12.5e6},
                                                             {"100 Mbit/s", 12.5e6}, {"100Mbps", 12.5e6},
                                                             {"100Mb/s", 12.5e6},    {"1gbits", 125e6},
                                                             {"8kibit", 1024},       {"1", 1}};
  for (const auto& [text, bytes] : examples) EXPECT_EQ(parse_rate(text), bytes) << text;
}

TEST(Rates, MustBeReadableAndAboveZero) {
  for (const char* text : {"", "fast", "0", "0M", "-5M", "M", "mbit", "10X", "10MB/h", "10MBbit", "1e9",
                           "nan", "inf", "10M/s/s", "99999999999T"}) {
    EXPECT_EQ(parse_rate(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace freshet::test
