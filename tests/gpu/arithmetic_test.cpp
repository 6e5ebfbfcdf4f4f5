// The kernels' arithmetic, run on the host.
#include <gtest/gtest.h>

#include "core/field/weighted_sum.hpp"
#include "gpu/hash/ristretto_windows.hpp"
#include "tests/support/big_int.hpp"
#include "tests/support/generation.hpp"

namespace freshet::test {
namespace {

template <int N>
mpz_class value_of(const Limbs<N>& limbs) {
  return big(ByteView(reinterpret_cast<const std::uint8_t*>(limbs.limb), sizeof limbs));
}

std::string mod_p(const mpz_class& value) { return modulo(value, big_p()).get_str(16); }
std::string hex(const Fe32& value) { return value_of(value.canonical().limbs).get_str(16); }

// Values around 0, p, 2^255, 2p and 2^256, and limbs that make long carries.
std::vector<Fe32> field_operands() {
  constexpr std::uint64_t kOnes = ~std::uint64_t{0};
  std::vector<Fe32> values;
  for (const std::uint64_t offset : {0, 1, 17, 18, 19, 36, 37, 38}) {
    values.push_back(Fe32::from_words(offset, 0, 0, 0));
    values.push_back(Fe32::from_words(kOnes - offset, kOnes, kOnes, kOnes >> 1));
    values.push_back(Fe32::from_words(offset, 0, 0, ~(kOnes >> 1)));
    values.push_back(Fe32::from_words(kOnes - offset, kOnes, kOnes, kOnes));
  }
  Rng rng(1);
  for (int i = 0; i < 60; ++i) {
    Fe32& value = values.emplace_back(rng.next<Fe32>());
    for (std::uint32_t& limb : value.limbs.limb) {
      if (i % 2 == 0 && rng.below(4) != 0) limb = rng.below(3) == 0 ? 0 : 0xffffffff;
    }
  }
  return values;
}

TEST(Fe32, ArithmeticMatchesGmp) {
  const std::vector<Fe32> operands = field_operands();
  for (const Fe32& a : operands) {
    const mpz_class x = value_of(a.limbs);
    ASSERT_EQ(hex(a), mod_p(x));
    ASSERT_EQ(hex(-a), mod_p(-x));
    for (const Fe32& b : operands) {
      const mpz_class y = value_of(b.limbs);
      ASSERT_EQ(value_of(multiply(a.limbs, b.limbs)).get_str(16), mpz_class(x * y).get_str(16));
      ASSERT_EQ(hex(a + b), mod_p(x + y));
      ASSERT_EQ(hex(a - b), mod_p(x - y));
      ASSERT_EQ(hex(a * b), mod_p(x * y));
      ASSERT_EQ(a == b, mod_p(x) == mod_p(y));
    }
  }
}

TEST(LooseFe32, SumsAndDifferencesMatchGmpUpToTheirBound) {
  const std::vector<Fe32> operands = field_operands();
  std::vector<LooseFe32> values;
  for (const Fe32& a : operands) {
    values.push_back(LooseFe32::product(a, a));
    ASSERT_LT(values.back().limbs[8], 40U);
    for (const std::uint32_t top : {0, 39}) {
      LooseFe32& value = values.emplace_back();
      std::ranges::copy(a.limbs.limb, value.limbs.limb);
      value.limbs[8] = top;
    }
  }
  for (const LooseFe32& a : values) {
    ASSERT_EQ(hex(a.folded()), mod_p(value_of(a.limbs)));
    for (const LooseFe32& b : values) {
      ASSERT_EQ(hex(a + b), mod_p(value_of(a.limbs) + value_of(b.limbs)));
      ASSERT_EQ(hex(a - b), mod_p(value_of(a.limbs) - value_of(b.limbs)));
    }
  }
}

TEST(TableEntry, IsHalfOfTheAddend) {
  Rng rng(4);
  const auto [x, y] = rng.next<std::array<Fe32, 2>>();
  const auto whole = gpu::GpuAddend::from_affine(x, y);
  const auto [y_plus_x, y_minus_x, xy2d] = gpu::TableEntry::from_affine(x, y).halved;
  EXPECT_EQ(hex(y_plus_x + y_plus_x), hex(whole.y_plus_x));
  EXPECT_EQ(hex(y_minus_x + y_minus_x), hex(whole.y_minus_x));
  EXPECT_EQ(hex(xy2d + xy2d), hex(whole.xy2d));
}

template <int WeightLimbs>
void expect_weighted_sums_match_gmp() {
  Rng rng(2);
  WeightedSum<WeightLimbs> sum;
  mpz_class expected;
  for (const Scalar& word : tricky_scalars(2000, rng)) {
    auto weight = rng.next<Limbs<WeightLimbs>>();
    if (rng.below(2) == 0) std::ranges::fill(weight.limb, 0xffffffff);
    sum.add(low_limbs<8>(word), weight);
    expected += big(word) * value_of(weight);
    ASSERT_EQ(digits(sum.reduce()), mod_q(expected));
  }
}

TEST(WeightedSum, MatchesGmpAtEveryWidthInUse) {
  expect_weighted_sums_match_gmp<1>();
  expect_weighted_sums_match_gmp<4>();
  expect_weighted_sums_match_gmp<8>();
}

mpz_class sum_of_digits(gpu::Windows windows, const std::uint32_t* words, unsigned stride, unsigned index) {
  mpz_class total;
  for (unsigned window = windows.count(); window-- > 0;) {
    const int digit = gpu::DigitReader(windows, window, stride).digit(words, index);
    EXPECT_LT(std::abs(digit), windows.table_entries());
    total = (total << windows.bits) + digit;
  }
  return total;
}

TEST(DigitReader, DigitsAddUpToTheWord) {
  constexpr unsigned kWords = 40;
  Rng rng(3);
  for (const PayloadRef& payload :
       {coded_payload(tricky_scalars(kWords, rng)), copy_to_payload(rng.bytes(31UL * kWords)),
        copy_to_payload(Bytes(31UL * kWords, 0xff))}) {
    const WordView words(payload->bytes(), kWords);
    std::vector<std::uint32_t> padded(8 * kWords + 2, 0xffffffff);
    std::memcpy(padded.data(), words.data(), payload->size());
    for (unsigned bits = 2; bits <= 16; ++bits) {
      for (unsigned i = 0; i < kWords; ++i) {
        const auto stride = static_cast<unsigned>(words.stride());
        ASSERT_EQ(sum_of_digits({bits}, padded.data(), stride, i).get_str(16), digits(words[i])) << bits;
      }
    }
  }
}

}  // namespace
}  // namespace freshet::test
