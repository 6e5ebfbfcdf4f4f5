#include "core/group/modp.hpp"

#include <thread>

#include "core/group/stored_residue.hpp"
#include "gpu/hash/modp_reduction.hpp"
#include "gpu/hash/modp_windows.hpp"
#include "tests/gpu/gpu_test.hpp"
#include "tests/support/big_int.hpp"

namespace freshet::test {
namespace {

constexpr std::size_t kSmallModpBudget = std::size_t{64} << 20;

template <int N>
void expect_arithmetic_matches_gmp(const ModpGroup& group) {
  using Stored = modp::Stored<N>;
  const modp::Arithmetic<N> arithmetic(load_le<Limbs<N>>(group.modulus().data()));
  const mpz_class p = big(group.modulus());
  const auto stored = [&](const mpz_class& value) {
    Stored plain{};
    mpz_export(&plain, nullptr, -1, 1, 0, 0, value.get_mpz_t());
    return Stored::of(arithmetic.from_plain(plain));
  };
  const auto text = [&](const Limbs<N>& value) {
    return big(std::bit_cast<std::array<std::uint8_t, sizeof value>>(arithmetic.to_plain(value))).get_str(16);
  };
  const auto power = [&](const mpz_class& base, unsigned exponent) {
    mpz_class result;
    mpz_powm_ui(result.get_mpz_t(), base.get_mpz_t(), exponent, p.get_mpz_t());
    return result;
  };

  Rng rng(N);
  const mpz_class other = big(rng.bytes(sizeof(Stored))) % p;
  for (const mpz_class& base : std::vector<mpz_class>{1, p - 1, p - 2, big(rng.bytes(sizeof(Stored))) % p}) {
    for (const unsigned exponent : {0, 1, 2, 0x8000, 0x1234, 0xffff}) {
      EXPECT_EQ(text(arithmetic.small_power(stored(base), exponent, 16)), power(base, exponent).get_str(16));
    }
    const std::array windows{stored(other), stored(base), stored(other)};
    EXPECT_EQ(text(arithmetic.join_windows(windows.data(), 3, 5)),
              modulo(power(other, 1025) * power(base, 32), p).get_str(16));
  }
}

TEST(ModpArithmetic, MatchesGmp) {
  expect_arithmetic_matches_gmp<32>(modp1024());
  expect_arithmetic_matches_gmp<64>(modp2048());
}

// The estimate is worst just above a multiple of p, and must not overshoot just below one.
template <int N>
void expect_top_reduction_matches_gmp(const ModpGroup& group) {
  const modp::TopReduction<N> reduce(load_le<Limbs<N>>(group.modulus().data()));
  const mpz_class p = big(group.modulus());
  Rng rng(N);
  for (unsigned multiple = 0; multiple < 0x10000; multiple += multiple < 0xff00 ? 255 : 1) {
    for (const mpz_class& rest :
         std::vector<mpz_class>{0, p >> 13, p - 1, big(rng.bytes(sizeof(Limbs<N>))) % p}) {
      Limbs<N + 1> sum{};
      mpz_export(&sum, nullptr, -1, 1, 0, 0, mpz_class(multiple * p + rest).get_mpz_t());
      const mpz_class reduced = big(std::bit_cast<std::array<std::uint8_t, sizeof(Limbs<N>)>>(reduce(sum)));
      ASSERT_TRUE(reduced == rest || reduced == rest + p) << multiple;
    }
  }
}

TEST(ModpArithmetic, TopReductionMatchesGmpUpToItsBound) {
  expect_top_reduction_matches_gmp<32>(modp1024());
  expect_top_reduction_matches_gmp<64>(modp2048());
}

TEST(ModpArithmetic, DigitsAddUpToTheirWord) {
  Rng rng(1);
  for (const unsigned stride : {31, 32}) {
    auto bytes = rng.next<std::array<std::uint8_t, 144>>();
    for (std::size_t top = 31; stride == 32 && top < bytes.size(); top += 32) bytes[top] &= 0x1f;
    const auto words = std::bit_cast<std::array<std::uint32_t, 36>>(bytes);
    for (unsigned bits = 1; bits <= 16; ++bits) {
      for (unsigned index = 0; index < 4; ++index) {
        mpz_class sum = 0;
        for (unsigned window = modp::Windows{bits}.count(); window-- > 0;) {
          sum = (sum << bits) + modp::DigitReader({bits}, window, stride).digit(words.data(), index);
        }
        EXPECT_TRUE(sum == big(ByteView(bytes).subspan(std::size_t{index} * stride, stride))) << bits;
      }
    }
  }
}

// The parameter is the bits of p.
class GpuModp : public GpuTest, public testing::WithParamInterface<int> {
 protected:
  [[nodiscard]] std::shared_ptr<const HashKey> key_of(std::size_t words) const {
    return HashKey::derive_public(group, words);
  }

  void expect_hashes(const HashKey& key, std::size_t count) {
    const Payloads payloads = tricky_payloads(count, key.words());
    EXPECT_EQ(gpu->hash(key, scattered(payloads)), cpu.hash(key, payloads)) << key.words() << " " << count;
  }

  const ModpGroup& group = GetParam() == 1024 ? modp1024() : modp2048();
};

INSTANTIATE_TEST_SUITE_P(Gpu, GpuModp, testing::Values(1024, 2048), testing::PrintToStringParamName());

TEST_P(GpuModp, Smoke) {
  gpu = gpu::open_gpu({.memory_bytes = kSmallModpBudget});
  const auto key = key_of(7);
  expect_hashes(*key, 21);
  EXPECT_TRUE(gpu->holds(*key, true_equation(*key, 4)));
}

TEST_P(GpuModp, HashesEqualTheCpuForAnyWidthOfBlock) {
  for (const std::size_t words : {1, 2, 31, 33, 512}) expect_hashes(*key_of(words), words < 512 ? 23 : 3);
}

TEST_P(GpuModp, HashesEqualTheCpuForAnyBatchSize) {
  gpu = gpu::open_gpu({.memory_bytes = kSmallModpBudget});  // Small chunks, so that lanes rotate.
  const auto key = key_of(5);
  for (const std::size_t count : {0, 1, 20, 21, 65, 1111}) expect_hashes(*key, count);
}

TEST_P(GpuModp, HashesEqualTheCpuAsWindowsNarrow) {
  gpu = gpu::open_gpu({.memory_bytes = kSmallModpBudget});
  for (const std::size_t words : {17, 18, 19, 20, 129, 130, 1025}) expect_hashes(*key_of(words), 2);
}

TEST_P(GpuModp, FullWidthExponentsAndAnEmptyRightSide) {
  const auto key = key_of(60);
  const Coefficients words = tricky_scalars(key->words(), rng);
  const Bytes generators(key->generators().begin(), key->generators().end());
  const Coefficients one{Scalar::from_u64(1)};
  EXPECT_TRUE(gpu->holds(*key, {{coded_payload(words)}, one, generators, words}));
  EXPECT_FALSE(gpu->holds(*key, {{coded_payload(words)}, one, {}, {}}));
  EXPECT_TRUE(gpu->holds(*key, {{coded_payload(Coefficients(key->words()))}, one, {}, {}}));
}

TEST_P(GpuModp, ABaseOutOfRangeIsInvalidData) {
  const auto key = key_of(3);
  HashEquation equation = true_equation(*key, 1);
  for (const Bytes& base :
       {Bytes(group.element_bytes()), Bytes(group.modulus().begin(), group.modulus().end())}) {
    equation.bases = base;
    EXPECT_THROW(gpu->holds(*key, equation), InvalidData);
  }
}

TEST_P(GpuModp, EightCallersShareOneBackend) {
  const auto key = key_of(12);
  const HashEquation equation = true_equation(*key, 25);
  std::array<std::jthread, 8> callers;
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      EXPECT_EQ(gpu->hash(*key, equation.payloads), equation.bases);
      EXPECT_TRUE(gpu->holds(*key, equation));
    });
  }
}

}  // namespace
}  // namespace freshet::test
