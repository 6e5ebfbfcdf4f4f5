#include "tools/lab/attack/plans.hpp"

#include <algorithm>
#include <charconv>

namespace freshet::lab {
namespace {

constexpr std::array<std::string_view, 4> kDefenceNames{"none", "sample:", "batch", "each"};

}  // namespace

std::optional<Attack> parse_attack(std::string_view name) {
  const auto* found = std::ranges::find(kAttackNames, name);
  if (found == kAttackNames.end()) return std::nullopt;
  return static_cast<Attack>(found - kAttackNames.begin());
}

bool AttackPlan::poses_as_seed() const {
  const bool always_lies = lie_share == 1 && start == Duration{};
  return attack == Attack::kSybil ||
         (always_lies && (attack == Attack::kRandom || attack == Attack::kPromise));
}

std::optional<Defence> Defence::parse(std::string_view text) {
  for (const Kind kind : {Kind::kNone, Kind::kBatch, Kind::kEach}) {
    if (text == kDefenceNames.at(raw(kind))) return Defence{kind, kind == Kind::kNone ? 0.0 : 1.0};
  }
  const std::string_view prefix = kDefenceNames.at(raw(Kind::kSample));
  if (!text.starts_with(prefix)) return std::nullopt;
  double share = -1;
  const char* end = text.data() + text.size();
  const bool is_number = std::from_chars(text.data() + prefix.size(), end, share).ptr == end;
  return is_number && share >= 0 && share <= 1 ? std::optional(Defence{Kind::kSample, share}) : std::nullopt;
}

std::string Defence::name() const {
  std::string text(kDefenceNames.at(raw(kind)));
  if (kind != Kind::kSample) return text;
  std::array<char, 32> digits{};
  return text.append(digits.data(),
                     std::to_chars(digits.data(), digits.data() + digits.size(), share_checked).ptr);
}

}  // namespace freshet::lab
