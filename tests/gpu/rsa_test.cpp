// Each test runs on the CPU backend and, where there is one, on the GPU.
#include <future>

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/rsa.h>

#include "core/digest/sha256.hpp"
#include "tests/gpu/gpu_test.hpp"
#include "tests/support/big_int.hpp"
#include "tests/support/vectors.hpp"

namespace freshet::test {
namespace {

mpz_class from_big_endian(const Bytes& bytes) { return big(Bytes(bytes.rbegin(), bytes.rend())); }

Bytes to_big_endian(const mpz_class& value, std::size_t size) {
  Bytes bytes(size);
  mpz_export(bytes.data(), nullptr, -1, 1, 0, 0, value.get_mpz_t());
  std::ranges::reverse(bytes);
  return bytes;
}

// OpenSSL's side of each operation.
class PrivateKey {
 public:
  explicit PrivateKey(std::size_t bits)
      : key_(EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", bits), EVP_PKEY_free) {}

  [[nodiscard]] RsaPublicKey public_key() const {
    return {number(OSSL_PKEY_PARAM_RSA_N), number(OSSL_PKEY_PARAM_RSA_E)};
  }

  [[nodiscard]] PssJob sign(const Digest& digest, std::size_t salt_bytes = sizeof(Digest)) const {
    const Context context = start(EVP_PKEY_sign_init, RSA_PKCS1_PSS_PADDING);
    EXPECT_EQ(EVP_PKEY_CTX_set_signature_md(context.get(), EVP_sha256()), 1);
    EXPECT_EQ(EVP_PKEY_CTX_set_rsa_pss_saltlen(context.get(), static_cast<int>(salt_bytes)), 1);
    return {public_key(), digest, salt_bytes, finish(EVP_PKEY_sign, context, digest)};
  }

  [[nodiscard]] Bytes decrypt(ByteView ciphertext) const {
    const Context context = start(EVP_PKEY_decrypt_init, RSA_PKCS1_OAEP_PADDING);
    EXPECT_EQ(EVP_PKEY_CTX_set_rsa_oaep_md(context.get(), EVP_sha256()), 1);
    return finish(EVP_PKEY_decrypt, context, ciphertext);
  }

  // The signature of any encoding, well formed or not.
  [[nodiscard]] Bytes sign_raw(ByteView encoding) const {
    return finish(EVP_PKEY_sign, start(EVP_PKEY_sign_init, RSA_NO_PADDING), encoding);
  }

 private:
  using Context = std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)>;

  [[nodiscard]] Context start(int (*init)(EVP_PKEY_CTX*), int padding) const {
    Context context(EVP_PKEY_CTX_new(key_.get(), nullptr), EVP_PKEY_CTX_free);
    EXPECT_EQ(init(context.get()), 1);
    EXPECT_EQ(EVP_PKEY_CTX_set_rsa_padding(context.get(), padding), 1);
    return context;
  }

  static Bytes finish(decltype(EVP_PKEY_sign)* operation, const Context& context, ByteView input) {
    std::size_t size = kMaxModulusBits / 8;
    Bytes output(size);
    EXPECT_EQ(operation(context.get(), output.data(), &size, input.data(), input.size()), 1);
    output.resize(size);
    return output;
  }

  [[nodiscard]] Bytes number(const char* name) const {
    BIGNUM* value = nullptr;
    require(EVP_PKEY_get_bn_param(key_.get(), name, &value) == 1, "an RSA key has its numbers");
    Bytes bytes(BN_num_bytes(value));
    BN_bn2bin(value, bytes.data());
    BN_free(value);
    return bytes;
  }

  std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key_;
};

class Rsa : public GpuTest, public testing::WithParamInterface<std::string_view> {
 protected:
  void SetUp() override {
    if (GetParam() == "Gpu") GpuTest::SetUp();
  }

  ExtendedBackend& backend() { return gpu ? *gpu : static_cast<ExtendedBackend&>(cpu); }

  // Random, or with long runs of equal bits, through which carries travel far.
  Bytes tricky_number(std::size_t bits) {
    Bytes bytes = rng.bytes(ceil_div(bits, 8));
    for (std::uint64_t runs = bytes.empty() ? 0 : rng.below(4); runs > 0; --runs) {
      const std::size_t first = rng.below(2) * rng.below(bytes.size());
      const std::size_t count = bytes.size() - first - rng.below(2) * rng.below(bytes.size() - first);
      std::fill_n(&bytes[first], count, rng.below(2) == 0 ? 0 : 0xff);
    }
    if (bits > 0) bytes[0] = static_cast<std::uint8_t>((bytes[0] | 0x80) >> (8 * bytes.size() - bits));
    return bytes;
  }

  ModExpJob tricky_job(std::size_t modulus_bits, std::size_t exponent_bits) {
    ModExpJob job{tricky_number(modulus_bits), tricky_number(exponent_bits), tricky_number(modulus_bits)};
    job.modulus.back() |= 1;
    if (rng.below(8) == 0)
      job.base = to_big_endian(from_big_endian(job.modulus) - rng.below(2), job.base.size());
    if (rng.below(8) == 0) job.base = tricky_number(rng.below(2 * modulus_bits));
    return job;
  }

  void expect_gmp_powers(const std::vector<ModExpJob>& jobs) {
    const std::vector<Bytes> results = backend().mod_exp(jobs);
    ASSERT_EQ(results.size(), jobs.size());
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      mpz_class power;
      mpz_powm(power.get_mpz_t(), from_big_endian(jobs[i].base).get_mpz_t(),
               from_big_endian(jobs[i].exponent).get_mpz_t(), from_big_endian(jobs[i].modulus).get_mpz_t());
      ASSERT_EQ(to_hex(results[i]), to_hex(to_big_endian(power, jobs[i].modulus.size()))) << "job " << i;
    }
  }
};

INSTANTIATE_TEST_SUITE_P(On, Rsa, testing::Values("Cpu", "Gpu"),
                         [](const auto& place) { return std::string(place.param); });

TEST_P(Rsa, SmokeOfEveryWidth) {
  std::vector<ModExpJob> jobs;
  for (std::size_t bits = 512; bits <= kMaxModulusBits; bits += 512) {
    for (const std::size_t exponent_bits : {17, 70}) jobs.push_back(tricky_job(bits - 3, exponent_bits));
  }
  expect_gmp_powers(jobs);
}

TEST_P(Rsa, EmptyBatchesWork) {
  EXPECT_TRUE(backend().verify_pss({}).empty());
  EXPECT_TRUE(backend().encrypt_oaep({}).empty());
  EXPECT_TRUE(backend().mod_exp({}).empty());
}

TEST_P(Rsa, MixedPowersEqualGmp) {
  std::vector<ModExpJob> jobs;
  for (int i = 0; i < 1001; ++i) {
    const std::size_t bits = i % 2 == 0 ? 1 + rng.below(kMaxModulusBits) : 512 * (1 + rng.below(8));
    jobs.push_back(tricky_job(bits, rng.below(i % 50 < 2 ? 4200 : 130)));
  }
  expect_gmp_powers(jobs);
}

TEST_P(Rsa, EdgePowersEqualGmp) {
  std::vector<ModExpJob> jobs;
  for (const Bytes& modulus : {Bytes{1}, Bytes{3}, Bytes{0, 0, 9}, Bytes(64, 0xff), Bytes(512, 0xff)}) {
    for (const Bytes& base : {Bytes{}, Bytes{0}, Bytes{1}, Bytes{3}, modulus, Bytes(700, 0xff)}) {
      for (const Bytes& exponent : {Bytes{}, Bytes{0, 0}, Bytes{1}, Bytes{2}, Bytes(9, 0xff)}) {
        jobs.push_back({base, exponent, modulus});
      }
    }
  }
  expect_gmp_powers(jobs);
}

TEST_P(Rsa, ConcurrentBatchesOfSeveralChunksEqualGmp) {
  if (gpu) gpu = gpu::open_gpu({.memory_bytes = std::size_t{64} << 20});
  std::vector<ModExpJob> jobs(1501);
  for (ModExpJob& job : jobs) job = tricky_job(1024, 40);
  std::array<std::future<void>, 4> callers;
  for (auto& caller : callers) caller = std::async(std::launch::async, [&] { expect_gmp_powers(jobs); });
  for (auto& caller : callers) caller.get();
}

TEST_P(Rsa, UnusableModuliAreRefused) {
  for (const Bytes& modulus : {Bytes{}, Bytes{0}, Bytes(256, 0xfe), Bytes(513, 0x01)}) {
    EXPECT_THROW(backend().mod_exp(std::array{ModExpJob{{2}, {3}, modulus}}), Error);
    EXPECT_THROW(backend().encrypt_oaep(std::array{OaepJob{{modulus, {3}}, {}}}), Error);
  }
}

TEST_P(Rsa, PssMatchesTheNistVectors) {
  const std::vector<VectorCase> cases = public_vectors("rsa-pss-sha256.json", "cases");
  if (cases.empty()) GTEST_SKIP() << kNoVectors;
  std::vector<PssJob> jobs;
  std::vector<bool> expected;
  for (const VectorCase& vector : cases) {
    jobs.push_back({{vector.hex("n"), vector.hex("e")},
                    sha256(vector.hex("msg")),
                    vector.number("salt_length"),
                    vector.hex("sig")});
    expected.push_back(vector.text("valid") == "true");
  }
  EXPECT_EQ(backend().verify_pss(jobs), expected);
}

TEST_P(Rsa, OaepMatchesThePublicVectors) {
  const std::vector<VectorCase> keys = public_vectors("rsa-oaep-sha256.json", "keys");
  if (keys.empty()) GTEST_SKIP() << kNoVectors;
  std::vector<OaepJob> jobs;
  std::vector<Bytes> expected;
  for (const VectorCase& vector : public_vectors("rsa-oaep-sha256.json", "cases")) {
    const VectorCase& key = keys.at(vector.number("key"));
    jobs.push_back(
        {{key.hex("n"), key.hex("e")}, vector.hex("msg"), to_array<32>(vector.hex("seed"), "seed")});
    expected.push_back(vector.hex("ct"));
  }
  EXPECT_EQ(backend().encrypt_oaep(jobs), expected);
}

// With 1025 bits the PSS encoding is a byte shorter than the modulus.
TEST_P(Rsa, AgreesWithOpenssl) {
  for (const std::size_t bits : {1024, 1025, 1031, 2048}) {
    const PrivateKey key(bits);
    for (const std::size_t salt_bytes : {std::size_t{0}, sizeof(Digest), ceil_div(bits - 1, 8) - 34}) {
      EXPECT_TRUE(backend().verify_pss(std::array{key.sign(rng.next<Digest>(), salt_bytes)}).at(0)) << bits;
    }
    const std::size_t longest = ceil_div(bits, 8) - 66;
    for (const std::size_t size : {std::size_t{0}, std::size_t{1}, longest}) {
      const std::array job{OaepJob{key.public_key(), rng.bytes(size), rng.next<Digest>()}};
      EXPECT_EQ(key.decrypt(backend().encrypt_oaep(job).at(0)), job[0].message) << bits;
    }
    EXPECT_THROW(backend().encrypt_oaep(std::array{OaepJob{key.public_key(), Bytes(longest + 1)}}), Error);
  }
}

TEST_P(Rsa, EveryFlippedBitFailsItsJobAlone) {
  const PssJob good = PrivateKey(1024).sign(rng.next<Digest>());
  std::vector<PssJob> jobs;
  std::vector<bool> expected;
  const auto flip_each_bit = [&](const auto& part_of) {
    for (std::size_t bit = 0; bit < 8 * part_of(good).size(); ++bit) {
      jobs.insert(jobs.end(), 2, good);
      part_of(jobs.back())[bit / 8] ^= static_cast<std::uint8_t>(1 << bit % 8);
      expected.insert(expected.end(), {true, false});
    }
  };
  flip_each_bit([](auto& job) -> auto& { return job.signature; });
  flip_each_bit([](auto& job) -> auto& { return job.message_digest; });
  flip_each_bit([](auto& job) -> auto& { return job.key.modulus; });
  flip_each_bit([](auto& job) -> auto& { return job.key.exponent; });
  EXPECT_EQ(backend().verify_pss(jobs), expected);
}

TEST_P(Rsa, EveryByteOfThePssEncodingIsChecked) {
  const PrivateKey key(1024);
  const PssJob good = key.sign(rng.next<Digest>());
  const Bytes encoding =
      cpu.mod_exp(std::array{ModExpJob{good.signature, good.key.exponent, good.key.modulus}}).at(0);
  ASSERT_EQ(key.sign_raw(encoding), good.signature);
  std::vector<PssJob> jobs(encoding.size(), good);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    Bytes damaged = encoding;
    damaged[i] ^= 1;
    jobs[i].signature = key.sign_raw(damaged);
  }
  EXPECT_EQ(backend().verify_pss(jobs), std::vector<bool>(jobs.size(), false));
}

TEST_P(Rsa, MalformedJobsJustFail) {
  const PrivateKey key(1025);
  const PssJob good = key.sign(rng.next<Digest>());
  const mpz_class signature = from_big_endian(good.signature);
  const Bytes encoding =
      cpu.mod_exp(std::array{ModExpJob{good.signature, good.key.exponent, good.key.modulus}}).at(0);
  std::vector<PssJob> jobs;
  const auto another = [&]() -> PssJob& { return jobs.emplace_back(good); };
  another().signature.clear();
  another().signature = Bytes(good.signature.size());
  another().signature = to_big_endian(signature, good.signature.size() + 1);
  another().signature = to_big_endian(signature + from_big_endian(good.key.modulus), good.signature.size());
  for (const std::size_t salt_bytes : {0UL, 31UL, 33UL, 95UL, SIZE_MAX - 33, SIZE_MAX})
    another().salt_bytes = salt_bytes;
  for (const Bytes& exponent : {Bytes{}, Bytes{0}, Bytes(1 << 24, 0xff)}) another().key.exponent = exponent;
  another() = {{good.key.modulus, {1}}, good.message_digest, good.salt_bytes, encoding};
  for (const std::size_t size : {0, 1, 2, 33, 34, 513, 1 << 20}) {
    another() = {{Bytes(size, 0xff), {3}}, {}, 0, Bytes(size, 0xbc)};
    another() = {{Bytes(size, 0x01), {3}}, {}, 0, Bytes(size)};
  }
  std::vector<bool> expected(jobs.size(), false);
  another().key.modulus = to_big_endian(from_big_endian(good.key.modulus), good.key.modulus.size() + 1);
  expected.push_back(true);
  EXPECT_EQ(backend().verify_pss(jobs), expected);
}

}  // namespace
}  // namespace freshet::test
