#include <thread>

#include <fcntl.h>
#include <unistd.h>

#include "daemon/storage/download/reuse.hpp"
#include "tests/daemon/storage/published_tree.hpp"

namespace freshet::test {
namespace {

namespace fs = std::filesystem;
using storage::PartFolder;

class PartialDownloads : public PublishedTree {
 protected:
  void publish_file(std::size_t blocks, std::uint64_t seed = 1) {
    put_file(source, Rng(seed).bytes(blocks * kBlockBytes - 7));
    publish();
  }

  [[nodiscard]] Path partial_path(PartFolder::Place place = PartFolder::Place::kBeside) const {
    for (const Path& path : fs::directory_iterator(PartFolder::path_for(target, place))) {
      if (path.filename() != "lock") return path;
    }
    return {};
  }

  void copy_all(storage::PartialDownload& partial) const {
    for (const BlockIndex block : lacking(partial)) copy_block(partial, block);
  }

  // As a session does: writes what is lacking and commits, with a repair after each damage. Returns the
  // repairs.
  int finish_despite_damage(storage::PartialDownload& partial) const {
    for (int repairs = 0; repairs < 3; ++repairs) {
      try {
        finish(partial);
        return repairs;
      } catch (const Error& error) {
        EXPECT_TRUE(partial.is_damaged()) << error.what();
        EXPECT_TRUE(storage::is_vacant(target));
        partial.repair();
      }
    }
    ADD_FAILURE() << "repairs do not end";
    return -1;
  }
};

TEST_F(PartialDownloads, AnyTreeArrivesEqualAndOnlyWhenCommitted) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    source = folder / ("source" + std::to_string(seed));
    target = source.native() + ".copy";
    make_tree(source, seed, 40, 8 * kBlockBytes);
    publish();
    const auto partial = open_partial();
    copy_block(*partial, lacking(*partial).back());
    EXPECT_FALSE(fs::exists(target));
    finish(*partial);
    EXPECT_FALSE(fs::exists(PartFolder::path_for(target)));
  }
}

TEST_F(PartialDownloads, ThreadsMayWriteAtOnceAndNoneIsTakenForAnotherProgram) {
  make_tree(source, 3, 60, 30 * kBlockBytes);
  publish();
  const auto partial = open_partial();
  const std::vector<BlockIndex> blocks = lacking(*partial);
  {
    std::array<std::jthread, 4> writers;
    for (std::size_t first = 0; first < writers.size(); ++first) {
      writers[first] = std::jthread([&, first] {
        for (std::size_t i = first; i < blocks.size(); i += 3) copy_block(*partial, blocks[i]);
      });
    }
    partial->checkpoint();
  }
  EXPECT_TRUE(lacking(*partial).empty());
  EXPECT_FALSE(partial->needs_check());
  finish(*partial);
}

TEST_F(PartialDownloads, ACopyWhoseFilesWereClosedIsOpenedAgainUnlessItWasReplaced) {
  publish_file(3);
  std::vector<std::unique_ptr<storage::PartialDownload>> copies;
  for (int i = 0; i < 70; ++i) {
    target = folder / ("copy" + std::to_string(i));
    finish(*copies.emplace_back(open_partial()));
  }
  EXPECT_FALSE(copies[0]->has_open_files());
  Bytes bytes(kBlockBytes);
  EXPECT_TRUE(copies[0]->read(0, bytes));
  EXPECT_EQ(bytes, Rng(1).bytes(kBlockBytes));
  fs::rename(folder / "copy2", folder / "copy1");
  EXPECT_FALSE(copies[1]->read(0, bytes));
  EXPECT_FALSE(copies[2]->read(0, bytes));
}

TEST_F(PartialDownloads, AFolderMayBeEmptyOrClosedToItsOwner) {
  fs::create_directory(source);
  publish();
  finish(*open_partial());

  target = folder / "closed";
  fs::create_directory(source / "inner");
  put_file(source / "inner/file", Bytes(9, 9));
  for (const Path& path : {source / "inner/file", source / "inner", source})
    fs::permissions(path, fs::perms{0500});
  publish();
  finish(*open_partial());
}

TEST_F(PartialDownloads, AnEmptyDownloadLeavesNothingAndAdmitsNoSecondWriter) {
  publish_file(2);
  {
    const auto partial = open_partial();
    EXPECT_THROW(PartFolder{target}, Error);
  }
  EXPECT_FALSE(fs::exists(PartFolder::path_for(target)));
}

TEST_F(PartialDownloads, ADownloadFolderOfAnotherUserIsRefused) {
  fs::create_directory(PartFolder::path_for(target));
  if (chown(PartFolder::path_for(target).c_str(), geteuid() + 1, getegid()) != 0) GTEST_SKIP() << "not root";
  EXPECT_THROW(PartFolder{target}, Error);
}

TEST_F(PartialDownloads, WhatAppearsMeanwhileIsKeptAndSoIsTheProgress) {
  publish_file(3);
  {
    const auto partial = open_partial();
    for (const BlockIndex block : lacking(*partial)) copy_block(*partial, block);
    put_file(target, Bytes{9});
    EXPECT_THROW(partial->commit(), Error);
  }
  EXPECT_EQ(read_file_if_present(target), Bytes{9});
  fs::remove(target);
  const auto partial = open_partial();
  EXPECT_TRUE(lacking(*partial).empty());
  finish(*partial);
}

TEST_F(PartialDownloads, ABlockThatComesAfterTheCommitIsNotWritten) {
  publish_file(2);
  const auto partial = open_partial();
  finish(*partial);
  partial->write(0, std::array{bytes_of("xyz")});
  EXPECT_EQ(describe_tree(target), describe_tree(source));
}

TEST_F(PartialDownloads, OnlyBlocksBeforeTheCheckpointAreOnRecord) {
  publish_file(4);
  const auto partial = open_partial();
  copy_block(*partial, BlockIndex{2});
  EXPECT_FALSE(state.load_checkpoint(target));
  partial->checkpoint();
  copy_block(*partial, BlockIndex{0});
  EXPECT_EQ(state.load_checkpoint(target).value().blocks.bitmap(), Bytes{0b100});
  finish(*partial);
  EXPECT_FALSE(state.load_checkpoint(target));
}

TEST_F(PartialDownloads, ADownloadOfOtherContentIsNotResumed) {
  publish_file(4);
  copy_block(*open_partial(), BlockIndex{1});
  EXPECT_EQ(lacking(*open_partial()).size(), 3U);
  publish_file(4, 2);
  const auto partial = open_partial();
  EXPECT_EQ(lacking(*partial).size(), 4U);
  finish(*partial);
}

TEST_F(PartialDownloads, ACheckpointDoesNotVouchForADownloadThatAnotherStateFolderMade) {
  publish_file(4);
  copy_block(*open_partial(), BlockIndex{1});
  const storage::StateFolder first = std::exchange(state, storage::StateFolder(folder / "other state"));
  copy_block(*open_partial(), BlockIndex{2});
  state = first;
  finish(*open_partial());
}

TEST_F(PartialDownloads, FilesThatWereLostPlantedOrSwappedForLinksAreMadeGood) {
  fs::create_directories(source / "d");
  for (const char* name : {"a", "b", "c", "d/e"}) put_file(source / name, Rng(*name).bytes(2 * kBlockBytes));
  publish();
  {
    const auto partial = open_partial();
    for (const BlockIndex block : lacking(*partial)) copy_block(*partial, block);
  }
  fs::create_directory(folder / "outside");
  fs::remove(partial_path() / "a");
  fs::resize_file(partial_path() / "b", 5);
  fs::remove_all(partial_path() / "d");
  fs::create_directory_symlink(folder / "outside", partial_path() / "d");
  put_file(partial_path() / "stranger", {});
  const auto partial = open_partial();
  EXPECT_EQ(lacking(*partial).size(), 6U);
  finish(*partial);
  EXPECT_TRUE(fs::is_empty(folder / "outside"));
}

TEST_F(PartialDownloads, ABlockThatIsFoundChangedHasItsWholeFileReadAgain) {
  publish_file(4);
  const std::shared_ptr<storage::PartialDownload> partial = open_partial();
  copy_all(*partial);
  partial->checkpoint();
  flip_byte(partial_path(), 3);
  flip_byte(partial_path(), 2 * kBlockBytes);
  const std::array first{BlockIndex{0}};
  EXPECT_THROW(open_block_store(*manifest, partial, backend, 0)->load(first, storage::Use::kOnce), Error);
  EXPECT_THROW(partial->commit(), Error);
  partial->repair();
  EXPECT_EQ(lacking(*partial), (std::vector{BlockIndex{0}, BlockIndex{2}}));
  EXPECT_EQ(state.load_checkpoint(target).value().blocks.bitmap(), Bytes{0b1010});
  finish(*partial);
}

TEST_F(PartialDownloads, ResumedBlocksAreCheckedAfterTheOpenAndAtLatestByTheCommit) {
  publish_file(4);
  for (const bool checks_early : {true, false}) {
    fs::remove(target);
    copy_all(*open_partial());
    flip_byte(partial_path(), kBlockBytes);
    const auto partial = open_partial();
    EXPECT_TRUE(lacking(*partial).empty() && partial->needs_check());
    EXPECT_THROW(checks_early ? partial->check() : partial->commit(), Error);
    partial->repair();
    EXPECT_EQ(lacking(*partial), std::vector{BlockIndex{1}});
    finish(*partial);
  }
}

TEST_F(PartialDownloads, AFileThatIsCutShortKeepsItsFirstBlocks) {
  publish_file(4);
  copy_all(*open_partial());
  fs::resize_file(partial_path(), 2 * kBlockBytes + 1);
  const auto partial = open_partial();
  EXPECT_EQ(lacking(*partial), (std::vector{BlockIndex{2}, BlockIndex{3}}));
  finish(*partial);
}

TEST_F(PartialDownloads, WhatNobodyTouchedIsNotReadAgainAndItsFingerprintIsKnown) {
  make_tree(source, 1, 40, 8 * kBlockBytes);
  publish();
  const auto partial = open_partial();
  if (partial->needs_check()) GTEST_SKIP() << "the temporary folder is not on a local disk";
  copy_all(*partial);
  partial->checkpoint();
  EXPECT_FALSE(partial->needs_check());
  finish(*partial);
  EXPECT_EQ(partial->verified().value().fingerprint,
            storage::fingerprint(storage::Tree(storage::open_root(target), manifest->file_table())).digest);
}

TEST_F(PartialDownloads, AnotherWriterIsSeenThoughItsTimesAreOverwritten) {
  put_file(source, Bytes(10));
  const File ours(source, O_WRONLY);
  const storage::WriterWatch watch(ours);
  ours.write_at(0, Bytes{1});
  ours.duplicate().close();
  std::ignore = read_file_if_present(source);
  EXPECT_FALSE(watch.saw_writer());
  flip_byte(source, 5);
  ours.write_at(0, Bytes{2});
  EXPECT_TRUE(watch.saw_writer());
}

TEST_F(PartialDownloads, AFileThatAnotherWriterStillHasOpenIsReadAgain) {
  publish_file(2);
  const auto partial = open_partial();
  const File other(partial_path(), O_WRONLY);
  EXPECT_EQ(storage::has_writer(File(partial_path(), O_RDONLY)), true);
  copy_block(*partial, BlockIndex{0});
  other.write_at(0, Bytes(8));
  EXPECT_EQ(finish_despite_damage(*partial), 1);
}

// One thing that somebody else might do to a partial download.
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

TEST_F(PartialDownloads, WhateverOthersDoAtWhateverTimeTheCopyIsRight) {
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
    const auto place = seed % 4 == 1 ? PartFolder::Place::kInside : PartFolder::Place::kBeside;
    if (place == PartFolder::Place::kInside) fs::create_directory(target);

    auto partial = open_partial(place);
    const std::vector<BlockIndex> blocks = lacking(*partial);
    for (const BlockIndex block : rng.sample(blocks, 1 + rng.below(blocks.size())))
      copy_block(*partial, block);
    if (rng.below(3) == 0) partial.reset();
    // Longer than a tick of the clock that stamps files.
    std::this_thread::sleep_for(std::chrono::milliseconds(11));
    tamper(partial_path(place), rng);
    if (!partial) partial = open_partial(place);
    repairs += finish_despite_damage(*partial);
  }
  EXPECT_GT(repairs, 60);
}

// Long writes to a large file in a tmpfs go through a mapping.
class DownloadsInMemory : public PartialDownloads {
 protected:
  void SetUp() override {
    fs::create_directory(place_);
    target = place_ / "target";
    put_file(source, content_);
    publish(storage::Follow::kCacheBlobs, 2048);
  }
  void TearDown() override { fs::remove_all(place_); }

  // Every other run, from several threads.
  void write_runs(storage::PartialDownload& partial, std::size_t parity) const {
    const std::size_t run = 8 * manifest->geometry().block_bytes();
    std::array<std::jthread, 3> writers;
    for (std::size_t i = 0; i < writers.size(); ++i) {
      writers.at(i) = std::jthread([&, i] {
        for (std::size_t at = (2 * i + parity) * run; at < content_.size(); at += 2 * writers.size() * run)
          partial.write(at, std::array{ByteView(content_).subspan(at, std::min(run, content_.size() - at))});
      });
    }
  }

 private:
  Path place_ = "/dev/shm" / folder.path().filename();
  Bytes content_ = Rng(1).bytes((std::size_t{33} << 20) + 5);
};

TEST_F(DownloadsInMemory, AreNotTakenForAnotherProgramsWrites) {
  const auto partial = open_partial();
  write_runs(*partial, 0);
  partial->checkpoint();
  write_runs(*partial, 1);
  partial->checkpoint();
  EXPECT_FALSE(partial->needs_check());
  EXPECT_EQ(finish_despite_damage(*partial), 0);
}

TEST_F(DownloadsInMemory, AreRightThoughAnotherProgramChangesOrCutsTheFile) {
  for (const bool cuts : {false, true}) {
    const auto partial = open_partial();
    write_runs(*partial, 0);
    std::this_thread::sleep_for(std::chrono::milliseconds(11));
    cuts ? fs::resize_file(partial_path(), 1000) : flip_byte(partial_path(), 5);
    write_runs(*partial, 1);
    EXPECT_EQ(finish_despite_damage(*partial), 1);
    fs::remove(target);
  }
}

TEST_F(PartialDownloads, ADownloadIsNotMadeAgainUnderAnotherParent) {
  publish_file(2);
  fs::create_directory(folder / "mount");
  target = folder / "mount/copy";
  const auto partial = open_partial();
  fs::rename(folder / "mount", folder / "unmounted");
  fs::create_directory(folder / "mount");
  EXPECT_THROW(partial->checkpoint(), Error);
  EXPECT_THROW(partial->repair(), Error);
  EXPECT_TRUE(fs::is_empty(folder / "mount"));
}

TEST_F(PartialDownloads, AFolderThatIsFilledIsNeverOpenedWiderAndKeepsWhatAppearsInIt) {
  fs::create_directories(source / "closed");
  put_file(source / "file", Bytes(9, 9));
  fs::permissions(source / "closed", fs::perms{0500});
  fs::permissions(source, fs::perms{0750});
  publish();
  fs::create_directory(target);
  fs::permissions(target, fs::perms{0707});
  {
    const auto partial = open_partial(PartFolder::Place::kInside);
    copy_all(*partial);
    put_file(target / "file", Bytes{1});
    EXPECT_THROW(partial->commit(), Error);
  }
  EXPECT_EQ(read_file_if_present(target / "file"), Bytes{1});
  fs::remove(target / "file");
  open_partial(PartFolder::Place::kInside)->commit();
  EXPECT_EQ(fs::status(target).permissions(), fs::perms{0700});
  fs::permissions(target, fs::perms{0750});
  EXPECT_EQ(describe_tree(target), describe_tree(source));
}

TEST_F(PartialDownloads, AFolderKeepsItsStickyBit) {
  fs::create_directories(source / "tmp");
  for (const Path& path : {source, source / "tmp"}) fs::permissions(path, fs::perms{01777});
  publish();
  finish(*open_partial());
  EXPECT_EQ(fs::status(target / "tmp").permissions(), fs::perms{01777});
}

TEST_F(PartialDownloads, ADownloadOfAnOlderVersionIsSalvagedAndItsDataMakesWayForZeros) {
  publish_file(4);
  {
    const auto partial = open_partial();
    for (const BlockIndex block : lacking(*partial)) copy_block(*partial, block);
  }
  Bytes content = read_file_if_present(source).value();
  std::fill_n(&content[kBlockBytes], kBlockBytes + 1, 0);
  put_file(source, content);
  publish();
  EXPECT_TRUE(storage::PartialDownload::needs_salvage(PartFolder(target), manifest->content_id(), state));
  const auto partial = open_partial();
  EXPECT_EQ(lacking(*partial), std::vector{BlockIndex{2}});
  finish(*partial);
}

TEST_F(PartialDownloads, FoldersKeepTheGroupOfATeamsFolder) {
  fs::create_directories(source / "a/b");
  publish();
  fs::permissions(folder.path(), fs::perms::set_gid, fs::perm_options::add);
  open_partial()->commit();
  EXPECT_NE(fs::status(target / "a/b").permissions() & fs::perms::set_gid, fs::perms::none);
}

TEST_F(PartialDownloads, ReuseTakesWhatStayedMovedOrWasCopied) {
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
  const auto partial = open_partial();
  storage::reuse(old, *manifest, *partial);
  EXPECT_EQ(lacking(*partial).size(), 2U);
  finish(*partial);
  EXPECT_EQ(describe_tree(old), before);
}

TEST_F(PartialDownloads, ASmallFileThatGrowsDoesNotSpoilTheReuseOfThoseAfterIt) {
  const Path old = folder / "old";
  fs::create_directory(old);
  for (int i = 100; i < 300; ++i) put_file(old / std::to_string(i), Rng(i).bytes(100));
  fs::copy(old, source);
  put_file(source / "101", Rng(1).bytes(137));
  publish();
  const auto partial = open_partial();
  storage::reuse(old, *manifest, *partial);
  EXPECT_EQ(lacking(*partial).size(), 1U);
  finish(*partial);
}

}  // namespace
}  // namespace freshet::test
