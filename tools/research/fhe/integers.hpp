// GMP's integers, and their passage to and from words.
#pragma once

#include <gmpxx.h>

#include "core/util/random.hpp"

namespace freshet::fhe {

using Integer = mpz_class;
using Integers = std::vector<Integer>;

inline std::span<const std::uint64_t> words_of(const Integer& value) {
  return {mpz_limbs_read(value.get_mpz_t()), mpz_size(value.get_mpz_t())};
}

inline Integer from_words(std::span<const std::uint64_t> words) {
  Integer value;
  mpz_import(value.get_mpz_t(), words.size(), -1, sizeof(std::uint64_t), 0, 0, words.data());
  return value;
}

inline void to_words(const Integer& value, std::span<std::uint64_t> out) {
  require(value >= 0 && words_of(value).size() <= out.size(), "a number fits its words");
  std::fill(std::ranges::copy(words_of(value), out.begin()).out, out.end(), 0);
}

inline std::size_t bit_count(const Integer& value) { return mpz_sizeinbase(value.get_mpz_t(), 2); }
inline bool is_odd(const Integer& value) { return mpz_tstbit(value.get_mpz_t(), 0) != 0; }
inline Integer power_of_two(std::size_t exponent) { return Integer(1) << exponent; }

// In [0, modulus), whatever the sign.
inline Integer modulo(const Integer& value, const Integer& modulus) {
  Integer rest;
  mpz_mod(rest.get_mpz_t(), value.get_mpz_t(), modulus.get_mpz_t());
  return rest;
}

// From [0, modulus) to (-modulus / 2, modulus / 2].
inline Integer centred(const Integer& residue, const Integer& modulus) {
  return 2 * residue > modulus ? Integer(residue - modulus) : residue;
}

inline Integer random_bits(std::size_t bits, Rng& rng) {
  std::vector<std::uint64_t> words(ceil_div(bits, 64));
  for (std::uint64_t& word : words) word = rng.next();
  return from_words(words) >> (64 * words.size() - bits);
}

inline Integer random_below(const Integer& bound, Rng& rng) {
  return random_bits(bit_count(bound) + 128, rng) % bound;
}

}  // namespace freshet::fhe
