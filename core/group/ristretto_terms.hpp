// Turns a multi-exponentiation into sums of small multiples, in the order that ristretto_lanes.hpp adds them.
#pragma once

#include "core/group/multi_exp.hpp"

namespace freshet::ristretto {

struct SignedDigits {
  static constexpr bool kCheapInverse = true;
};
using Windows = multi_exp::Windows<SignedDigits>;

// A multiple of one addend of a table.
struct Term {
  std::uint32_t addend;
  std::uint16_t magnitude;
  bool negative;
};

// By falling magnitude. Zero terms fill them up to a multiple of kMaxLanes.
using Terms = std::vector<Term>;
inline constexpr std::size_t kMaxLanes = 8;

// The cheapest with a sum for each window, and with one sum over a table of every window's multiples.
Windows windows_for(std::span<const Scalar> exponents);
Windows windows_for_table(std::size_t bases);

// The digits in `count` windows from `first` on, for a table of addends that is [window - first][base].
Terms sorted_terms(std::span<const Scalar> exponents, Windows windows, unsigned first, unsigned count);

}  // namespace freshet::ristretto
