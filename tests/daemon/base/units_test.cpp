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

TEST(Rates, ThatCouldMeanTwoThingsAreShownBothWays) {
  EXPECT_EQ(find_rate_ambiguity("100"),
            "100 is ambiguous; write 100MB/s for megabytes, 100Mbit/s for megabits or 100B/s for bytes");
  EXPECT_EQ(find_rate_ambiguity("10 Mb"), "10Mb is ambiguous; write 10MB/s for bytes or 10Mbit/s for bits");
  for (const char* text : {"2.5", "99999", "50mb", "1Gib"}) EXPECT_TRUE(find_rate_ambiguity(text)) << text;
  for (const char* text : {"100000", "100B", "100B/s", "10k", "50M", "10MB", "10Mb/s", "10Mbps", "0", "web"})
    EXPECT_EQ(find_rate_ambiguity(text), std::nullopt) << text;
}

TEST(Units, TimesAsPeopleTypeThem) {
  const std::vector<std::pair<const char*, double>> examples{
      {"30", 30},     {"0", 0},       {"4.5", 4.5},   {"1e-05", 1e-5},     {"30s", 30},
      {"5m", 300},    {"5 MIN", 300}, {"1h", 3600},   {"1.5 hours", 5400}, {"1h30m", 5400},
      {"1m 30s", 90}, {"500ms", 0.5}, {"2d", 172'800}};
  for (const auto& [text, seconds] : examples) EXPECT_EQ(parse_seconds(text), seconds) << text;
  for (const char* text :
       {"", "s", "-1", "1h-5m", "nan", "1h30", "30s5m", "1s1s", "5 6", "1,5s", "5x", "1:30"})
    EXPECT_EQ(parse_seconds(text), std::nullopt) << text;
}

}  // namespace
}  // namespace freshet::test
