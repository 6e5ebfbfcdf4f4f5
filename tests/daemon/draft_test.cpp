#include <unistd.h>

#include "daemon/store/reuse.hpp"
#include "tests/daemon/published_tree.hpp"

namespace freshet::test {
namespace {

namespace fs = std::filesystem;
using store::DraftFolder;

class Drafts : public PublishedTree {
 protected:
  void publish_file(std::size_t blocks, std::uint64_t seed = 1) {
    put_file(source, Rng(seed).bytes(blocks * kBlockBytes - 7));
    publish();
  }

  [[nodiscard]] Path draft_path() const {
    return fs::directory_iterator(DraftFolder::path_for(target))->path();
  }
};

TEST_F(Drafts, AnyTreeArrivesEqualAndOnlyWhenCommitted) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    source = folder / ("source" + std::to_string(seed));
    target = source.native() + ".copy";
    make_tree(source, seed, 40, 8 * kBlockBytes);
    publish();
    const auto draft = open_draft();
    copy_block(*draft, lacking(*draft).back());
    EXPECT_FALSE(fs::exists(target));
    finish(*draft);
    EXPECT_FALSE(fs::exists(DraftFolder::path_for(target)));
  }
}

TEST_F(Drafts, AFolderMayBeEmptyOrClosedToItsOwner) {
  fs::create_directory(source);
  publish();
  finish(*open_draft());

  target = folder / "closed";
  fs::create_directory(source / "inner");
  put_file(source / "inner/file", Bytes(9, 9));
  for (const Path& path : {source / "inner/file", source / "inner", source})
    fs::permissions(path, fs::perms{0500});
  publish();
  finish(*open_draft());
}

TEST_F(Drafts, AnEmptyDraftLeavesNothingAndAdmitsNoSecondWriter) {
  publish_file(2);
  {
    const auto draft = open_draft();
    EXPECT_THROW(DraftFolder{target}, Error);
  }
  EXPECT_FALSE(fs::exists(DraftFolder::path_for(target)));
}

TEST_F(Drafts, ADraftFolderOfAnotherUserIsRefused) {
  fs::create_directory(DraftFolder::path_for(target));
  if (chown(DraftFolder::path_for(target).c_str(), geteuid() + 1, getegid()) != 0) GTEST_SKIP() << "not root";
  EXPECT_THROW(DraftFolder{target}, Error);
}

TEST_F(Drafts, WhatAppearsMeanwhileIsKeptAndSoIsTheProgress) {
  publish_file(3);
  {
    const auto draft = open_draft();
    for (const BlockIndex block : lacking(*draft)) copy_block(*draft, block);
    put_file(target, Bytes{9});
    EXPECT_THROW(draft->commit(), Error);
  }
  EXPECT_EQ(read_file_if_present(target), Bytes{9});
  fs::remove(target);
  const auto draft = open_draft();
  EXPECT_TRUE(lacking(*draft).empty());
  finish(*draft);
}

TEST_F(Drafts, ABlockThatComesAfterTheCommitIsNotWritten) {
  publish_file(2);
  const auto draft = open_draft();
  finish(*draft);
  draft->write(0, std::array{bytes_of("xyz")});
  EXPECT_EQ(describe_tree(target), describe_tree(source));
}

TEST_F(Drafts, OnlyBlocksBeforeTheCheckpointAreOnRecord) {
  publish_file(4);
  const auto draft = open_draft();
  copy_block(*draft, BlockIndex{2});
  EXPECT_FALSE(state.load_checkpoint(target));
  draft->checkpoint();
  copy_block(*draft, BlockIndex{0});
  EXPECT_EQ(state.load_checkpoint(target).value().blocks.bitmap(), Bytes{0b100});
  finish(*draft);
  EXPECT_FALSE(state.load_checkpoint(target));
}

TEST_F(Drafts, ADraftOfOtherContentIsNotResumed) {
  publish_file(4);
  copy_block(*open_draft(), BlockIndex{1});
  EXPECT_EQ(lacking(*open_draft()).size(), 3U);
  publish_file(4, 2);
  const auto draft = open_draft();
  EXPECT_EQ(lacking(*draft).size(), 4U);
  finish(*draft);
}

TEST_F(Drafts, ACheckpointDoesNotVouchForADraftThatAnotherStateFolderMade) {
  publish_file(4);
  copy_block(*open_draft(), BlockIndex{1});
  const store::StateFolder first = std::exchange(state, store::StateFolder(folder / "other state"));
  copy_block(*open_draft(), BlockIndex{2});
  state = first;
  finish(*open_draft());
}

TEST_F(Drafts, FilesThatWereLostPlantedOrSwappedForLinksAreMadeGood) {
  fs::create_directories(source / "d");
  for (const char* name : {"a", "b", "c", "d/e"}) put_file(source / name, Rng(*name).bytes(2 * kBlockBytes));
  publish();
  {
    const auto draft = open_draft();
    for (const BlockIndex block : lacking(*draft)) copy_block(*draft, block);
  }
  fs::create_directory(folder / "outside");
  fs::remove(draft_path() / "a");
  fs::resize_file(draft_path() / "b", 5);
  fs::remove_all(draft_path() / "d");
  fs::create_directory_symlink(folder / "outside", draft_path() / "d");
  put_file(draft_path() / "stranger", {});
  const auto draft = open_draft();
  EXPECT_EQ(lacking(*draft).size(), 6U);
  finish(*draft);
  EXPECT_TRUE(fs::is_empty(folder / "outside"));
}

TEST_F(Drafts, ABlockThatChangesOnDiskEndsTheFetchAndTheNextReadsThemAll) {
  publish_file(4);
  {
    const std::shared_ptr<store::Draft> draft = open_draft();
    for (const BlockIndex block : lacking(*draft)) copy_block(*draft, block);
    draft->checkpoint();
    flip_byte(draft_path(), 3);
    flip_byte(draft_path(), 2 * kBlockBytes);
    const std::array first{BlockIndex{0}};
    EXPECT_THROW(open_block_store(*manifest, draft, backend, 0)->load(first, store::Use::kOnce), Error);
    EXPECT_THROW(draft->commit(), Error);
  }
  const auto draft = open_draft();
  EXPECT_EQ(lacking(*draft), (std::vector{BlockIndex{0}, BlockIndex{2}}));
  finish(*draft);
}

TEST_F(Drafts, ADraftOfAnOlderVersionIsSalvagedAndItsDataMakesWayForZeros) {
  publish_file(4);
  {
    const auto draft = open_draft();
    for (const BlockIndex block : lacking(*draft)) copy_block(*draft, block);
  }
  Bytes content = read_file_if_present(source).value();
  std::fill_n(&content[kBlockBytes], kBlockBytes + 1, 0);
  put_file(source, content);
  publish();
  EXPECT_TRUE(store::Draft::needs_salvage(DraftFolder(target), manifest->content_id(), state));
  const auto draft = open_draft();
  EXPECT_EQ(lacking(*draft), std::vector{BlockIndex{2}});
  finish(*draft);
}

TEST_F(Drafts, FoldersKeepTheGroupOfATeamsFolder) {
  fs::create_directories(source / "a/b");
  publish();
  fs::permissions(folder.path(), fs::perms::set_gid, fs::perm_options::add);
  open_draft()->commit();
  EXPECT_NE(fs::status(target / "a/b").permissions() & fs::perms::set_gid, fs::perms::none);
}

TEST_F(Drafts, ReuseTakesWhatStayedMovedOrWasCopied) {
  const Path old = folder / "old";
  fs::create_directory(old);
  for (const char* name : {"edited", "kept", "renamed"})
    put_file(old / name, Rng(*name).bytes(5 * kBlockBytes));
  fs::copy(old, source);
  flip_byte(source / "edited", kBlockBytes);
  fs::rename(source / "renamed", source / "another name");
  fs::copy(source / "kept", source / "twin");
  put_file(source / "brand new", Rng(9).bytes(kBlockBytes));
  publish();
  const auto before = describe_tree(old);
  const auto draft = open_draft();
  store::reuse(old, *manifest, *draft);
  EXPECT_EQ(lacking(*draft).size(), 2U);
  finish(*draft);
  EXPECT_EQ(describe_tree(old), before);
}

TEST_F(Drafts, ASmallFileThatGrowsDoesNotSpoilTheReuseOfThoseAfterIt) {
  const Path old = folder / "old";
  fs::create_directory(old);
  for (int i = 100; i < 300; ++i) put_file(old / std::to_string(i), Rng(i).bytes(100));
  fs::copy(old, source);
  put_file(source / "101", Rng(1).bytes(137));
  publish();
  const auto draft = open_draft();
  store::reuse(old, *manifest, *draft);
  EXPECT_EQ(lacking(*draft).size(), 1U);
  finish(*draft);
}

}  // namespace
}  // namespace freshet::test
