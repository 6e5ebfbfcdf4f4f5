#include "tests/research/ciphers/crypt_test.hpp"
#include "tests/support/vectors.hpp"
#include "tools/research/ciphers/commands.hpp"
#include "tools/research/ciphers/parallel_mode.hpp"

namespace freshet::crypt {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20;
constexpr Direction kDirections[] = {Direction::kEncrypt, Direction::kDecrypt};

Cipher random_cipher(const CipherKind& kind, Direction direction, Rng& rng) {
  return {kind, direction, rng.bytes(kind.key_bytes), rng.bytes(kind.iv_bytes())};
}

Cipher decrypting(Cipher cipher) {
  cipher.direction = Direction::kDecrypt;
  return cipher;
}

Bytes by_engine(const Cipher& cipher, const std::shared_ptr<gpu::Device>& device, ByteView input) {
  Bytes output(input.size());
  make_engine(cipher, device)->transform(input, output);
  return output;
}

// What a kernel does, in pieces of three blocks.
template <class BlockCipher>
Bytes by_host_rounds(const Cipher& cipher, ByteView input) {
  using Block = typename BlockCipher::Block;
  ParallelMode<BlockCipher> mode(cipher);
  Bytes output;
  while (output.size() < input.size()) {
    std::array<Block, 3> before{};
    std::array<Block, 3> after{};
    const ByteView piece =
        input.subspan(output.size(), std::min(sizeof before, input.size() - output.size()));
    std::memcpy(before.data(), piece.data(), piece.size());
    for (unsigned i = 0; i < after.size(); ++i)
      after[i] = mode.output(PlainLookup{mode.table()}, before.data(), i);
    mode.move_past(piece);
    append(output, {reinterpret_cast<const std::uint8_t*>(after.data()), piece.size()});
  }
  return output;
}

Bytes by_kernel_arithmetic(const Cipher& cipher, ByteView input) {
  return cipher.kind.algorithm == Algorithm::kAes ? by_host_rounds<Aes>(cipher, input)
                                                  : by_host_rounds<Des>(cipher, input);
}

struct KnownAnswer {
  Cipher cipher;
  Bytes input;
  Bytes output;
};

// Every public case both ways, and as single DES too where its three keys are one. Empty if a file is absent.
std::vector<KnownAnswer> known_answers() {
  std::vector<KnownAnswer> answers;
  for (const std::string file : {"aes-ecb", "aes-cbc", "aes-ctr", "tdes-ecb", "tdes-cbc"}) {
    const std::vector<test::VectorCase> vectors = test::public_vectors(file + ".json", "cases");
    if (vectors.empty()) return {};
    const std::string mode = file.substr(file.find('-'));
    for (const test::VectorCase& vector : vectors) {
      const auto add = [&](const std::string& name, const std::string& key) {
        const Cipher cipher =
            parse_cipher(name + mode, Direction::kEncrypt, key, mode == "-ecb" ? "" : vector.text("iv"));
        answers.push_back({cipher, vector.hex("pt"), vector.hex("ct")});
        answers.push_back({decrypting(cipher), vector.hex("ct"), vector.hex("pt")});
      };
      const std::string& key = vector.text("key");
      add(file.starts_with("aes") ? fmt::format("aes-{}", 4 * key.size()) : "des-ede3", key);
      const std::string first = key.substr(0, 16);
      if (file.starts_with("tdes") && key == fmt::format("{}{}{}", first, first, first)) add("des", first);
    }
  }
  return answers;
}

TEST(CipherArithmetic, GivesThePublicAnswers) {
  const std::vector<KnownAnswer> answers = known_answers();
  if (answers.empty()) GTEST_SKIP() << test::kNoVectors;
  for (const auto& [cipher, input, output] : answers) {
    if (cipher.is_serial()) continue;
    ASSERT_EQ(by_kernel_arithmetic(cipher, input), output) << cipher.kind.name << " " << to_hex(cipher.key);
  }
}

TEST(CipherArithmetic, EqualsOpenSslOnRandomInput) {
  Rng rng(2);
  for (const CipherKind& kind : kCipherKinds) {
    for (int trial = 0; trial < 40; ++trial) {
      const Cipher cipher = random_cipher(kind, kDirections[trial % 2], rng);
      if (cipher.is_serial()) continue;
      const Bytes input =
          rng.bytes(kind.mode == Mode::kCtr ? rng.below(500) : rng.below(30) * kind.block_bytes());
      ASSERT_EQ(by_kernel_arithmetic(cipher, input), by_engine(cipher, nullptr, input)) << kind.name;
    }
  }
}

TEST(CipherArithmetic, CounterCarriesThroughEveryByteAndWraps) {
  Rng rng(3);
  const Bytes input = rng.bytes(200);
  for (int ones = 1; ones <= 16; ++ones) {
    Cipher cipher = random_cipher(find_cipher("aes-128-ctr"), Direction::kEncrypt, rng);
    std::fill(cipher.iv.end() - ones, cipher.iv.end(), 0xff);
    cipher.iv.back() = static_cast<std::uint8_t>(0xff - ones % 8);
    EXPECT_EQ(by_kernel_arithmetic(cipher, input), by_engine(cipher, nullptr, input)) << ones;
  }
}

class FileCipher : public CryptTest {
 protected:
  Bytes transformed(const Cipher& cipher, Padding padding, ByteView content) {
    return through_streams(content, [&](lab::InputStream& input, lab::OutputStream& output) {
      transform_file(cipher, padding, device, input, output);
    });
  }

  void expect_round_trip(const CipherKind& kind, Padding padding, ByteView plain) {
    SCOPED_TRACE(fmt::format("{} on {} bytes", kind.name, plain.size()));
    const Cipher cipher = random_cipher(kind, Direction::kEncrypt, rng);
    Bytes padded(plain.begin(), plain.end());
    if (padding == Padding::kPkcs7 && kind.mode != Mode::kCtr) {
      const std::size_t count = kind.block_bytes() - plain.size() % kind.block_bytes();
      append(padded, Bytes(count, static_cast<std::uint8_t>(count)));
    }
    const Bytes encrypted = transformed(cipher, padding, plain);
    EXPECT_TRUE(encrypted == by_engine(cipher, nullptr, padded));
    EXPECT_TRUE(std::ranges::equal(transformed(decrypting(cipher), padding, encrypted), plain));
  }

  std::string refusal(const Cipher& cipher, Padding padding, ByteView content) {
    put("in", content);
    std::string complaint =
        complaint_of([&] { run_cipher(cipher, padding, {path("in"), path("out")}, options); });
    EXPECT_FALSE(exists("out"));
    return complaint;
  }
};

INSTANTIATE_TEST_SUITE_P(On, FileCipher, kBothBackends, backend_name);

TEST_P(FileCipher, GivesThePublicAnswers) {
  const std::vector<KnownAnswer> answers = known_answers();
  if (answers.empty()) GTEST_SKIP() << test::kNoVectors;
  for (const auto& [cipher, input, output] : answers) {
    ASSERT_EQ(by_engine(cipher, device, input), output) << cipher.kind.name << " " << to_hex(cipher.key);
  }
}

TEST_P(FileCipher, SmokeOfEveryCipherAtSmallSizes) {
  for (const CipherKind& kind : kCipherKinds) {
    for (const std::size_t size : {0, 1, 15, 16, 40'001})
      expect_round_trip(kind, Padding::kPkcs7, rng.bytes(size));
    for (const std::size_t size : {0, 48}) expect_round_trip(kind, Padding::kNone, rng.bytes(size));
  }
}

TEST_P(FileCipher, ChainsAndPadsAcrossBatches) {
  const std::size_t batch =
      make_engine(random_cipher(kCipherKinds[0], Direction::kEncrypt, rng), device)->batch_bytes();
  const Bytes plain = rng.bytes(3 * batch + 5);
  for (const char* name : {"aes-128-ecb", "aes-192-cbc", "aes-256-ctr"}) {
    for (const std::size_t size : {batch - 17, batch - 1, batch, batch + 1, 2 * batch - 17, plain.size()}) {
      expect_round_trip(find_cipher(name), Padding::kPkcs7, ByteView(plain).first(size));
    }
    expect_round_trip(find_cipher(name), Padding::kNone, ByteView(plain).first(batch));
  }
  expect_round_trip(find_cipher("des3"), Padding::kPkcs7, ByteView(plain).first(batch - 1));
}

// On the GPU: more pieces than lanes, in pinned memory, and a counter that wraps within the second piece.
TEST_P(FileCipher, TransformsInPlace) {
  const Bytes input = rng.bytes(11 * kMiB + 48);
  for (const char* name : {"aes-256-cbc", "aes-128-ctr"}) {
    Cipher cipher = random_cipher(find_cipher(name), Direction::kDecrypt, rng);
    cipher.iv = from_hex("fffffffffffffffffffffffffffe8001");
    const auto engine = make_engine(cipher, device);
    const PayloadDraft buffer = engine->allocate(input.size());
    std::ranges::copy(input, buffer.bytes.begin());
    engine->transform(buffer.bytes, buffer.bytes);
    EXPECT_TRUE(std::ranges::equal(buffer.bytes, by_engine(cipher, nullptr, input))) << name;
  }
}

TEST_P(FileCipher, RefusesBadLengthsAndPaddingAndLeavesNoFile) {
  for (const char* name : {"aes-128-cbc", "des-ede3"}) {
    const Cipher cipher = random_cipher(find_cipher(name), Direction::kEncrypt, rng);
    EXPECT_TRUE(mentions(refusal(cipher, Padding::kNone, rng.bytes(17)), "leave out --no-pad"));
    EXPECT_TRUE(mentions(refusal(decrypting(cipher), Padding::kPkcs7, rng.bytes(47)), "cut short"));
    EXPECT_TRUE(mentions(refusal(decrypting(cipher), Padding::kPkcs7, {}), "is empty"));
    const auto too_many = static_cast<std::uint8_t>(cipher.kind.block_bytes() + 1);
    for (const Bytes& ending : {Bytes{0}, Bytes{2, 3, 3}, Bytes{3, 2, 3}, Bytes(too_many, too_many)}) {
      Bytes plain = rng.bytes(32 - ending.size());
      append(plain, ending);
      const Bytes encrypted = by_engine(cipher, nullptr, plain);
      EXPECT_TRUE(mentions(refusal(decrypting(cipher), Padding::kPkcs7, encrypted), "bad padding"));
    }
  }
}

TEST_P(FileCipher, InteroperatesWithTheOpenSslCommand) {
  if (!has_openssl()) GTEST_SKIP() << "there is no openssl command";
  const std::string legacy = " -provider legacy -provider default";
  const bool has_single_des = shell("openssl list -providers >&2" + legacy) == 0;
  const Bytes plain = rng.bytes(70'003);
  put("plain", plain);
  for (const CipherKind& kind : kCipherKinds) {
    if (kind.key_bytes == 8 && !has_single_des) continue;
    SCOPED_TRACE(std::string(kind.name));
    const Cipher cipher = random_cipher(kind, Direction::kEncrypt, rng);
    const std::string openssl =
        fmt::format("openssl enc -{} -K {}{}{}{}", kind.name, to_hex(cipher.key),
                    cipher.iv.empty() ? "" : " -iv ", to_hex(cipher.iv), kind.key_bytes == 8 ? legacy : "");
    put("ours", transformed(cipher, Padding::kPkcs7, plain));
    ASSERT_EQ(shell(fmt::format("{} <plain >theirs && {} -d <ours >back", openssl, openssl)), 0)
        << text("errors");
    EXPECT_TRUE(get("theirs") == get("ours"));
    EXPECT_TRUE(get("back") == plain);
    EXPECT_TRUE(transformed(decrypting(cipher), Padding::kPkcs7, get("theirs")) == plain);
  }
}

}  // namespace
}  // namespace freshet::crypt
