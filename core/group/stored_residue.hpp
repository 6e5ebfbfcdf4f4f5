// Z_p* for kernels, one thread a number of N limbs. A running product stays in registers, and its factors are
// streamed from memory: at 2048 bits a thread has no room for both.
#pragma once

#include "core/bignum/montgomery.hpp"

namespace freshet::modp {

// A residue in memory, which moves 16 bytes at a time. Its bytes are little-endian.
template <int N>
struct Stored {
  struct alignas(16) Quad {
    std::uint32_t limb[4];
  };

  static FRESHET_HD Stored of(const Limbs<N>& value) {
    Stored stored;
    FRESHET_UNROLL
    for (int i = 0; i < N / 4; ++i) {
      stored.quads[i] = {{value[4 * i], value[4 * i + 1], value[4 * i + 2], value[4 * i + 3]}};
    }
    return stored;
  }

  [[nodiscard]] FRESHET_HD Limbs<N> load() const {
    Limbs<N> value;
    FRESHET_UNROLL
    for (int i = 0; i < N / 4; ++i) {
      const Quad quad = quads[i];
      FRESHET_UNROLL
      for (int j = 0; j < 4; ++j) value[4 * i + j] = quad.limb[j];
    }
    return value;
  }

  Quad quads[N / 4];
};

// Residues are in Montgomery form, unless they are called plain. Variable time.
template <int N>
class Arithmetic {
 public:
  explicit Arithmetic(const Limbs<N>& p)
      : p_(Modulus<N>::of(p)), one_(montgomery_one(p_)), radix_squared_(montgomery_radix_squared(p_)) {}

  [[nodiscard]] FRESHET_HD const Modulus<N>& modulus() const { return p_; }
  [[nodiscard]] FRESHET_HD const Limbs<N>& one() const { return one_; }

  // A loop of four rows, which fits the instruction cache, and fetches its next limbs a turn early.
  [[nodiscard]] FRESHET_HD Limbs<N> multiply(const Limbs<N>& a, const Stored<N>& b) const {
    MontgomerySum<N> sum;
    auto quad = b.quads[0];
    FRESHET_NO_UNROLL
    for (unsigned turn = 1; turn <= N / 4; ++turn) {
      const auto next = b.quads[turn % (N / 4)];
      FRESHET_UNROLL_ROWS
      for (const std::uint32_t limb : quad.limb) montgomery_row(sum, a, limb, p_);
      quad = next;
    }
    return reduced_once(sum, p_);
  }

  [[nodiscard]] FRESHET_HD Limbs<N> square(const Limbs<N>& a) const { return multiply(a, Stored<N>::of(a)); }

  [[nodiscard]] FRESHET_HD Limbs<N> from_plain(const Stored<N>& plain) const {
    return multiply(radix_squared_, plain);
  }

  [[nodiscard]] FRESHET_HD Limbs<N> to_plain(const Limbs<N>& a) const {
    return multiply(a, Stored<N>::of(Limbs<N>{1}));
  }

  // For an exponent below 2^bits.
  [[nodiscard]] FRESHET_HD Limbs<N> small_power(const Stored<N>& base, unsigned exponent,
                                                unsigned bits) const {
    Limbs<N> power = one_;
    FRESHET_NO_UNROLL
    for (unsigned bit = bits; bit-- > 0;) {
      if (exponent >> bit > 1) power = square(power);
      if ((exponent >> bit & 1) != 0) power = multiply(power, base);
    }
    return power;
  }

  // The product of windows[i]^(2^(bits * i)), by Horner's rule.
  [[nodiscard]] FRESHET_HD Limbs<N> join_windows(const Stored<N>* windows, unsigned count,
                                                 unsigned bits) const {
    Limbs<N> total = windows[count - 1].load();
    FRESHET_NO_UNROLL
    for (unsigned window = count - 1; window-- > 0;) {
      FRESHET_NO_UNROLL
      for (unsigned i = 0; i < bits; ++i) total = square(total);
      total = multiply(total, windows[window]);
    }
    return total;
  }

 private:
  Modulus<N> p_;
  Limbs<N> one_;
  Limbs<N> radix_squared_;
};

}  // namespace freshet::modp
