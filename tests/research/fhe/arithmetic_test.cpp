#include "tests/research/fhe/machines.hpp"
#include "tools/research/fhe/barrett.hpp"

namespace freshet::fhe {
namespace {

using field::kPrime;

std::vector<Word> edge_words() {
  std::vector<Word> words{0,          1,         2, 0xffffffff, 0x100000000, 0x100000001, Word{1} << 63,
                          kPrime - 2, kPrime - 1};
  Rng rng(1);
  for (int i = 0; i < 40; ++i) words.push_back(rng.below(kPrime));
  return words;
}

TEST(FheField, MatchesWideDivision) {
  for (const Word a : edge_words()) {
    for (const Word b : edge_words()) {
      ASSERT_EQ(field::add(a, b), low_half((Uint128{a} + b) % kPrime));
      ASSERT_EQ(field::subtract(a, b), low_half((Uint128{a} + kPrime - b) % kPrime));
      ASSERT_EQ(field::multiply(a, b), low_half(Uint128{a} * b % kPrime));
      ASSERT_EQ(field::reduce(~a, ~b), low_half((Uint128{~b} << 64 | ~a) % kPrime));
    }
    Word doubled = a;
    for (unsigned bits = 0; bits < 96; ++bits, doubled = low_half(Uint128{doubled} * 2 % kPrime)) {
      ASSERT_EQ(field::shift(a, bits), doubled) << a << " by " << bits;
    }
  }
}

TEST(FheField, RootsHaveTheirOrder) {
  EXPECT_EQ(field::root_of_unity(6), 8U);
  for (const unsigned log_order : {1U, 12U, 21U, 32U}) {
    EXPECT_EQ(field::power(field::root_of_unity(log_order), Word{1} << (log_order - 1)), kPrime - 1);
  }
}

// Long runs of ones and zeros, across which carries travel.
Integer runs_of_bits(std::size_t bits, Rng& rng) {
  Integer value;
  for (int run = 0; run < 3; ++run) value ^= power_of_two(rng.below(bits + 1)) - 1;
  return value;
}

void expect_products(Machine& machine, unsigned words, int rounds) {
  Rng rng(words);
  LongProduct product(machine, words);
  const std::size_t bits = std::size_t{words} * kWordBits;
  const Integer ones = power_of_two(bits) - 1;
  std::vector<std::pair<Integer, Integer>> cases{{ones, ones}, {0, ones}};
  for (int round = 0; round < rounds; ++round) {
    cases.emplace_back(runs_of_bits(bits, rng), runs_of_bits(bits, rng));
    cases.emplace_back(random_bits(bits, rng), random_bits(bits, rng));
  }
  for (const auto& [a, b] : cases) {
    to_words(a, product.left());
    to_words(b, product.right());
    ASSERT_TRUE(from_words(product.multiply()) == a * b) << words << " words";
  }
  product.repeat_on_gpu();
  EXPECT_TRUE(from_words(product.fetch()) == cases.back().first * cases.back().second);
}

// Every radix, and at the last size two passes.
TEST(FheProduct, KernelsMatchGmp) {
  for (const unsigned words : {1, 129, 512, 513, 2048, 2049, 4097, 8193, 16385}) {
    expect_products(*host_machine(), words, 1);
  }
}

TEST_F(FheGpu, ProductSmoke) {
  for (const unsigned words : {1, 513, 16385}) expect_products(*gpu_machine(), words, 1);
}

TEST_F(FheGpu, ProductsMatchGmpUpToSixteenMillionBits) {
  const auto gpu = gpu_machine();
  for (unsigned words = 256; words <= LongProduct::kMaxWords; words *= 2) {
    expect_products(*gpu, words, 2);
    expect_products(*gpu, words / 2 + 1, 2);
  }
}

void expect_divisions(Machine& machine, const Integer& d, Rng& rng) {
  const auto k = static_cast<unsigned>(words_of(d).size());
  const Integer limit = power_of_two(std::size_t{kWordBits} * (2 * k + 1));
  // At a multiple of d the estimate falls short, so the correction runs.
  const Integer multiple = random_below(limit, rng) / d * d;
  const Integers dividends{0,
                           d - 1,
                           d,
                           (d - 1) * (d - 1),
                           limit - 1,
                           multiple,
                           multiple - 1,
                           random_below(limit, rng),
                           runs_of_bits(bit_count(limit) - 1, rng)};
  const auto count = static_cast<unsigned>(dividends.size());
  Barrett ring(machine, d, 2 * count);
  const Rows wide = machine.allocate_rows(count, 2 * k + 1);
  const Rows quotients = machine.allocate_rows(count, k + 2);
  const Rows remainders = ring.allocate_residues(count);
  const Rows sums = ring.allocate_residues(count);
  ring.upload(dividends, wide);
  ring.divide(wide, quotients, count);
  ring.reduce({.first = wide}, remainders, count);
  ring.add(remainders, remainders.repeating(1), sums, count);
  const std::array results{ring.download(quotients, count), ring.download(remainders, count),
                           ring.download(sums, count)};
  for (unsigned i = 0; i < count; ++i) {
    EXPECT_TRUE(results[0][i] == dividends[i] / d) << k << " words, case " << i;
    EXPECT_TRUE(results[1][i] == dividends[i] % d) << k << " words, case " << i;
    EXPECT_TRUE(results[2][i] == (dividends[i] + d - 1) % d) << k << " words, case " << i;
  }
}

// The least, the greatest and a random modulus of that many words.
void expect_barrett(Machine& machine, std::size_t words) {
  Rng rng(words);
  expect_divisions(machine, power_of_two(kWordBits * (words - 1)) + 1, rng);
  expect_divisions(machine, power_of_two(kWordBits * words) - 1, rng);
  expect_divisions(machine, random_bits(kWordBits * words, rng) | 1, rng);
}

// 509 words fill a transform exactly, and at 255 the test of the remainder starts a block.
TEST(FheBarrett, KernelsMatchGmp) {
  for (const std::size_t words : {2, 255, 509, 510}) expect_barrett(*host_machine(), words);
}

TEST_F(FheGpu, BarrettMatchesGmp) {
  for (const std::size_t words : {2, 255, 509, 510, 3058, 12270, 16381})
    expect_barrett(*gpu_machine(), words);
}

}  // namespace
}  // namespace freshet::fhe
