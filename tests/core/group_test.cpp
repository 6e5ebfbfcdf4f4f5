#include <gtest/gtest.h>
#include <sodium.h>

#include "core/group/multi_exp.hpp"
#include "core/group/ristretto.hpp"
#include "core/group/ristretto_codec.hpp"
#include "core/hash/publisher_key.hpp"
#include "tests/core/isa_test.hpp"
#include "tests/support/generation.hpp"
#include "tests/support/vectors.hpp"

namespace freshet::test {
namespace {

Bytes random_elements(std::size_t count, Rng& rng) {
  Bytes elements(32 * count);
  for (std::size_t i = 0; i < count; ++i)
    crypto_core_ristretto255_from_hash(&elements[32 * i], rng.bytes(64).data());
  return elements;
}

Bytes sodium_multi_exp(ByteView bases, std::span<const Scalar> exponents) {
  Bytes total(32);
  for (std::size_t i = 0; i < exponents.size(); ++i) {
    Bytes power(32);
    const auto exponent = std::bit_cast<Digest>(exponents[i]);
    const bool is_identity =
        crypto_scalarmult_ristretto255(power.data(), exponent.data(), &bases[32 * i]) != 0;
    if (!is_identity) crypto_core_ristretto255_add(total.data(), total.data(), power.data());
  }
  return total;
}

class Ristretto : public IsaTest {
 protected:
  const Group& group = ristretto255(GetParam());
};

INSTANTIATE_TEST_SUITE_P(, Ristretto, testing::ValuesIn(kEveryIsa), name_of_isa);

TEST_P(Ristretto, MatchesTheRfcVectors) {
  const auto multiples = public_vectors("ristretto255.json", "generator_multiples");
  if (multiples.empty()) GTEST_SKIP() << kNoVectors;
  for (const VectorCase& vector : multiples) {
    const Scalar k = Scalar::from_u64(vector.number("k"));
    EXPECT_EQ(group.vartime_multi_exp(multiples[1].hex("encoding"), {&k, 1}), vector.hex("encoding"));
    EXPECT_EQ(group.secret_base_power(k), vector.hex("encoding"));
  }
  for (const VectorCase& vector : public_vectors("ristretto255.json", "invalid_encodings")) {
    EXPECT_FALSE(group.is_element(vector.hex("encoding"))) << vector.text("reason");
    EXPECT_FALSE(group.are_elements(vector.hex("encoding"))) << vector.text("reason");
  }
  for (const VectorCase& vector : public_vectors("ristretto255.json", "one_way_map")) {
    const auto input = to_array<64>(vector.hex("input"), "input");
    EXPECT_EQ(to_hex(ristretto::encode(ristretto::from_uniform_bytes(input))), vector.text("output"));
  }
  for (const VectorCase& vector : public_vectors("ristretto255.json", "sqrt_ratio_m1")) {
    const auto element = [&](const char* key) {
      const auto words = load_le<Fe51::Words>(vector.hex(key).data());
      return Fe51::from_words(words[0], words[1], words[2], words[3]);
    };
    const auto root = ristretto::sqrt_ratio_m1(element("u"), element("v"));
    EXPECT_EQ(root.was_square, vector.text("was_square") == "true");
    EXPECT_TRUE(root.value == element("r"));
  }
}

TEST_P(Ristretto, MapAndValidityMatchLibsodium) {
  Rng rng(1);
  for (int i = 0; i < 300; ++i) {
    const auto uniform = rng.next<std::array<std::uint8_t, 64>>();
    ristretto::Encoding expected{};
    crypto_core_ristretto255_from_hash(expected.data(), uniform.data());
    ASSERT_EQ(ristretto::encode(ristretto::from_uniform_bytes(uniform)), expected);
    ASSERT_EQ(ristretto::encode(ristretto::decode(expected).value()), expected);

    Bytes noise = rng.bytes(32);
    noise[31] &= 0x7f;
    ASSERT_EQ(group.is_element(noise), crypto_core_ristretto255_is_valid_point(noise.data()) == 1);
    ASSERT_EQ(group.are_elements(noise), group.is_element(noise));
  }
}

TEST_P(Ristretto, FindsOneOutsiderAnywhereAmongElements) {
  Rng rng(7);
  const Bytes elements = random_elements(19, rng);
  EXPECT_TRUE(group.are_elements(elements));
  EXPECT_TRUE(group.are_elements({}));
  EXPECT_FALSE(group.are_elements(ByteView(elements).first(33)));
  // Negative; p - 1, whose y is zero; p, which is zero but not canonical; and the identity with bit 255.
  for (const char* outsider : {"0100000000000000000000000000000000000000000000000000000000000000",
                               "ecffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
                               "edffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
                               "0000000000000000000000000000000000000000000000000000000000000080"}) {
    for (std::size_t at = 0; at < elements.size(); at += 32) {
      Bytes spoiled = elements;
      std::ranges::copy(from_hex(outsider), &spoiled[at]);
      ASSERT_FALSE(group.are_elements(spoiled)) << outsider << " at " << at;
      ASSERT_THROW(HashKey(group, spoiled), InvalidData) << outsider << " at " << at;
    }
  }
}

TEST_P(Ristretto, RefusesASetTopBitAndWrongLengths) {
  Rng rng(2);
  Bytes element = random_elements(1, rng);
  EXPECT_TRUE(group.is_element(element));
  EXPECT_FALSE(group.is_element(ByteView(element).first(31)));
  element[31] |= 0x80;
  EXPECT_FALSE(group.is_element(element));
  EXPECT_THROW((void)group.vartime_multi_exp(element, Coefficients(1)), InvalidData);
}

TEST_P(Ristretto, MultiExponentiationsMatchLibsodium) {
  Rng rng(3);
  for (const std::size_t count : {0, 1, 2, 7, 8, 9, 33, 300}) {
    Bytes bases = random_elements(count, rng);
    if (count > 2) std::fill_n(bases.begin(), 32, 0);  // The identity.
    const auto fresh = group.precompute(bases);
    const auto tables = group.precompute(bases);
    for (std::uint64_t call = 0; call < FixedBases::kCallsBeforeTable; ++call)
      (void)tables->vartime_multi_exp(Coefficients(count));
    for (const Coefficients& exponents :
         {tricky_scalars(count, rng), Coefficients(count), Coefficients(count, -Scalar::from_u64(1)),
          Coefficients(count, Scalar::from_u64(0xffff))}) {
      const Bytes expected = sodium_multi_exp(bases, exponents);
      EXPECT_EQ(group.vartime_multi_exp(bases, exponents), expected) << count;
      EXPECT_EQ(fresh->vartime_multi_exp(exponents), expected) << count;
      EXPECT_EQ(tables->vartime_multi_exp(exponents), expected) << count;
    }
  }
}

// GF(q) under addition: a group with unsigned digits, whose answer is a dot product.
struct AdditiveOps {
  using Element = Scalar;
  using Base = Scalar;
  static constexpr bool kCheapInverse = false;
  static Scalar identity() { return {}; }
  static Scalar multiply(const Scalar& a, const Scalar& b) { return a + b; }
  static Scalar square(const Scalar& a) { return a + a; }
  static Coefficients to_bases(std::span<const Scalar> elements) {
    return {elements.begin(), elements.end()};
  }
};

TEST(MultiExp, UnsignedDigitsMatchADotProduct) {
  Rng rng(4);
  const Coefficients bases = tricky_scalars(100, rng);
  const Coefficients exponents = tricky_scalars(100, rng);
  ProductSum dot;
  for (std::size_t i = 0; i < bases.size(); ++i) dot.add(bases[i], exponents[i]);
  EXPECT_EQ(multi_exp::variable_base<AdditiveOps>({}, bases, exponents), dot.reduce());
  EXPECT_EQ(multi_exp::FixedBaseTable<AdditiveOps>({}, bases).power(exponents), dot.reduce());
}

TEST_P(Ristretto, HashMatchesLibsodiumAtFullSize) {
  Rng rng(5);
  const auto key = HashKey::derive_public(group, 2048);
  for (const Bytes& block : {rng.bytes(2048 * kSourceWordBytes), Bytes(2048 * kSourceWordBytes, 0xff)}) {
    Coefficients words;
    for (std::size_t i = 0; i < 2048; ++i) words.push_back(Scalar::from_bytes(&block[31 * i], 31));
    EXPECT_EQ(key->hash(WordView(block, 2048)), sodium_multi_exp(key->generators(), words));
  }
}

TEST(HomomorphicHash, PublisherShortcutMatchesTheFullHash) {
  Rng rng(6);
  for (const Group* group : all_groups()) {
    const PublisherKey secret(*group, 21);
    const HashKey key(*group, secret.generators());
    const Bytes zeros(21 * kSourceWordBytes);
    for (const Bytes& block : {rng.bytes(zeros.size()), Bytes(zeros.size(), 0xff), zeros}) {
      EXPECT_EQ(secret.hash(WordView(block, 21)), key.hash(WordView(block, 21)));
    }
    EXPECT_EQ(secret.hash(WordView(zeros, 21)), group->identity());
  }
}

TEST(HomomorphicHash, RefusesBadGenerators) {
  for (const Group* group : all_groups()) {
    EXPECT_THROW(HashKey(*group, group->identity()), InvalidData);
    EXPECT_THROW(HashKey(*group, Bytes(group->element_bytes(), 0xff)), InvalidData);
    EXPECT_THROW(HashKey(*group, Bytes(group->element_bytes() - 1)), InvalidData);
    EXPECT_THROW(HashKey(*group, {}), InvalidData);
  }
}

}  // namespace
}  // namespace freshet::test
