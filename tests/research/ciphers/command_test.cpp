// `freshet-lab crypt` itself, from a shell.
#include "tests/research/ciphers/crypt_test.hpp"

namespace freshet::crypt {
namespace {

// SP 800-38A, F.5.1.
constexpr std::string_view kAesCtr =
    " --cipher aes-128-ctr --key 2b7e151628aed2a6abf7158809cf4f3c --iv f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff";

class CryptCommand : public CryptTest {
 protected:
  // With `crypt` defined as the command, on this test's backend.
  [[nodiscard]] int run(const std::string& script) const {
    const Path lab = std::filesystem::read_symlink("/proc/self/exe").replace_filename("freshet-lab");
    return shell(fmt::format("crypt() {{ '{}' crypt \"$@\" --backend {}; }}; {}", lab.native(),
                             device ? "gpu" : "cpu", script));
  }

  void expect_refusal(const std::string& script, int status, std::string_view words) const {
    SCOPED_TRACE(script);
    EXPECT_EQ(run(script), status);
    EXPECT_TRUE(mentions(text("errors"), words));
    EXPECT_EQ(std::ranges::count(text("errors"), '\n'), 1);
    EXPECT_FALSE(exists("out"));
  }
};

INSTANTIATE_TEST_SUITE_P(On, CryptCommand, kBothBackends, backend_name);

TEST_P(CryptCommand, EncryptsFilesAndPipes) {
  put("block", from_hex("6bc1bee22e409f96e93d7e117393172a"));
  ASSERT_EQ(run(fmt::format("crypt{} block block", kAesCtr)), 0) << text("errors");
  EXPECT_EQ(to_hex(get("block")), "874d6191b620e3261bef6864990db6ce");

  put("plain", rng.bytes(300'001));
  const std::string des = "crypt --cipher DES-ECB --key 0123456789ABCDEF";
  ASSERT_EQ(run(fmt::format("cat plain | {} - - | {} -d --no-pad - - >padded", des, des)), 0)
      << text("errors");
  Bytes padded = get("plain");
  append(padded, Bytes(7, 7));
  EXPECT_TRUE(get("padded") == padded);
}

TEST_P(CryptCommand, ReplacesNothingButAPlainFile) {
  put("block", from_hex("6bc1bee22e409f96e93d7e117393172a"));
  put("log", Bytes{1});
  ASSERT_EQ(run(fmt::format("crypt{} block /dev/stdout >>log", kAesCtr)), 0) << text("errors");
  EXPECT_EQ(to_hex(get("log")), "01874d6191b620e3261bef6864990db6ce");

  expect_refusal(fmt::format("echo '-----BEGIN RSA PRIVATE KEY-----' >key; crypt{} block key", kAesCtr), 1,
                 "is a key");
  expect_refusal(fmt::format("printf 'FRSHGH\\1\\0\\2\\0' >key; crypt{} block key", kAesCtr), 1, "is a key");
  expect_refusal(fmt::format("ln -s out dangling; crypt{} block dangling", kAesCtr), 1, "No such file");
  EXPECT_EQ(run(fmt::format("chown 1234:1234 block; old=$(stat -c %u:%g block); crypt{} block block && test "
                            "$(stat -c %u:%g block) = $old",
                            kAesCtr)),
            0);
}

TEST_P(CryptCommand, MakesKeysAndSealsToThem) {
  put("plain", rng.bytes(200'000));
  ASSERT_EQ(run("crypt keygen --bits 2048 key pub && crypt seal pub plain - | crypt unseal key - back"), 0)
      << text("errors");
  EXPECT_TRUE(get("back") == get("plain"));
  EXPECT_EQ(std::filesystem::status(path("key")).permissions(), std::filesystem::perms(0600));
  const Bytes key = get("key");
  expect_refusal("crypt keygen key out", 1, "never overwritten");
  expect_refusal("crypt keygen out key", 1, "never overwritten");
  expect_refusal("crypt seal key plain ./key", 1, "is the key");
  expect_refusal("crypt unseal pub plain out", 1, "is a public key");
  expect_refusal("crypt seal pub plain sealed && head -c 150000 sealed | crypt unseal key - out", 1,
                 "chunk 2");
  EXPECT_EQ(get("key"), key);
  if (!has_openssl()) GTEST_SKIP() << "there is no openssl command";
  EXPECT_EQ(shell("openssl pkey -in key -check -noout >&2 && openssl pkey -in key -pubout | cmp - pub"), 0);
}

TEST_P(CryptCommand, SealsToKeysThatOpenSslMade) {
  if (!has_openssl()) GTEST_SKIP() << "there is no openssl command";
  put("plain", rng.bytes(1000));
  ASSERT_EQ(shell("openssl genrsa -traditional -primes 3 -out key 2050 && openssl genrsa -out short 1024 && "
                  "openssl rsa -in key -RSAPublicKey_out -outform DER -out pub && "
                  "openssl pkey -in key -aes128 -passout pass:secret -out locked && "
                  "openssl genpkey -algorithm ed25519 -out other"),
            0);
  ASSERT_EQ(run("crypt seal pub plain sealed && crypt unseal key sealed back"), 0) << text("errors");
  EXPECT_TRUE(get("back") == get("plain"));
  expect_refusal("crypt seal short plain out", 1, "1024 bits");
  expect_refusal("crypt unseal locked sealed out", 1, "passphrase");
  expect_refusal("crypt seal other plain out", 1, "not an RSA key");
}

TEST_P(CryptCommand, RefusesWrongUsageInOneLine) {
  put("in", rng.bytes(10));
  const std::string key = " --key 0123456789abcdef in out";
  expect_refusal("crypt --cipher rc4" + key, 2, "no cipher 'rc4'");
  expect_refusal("crypt --cipher aes-128-ecb" + key, 2, "--key with 32 hexadecimal digits, not 16");
  expect_refusal("crypt --cipher des" + key, 2, "--iv with 16 hexadecimal digits, not 0");
  expect_refusal("crypt --cipher des --iv 0123456789abcde" + key, 2, "not 15");
  expect_refusal("crypt --cipher des --iv 0x23456789abcdef" + key, 2, "only the hexadecimal digits");
  expect_refusal("crypt" + key, 2, "--cipher is required");
  expect_refusal(fmt::format("crypt{} in", kAesCtr), 2, "OUT is required");
  expect_refusal(fmt::format("crypt{} absent out", kAesCtr), 1, "absent");
  expect_refusal("crypt -d seal key in out", 2, "excludes");
  expect_refusal("crypt seal key in out more", 2, "excludes");
  expect_refusal("crypt keygen --bits 1024 out pub", 2, "--bits");
  expect_refusal("crypt keygen out ./out", 1, "same file");
}

TEST_P(CryptCommand, HelpWarnsOfDesAndOfModesThatDoNotAuthenticate) {
  ASSERT_EQ(run("crypt --help >help"), 0);
  EXPECT_TRUE(mentions(text("help"), "broken, and are here for study"));
  EXPECT_TRUE(mentions(text("help"), "authenticates"));
}

}  // namespace
}  // namespace freshet::crypt
