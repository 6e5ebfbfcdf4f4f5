// Compiled once for each instruction set, like the field itself.
#include "core/group/fe_lanes.hpp"

#include <cmath>

#include <gtest/gtest.h>

#include "core/util/random.hpp"
#include "tests/support/big_int.hpp"

namespace freshet::FRESHET_LANES_NAMESPACE {
namespace {

using test::big;
using Limbs = std::array<std::uint64_t, Fe::kLimbs>;

// The largest limbs that the field's header allows, in units of a full limb.
constexpr double kOperandBound = kIsa == Isa::kAvx2 ? 3.3 : 4096;
constexpr double kSubtrahendBound = kIsa == Isa::kAvx2 ? 3.9 : 1023;
constexpr double kProductBound = kIsa == Isa::kAvx2 ? 1.01 : 512;

Limbs largest(double units) {
  Limbs limbs{};
  for (unsigned i = 0; i < Fe::kLimbs; ++i)
    limbs[i] = static_cast<std::uint64_t>(std::ldexp(units, static_cast<int>(Fe::width(i)))) - 1;
  return limbs;
}

// Zero, the values around p, the largest, and mixtures of extreme and random limbs.
std::vector<Limbs> operands(double units, Rng& rng) {
  std::vector<Limbs> values{{}, largest(units)};
  for (const std::uint64_t below_2_255 : {0, 17, 18, 19})
    values.emplace_back(largest(1)).front() -= below_2_255;
  for (int n = 0; n < 30; ++n) {
    for (std::uint64_t& limb : values.emplace_back(largest(units)))
      limb = std::array{std::uint64_t{0}, limb, rng.below(limb)}[rng.below(3)];
  }
  return values;
}

mpz_class value_of(const Limbs& limbs) {
  mpz_class value;
  for (unsigned i = 0; i < Fe::kLimbs; ++i) value += mpz_class(limbs[i]) << Fe::start(i);
  return value;
}

struct Result {
  Limbs limbs;
  Digest canonical;
};

FRESHET_LANES Result in_lane(const Fe& value, std::size_t lane) {
  Digest words[kLanes];
  store_strided(canonical(value), words, sizeof(Digest));
  Result result{{}, words[lane]};
  for (unsigned i = 0; i < Fe::kLimbs; ++i) result.limbs[i] = value.limb[i][lane];
  return result;
}

FRESHET_LANES Fe with_lane(const Limbs& limbs, std::size_t lane) {
  Fe value{};
  for (unsigned i = 0; i < Fe::kLimbs; ++i) value.limb[i][lane] = limbs[i];
  return value;
}

void expect_value(const Result& result, const mpz_class& wanted) {
  ASSERT_EQ(big(result.canonical).get_str(16), test::modulo(wanted, test::big_p()).get_str(16));
}

void expect_product(const Result& result, const mpz_class& wanted) {
  expect_value(result, wanted);
  ASSERT_TRUE(std::ranges::equal(result.limbs, largest(kProductBound), std::less_equal()));
}

FRESHET_LANES void expect_arithmetic_matches_gmp() {
  Rng rng(1);
  for (const Limbs& left : operands(kOperandBound, rng)) {
    const std::size_t lane = rng.below(kLanes);
    const Fe a = with_lane(left, lane);
    expect_value(in_lane(a, lane), value_of(left));
    expect_product(in_lane(square(a), lane), value_of(left) * value_of(left));
    for (const Limbs& right : operands(kOperandBound, rng)) {
      expect_product(in_lane(a * with_lane(right, lane), lane), value_of(left) * value_of(right));
    }
    for (const Limbs& right : operands(kSubtrahendBound, rng)) {
      expect_value(in_lane(a - with_lane(right, lane), lane), value_of(left) - value_of(right));
    }
  }
}

// The extra level expands the suite's name.
#define FRESHET_TEST_IN(suite, name) TEST(suite, name)

FRESHET_TEST_IN(FRESHET_LANES_NAMESPACE, FieldMatchesGmpAtTheLimitsOfItsBounds) {
  if (!cpu_has(kIsa)) GTEST_SKIP() << "this CPU has no " << isa_name(kIsa);
  expect_arithmetic_matches_gmp();
}

}  // namespace
}  // namespace freshet::FRESHET_LANES_NAMESPACE
