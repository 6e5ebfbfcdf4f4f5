// Modular exponentiations that share a size and nothing else.
#pragma once

#include <cstddef>

#include "gpu/bignum/slice.hpp"
#include "gpu/device/stream.hpp"

namespace freshet::gpu {

struct PowerShape {
  int slices;         // Of each modulus, base and result: 1 to 8.
  int exponent_bits;  // No exponent has more.

  [[nodiscard]] FRESHET_HD int exponent_limbs() const {
    return exponent_bits == 0 ? 1 : (exponent_bits - 1) / kLimbBits + 1;
  }

  // Public exponents are short and sparse. At 2048 bits a sixth bit would save 2% and double the tables.
  [[nodiscard]] FRESHET_HD int window_bits() const {
    if (exponent_bits <= 24) return 1;
    if (exponent_bits <= 128) return 3;
    return exponent_bits <= 384 ? 4 : 5;
  }
};

// Numbers lie end to end, least limb first. All but the exponents and the tables are touched once.
struct PowerTask {
  PowerShape shape;
  unsigned count;
  const Slice* moduli;  // Odd.
  const int* modulus_bits;
  const Slice* bases;
  const std::uint32_t* exponents;
  Slice* tables;  // Scratch of power_table_slices().
  Slice* results;
};

std::size_t power_table_slices(PowerShape shape, std::size_t count);

void launch_powers(StreamHandle stream, const PowerTask& task);

}  // namespace freshet::gpu
