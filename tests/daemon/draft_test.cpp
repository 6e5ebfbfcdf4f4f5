#include <thread>

#include <fcntl.h>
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

  [[nodiscard]] Path draft_path(DraftFolder::Place place = DraftFolder::Place::kBeside) const {
    for (const Path& path : fs::directory_iterator(DraftFolder::path_for(target, place))) {
      if (path.filename() != "lock") return path;
    }
    return {};
  }

  void copy_all(store::Draft& draft) const {
    for (const BlockIndex block : lacking(draft)) copy_block(draft, block);
  }

  // As a session does: writes what is lacking and commits, with a repair after each damage. Returns the
  // repairs.
  int finish_despite_damage(store::Draft& draft) const {
    for (int repairs = 0; repairs < 3; ++repairs) {
      try {
        finish(draft);
        return repairs;
      } catch (const Error& error) {
        EXPECT_TRUE(draft.is_damaged()) << error.what();
        EXPECT_TRUE(store::is_vacant(target));
        draft.repair();
      }
    }
    ADD_FAILURE() << "repairs do not end";
    return -1;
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

TEST_F(Drafts, ABlockThatIsFoundChangedHasItsWholeFileReadAgain) {
  publish_file(4);
  const std::shared_ptr<store::Draft> draft = open_draft();
  copy_all(*draft);
  draft->checkpoint();
  flip_byte(draft_path(), 3);
  flip_byte(draft_path(), 2 * kBlockBytes);
  const std::array first{BlockIndex{0}};
  EXPECT_THROW(open_block_store(*manifest, draft, backend, 0)->load(first, store::Use::kOnce), Error);
  EXPECT_THROW(draft->commit(), Error);
  draft->repair();
  EXPECT_EQ(lacking(*draft), (std::vector{BlockIndex{0}, BlockIndex{2}}));
  EXPECT_EQ(state.load_checkpoint(target).value().blocks.bitmap(), Bytes{0b1010});
  finish(*draft);
}

TEST_F(Drafts, ResumedBlocksAreCheckedAfterTheOpenAndAtLatestByTheCommit) {
  publish_file(4);
  for (const bool checks_early : {true, false}) {
    fs::remove(target);
    copy_all(*open_draft());
    flip_byte(draft_path(), kBlockBytes);
    const auto draft = open_draft();
    EXPECT_TRUE(lacking(*draft).empty() && draft->needs_check());
    EXPECT_THROW(checks_early ? draft->check() : draft->commit(), Error);
    draft->repair();
    EXPECT_EQ(lacking(*draft), std::vector{BlockIndex{1}});
    finish(*draft);
  }
}

TEST_F(Drafts, AFileThatIsCutShortKeepsItsFirstBlocks) {
  publish_file(4);
  copy_all(*open_draft());
  fs::resize_file(draft_path(), 2 * kBlockBytes + 1);
  const auto draft = open_draft();
  EXPECT_EQ(lacking(*draft), (std::vector{BlockIndex{2}, BlockIndex{3}}));
  finish(*draft);
}

TEST_F(Drafts, WhatNobodyTouchedIsNotReadAgainAndItsFingerprintIsKnown) {
  make_tree(source, 1, 40, 8 * kBlockBytes);
  publish();
  const auto draft = open_draft();
  if (draft->needs_check()) GTEST_SKIP() << "the temporary folder is not on a local disk";
  copy_all(*draft);
  draft->checkpoint();
  EXPECT_FALSE(draft->needs_check());
  finish(*draft);
  EXPECT_EQ(draft->verified().value().fingerprint,
            store::fingerprint(store::Tree(store::open_root(target), manifest->file_table())).digest);
}

TEST_F(Drafts, AnotherWriterIsSeenThoughItsTimesAreOverwritten) {
  put_file(source, Bytes(10));
  const File ours(source, O_WRONLY);
  const store::WriterWatch watch(ours);
  ours.write_at(0, Bytes{1});
  ours.duplicate().close();
  std::ignore = read_file_if_present(source);
  EXPECT_FALSE(watch.saw_writer());
  flip_byte(source, 5);
  ours.write_at(0, Bytes{2});
  EXPECT_TRUE(watch.saw_writer());
}

TEST_F(Drafts, AFileThatAnotherWriterStillHasOpenIsReadAgain) {
  publish_file(2);
  const auto draft = open_draft();
  const File other(draft_path(), O_WRONLY);
  EXPECT_EQ(store::has_writer(File(draft_path(), O_RDONLY)), true);
  copy_block(*draft, BlockIndex{0});
  other.write_at(0, Bytes(8));
  EXPECT_EQ(finish_despite_damage(*draft), 1);
}

// One thing that somebody else might do to a draft.
void tamper(const Path& root, Rng& rng) {
  std::vector<Path> paths{root};
  if (fs::is_directory(root)) paths.insert(paths.end(), fs::recursive_directory_iterator(root), {});
  std::ranges::sort(paths);
  const Path path = paths[rng.below(paths.size())];
  const fs::file_status status = fs::symlink_status(path);
  const std::uint64_t size = fs::is_regular_file(status) ? fs::file_size(path) : 0;
  const std::uint64_t how = rng.below(8);
  if (how < 3 && size > 0) {
    flip_byte(path, static_cast<std::streamoff>(rng.below(size)));
  } else if (how == 3 && fs::is_regular_file(status)) {
    fs::resize_file(path, rng.below(2 * size + 2));
  } else if (how == 4 && !fs::is_symlink(status)) {
    fs::permissions(path, fs::perms{04777});
  } else if (how == 5 && fs::is_directory(status)) {
    put_file(path / "stray", Bytes{1});
  } else if (how == 6) {
    fs::remove_all(path);
    put_file(path, rng.bytes(size));
  } else {
    fs::remove_all(rng.below(8) == 0 ? root.parent_path() : path);
  }
}

TEST_F(Drafts, WhateverOthersDoAtWhateverTimeTheCopyIsRight) {
  int repairs = 0;
  for (std::uint64_t seed = 0; seed < 160 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Rng rng(seed);
    source = folder / ("source" + std::to_string(seed));
    target = source.native() + ".copy";
    Bytes content = rng.bytes(6 * kBlockBytes);
    std::fill_n(&content[kBlockBytes], 2 * kBlockBytes, 0);
    seed % 4 == 0 ? put_file(source, content) : make_tree(source, seed, 10, 6 * kBlockBytes);
    publish();
    const auto place = seed % 4 == 1 ? DraftFolder::Place::kInside : DraftFolder::Place::kBeside;
    if (place == DraftFolder::Place::kInside) fs::create_directory(target);

    auto draft = open_draft(place);
    const std::vector<BlockIndex> blocks = lacking(*draft);
    for (const BlockIndex block : rng.sample(blocks, 1 + rng.below(blocks.size()))) copy_block(*draft, block);
    if (rng.below(3) == 0) draft.reset();
    // Longer than a tick of the clock that stamps files.
    std::this_thread::sleep_for(std::chrono::milliseconds(11));
    tamper(draft_path(place), rng);
    if (!draft) draft = open_draft(place);
    repairs += finish_despite_damage(*draft);
  }
  EXPECT_GT(repairs, 60);
}

TEST_F(Drafts, ADraftIsNotMadeAgainUnderAnotherParent) {
  publish_file(2);
  fs::create_directory(folder / "mount");
  target = folder / "mount/copy";
  const auto draft = open_draft();
  fs::rename(folder / "mount", folder / "unmounted");
  fs::create_directory(folder / "mount");
  EXPECT_THROW(draft->checkpoint(), Error);
  EXPECT_THROW(draft->repair(), Error);
  EXPECT_TRUE(fs::is_empty(folder / "mount"));
}

TEST_F(Drafts, AFolderThatIsFilledIsNeverOpenedWiderAndKeepsWhatAppearsInIt) {
  fs::create_directories(source / "closed");
  put_file(source / "file", Bytes(9, 9));
  fs::permissions(source / "closed", fs::perms{0500});
  fs::permissions(source, fs::perms{0750});
  publish();
  fs::create_directory(target);
  fs::permissions(target, fs::perms{0707});
  {
    const auto draft = open_draft(DraftFolder::Place::kInside);
    copy_all(*draft);
    put_file(target / "file", Bytes{1});
    EXPECT_THROW(draft->commit(), Error);
  }
  EXPECT_EQ(read_file_if_present(target / "file"), Bytes{1});
  fs::remove(target / "file");
  open_draft(DraftFolder::Place::kInside)->commit();
  EXPECT_EQ(fs::status(target).permissions(), fs::perms{0700});
  fs::permissions(target, fs::perms{0750});
  EXPECT_EQ(describe_tree(target), describe_tree(source));
}

TEST_F(Drafts, AFolderKeepsItsStickyBit) {
  fs::create_directories(source / "tmp");
  for (const Path& path : {source, source / "tmp"}) fs::permissions(path, fs::perms{01777});
  publish();
  finish(*open_draft());
  EXPECT_EQ(fs::status(target / "tmp").permissions(), fs::perms{01777});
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
