#include <gtest/gtest.h>

#include "core/util/error.hpp"
#include "tools/lab/report/statistics.hpp"
#include "tools/lab/sim/profile_file.hpp"

namespace freshet::test {
namespace {

constexpr std::string_view kGoldenProfile = R"(version = 1
hardware = "a \"quoted\" card"
backend = "gpu"

[[groups]]
name = "modp1024"
each = [
  { packets = 1, ms = 2.5 },
]
batch = [
  { packets = 1, ms = 2 },
  { packets = 5, ms = 4 },
  { packets = 10, ms = 5 },
]
)";

TEST(Profile, Version1ReadsAndWritesTheSameText) {
  const lab::Profile profile = lab::parse_profile(kGoldenProfile, "golden");
  EXPECT_TRUE(profile.is_gpu);
  EXPECT_EQ(lab::profile_text(profile), kGoldenProfile);
}

TEST(Profile, InterpolatesBetweenItsPointsAndScalesBeyondThem) {
  const lab::GroupCosts costs = lab::parse_profile(kGoldenProfile, "golden").costs_of("");
  for (const auto& [packets, ms] : {std::pair(0, 0.0), {1, 2}, {2, 2.5}, {5, 4}, {9, 4.8}, {10, 5}, {30, 15}})
    EXPECT_NEAR(1000 * costs.batch_seconds(packets), ms, 1e-9) << packets;
  EXPECT_NEAR(costs.each.seconds(4), 0.01, 1e-12);
  EXPECT_NEAR(costs.folding_seconds(10) + costs.batch_seconds(1), costs.batch_seconds(10), 1e-12);
}

TEST(Profile, AMistakeNamesItsLine) {
  for (const auto& [right, wrong, cause] :
       {std::array<std::string_view, 3>{"version = 1", "version = 2",
                                        "golden:1: version: it is from a newer"},
        {"version = 1", "", "version is missing"},
        {"\"gpu\"", "\"tpu\"", "golden:3: backend"},
        {"modp1024", "modp512", "golden:6: groups.name"},
        {"1, ms = 2.5", "2, ms = 2.5", "golden:8: groups.each.packets"},
        {"ms = 2.5", "ms = 0", "golden:8: groups.each.ms"},
        {"ms = 2.5", "ms = nan", "golden:8: groups.each.ms"},
        {"packets = 10", "packets = 5", "golden:13: groups.batch.packets"}}) {
    std::string text(kGoldenProfile);
    text.replace(text.find(right), right.size(), wrong);
    try {
      std::ignore = lab::parse_profile(text, "golden");
      ADD_FAILURE() << wrong;
    } catch (const Error& error) {
      EXPECT_NE(std::string_view(error.what()).find(cause), std::string_view::npos) << error.what();
    }
  }
}

TEST(Profile, EveryShippedOneHasThePapersGroup) {
  EXPECT_EQ(lab::shipped_profiles().size(), 7U);
  for (const std::string& name : lab::shipped_profiles())
    EXPECT_GT(lab::load_profile(name).costs_of("modp1024").each.seconds(1), 0) << name;
}

// With n - 1 zeros and one n, the mean and its standard error are both 1.
TEST(Estimate, TheMarginIsStudentsT) {
  for (const auto& [count, t] : {std::pair(2, 12.706), {9, 2.306}, {10, 2.262}, {31, 2.042}, {1001, 1.962}}) {
    std::vector<double> values(count);
    values[0] = count;
    EXPECT_DOUBLE_EQ(lab::estimate_mean(values).mean, 1);
    EXPECT_NEAR(lab::estimate_mean(values).margin.value(), t, 0.001) << count;
  }
  EXPECT_FALSE(lab::estimate_mean(std::vector{3.0}).margin);
}

}  // namespace
}  // namespace freshet::test
