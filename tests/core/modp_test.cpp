#include "core/group/modp.hpp"

#include <gtest/gtest.h>
#include <openssl/evp.h>

#include "core/digest/sha256.hpp"
#include "core/hash/batch_check.hpp"
#include "tests/support/big_int.hpp"
#include "tests/support/generation.hpp"

namespace freshet::test {
namespace {

mpz_class shake256(const std::string& text, std::size_t size) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  Bytes output(size);
  EVP_DigestInit_ex(context.get(), EVP_shake256(), nullptr);
  EVP_DigestUpdate(context.get(), text.data(), text.size());
  EVP_DigestFinalXOF(context.get(), output.data(), size);
  return big(output);
}

// The parameter is the bits of p.
class Modp : public testing::TestWithParam<std::size_t> {
 protected:
  [[nodiscard]] Bytes encoded(const mpz_class& value) const {
    Bytes bytes(size);
    mpz_export(bytes.data(), nullptr, -1, 1, 0, 0, value.get_mpz_t());
    return bytes;
  }

  [[nodiscard]] mpz_class power(const mpz_class& base, const mpz_class& exponent) const {
    mpz_class result;
    mpz_powm(result.get_mpz_t(), base.get_mpz_t(), exponent.get_mpz_t(), p.get_mpz_t());
    return result;
  }

  [[nodiscard]] Bytes gmp_multi_exp(ByteView bases, std::span<const Scalar> exponents) const {
    mpz_class total = 1;
    for (std::size_t i = 0; i < exponents.size(); ++i) {
      total = total * power(big(bases.subspan(i * size, size)), big(exponents[i])) % p;
    }
    return encoded(total);
  }

  Bytes random_elements(std::size_t count) {
    Bytes elements;
    for (std::size_t i = 0; i < count; ++i) append(elements, group.secret_base_power(random_scalar(rng)));
    return elements;
  }

  const ModpGroup& group = GetParam() == 1024 ? modp1024() : modp2048();
  const std::size_t size = GetParam() / 8;
  const mpz_class p = big(group.modulus());
  Rng rng{1};
};

INSTANTIATE_TEST_SUITE_P(Bits, Modp, testing::Values(1024, 2048), testing::PrintToStringParamName());

TEST_P(Modp, TheDocumentedSearchFindsThePrime) {
  mpz_class candidate = 0;
  for (int i = 0; mpz_probab_prime_p(candidate.get_mpz_t(), 30) == 0; ++i) {
    mpz_class x =
        shake256("freshet/v1/prime/modp" + std::to_string(GetParam()) + "/" + std::to_string(i), size);
    mpz_setbit(x.get_mpz_t(), GetParam() - 1);
    candidate = x - x % (2 * big_q()) + 1;
  }
  EXPECT_EQ(candidate.get_str(16), p.get_str(16));
  EXPECT_EQ(mpz_sizeinbase(p.get_mpz_t(), 2), GetParam());
}

// Content IDs depend on these.
TEST(ModpGolden, PrimesAndFirstGeneratorsNeverChange) {
  const auto first_generator = [](const Group& group) {
    return to_hex(sha256(HashKey::derive_public(group, 1)->generators()));
  };
  EXPECT_EQ(to_hex(sha256(modp1024().modulus())),
            "930990127497286fdff36679025b26c3c6502f0637157d60b23ce2f8566e9d90");
  EXPECT_EQ(first_generator(modp1024()), "fd7eafaeb65a5f004466e12974d6271a3b442035f17558a5208a169f8ddcdbf2");
  EXPECT_EQ(to_hex(sha256(modp2048().modulus())),
            "269a2773417fdeeee8dd6116decff8dd9aa46cd5752c7f8e5b2a86984c273145");
  EXPECT_EQ(first_generator(modp2048()), "7854c4b42dcce32b292338932de4a357fd63e3d56f2d3baa5ef405ab48df1bce");
  EXPECT_EQ(find_group(GroupId{2}), &modp2048());
  EXPECT_EQ(find_group(GroupId{3}), &modp1024());
}

TEST(ModpGolden, OnlyTheShortPrimeIsWeak) {
  for (const Group* group : all_groups()) EXPECT_EQ(group->is_weak(), group == &modp1024());
}

TEST_P(Modp, PublicGeneratorsAreHashesRaisedToTheCofactor) {
  const auto key = HashKey::derive_public(group, 257);  // Enough for two threads.
  for (const std::size_t index : {0, 1, 255, 256}) {
    const std::string label =
        "freshet/v1/generator/" + std::string(group.name()) + "/" + std::to_string(index);
    EXPECT_EQ(to_hex(key->generators().subspan(index * size, size)),
              to_hex(encoded(power(shake256(label, size + 16), (p - 1) / big_q()))));
  }
  Bytes generators(key->generators().begin(), key->generators().end());
  EXPECT_EQ(HashKey(group, generators).fingerprint(), key->fingerprint());
  generators[255 * size] ^= 1;
  EXPECT_THROW(HashKey(group, generators), InvalidData);
}

TEST_P(Modp, OnlyTheSubgroupIsAccepted) {
  const Bytes element = random_elements(1);
  EXPECT_TRUE(group.is_element(element));
  EXPECT_TRUE(group.is_element(group.identity()));
  EXPECT_FALSE(group.is_element(ByteView(element).first(size - 1)));
  for (const mpz_class& outsider : std::vector<mpz_class>{0, 2, p - 1, p, p + 1, p - big(element)}) {
    EXPECT_FALSE(group.is_element(encoded(outsider))) << outsider.get_str(16);
  }
  for (const Bytes& malformed : {encoded(0), encoded(p), Bytes(size - 1, 1)}) {
    EXPECT_THROW((void)group.vartime_multi_exp(malformed, Coefficients(1)), InvalidData);
  }
}

TEST_P(Modp, SecretPowersMatchGmp) {
  const mpz_class base = big(group.hash_to_element(bytes_of("freshet/v1/base/" + std::string(group.name()))));
  for (const Coefficients& exponents : {edge_scalars(), tricky_scalars(10, rng)}) {
    for (const Scalar& exponent : exponents) {
      EXPECT_EQ(group.secret_base_power(exponent), encoded(power(base, big(exponent)))) << digits(exponent);
    }
  }
}

TEST_P(Modp, MultiExponentiationsMatchGmp) {
  for (const std::size_t count : {0, 1, 2, 7, 65}) {
    Bytes bases = random_elements(count);
    if (count > 2) std::ranges::copy(group.identity(), bases.begin());
    const auto tables = group.precompute(bases);
    for (const Coefficients& exponents :
         {tricky_scalars(count, rng), Coefficients(count), Coefficients(count, -Scalar::from_u64(1))}) {
      const Bytes expected = gmp_multi_exp(bases, exponents);
      EXPECT_EQ(group.vartime_multi_exp(bases, exponents), expected) << count;
      EXPECT_EQ(tables->vartime_multi_exp(exponents), expected) << count;
    }
  }
}

TEST_P(Modp, JoiningWindowsMatchesGmp) {
  const Bytes windows = random_elements(3);
  const Coefficients weights{Scalar::from_u64(1), Scalar::from_u64(1 << 13), Scalar::from_u64(1 << 26)};
  EXPECT_EQ(group.join_windows(windows, 13), gmp_multi_exp(windows, weights));
}

TEST_P(Modp, BothModesOfTheCheckCatchAFlippedBit) {
  const auto key = HashKey::derive_public(group, 9);
  const SourceBlocks generation(*key, 5, rng);
  const CodedPacket packet = generation.encode(tricky_scalars(5, rng));
  const std::vector<UncheckedPacket> packets{
      {1, generation.hashes, packet.vector, packet.payload},
      {2, generation.hashes, packet.vector, with_bit_flipped(packet.payload, 300)}};
  CpuBackend cpu;
  for (const VerifyMode mode : {VerifyMode::kBatch, VerifyMode::kEach}) {
    EXPECT_EQ(check_packets(cpu, *key, packets, mode, rng), (std::vector{Verdict::kGood, Verdict::kBad}));
  }
}

}  // namespace
}  // namespace freshet::test
