// Montgomery's reduction by a fixed p, as a product of byte matrices. With R = 2^(32 N) and the bytes x_k of
// x,
//
//   (high R + x) / R = high + sum over k of x_k (256^k / R mod p)   (modulo p).
//
// Tensor cores form that sum for a warp's 32 numbers at once, which spares the multiplier half of its work.
#pragma once

#include "core/bignum/montgomery.hpp"

namespace freshet::modp {

// The bytes of each 256^k / R mod p, in the order in which lanes take them as operand B of device/mma.cuh. A
// group is 64 bytes of the sum, of which lane 4 g + t ends with bytes 16 t to 16 t + 15.
template <int N>
struct ReductionMatrix {
  static constexpr unsigned kGroups = N / 16;
  static constexpr unsigned kSteps = N / 8;
  static constexpr unsigned kTiles = 8;

  // Two tiles' columns, each in two halves.
  struct alignas(16) Share {
    std::uint8_t bytes[2][2][4];
  };

  void fill(const Modulus<N>& p) {
    Limbs<N> multiple = from_montgomery(Limbs<N>{1}, p);
    for (unsigned k = 0; k < 4 * N; ++k) {
      for (unsigned byte = 0; byte < 4 * N; ++byte) {
        const unsigned tile = byte % 16 / 2;
        const unsigned lane = 4 * (byte % 64 / 16 * 2 + byte % 2) + k % 16 / 4;
        shares[byte / 64][k / 32][tile / 2][lane].bytes[tile % 2][k % 32 / 16][k % 4] =
            static_cast<std::uint8_t>(multiple.limb[byte / 4] >> (8 * (byte % 4)));
      }
      for (int bit = 0; bit < 8; ++bit) multiple = add_mod(multiple, multiple, p);
    }
  }

  Share shares[kGroups][kSteps][kTiles / 2][32];
};

// Takes the sum, which is below (1 + 4 N * 255) p < 2^16 p, back to N limbs.
template <int N>
class TopReduction {
  static_assert(N <= 64);

 public:
  // p lies between R / 2 and R (1 - 2^-11), as both groups' do.
  explicit TopReduction(const Limbs<N>& p)
      : reciprocal_(static_cast<std::uint32_t>((std::uint64_t{1} << 63) / (p[N - 1] + 1))) {
    subtract_with_borrow(minus_p_, p);
  }

  // The estimate of sum / p is short by under 2^-12 before it is rounded down, so the result is below R.
  [[nodiscard]] FRESHET_HD Limbs<N> operator()(const Limbs<N + 1>& sum) const {
    const std::uint32_t top = sum[N] << 16 | sum[N - 1] >> 16;
    const auto quotient = static_cast<std::uint32_t>(std::uint64_t{top} * reciprocal_ >> 47);
    Limbs<N> rest = resized<N>(multiply(minus_p_, Limbs<1>{quotient}));
    add_into(rest, resized<N>(sum));
    return rest;
  }

 private:
  Limbs<N> minus_p_{};  // Modulo R.
  std::uint32_t reciprocal_;
};

}  // namespace freshet::modp
