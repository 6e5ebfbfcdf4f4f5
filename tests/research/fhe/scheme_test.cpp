#include "tests/research/fhe/machines.hpp"
#include "tools/research/fhe/adder.hpp"

namespace freshet::fhe {
namespace {

// log2(d / |[c w]|). Recrypt needs more than 5.
std::size_t room_bits(Evaluator& evaluator, const Integer& ciphertext) {
  const Integer& d = evaluator.modulus();
  return bit_count(d) - bit_count(centred(evaluator.times_secret(ciphertext), d));
}

// The oracles follow the scheme's definition step by step, with none of the evaluators' short cuts.
Integer plain_encrypt(const PublicKey& key, const Plaintext& plaintext) {
  Integer sum = plaintext.bit ? 1 : 0;
  for (const unsigned exponent : plaintext.noise) {
    Integer power;
    mpz_powm_ui(power.get_mpz_t(), key.baby_steps[1].get_mpz_t(), exponent, key.modulus.get_mpz_t());
    sum += 2 * power;
  }
  return sum % key.modulus;
}

std::array<Integer, 5> plain_block(const Keys& keys, const Integer& ciphertext, std::size_t block) {
  const Integer& d = keys.open.modulus;
  const Integer* eta = &keys.recrypt->hints[46 * block];
  std::array<Integer, 5> sums;
  Integer y = ciphertext * keys.recrypt->bases[block] % d;
  for (unsigned a = 0, i = 0; a < 46; ++a) {
    for (unsigned b = a + 1; b < 46 && i < 512; ++b, ++i) {
      const Integer g = (32 * y / d + 1) / 2 ^ 16 * (y % 2);
      const Integer both = eta[a] * eta[b];
      for (unsigned e = 0; e < 5; ++e) sums[e] += both * (g.get_ui() >> e & 1);
      y = (y << keys.open.parameters.ratio_bits()) % d;
    }
  }
  return sums;
}

Integer plain_recrypt(const Keys& keys, const Integer& ciphertext) {
  const Integer& d = keys.open.modulus;
  std::array<Integers, 5> columns;
  for (std::size_t block = 0; block < 15; ++block) {
    const std::array<Integer, 5> sums = plain_block(keys, ciphertext, block);
    for (unsigned e = 0; e < 5; ++e) columns[e].emplace_back(sums[e] % d);
  }
  for (unsigned e = 0; e < 4; ++e) {
    const unsigned degree = std::array{8U, 8U, 4U, 2U}[e];
    Integers symmetric(degree + 1);
    symmetric[0] = 1;
    for (const Integer& entry : columns[e]) {
      for (unsigned h = degree; h >= 1; --h) symmetric[h] = (symmetric[h] + symmetric[h - 1] * entry) % d;
    }
    for (unsigned f = 1; 1U << f <= degree; ++f) columns[e + f].push_back(symmetric[1U << f]);
  }
  Integer sum;
  for (const unsigned e : {3, 4}) {
    for (const Integer& entry : columns[e]) sum += entry;
  }
  return sum % d;
}

// d, w_0 and w_1 of this example were checked by Gaussian elimination.
TEST(FheKeygen, MatchesAWorkedExample) {
  const std::optional<Lattice> lattice = lattice_of({112, -97, 45, 83, -120, 7, 66, -29});
  ASSERT_TRUE(lattice);
  EXPECT_EQ(lattice->determinant.get_str(), "51442252458432769");
  EXPECT_EQ(lattice->root.get_str(), "5153529931034105");
  EXPECT_EQ(lattice->secret.get_str(), "319053864870961");
}

TEST(FheKeygen, RefusesALatticeThatIsNotCyclic) {
  EXPECT_FALSE(lattice_of({336, -291, 135, 249, -360, 21, 198, -87}));
}

TEST(FheScheme, GmpMatchesTheDefinition) {
  const Keys keys = small_keys(1);
  const auto gmp = make_gmp_evaluator(keys);
  Rng rng(2);
  for (const bool bit : {false, true}) {
    const Plaintext plaintext = Plaintext::draw(bit, gmp->parameters(), rng);
    const Integer fresh = gmp->encrypt({&plaintext, 1}).front();
    EXPECT_TRUE(fresh == plain_encrypt(keys.open, plaintext));
    EXPECT_EQ(gmp->decrypt(fresh), bit);
    const Integer recrypted = gmp->recrypt(fresh);
    EXPECT_TRUE(recrypted == plain_recrypt(keys, fresh));
    EXPECT_EQ(gmp->decrypt(recrypted), bit);
  }
}

TEST(FheScheme, NoiseHasItsDensityAndBothSigns) {
  Rng rng(3);
  std::array<int, 2> by_sign{};
  for (int i = 0; i < 200; ++i) {
    for (const unsigned exponent : Plaintext::draw(false, {512}, rng).noise) ++by_sign.at(exponent / 512);
  }
  for (const int terms : by_sign) EXPECT_NEAR(terms, 200 * 21 / 2.0, 200);
}

void expect_same_as_gmp(const Keys& keys, Evaluator& tested, std::size_t encryptions) {
  const auto gmp = make_gmp_evaluator(keys);
  Rng rng(4);
  std::vector<Plaintext> plaintexts;
  while (plaintexts.size() < encryptions)
    plaintexts.push_back(Plaintext::draw(rng.chance(0.5), gmp->parameters(), rng));
  const Integers fresh = tested.encrypt(plaintexts);
  ASSERT_TRUE(fresh == gmp->encrypt(plaintexts));
  const Integer& a = fresh.front();
  const Integer& b = fresh.back();
  EXPECT_TRUE(tested.add(a, b) == gmp->add(a, b));
  EXPECT_TRUE(tested.add(a, tested.modulus() - a) == 0);
  EXPECT_TRUE(tested.times_secret(a) == gmp->times_secret(a));
  const Integer product = tested.multiply(a, b);
  EXPECT_TRUE(product == gmp->multiply(a, b));
  const Integer recrypted = tested.recrypt(product);
  EXPECT_TRUE(recrypted == gmp->recrypt(product));
  EXPECT_EQ(tested.decrypt(recrypted), plaintexts.front().bit && plaintexts.back().bit);
}

TEST(FheScheme, KernelsMatchGmp) {
  const Keys keys = small_keys(5);
  expect_same_as_gmp(keys, *make_ntt_evaluator(keys, host_machine()), 77);  // More than a batch.
}

TEST_F(FheGpu, SchemeSmoke) {
  const Keys keys = small_keys(5);
  expect_same_as_gmp(keys, *make_ntt_evaluator(keys, gpu_machine()), 2);
}

void expect_sums(Evaluator& evaluator, std::initializer_list<std::pair<unsigned, unsigned>> cases, Rng& rng) {
  for (const auto& [a, b] : cases) {
    const EncryptedNumber sum =
        add_numbers(evaluator, encrypt_number(evaluator, a, 8, rng), encrypt_number(evaluator, b, 8, rng));
    EXPECT_EQ(decrypt_number(evaluator, sum), a + b);
  }
}

TEST(FheScheme, AddsEightBits) {
  const Keys keys = small_keys(6);
  Rng rng(7);
  expect_sums(*make_gmp_evaluator(keys), {{0b11010110, 0b01101010}}, rng);
}

// The worst that the gates allow: on fresh bits a power, on recrypted ones four times a square. Those still
// recrypt correctly, and one gate more is refused.
void expect_limit_is_safe(Evaluator& evaluator, Rng& rng) {
  const Ciphertext one = encrypt_bit(evaluator, true, rng);
  Ciphertext power = one;
  while (power.noise_bits + kFreshNoiseBits <= kMaxNoiseBits) power = and_gate(evaluator, power, one);
  EXPECT_THROW(and_gate(evaluator, power, one), TooNoisy);
  const Ciphertext recrypted = recrypt_gate(evaluator, power);
  EXPECT_TRUE(evaluator.decrypt(recrypted.residue));

  Ciphertext sum = and_gate(evaluator, recrypted, recrypted);
  EXPECT_TRUE(evaluator.decrypt(recrypt_gate(evaluator, sum).residue));
  EXPECT_THROW(and_gate(evaluator, sum, one), TooNoisy);
  for (int doubling = 0; doubling < 2; ++doubling) sum = xor_gate(evaluator, sum, sum);
  EXPECT_THROW(xor_gate(evaluator, sum, sum), TooNoisy);
  EXPECT_GT(room_bits(evaluator, sum.residue), 6U);
  EXPECT_FALSE(evaluator.decrypt(recrypt_gate(evaluator, sum).residue));
}

TEST(FheScheme, TheNoiseLimitIsSafe) {
  const Keys keys = small_keys(8);
  Rng rng(9);
  expect_limit_is_safe(*make_gmp_evaluator(keys), rng);
}

void expect_whole_scheme_on_gpu(unsigned dimension) {
  const auto on_gpu = [](const Keys& keys) { return make_ntt_evaluator(keys, gpu_machine()); };
  Rng rng(dimension);
  const Keys keys = generate_keys({dimension}, rng, on_gpu);
  const auto gpu = on_gpu(keys);
  expect_same_as_gmp(keys, *gpu, 4);
  expect_sums(*gpu, {{0, 0}, {255, 1}, {255, 255}, {170, 85}, {214, 106}, {37, 91}}, rng);
  for (int round = 0; round < 10; ++round) expect_limit_is_safe(*gpu, rng);
}

TEST_F(FheGpu, MatchesGmpAndAddsEightBitsAt512) { expect_whole_scheme_on_gpu(512); }
TEST_F(FheGpu, MatchesGmpAndAddsEightBitsAt2048) { expect_whole_scheme_on_gpu(2048); }

}  // namespace
}  // namespace freshet::fhe
