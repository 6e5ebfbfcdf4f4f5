#include <gtest/gtest.h>

#include "tests/core/isa_test.hpp"
#include "tests/support/generation.hpp"
#include "tests/support/vectors.hpp"

namespace freshet::test {
namespace {

TEST(RecordCipher, MatchesTheNistVectors) {
  const auto vectors = public_vectors("aes-gcm.json", "cases");
  if (vectors.empty()) GTEST_SKIP() << kNoVectors;
  for (const VectorCase& vector : vectors) {
    if (vector.hex("key").size() != sizeof(RecordKey)) continue;
    const auto key = to_array<32>(vector.hex("key"), "key");
    const auto nonce = to_array<12>(vector.hex("iv"), "iv");
    const Bytes sealed = from_hex(vector.text("ct") + vector.text("tag"));
    Bytes plain(sealed.size() - kRecordTagBytes);
    const bool valid = vector.text("pt") != "null";
    ASSERT_EQ(gcm_open(key, nonce, vector.hex("aad"), sealed, plain), valid);
    if (!valid) continue;
    EXPECT_EQ(plain, vector.hex("pt"));
    Bytes resealed(sealed.size());
    gcm_seal(key, nonce, vector.hex("aad"), plain, resealed);
    EXPECT_EQ(resealed, sealed);
  }
}

class RecordCipherKernel : public IsaTest {};
INSTANTIATE_TEST_SUITE_P(, RecordCipherKernel, testing::Values(Isa::kAvx2, Isa::kAvx512Bw), name_of_isa);

// The portable path is OpenSSL's.
TEST_P(RecordCipherKernel, MatchesOpensslAtEveryLength) {
  if (!cpu_has_vaes()) GTEST_SKIP() << "this CPU has no VAES";
  Rng rng(2);
  std::vector<std::size_t> lengths{63488, 65536, (1 << 20) + 17};
  for (std::size_t length = 0; length < 1600; ++length) lengths.push_back(length);
  for (const std::size_t length : lengths) {
    const auto key = rng.next<RecordKey>();
    const auto nonce = rng.next<RecordNonce>();
    const Bytes header = rng.bytes(rng.below(length % 2 == 0 ? 40 : 1600));
    const Bytes plain = rng.bytes(length);
    Bytes expected(length + kRecordTagBytes);
    Bytes sealed(expected.size());
    gcm_seal(key, nonce, header, plain, expected, Isa::kPortable);
    gcm_seal(key, nonce, header, plain, sealed, GetParam());
    ASSERT_EQ(sealed, expected) << length;

    Bytes opened(length);
    ASSERT_TRUE(gcm_open(key, nonce, header, sealed, opened, GetParam()));
    ASSERT_EQ(opened, plain);

    Bytes in_place = sealed;
    const MutableBytes text = MutableBytes(in_place).first(length);
    ASSERT_TRUE(gcm_open(key, nonce, header, in_place, text, GetParam()));
    ASSERT_TRUE(std::ranges::equal(text, plain)) << length;
    gcm_seal(key, nonce, header, text, in_place, GetParam());
    ASSERT_EQ(in_place, expected) << length;

    sealed[rng.below(sealed.size())] ^= static_cast<std::uint8_t>(1 << rng.below(8));
    ASSERT_FALSE(gcm_open(key, nonce, header, sealed, opened, GetParam())) << length;
  }
}

TEST(RecordCipher, AnyChangeToHeaderOrBodyIsCaught) {
  Rng rng(1);
  CpuBackend backend;
  const RecordJob plain{rng.next<RecordSeal>(), copy_to_payload(rng.bytes(40))};
  const RecordJob sealed{plain.seal, backend.seal({&plain, 1}).front()};
  EXPECT_EQ(contents(backend.open({&sealed, 1}).front()), contents(plain.input));

  std::vector<RecordJob> damaged;
  damaged.reserve(8 * sealed.input->size() + kRecordHeaderBytes);
  for (std::size_t bit = 0; bit < 8 * sealed.input->size(); ++bit) {
    damaged.push_back({sealed.seal, with_bit_flipped(sealed.input, bit)});
  }
  for (std::size_t byte = 0; byte < kRecordHeaderBytes; ++byte)
    damaged.emplace_back(sealed).seal.header[byte] ^= 1;
  for (const PayloadRef& opened : backend.open(damaged)) EXPECT_EQ(opened, nullptr);
}

TEST(RecordCipher, AnInputIsOverwrittenOnlyIfThatIsAllowedAndNobodyElseHoldsIt) {
  Rng rng(2);
  CpuBackend backend;
  const auto seal = rng.next<RecordSeal>();
  // The first has room for its tag, and the second has none.
  for (const std::size_t size : {63'488, 65'536}) {
    const Bytes plain = rng.bytes(size);
    RecordJob kept{seal, copy_to_payload(plain)};
    const Bytes expected = contents(backend.seal({&kept, 1}).front());
    const RecordJob shared{seal, kept.input, true};
    EXPECT_EQ(contents(backend.seal({&shared, 1}).front()), expected);
    EXPECT_EQ(contents(kept.input), plain);

    RecordJob spent{seal, copy_to_payload(plain), true};
    const std::uint8_t* place = spent.input->bytes().data();
    spent.input = backend.seal({&spent, 1}).front();
    EXPECT_EQ(contents(spent.input), expected);
    EXPECT_EQ(spent.input->bytes().data() == place, size == 63'488);
    place = spent.input->bytes().data();
    const PayloadRef opened = backend.open({&spent, 1}).front();
    EXPECT_EQ(contents(opened), plain);
    EXPECT_EQ(opened->bytes().data(), place);
  }
}

}  // namespace
}  // namespace freshet::test
