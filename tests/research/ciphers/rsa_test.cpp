#include <gmpxx.h>

#include "core/digest/sha256.hpp"
#include "gpu/gpu_backend.hpp"
#include "tests/research/ciphers/crypt_test.hpp"
#include "tools/research/ciphers/primes.hpp"
#include "tools/research/ciphers/sealed_file.hpp"

namespace freshet::crypt {
namespace {

constexpr std::size_t kChunk = 65536;
constexpr std::size_t kSealedChunk = kChunk + 16;
constexpr std::size_t kHeader = 8 + 1 + 32 + 256;

mpz_class integer(ByteView bytes) { return mpz_class(to_hex(bytes), 16); }

Bytes big_endian(const mpz_class& value) {
  const std::string digits = value.get_str(16);
  return from_hex(digits.size() % 2 == 0 ? digits : "0" + digits);
}

mpz_class prime_after(const mpz_class& start) {
  mpz_class prime;
  mpz_nextprime(prime.get_mpz_t(), start.get_mpz_t());
  return prime;
}

// Of 2,048 bits, with the first primes after 3^646 and 7^364 times the factor.
RsaKey fixed_key(unsigned factor = 3) {
  mpz_class p;
  mpz_class q;
  mpz_ui_pow_ui(p.get_mpz_t(), 3, 646);
  mpz_ui_pow_ui(q.get_mpz_t(), 7, 364);
  return RsaKey::from_primes(big_endian(prime_after(p)), big_endian(prime_after(q * factor))).value();
}

class Rsa : public CryptTest {
 protected:
  void SetUp() override {
    CryptTest::SetUp();
    if (device) backend = gpu::open_gpu(options);
  }

  Bytes sealed(const RsaKey& key, ByteView plain) {
    return through_streams(plain,
                           [&](auto& input, auto& output) { seal(*backend, key, rng, input, output); });
  }

  Bytes unsealed(const RsaKey& key, ByteView file) {
    return through_streams(file, [&](auto& input, auto& output) { unseal(*backend, key, input, output); });
  }

  std::string refusal(const RsaKey& key, ByteView file) {
    return complaint_of([&] { unsealed(key, file); });
  }

  std::unique_ptr<ExtendedBackend> backend = std::make_unique<CpuBackend>();
};

INSTANTIATE_TEST_SUITE_P(On, Rsa, kBothBackends, backend_name);

// Base 2 passes the primes and five composites here. Fermat's test would also pass 341 and 561.
TEST_P(Rsa, SmokeOfMillerRabinOnSmallNumbers) {
  std::vector<PrimalityTrial> trials;
  for (unsigned n = 5; n < 10'000; n += 2) trials.push_back({big_endian(n), {2}});
  const std::vector<bool> passed = miller_rabin(*backend, trials);
  std::vector<unsigned long> disagreements;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const mpz_class n = integer(trials[i].candidate);
    if (passed[i] != (mpz_probab_prime_p(n.get_mpz_t(), 20) != 0)) disagreements.push_back(n.get_ui());
  }
  EXPECT_EQ(disagreements, (std::vector<unsigned long>{2047, 3277, 4033, 4681, 8321}));
}

// 2^1024 + 1 is composite and, as every Fermat number does, passes base 2.
TEST_P(Rsa, MillerRabinSquaresThroughLongRunsOfTwos) {
  const Bytes fermat = big_endian((mpz_class(1) << 1024) + 1);
  const Bytes proth_prime = big_endian((mpz_class(3) << 534) + 1);
  const std::vector<PrimalityTrial> trials{
      {fermat, {2}}, {fermat, {3}}, {proth_prime, {5}}, {proth_prime, {7}}};
  EXPECT_EQ(miller_rabin(*backend, trials), (std::vector<bool>{true, false, true, true}));
}

TEST_P(Rsa, FindsTheFirstPrimeAfterEachStart) {
  Rng same = rng;
  for (const Bytes& prime : find_primes(*backend, 1024, 4, rng)) {
    Bytes start = Rng(same.next<Rng::Key>()).bytes(128);
    start.front() |= 0xc0;
    EXPECT_EQ(prime, big_endian(prime_after(integer(start) - 1)));
  }
}

TEST_P(Rsa, GeneratesTheSameValidKeyOnEveryBackend) {
  CpuBackend cpu;
  for (const std::size_t bits :
       device ? std::vector<std::size_t>{2048, 3072, 4096} : std::vector<std::size_t>{2048}) {
    Rng same = rng;
    const RsaKey key = RsaKey::generate(*backend, bits, rng);
    EXPECT_TRUE(key.is_valid_pair());
    EXPECT_EQ(integer(key.public_key().modulus).get_str(2).size(), bits);
    EXPECT_EQ(key.public_key().exponent, big_endian(65537));
    EXPECT_EQ(key.private_pem(), RsaKey::generate(cpu, bits, same).private_pem());
  }
}

TEST(RsaKeys, RefusesPrimesThatAreClose) {
  const mpz_class p = prime_after(mpz_class(3) << 1022);
  EXPECT_FALSE(RsaKey::from_primes(big_endian(p), big_endian(p)));
  EXPECT_FALSE(RsaKey::from_primes(big_endian(p), big_endian(prime_after(p + (mpz_class(1) << 923)))));
  EXPECT_TRUE(RsaKey::from_primes(big_endian(p), big_endian(prime_after(p + (mpz_class(1) << 926)))));
}

TEST(RsaKeys, ParsesItsOwnPemAndNoPartOfIt) {
  const RsaKey key = fixed_key();
  const Bytes pem = key.private_pem();
  EXPECT_TRUE(RsaKey::parse(pem, "key").is_private());
  EXPECT_FALSE(RsaKey::parse(key.public_pem(), "key").is_private());
  EXPECT_EQ(RsaKey::parse(key.public_pem(), "key").fingerprint(), key.fingerprint());
  for (const std::size_t size : {0, 1, 30, 900}) {
    EXPECT_TRUE(
        mentions(complaint_of([&] { RsaKey::parse(ByteView(pem).first(size), "key"); }), "not an RSA key"));
  }
}

TEST_P(Rsa, SealsAndUnsealsAtEdgeSizes) {
  const RsaKey key = fixed_key();
  const RsaKey recipient = RsaKey::parse(key.public_pem(), "key");
  const std::size_t batch = backend->ideal_batch_bytes();
  for (const std::size_t size : std::initializer_list<std::size_t>{0, 1, kChunk - 1, kChunk, kChunk + 1,
                                                                   batch - 1, batch, 2 * batch + 7}) {
    const Bytes plain = rng.bytes(size);
    const Bytes file = sealed(recipient, plain);
    EXPECT_EQ(file.size(), kHeader + size + 16 * (size / kChunk + 1));
    EXPECT_TRUE(unsealed(key, file) == plain) << size;
  }
}

// The digest must never change within a version. The rest reads the file as docs/ciphers.md describes it.
TEST_P(Rsa, SmokeOfTheGoldenSealedFile) {
  const RsaKey key = fixed_key();
  const Bytes plain = rng.bytes(kChunk + 100);
  const Bytes file = sealed(key, plain);
  EXPECT_EQ(to_hex(sha256(file)), "0bd1329cd5d9a1e30b8797f84c90462bd7ac23e37883c64e53193b9a56851cf2");
  EXPECT_TRUE(unsealed(key, file) == plain);

  const ByteView header = ByteView(file).first(kHeader);
  EXPECT_EQ(text_of(header.first(9)), "FRSHSEAL\x01");
  EXPECT_EQ(to_hex(header.subspan(9, 32)), to_hex(key.fingerprint()));
  const RecordKey chunk_key = hmac_sha256(key.decrypt_oaep(header.last(256)).value(), header);
  Bytes opened(plain.size());
  EXPECT_TRUE(gcm_open(chunk_key, {}, from_hex("00000000000000000000010000000000"),
                       ByteView(file).subspan(kHeader, kSealedChunk), MutableBytes(opened).first(kChunk)));
  EXPECT_TRUE(gcm_open(chunk_key, {1}, from_hex("01000000000000006400000000000000"), ByteView(file).last(116),
                       MutableBytes(opened).last(100)));
  EXPECT_TRUE(opened == plain);
}

TEST_P(Rsa, UnsealingDetectsAWrongKeyAndDamage) {
  const RsaKey key = fixed_key();
  const Bytes file = sealed(key, rng.bytes(2 * kChunk + 10));
  EXPECT_TRUE(mentions(refusal(fixed_key(4), file), "another key"));
  const std::pair<std::size_t, const char*> flips[] = {
      {0, "not a sealed file"},        {8, "format 0"},      {9, "another key"},
      {kHeader - 1, "damaged header"}, {kHeader, "chunk 0"}, {kHeader + 2 * kSealedChunk - 1, "chunk 1"},
      {file.size() - 1, "chunk 2"}};
  for (const auto& [offset, complaint] : flips) {
    Bytes damaged = file;
    damaged[offset] ^= 1;
    EXPECT_TRUE(mentions(refusal(key, damaged), complaint));
  }
}

TEST_P(Rsa, UnsealingDetectsCutsAdditionsAndReordering) {
  const RsaKey key = fixed_key();
  const Bytes plain = rng.bytes(2 * kChunk);
  const Bytes file = sealed(key, plain);
  for (const std::size_t size : std::initializer_list<std::size_t>{
           8, 20, kHeader - 1, kHeader, kHeader + kSealedChunk, file.size() - 16, file.size() - 1}) {
    EXPECT_TRUE(mentions(refusal(key, ByteView(file).first(size)), "cut short")) << size;
  }
  EXPECT_TRUE(mentions(refusal(key, ByteView(file).first(kHeader + 1000)), "chunk 0"));

  const ByteView header = ByteView(file).first(kHeader);
  const ByteView first = ByteView(file).subspan(kHeader, kSealedChunk);
  const ByteView second = ByteView(file).subspan(kHeader + kSealedChunk, kSealedChunk);
  const ByteView last = ByteView(file).last(16);
  const Bytes other = sealed(key, plain);
  const auto refusal_of = [&](std::initializer_list<ByteView> parts) {
    Bytes joined;
    for (const ByteView part : parts) append(joined, part);
    return refusal(key, joined);
  };
  EXPECT_EQ(refusal_of({header, first, second, last}), "");
  EXPECT_TRUE(mentions(refusal_of({header, second, first, last}), "chunk 0"));
  EXPECT_TRUE(mentions(refusal_of({header, first, last}), "chunk 1"));
  EXPECT_TRUE(mentions(refusal_of({header, first, first, last}), "chunk 1"));
  EXPECT_TRUE(mentions(refusal_of({ByteView(other).first(kHeader), first, second, last}), "chunk 0"));
  EXPECT_TRUE(mentions(refusal_of({file, bytes_of("\n")}), "chunk 2"));
  EXPECT_TRUE(mentions(refusal_of({file, file}), "chunk 2"));
}

}  // namespace
}  // namespace freshet::crypt
