#include <gtest/gtest.h>
#include <unistd.h>

#include "daemon/net/identity.hpp"
#include "daemon/store/block_store.hpp"
#include "daemon/store/packet_shelf.hpp"
#include "daemon/store/state_folder.hpp"
#include "daemon/store/target_file.hpp"
#include "tests/daemon/test_share.hpp"
#include "tests/support/generation.hpp"
#include "tools/lab/swarm/child.hpp"

namespace freshet::test {
namespace {

using namespace store;
namespace fs = std::filesystem;

class Store : public testing::Test {
 protected:
  lab::TemporaryFolder folder;
  Path target = folder / "target";
  CpuBackend backend;
};

TEST_F(Store, ATargetAppearsOnlyWhenCommitted) {
  TargetFile file(target);
  file.prepare({{.mode = 0750, .size = 4}});
  file.write(1, std::array{bytes_of("\7"), bytes_of("\10")});
  EXPECT_FALSE(fs::exists(target));
  file.commit();
  EXPECT_EQ(read_file_if_present(target), (Bytes{0, 7, 8, 0}));
  EXPECT_EQ(fs::status(target).permissions(), fs::perms{0750});
}

TEST_F(Store, AnUnfinishedTargetLeavesNothingAndAdmitsNoSecondWriter) {
  {
    const TargetFile file(target);
    EXPECT_THROW(TargetFile{target}, Error);
    EXPECT_FALSE(fs::is_empty(folder.path()));
  }
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST_F(Store, AFileThatAppearsMeanwhileIsKeptAndSoIsTheFetchedOne) {
  {
    TargetFile file(target);
    file.prepare({{.mode = 0644, .size = 1}});
    write_private_file(target, Bytes{9}, IfExists::kKeep);
    EXPECT_THROW(file.commit(), Error);
  }
  EXPECT_EQ(read_file_if_present(target), Bytes{9});
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 2);
}

TEST_F(Store, ADraftLeftBehindIsTakenOverOnlyIfItIsOurs) {
  Path draft;
  {
    const TargetFile file(target);
    draft = fs::directory_iterator(folder.path())->path();
  }
  write_private_file(draft, {}, IfExists::kKeep);
  if (chown(draft.c_str(), geteuid() + 1, getegid()) == 0) {
    EXPECT_THROW(TargetFile{target}, Error);
  }
  write_private_file(draft, Bytes(9, 9), IfExists::kReplace);
  TargetFile file(target);
  file.prepare({{.mode = 0644, .size = 2}});
  file.commit();
  EXPECT_EQ(read_file_if_present(target), Bytes(2));
}

TEST_F(Store, ABlockThatComesAfterTheCommitIsNotWritten) {
  TargetFile file(target);
  file.prepare({{.mode = 0644, .size = 3}});
  file.write(0, std::array{bytes_of("abc")});
  file.commit();
  file.write(0, std::array{bytes_of("xyz")});
  EXPECT_EQ(read_file_if_present(target), (Bytes{'a', 'b', 'c'}));
}

TEST_F(Store, ADanglingSymlinkCountsAsAnExistingTarget) {
  fs::create_symlink("nowhere", target);
  EXPECT_THROW(TargetFile{target}, Error);
}

TEST_F(Store, AnUnfinishedFetchFailsWhenItsDataChangesOnDisk) {
  const Bytes content(62, 5);
  const auto manifest = share::Manifest::whole(publish_bytes(content, small_blocks(2, 4)));
  const auto stream = std::make_shared<MemoryStream>(Bytes(62), false);
  const auto blocks = open_block_store(*manifest, stream, backend, 0);
  const BlockIndex first{0};
  blocks->save({{first, copy_to_payload(content)}});
  EXPECT_EQ(contents(blocks->load({&first, 1}, Use::kOnce).front()), content);
  stream->bytes[3] ^= 1;
  EXPECT_THROW(blocks->load({&first, 1}, Use::kOnce), Error);
}

TEST_F(Store, AChecksumVouchesOnlyForTheBytesItWasTakenOf) {
  const Bytes content = Rng(1).bytes(2 * 620 - 5);
  const auto manifest = share::Manifest::whole(publish_bytes(content, small_blocks(20, 4)));
  const auto stream = std::make_shared<MemoryStream>(content, true);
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

TEST_F(Store, TheShelfLetsGoOfPacketsBeyondItsBudget) {
  Rng rng(1);
  PacketShelf shelf(backend, 64, 128, folder.path());
  std::vector<std::pair<Bytes, swarm::CheckedRef>> kept;
  for (int i = 0; i < 8; ++i) {
    if (i == 5) kept.erase(kept.begin() + 1, kept.begin() + 3);
    const PayloadRef payload = copy_to_payload(rng.bytes(64));
    kept.emplace_back(contents(payload), shelf.keep(payload));
    EXPECT_EQ(payload.use_count() > 1, i < 2 || i == 5) << i;
  }
  for (const auto& [bytes, packet] : kept) EXPECT_EQ(contents(packet->load()), bytes);
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST_F(Store, ADamagedSeedRecordIsNoticed) {
  const Bytes bytes = encode_seed_record({{1, 2}, {3}, {{4}, {{5}, {6}}}});
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    Bytes damaged = bytes;
    damaged[at] ^= 0x10;
    EXPECT_THROW(decode_seed_record(damaged), InvalidData);
    EXPECT_THROW(decode_seed_record(ByteView(bytes).first(at)), InvalidData);
  }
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
