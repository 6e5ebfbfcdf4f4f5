#include <gtest/gtest.h>

#include "core/group/edwards.hpp"
#include "core/group/fe51.hpp"
#include "tests/support/big_int.hpp"
#include "tests/support/generation.hpp"

namespace freshet::test {
namespace {

std::vector<Scalar> operands() {
  Rng rng(1);
  std::vector<Scalar> values = edge_scalars();
  for (int i = 0; i < 50; ++i) values.push_back(random_scalar(rng));
  return values;
}

TEST(Scalar, ArithmeticMatchesGmp) {
  for (const Scalar& a : operands()) {
    for (const Scalar& b : operands()) {
      ASSERT_EQ(digits(a + b), mod_q(big(a) + big(b)));
      ASSERT_EQ(digits(a - b), mod_q(big(a) - big(b)));
      ASSERT_EQ(digits(a * b), mod_q(big(a) * big(b)));
    }
  }
}

TEST(Scalar, LongSumOfAllOnesProductsMatchesGmp) {
  const Scalar ones = Scalar::from_bytes(Bytes(32, 0xff).data(), 32);
  ProductSum sum;
  for (int terms = 1; terms <= 5000; ++terms) {
    sum.add(ones, ones);
    ASSERT_EQ(digits(sum.reduce()), mod_q(big(ones) * big(ones) * terms));
  }
}

TEST(Scalar, ShortProductsAndScaledReductionMatchGmp) {
  for (const Scalar& a : operands()) {
    for (const Scalar& b : operands()) {
      ProductSum sum;
      for (int terms = 0; terms < 14; ++terms) sum.add(a, b);
      sum.vartime_add(a, Scalar::from_u64(b.limb[0]));
      ASSERT_TRUE(sum.reduce_scaled().is_canonical());
      ASSERT_EQ(mod_q(big(sum.reduce_scaled()) << 256), mod_q(big(a) * (14 * big(b) + b.limb[0])));
    }
  }
}

TEST(Scalar, AShortProductCarriesThroughAFullSum) {
  constexpr std::uint64_t kOnes = ~std::uint64_t{0};
  for (const Scalar& a : operands()) {
    for (const Scalar& coefficient : edge_scalars()) {
      ProductSum sum = ProductSum::from_limbs({kOnes, kOnes, kOnes, kOnes, kOnes, kOnes, kOnes, kOnes, 0});
      sum.vartime_add(a, coefficient);
      ASSERT_EQ(digits(sum.reduce()), mod_q((mpz_class(1) << 512) - 1 + big(a) * big(coefficient)));
    }
  }
}

TEST(Scalar, WideReductionMatchesGmp) {
  Rng rng(2);
  for (const Bytes& bytes : {Bytes(64, 0), Bytes(64, 0xff), rng.bytes(64), rng.bytes(64)}) {
    EXPECT_EQ(digits(reduce_wide(bytes.data())), mod_q(big(bytes)));
  }
}

TEST(Scalar, CanonicalMeansBelowQ) {
  EXPECT_EQ(digits(Scalar::modulus()), big_q().get_str(16));
  EXPECT_TRUE((-Scalar::from_u64(1)).is_canonical());
  EXPECT_FALSE(Scalar::modulus().is_canonical());
  EXPECT_FALSE(Scalar::from_bytes(Bytes(32, 0xff).data(), 32).is_canonical());
}

TEST(Fe51, ArithmeticMatchesGmpAtTheLimitsOfItsBounds) {
  Rng rng(3);
  constexpr std::uint64_t kOnes = ~std::uint64_t{0};
  constexpr std::uint64_t kTop = kOnes >> 1;
  std::vector<Fe51::Words> values{{0, 0, 0, 0},
                                  {1, 0, 0, 0},
                                  {kOnes - 19, kOnes, kOnes, kTop},
                                  {kOnes - 18, kOnes, kOnes, kTop},
                                  {kOnes, kOnes, kOnes, kTop}};
  for (int i = 0; i < 30; ++i) values.push_back({rng.next(), rng.next(), rng.next(), rng.next() & kTop});
  const auto expect = [](const Fe51& actual, const mpz_class& wanted) {
    ASSERT_EQ(big(std::bit_cast<Digest>(actual.to_words())).get_str(16), modulo(wanted, big_p()).get_str(16));
  };
  for (const Fe51::Words& left : values) {
    const Fe51 a = Fe51::from_words(left[0], left[1], left[2], left[3]);
    const mpz_class x = big(std::bit_cast<Digest>(left));
    expect(-a, -x);
    expect(edwards::field_inverse(a) * a, x % big_p() == 0 ? 0 : 1);
    for (const Fe51::Words& right : values) {
      const Fe51 b = Fe51::from_words(right[0], right[1], right[2], right[3]);
      const mpz_class y = big(std::bit_cast<Digest>(right));
      const Fe51 widest = a + a + a - b;
      expect(a * b, x * y);
      expect(widest * widest, (3 * x - y) * (3 * x - y));
      expect(square(widest), (3 * x - y) * (3 * x - y));
    }
  }
}

}  // namespace
}  // namespace freshet::test
