// The kernels behind combine.hpp, with a word in each lane of a vector.
#pragma once

#include "core/coding/combine.hpp"

namespace freshet {

// Beyond this many, a sum could overflow its lanes.
inline constexpr std::size_t kMostLaneInputs = 384;

struct Combined {
  std::vector<bool> fitted;
  bool inputs_below_2_252 =
      false;  // If not, they may still be below q. If they are not, the outputs are void.
};

template <Isa>
struct CombineKernels {
  static Combined combine(std::span<const WordView> inputs, const Matrix& weights,
                          std::span<const MutableBytes> outputs);
  static Scalar dot_product(const WordView& a, const WordView& b);
};

extern template struct CombineKernels<Isa::kAvx2>;
extern template struct CombineKernels<Isa::kAvx512>;

}  // namespace freshet
