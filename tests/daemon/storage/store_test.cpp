#include <gtest/gtest.h>

#include "daemon/net/identity.hpp"
#include "daemon/storage/blocks/block_store.hpp"
#include "daemon/storage/blocks/coded_packet_store.hpp"
#include "daemon/storage/state/state_folder.hpp"
#include "tests/daemon/test_share.hpp"
#include "tests/support/generation.hpp"
#include "tools/lab/swarm/child.hpp"

namespace freshet::test {
namespace {

using namespace storage;
namespace fs = std::filesystem;

class Store : public testing::Test {
 protected:
  lab::TemporaryFolder folder;
  CpuBackend backend;
};

TEST_F(Store, AChecksumVouchesOnlyForTheBytesItWasTakenOf) {
  const Bytes content = Rng(1).bytes(2 * 620 - 5);
  const auto manifest = manifest::Manifest::whole(publish_bytes(content, small_blocks(20, 4)));
  const auto stream = std::make_shared<MemoryStream>(content);
  const auto checksums = std::make_shared<BlockChecksums>(2);
  const auto blocks = open_block_store(*manifest, stream, backend, 0, checksums);
  const BlockIndex last{1};
  const ByteView bytes = ByteView(stream->bytes).subspan(620);
  EXPECT_FALSE(checksums->recognises(last, bytes));
  ASSERT_NE(blocks->load({&last, 1}, Use::kOnce).front(), nullptr);
  EXPECT_TRUE(checksums->recognises(last, bytes));
  for (std::size_t at = 620; at < content.size(); ++at) {
    stream->bytes[at] ^= 1;
    ASSERT_EQ(blocks->load({&last, 1}, Use::kOnce).front(), nullptr) << at;
    stream->bytes[at] ^= 1;
  }
}

TEST_F(Store, CodedPacketsBeyondTheBudgetLeaveMemory) {
  Rng rng(1);
  CodedPacketStore coded(backend, 64, 128, folder.path());
  std::vector<std::pair<Bytes, CheckedRef>> kept;
  for (int i = 0; i < 8; ++i) {
    if (i == 5) kept.erase(kept.begin() + 1, kept.begin() + 3);
    const PayloadRef payload = copy_to_payload(rng.bytes(64));
    kept.emplace_back(contents(payload), coded.keep(payload));
    EXPECT_EQ(payload.use_count() > 1, i < 2 || i == 5) << i;
  }
  for (const auto& [bytes, packet] : kept) EXPECT_EQ(contents(packet->load()), bytes);
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST_F(Store, AnIdentityIsPrivateLastsAndIsNeverReplaced) {
  const Path file = StateFolder(folder / "a/b").identity_file();
  EXPECT_EQ(net::Identity::load_or_create(file).id(), net::Identity::load_or_create(file).id());
  EXPECT_EQ(fs::status(file).permissions(), fs::perms{0600});
  EXPECT_EQ(fs::status(file.parent_path()).permissions(), fs::perms{0700});
  for (const std::uintmax_t size : {100, 0}) {
    fs::resize_file(file, size);
    EXPECT_THROW(net::Identity::load_or_create(file), Error);
    EXPECT_EQ(fs::file_size(file), size);
  }
}

}  // namespace
}  // namespace freshet::test
