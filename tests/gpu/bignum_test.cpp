#include "gpu/device/stream_context.hpp"
#include "tests/gpu/bignum_case.hpp"
#include "tests/gpu/gpu_test.hpp"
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

// Random, or with runs of empty and full limbs, through which carries travel far. Some are short.
mpz_class tricky_number(int limbs, Rng& rng) {
  const std::uint64_t kind = rng.below(8);
  mpz_class value;
  std::uint32_t filler = kind == 0 ? 0 : UINT32_MAX;
  for (int i = 0; i < limbs; ++i) {
    if (kind > 1 && rng.below(8) == 0) filler = ~filler;
    const bool random = kind > 4 || (kind > 2 && rng.below(8) == 0);
    value = (value << kLimbBits) + (random ? rng.next<std::uint32_t>() : filler);
  }
  return rng.below(4) == 0 ? value >> rng.below(std::uint64_t{kLimbBits} * limbs) : value;
}

template <int N>
void fill_operands(BignumCase<N>& operands, Rng& rng) {
  const mpz_class m = tricky_number(N, rng) | 1;
  operands.modulus = limbs_of<N>(m);
  operands.a = limbs_of<N>(rng.below(4) == 0 ? m - 1 : modulo(tricky_number(N, rng), m));
  operands.b = limbs_of<N>(modulo(tricky_number(N, rng), m));
  operands.any = limbs_of<N>(tricky_number(N, rng));
  const mpz_class divisor = std::max(tricky_number(N, rng), mpz_class(1));
  operands.divisor = limbs_of<N>(divisor);
  // Just below a multiple, the estimates of the quotient's digits are too large.
  const mpz_class below_multiple = divisor * (tricky_number(N, rng) + 1) - 1;
  operands.dividend = limbs_of<2 * N>(rng.below(2) == 0 ? below_multiple : tricky_number(2 * N, rng));
  operands.exponent_bits = static_cast<int>(rng.below(65));
  operands.exponent = limbs_of<2>(tricky_number(2, rng) >> (64 - operands.exponent_bits));
  operands.window_bits = 1 + static_cast<int>(rng.below(BignumCase<N>::kMaxWindowBits));
}

template <int N>
void expect_gmp_integers(const BignumCase<N>& done) {
  const mpz_class radix = mpz_class(1) << std::size_t{kLimbBits} * N;
  const mpz_class a = value_of(done.a), any = value_of(done.any);
  EXPECT_TRUE(value_of(done.sum) + done.carry * radix == a + any);
  EXPECT_TRUE(value_of(done.difference) - done.borrow * radix == a - any);
  EXPECT_TRUE(value_of(done.product) == a * any);
  EXPECT_TRUE(value_of(done.division.quotient) == value_of(done.dividend) / value_of(done.divisor));
  EXPECT_TRUE(value_of(done.division.remainder) == value_of(done.dividend) % value_of(done.divisor));
}

template <int N>
void expect_gmp_residues(const BignumCase<N>& done) {
  const mpz_class radix = mpz_class(1) << std::size_t{kLimbBits} * N;
  const mpz_class m = value_of(done.modulus), a = value_of(done.a), b = value_of(done.b),
                  any = value_of(done.any);
  const auto is = [&](const Limbs<N>& result, const mpz_class& value) {
    return value_of(result) == modulo(value, m);
  };
  EXPECT_TRUE(is(done.sum_mod, a + b));
  EXPECT_TRUE(is(done.difference_mod, a - b));

  mpz_class inverse;
  EXPECT_EQ(done.inverse.exists, mpz_invert(inverse.get_mpz_t(), any.get_mpz_t(), m.get_mpz_t()) != 0);
  EXPECT_TRUE(!done.inverse.exists || is(done.inverse.value, inverse));

  mpz_class over_radix;
  mpz_invert(over_radix.get_mpz_t(), radix.get_mpz_t(), m.get_mpz_t());
  EXPECT_TRUE(is(done.one, radix));
  EXPECT_TRUE(is(done.product_over_radix, a * any * over_radix));
  EXPECT_TRUE(is(done.square_over_radix, a * a * over_radix));

  mpz_class power = a * over_radix;
  mpz_powm(power.get_mpz_t(), power.get_mpz_t(), value_of(done.exponent).get_mpz_t(), m.get_mpz_t());
  EXPECT_TRUE(is(done.windowed, power * radix));
  EXPECT_TRUE(is(done.fixed_base, power * radix));
}

template <int N, class Compute>
void expect_gmp_results(std::size_t count, Compute compute) {
  Rng rng(N);
  std::vector<BignumCase<N>> cases(count);
  for (BignumCase<N>& operands : cases) fill_operands(operands, rng);
  compute(std::span(cases));
  for (std::size_t i = 0; i < count && !testing::Test::HasFailure(); ++i) {
    SCOPED_TRACE(testing::Message() << N << " limbs, case " << i);
    expect_gmp_integers(cases[i]);
    expect_gmp_residues(cases[i]);
  }
}

TEST(Bignum, EqualsGmpOnTheHost) {
  const auto on_host = [](auto cases) {
    for (auto& operands : cases) operands.compute();
  };
  expect_gmp_results<8>(2000, on_host);
  expect_gmp_results<18>(300, on_host);
  expect_gmp_results<128>(30, on_host);
}

TEST(Bignum, NumbersEnterAndLeaveMontgomeryForm) {
  Rng rng(1);
  for (int i = 0; i < 500; ++i) {
    const mpz_class m = tricky_number(16, rng) | 1;
    const mpz_class x = tricky_number(16, rng);
    const auto modulus = Modulus<16>::of(limbs_of<16>(m));
    const Limbs<16> form = montgomery_product(limbs_of<16>(x), montgomery_radix_squared(modulus), modulus);
    EXPECT_TRUE(value_of(form) == modulo(x << 512, m));
    EXPECT_TRUE(value_of(from_montgomery(form, modulus)) == modulo(x, m));
  }
}

#ifdef FRESHET_HAVE_CUDA
class BignumOnGpu : public GpuTest {
 protected:
  template <int N>
  static void check(unsigned count) {
    expect_gmp_results<N>(count, [&](std::span<BignumCase<N>> cases) {
      const auto device = std::make_shared<gpu::Device>(0, BackendOptions().memory_bytes);
      gpu::StreamContext lane(*device);
      auto* const on_gpu = lane.scratch<BignumCase<N>>(count);
      lane.copy(on_gpu, cases.data(), cases.size_bytes());
      launch_bignum_cases(lane.stream(), on_gpu, count);
      lane.copy(cases.data(), on_gpu, cases.size_bytes());
      lane.wait();
    });
  }
};

TEST_F(BignumOnGpu, SmokeEqualsGmpAt256Bits) { check<8>(1001); }
TEST_F(BignumOnGpu, EqualsGmpAt4096Bits) { check<128>(101); }
#endif

}  // namespace
}  // namespace freshet::test
