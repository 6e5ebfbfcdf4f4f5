#pragma once

#include <span>

#include "tools/lab/attack/plans.hpp"

namespace freshet::lab {

// They show on both light and dark backgrounds. The first four are in the order of Defence::Kind.
inline constexpr std::array<std::string_view, 8> kColours{"#e5484d", "#d08b0b", "#2f81f7", "#1fa37a",
                                                          "#a371f7", "#db61a2", "#8a9a2b", "#1aa3c4"};

// A defence has the same colour in every report; only further samples take spare ones.
inline std::string_view colour_of(std::span<const Defence> defences, std::size_t index) {
  constexpr std::size_t kKinds = 4;
  const Defence::Kind kind = defences[index].kind;
  const std::size_t earlier = std::ranges::count(defences.first(index), kind, &Defence::kind);
  return kColours.at(earlier == 0 ? raw(kind) : kKinds + (earlier - 1) % (kColours.size() - kKinds));
}

}  // namespace freshet::lab
