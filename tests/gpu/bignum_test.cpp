#include <gtest/gtest.h>

#include "core/bignum/montgomery.hpp"
#include "core/util/random.hpp"
#include "tests/support/big_int.hpp"

namespace freshet::test {
namespace {

template <int N>
mpz_class value_of(const Limbs<N>& limbs) {
  return big(std::bit_cast<std::array<std::uint8_t, sizeof limbs>>(limbs));
}

template <int N>
Limbs<N> limbs_of(const mpz_class& value) {
  Limbs<N> limbs{};
  mpz_export(limbs.limb, nullptr, -1, sizeof limbs[0], 0, 0, value.get_mpz_t());
  return limbs;
}

// Random, or with runs of empty and full limbs, through which carries travel far.
mpz_class tricky_number(int limbs, Rng& rng) {
  const std::uint64_t kind = rng.below(8);
  mpz_class value;
  std::uint32_t filler = kind == 0 ? 0 : UINT32_MAX;
  for (int i = 0; i < limbs; ++i) {
    if (kind > 1 && rng.below(8) == 0) filler = ~filler;
    const bool random = kind > 4 || (kind > 2 && rng.below(8) == 0);
    value = (value << kLimbBits) + (random ? rng.next<std::uint32_t>() : filler);
  }
  return value;
}

template <int N>
void check_montgomery(Rng& rng) {
  const mpz_class radix = mpz_class(1) << kLimbBits * N;
  const mpz_class m = tricky_number(N, rng) | 1;
  const mpz_class a = rng.below(4) == 0 ? m - 1 : modulo(tricky_number(N, rng), m);
  const mpz_class b = modulo(tricky_number(N, rng), m);
  const mpz_class wide = tricky_number(N, rng);
  const auto modulus = Modulus<N>::of(limbs_of<N>(m));
  const Limbs<N> x = limbs_of<N>(a), y = limbs_of<N>(b), z = limbs_of<N>(wide);
  const auto is_over_radix = [&](const Limbs<N>& result, const mpz_class& product) {
    return value_of(result) < m && modulo(value_of(result) * radix - product, m) == 0;
  };
  EXPECT_TRUE(value_of(add_mod(x, y, modulus)) == modulo(a + b, m));
  EXPECT_TRUE(value_of(subtract_mod(x, y, modulus)) == modulo(a - b, m));
  EXPECT_TRUE(is_over_radix(montgomery_product(x, z, modulus), a * wide));
  EXPECT_TRUE(is_over_radix(montgomery_product(z, y.limb, 1, modulus), wide * b));
  EXPECT_TRUE(is_over_radix(montgomery_square(x, modulus), a * a));
  EXPECT_TRUE(value_of(montgomery_radix_squared(modulus)) == modulo(radix * radix, m));
}

TEST(Bignum, MontgomeryArithmeticEqualsGmp) {
  Rng rng(1);
  for (int i = 0; i < 2000; ++i) check_montgomery<8>(rng);
  for (int i = 0; i < 200; ++i) check_montgomery<32>(rng);
}

}  // namespace
}  // namespace freshet::test
