// The papers' two ways to a Montgomery product, at their 1024 bits and one thread a number.
#pragma once

#include "core/bignum/montgomery.hpp"
#include "gpu/device/stream.hpp"

namespace freshet::bench {

inline constexpr int kPaperLimbs = 32;
using PaperNumber = Limbs<kPaperLimbs>;

enum class MontgomeryMethod { kCios, kKaratsuba };

// Each start, which is below the modulus, is multiplied by its factor `length` times over.
struct ProductChains {
  Modulus<kPaperLimbs> modulus;
  unsigned count;
  int length;
  const PaperNumber* starts;
  const PaperNumber* factors;
  PaperNumber* ends;
};

void launch_product_chains(gpu::StreamHandle stream, MontgomeryMethod method, const ProductChains& chains);

}  // namespace freshet::bench
