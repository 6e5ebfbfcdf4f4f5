// A scenario with the defences to try it under, and the bounds that flags and files both keep.
#pragma once

#include "tools/common/choices.hpp"
#include "tools/lab/sim/scenario.hpp"

namespace freshet::lab {

struct Experiment {
  std::string title = "Simulated swarm";
  std::string file_name;  // Without its folder; empty if there were only flags.
  Scenario scenario;
  std::vector<Defence> defences{Defence{}};
};

inline constexpr std::size_t kMaxSimulatedPeers = 5000;
inline constexpr unsigned kMaxCores = 256;
inline constexpr double kMaxSeconds = 86'400;
inline constexpr double kMaxDelaySeconds = 10;
inline constexpr double kMaxJoinSeconds = 600;  // A run keeps up to 1,000 samples for each second.
inline constexpr double kMaxFloors = 1000;
extern const std::size_t kMaxLosses;

inline constexpr std::string_view kSizeWanted = R"(a size above zero, such as "64MiB" or "2G")";
inline constexpr std::string_view kRateWanted = R"(a rate above zero, such as "100mbit" or "10MiB/s")";

std::optional<std::uint64_t> parse_content_size(std::string_view text);

const tools::Choices<ZoneLabels>& zone_label_choices();

std::size_t count_fetchers(const Scenario& scenario);

// Among settings that are each within their own bounds: "<cause>; <remedy>".
std::optional<std::string> find_conflict(const Experiment& experiment);

}  // namespace freshet::lab
