#include "core/digest/sha256.hpp"
#include "tests/research/fhe/machines.hpp"
#include "tests/support/trees.hpp"
#include "tools/research/fhe/commands.hpp"
#include "tools/research/fhe/files.hpp"

namespace freshet::fhe {
namespace {

namespace fs = std::filesystem;
using Command = void (*)(const Arguments&);

class FheCommands : public testing::Test {
 protected:
  void SetUp() override {
    folder_ = fs::temp_directory_path() / ("freshet-fhe-" + to_hex(secure_random<8>()));
    fs::create_directory(folder_);
    keygen("keys");
  }

  void TearDown() override { fs::remove_all(folder_); }

  [[nodiscard]] std::string at(const std::string& name) const { return folder_ / name; }
  [[nodiscard]] Bytes content(const std::string& name) const {
    return read_file_if_present(at(name)).value();
  }

  void keygen(const std::string& keys) const {
    run_keygen({.folder = at(keys), .dimension = kTestDimension, .backend = cpu_});
  }

  void encrypt(unsigned bit, const std::string& out, const std::string& keys = "keys") const {
    run_encrypt({.folder = at(keys), .bit = bit, .output = at(out), .backend = cpu_});
  }

  void run(Command command, const std::string& a, const std::string& b, const std::string& out) const {
    command(
        {.folder = at("keys"), .input = at(a), .second_input = at(b), .output = at(out), .backend = cpu_});
  }

  [[nodiscard]] std::string decrypt(const std::string& name) const {
    testing::internal::CaptureStdout();
    run(run_decrypt, name, "", "");
    return testing::internal::GetCapturedStdout();
  }

  // The cause, then a remedy; and no output.
  void expect_refusal(Command command, const std::string& a, const std::string& b,
                      const std::string& cause) const {
    try {
      run(command, a, b, "refused");
      ADD_FAILURE() << "no error for: " << cause;
    } catch (const Error& error) {
      const std::string message = error.what();
      EXPECT_NE(message.find(cause), std::string::npos) << message;
      EXPECT_NE(message.find("; "), std::string::npos) << message;
    }
    EXPECT_FALSE(fs::exists(at("refused")));
  }

 private:
  fs::path folder_;
  BackendOptions cpu_{.kind = BackendKind::kCpu};
};

TEST_F(FheCommands, GatesFollowTheirTruthTables) {
  for (const unsigned inputs : {0, 1, 2, 3}) {
    encrypt(inputs & 1, "a");
    encrypt(inputs >> 1, "b");
    run(run_xor, "a", "b", "sum");
    run(run_and, "a", "b", "carry");
    run(run_recrypt, "carry", "", "carry");
    EXPECT_EQ(decrypt("sum"), inputs == 1 || inputs == 2 ? "1\n" : "0\n");
    EXPECT_EQ(decrypt("carry"), inputs == 3 ? "1\n" : "0\n");
  }
}

TEST_F(FheCommands, OnlyDecryptNeedsTheSecretKey) {
  EXPECT_EQ(fs::status(at("keys/secret.key")).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  fs::rename(at("keys/secret.key"), at("secret.key"));
  encrypt(1, "a");
  run(run_and, "a", "a", "a");
  run(run_recrypt, "a", "", "a");
  expect_refusal(run_decrypt, "a", "", "secret.key is missing");
  fs::rename(at("secret.key"), at("keys/secret.key"));
  EXPECT_EQ(decrypt("a"), "1\n");
}

TEST_F(FheCommands, TooMuchNoiseNamesWhatToRecrypt) {
  encrypt(1, "a");
  run(run_recrypt, "a", "", "a");
  run(run_and, "a", "a", "b");
  run(run_and, "a", "a", "c");
  expect_refusal(run_and, "a", "b", "recrypt` on " + at("b"));
  expect_refusal(run_and, "b", "c", "recrypt` on " + at("b") + " and " + at("c"));
  run(run_recrypt, "b", "", "b");
  run(run_and, "a", "b", "c");
  EXPECT_EQ(decrypt("c"), "1\n");
}

TEST_F(FheCommands, KeysAreNeverOverwritten) {
  fs::remove(at("keys/recrypt.key"));
  const auto before = test::describe_tree(at("keys"));
  EXPECT_THROW(keygen("keys"), Error);
  EXPECT_THROW(encrypt(1, "keys/secret.key"), Error);
  EXPECT_THROW(KeyFolder(at("keys")).write(small_keys(1)), Error);
  EXPECT_EQ(test::describe_tree(at("keys")), before);
}

TEST_F(FheCommands, FilesOfAnotherKeyOrKindAreRefused) {
  keygen("other");
  encrypt(1, "ours");
  encrypt(1, "theirs", "other");
  expect_refusal(run_xor, "ours", "theirs", "theirs belongs to another key");
  expect_refusal(run_decrypt, "theirs", "", "theirs belongs to another key");
  expect_refusal(run_recrypt, "keys/secret.key", "", "is a secret key");
  expect_refusal(run_recrypt, "absent", "", "absent");
  fs::rename(at("other/secret.key"), at("keys/secret.key"));
  expect_refusal(run_decrypt, "ours", "", "secret.key belongs to another key");
}

TEST_F(FheCommands, DamageIsNoticed) {
  encrypt(1, "a");
  const Bytes whole = content("a");
  const auto expect_noticed = [&](const Bytes& bytes, bool has_magic) {
    test::put_file(at("bad"), bytes);
    expect_refusal(run_xor, "a", "bad", has_magic ? "bad is damaged" : "bad is not a key or a ciphertext");
  };
  for (std::size_t offset = 0; offset < whole.size(); offset += offset < 64 ? 1 : 31) {
    Bytes flipped = whole;
    flipped[offset] ^= static_cast<std::uint8_t>(1 << offset % 8);
    expect_noticed(flipped, offset >= 6);
    expect_noticed({whole.data(), whole.data() + offset}, offset >= 6);
  }
  Bytes longer = whole;
  longer.push_back(0);
  expect_noticed(longer, true);
  for (const std::string key : {"recrypt.key", "public.key"}) {
    test::flip_byte(at("keys/" + key), 5000);
    expect_refusal(run_recrypt, "a", "", key + " is damaged");
  }
}

TEST_F(FheCommands, NoiseOutOfRangeIsRefusedDespiteItsChecksum) {
  const PublicKey key = KeyFolder(at("keys")).read_public();
  for (const double noise_bits : {0.0, kMaxNoiseBits + 1, std::nan("")}) {
    write_ciphertext(at("odd"), key, {1, noise_bits});
    expect_refusal(run_decrypt, "odd", "", "odd is damaged");
  }
}

// A change here needs a new version of the format.
TEST_F(FheCommands, FormatIsPinned) {
  const Keys keys = small_keys(1);
  const KeyFolder folder(at("golden"));
  folder.prepare();
  folder.write(keys);
  Rng rng(2);
  write_ciphertext(at("golden/bit"), keys.open, encrypt_bit(*make_gmp_evaluator(keys), true, rng));
  EXPECT_EQ(to_hex(ByteView(content("golden/bit")).first(24)),
            "465253484748010003002000bf0000000000000000001840");
  const auto digest = [&](const std::string& name) {
    return to_hex(sha256(content("golden/" + name))).substr(0, 32);
  };
  EXPECT_EQ(digest("bit"), "94e16a9d7e5710bdef665f81b5e577b3");
  EXPECT_EQ(digest("public.key"), "1c566c0c57a4e445a9b8b2156430249f");
  EXPECT_EQ(digest("recrypt.key"), "3826bb477a7a310160a2364ab225c43a");
  EXPECT_EQ(digest("secret.key"), "512d7046e5fdf1bc02b445d5e870d267");
}

}  // namespace
}  // namespace freshet::fhe
