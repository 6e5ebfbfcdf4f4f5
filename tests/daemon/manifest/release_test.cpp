#include "daemon/manifest/release.hpp"

#include <gtest/gtest.h>

#include "daemon/base/redact.hpp"
#include "daemon/storage/state/channel_key_file.hpp"
#include "tools/lab/swarm/child.hpp"

namespace freshet::test {
namespace {

class Releases : public testing::Test {
 protected:
  [[nodiscard]] bool is_accepted(const Bytes& bytes) const {
    try {
      return manifest::Release::verify(bytes, key.link().channel.value()).bytes() == bytes;
    } catch (const InvalidData&) {
      return false;
    }
  }

  const manifest::ChannelKey key{{1}, "prod"};
  const manifest::ReleaseFacts facts{"prod", 3, 4, {{5}, {6}}};
};

TEST_F(Releases, NoBitOfOneCanBeChangedAndNoByteAddedOrRemoved) {
  Bytes bytes = key.sign(facts);
  ASSERT_TRUE(is_accepted(bytes));
  for (std::size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    Bytes changed = bytes;
    changed[bit / 8] ^= static_cast<std::uint8_t>(1U << bit % 8);
    EXPECT_FALSE(is_accepted(changed)) << bit;
  }
  for (bytes.push_back(0); !bytes.empty(); bytes.pop_back())
    EXPECT_EQ(is_accepted(bytes), bytes == key.sign(facts));
}

TEST_F(Releases, OneOfAnotherKeyOrNameIsRefused) {
  EXPECT_FALSE(is_accepted(manifest::ChannelKey({2}, "prod").sign(facts)));
  EXPECT_FALSE(is_accepted(manifest::ChannelKey({1}, "staging").sign(facts)));
  EXPECT_FALSE(is_accepted(key.sign({"staging", 3, 4, {{5}, {6}}})));
  EXPECT_NE(manifest::ChannelKey({1}, "staging").link().ticket.secret, key.link().ticket.secret);
}

TEST_F(Releases, TheLinkSurvivesCapitalsAndIsRedacted) {
  std::string text = manifest::format_link(key.link());
  const std::string bare = text.substr(text.find(':') + 1, 96);
  EXPECT_EQ(redact_links(bare), std::string(96, '*'));
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::toupper(letter); });
  EXPECT_EQ(manifest::parse_link(text).channel, key.link().channel);
}

TEST(ChannelKeyFile, ComesBackFromAnEditorButNotWithAChangedDigit) {
  const lab::TemporaryFolder folder;
  const storage::StateFolder state(folder.path());
  EXPECT_FALSE(storage::load_channel_key(state));
  const Digest key = storage::create_channel_key(state);
  EXPECT_EQ(storage::create_channel_key(state), key);
  const Path file = storage::channel_key_file(state);
  EXPECT_EQ(std::filesystem::status(file).permissions(), std::filesystem::perms{0600});
  std::string text(text_of(read_file_if_present(file).value()));
  write_private_file(file, bytes_of("\xef\xbb\xbf" + text + "\r\n"), IfExists::kReplace);
  EXPECT_EQ(storage::load_channel_key(state), key);
  text[30] = text[30] == '0' ? '1' : '0';
  write_private_file(file, bytes_of(text), IfExists::kReplace);
  EXPECT_THROW(storage::create_channel_key(state), Error);
}

}  // namespace
}  // namespace freshet::test
