#include <gtest/gtest.h>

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

}  // namespace
}  // namespace freshet::test
