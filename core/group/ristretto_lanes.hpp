// ristretto255 with a point in each lane of a vector. Variable time: every input is public.
#pragma once

#include "core/group/ristretto.hpp"
#include "core/group/ristretto_terms.hpp"
#include "core/util/cpu_features.hpp"

namespace freshet::ristretto {

// An edwards::Addend in canonical words. It never spans more than two cache lines.
struct alignas(32) PackedAddend {
  Fe51::Words y_plus_x, y_minus_x, xy2d;
};

template <Isa>
struct LaneKernels {
  // Empty unless each 32 bytes encode an element.
  static std::optional<std::vector<PackedAddend>> decode(ByteView encodings);

  // Each base times each window's weight, as [window][base].
  static std::vector<PackedAddend> tabulate(std::vector<PackedAddend> bases, Windows windows);

  // The sum of all terms, where each list counts 2^width times as much as the next.
  static Point sum(std::span<const PackedAddend> table, std::span<const Terms> lists, unsigned width);
};

extern template struct LaneKernels<Isa::kAvx2>;
extern template struct LaneKernels<Isa::kAvx512>;

}  // namespace freshet::ristretto
