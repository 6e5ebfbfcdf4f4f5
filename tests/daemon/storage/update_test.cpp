// Downloads that start from an older version, replace one, or take only some files.
#include "daemon/base/text.hpp"
#include "daemon/session/file_shares.hpp"
#include "daemon/storage/download/reuse.hpp"
#include "daemon/storage/scan/compare.hpp"
#include "tests/daemon/first_version.hpp"
#include "tests/daemon/storage/published_tree.hpp"

namespace freshet::test {
namespace {

namespace fs = std::filesystem;
using storage::Existing;

class Updates : public PublishedTree {
 protected:
  static void copy_tree(const Path& from, const Path& to) {
    fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  }

  static std::vector<Path> files_in(const Path& root) {
    std::vector<Path> files;
    for (const auto& [name, text] : describe_tree(root)) {
      if (text.starts_with("file")) files.emplace_back(name);
    }
    return files;
  }

  void make_files(const Path& root) const {
    fs::create_directory(root);
    for (const char* name : {"a", "b", "c"}) put_file(root / name, Rng(*name).bytes(5 * kBlockBytes + 100));
  }

  std::unique_ptr<storage::PartialDownload> open_update(Existing existing = Existing::kReplace) {
    const Path old = existing == Existing::kRefuse ? Path(folder / "old") : target;
    auto partial = std::make_unique<storage::PartialDownload>(
        std::make_shared<storage::PartFolder>(target), *manifest, state, std::stop_token(), existing,
        storage::find_unchanged_files(
            old, *manifest, existing == Existing::kRefuse ? storage::Modes::kSame : storage::Modes::kAny));
    storage::reuse(old, *manifest, *partial);
    return partial;
  }

  void write_chosen(storage::PartialDownload& partial) const {
    for (const BlockIndex block : lacking(partial)) {
      if (!manifest->selection()->skipped.contains(block)) copy_block(partial, block);
    }
  }

  [[nodiscard]] std::vector<storage::Difference> differences() const {
    return storage::compare(storage::Tree(storage::open_root(target), manifest->file_table()), *manifest);
  }

  [[nodiscard]] Path set_aside() const {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder.path())) {
      if (entry.path().filename().native().starts_with(".freshet-replaced-")) return entry.path();
    }
    return {};
  }

  // Returns the files that it has left as they were.
  std::vector<Path> edit_source(Rng& rng) const {
    std::vector<Path> kept;
    for (const Path& name : files_in(source)) {
      const Path path = source / name;
      const std::uint64_t choice = rng.below(12);
      if (choice < 3) fs::remove(path);
      if (choice == 0) put_file(path, rng.bytes(1 + rng.below(4 * kBlockBytes)));
      if (choice == 1) make_files(path);
      if (choice == 2) fs::create_symlink("elsewhere", path);
      if (choice == 3) fs::permissions(path, fs::perms{0640});
      if (choice == 4) fs::create_hard_link(path, path.native() + "~");
      if (choice >= 3) kept.push_back(name);
    }
    return kept;
  }
};

TEST_F(Updates, TimesAndHardLinksArrive) {
  make_tree(source, 1, 40, 9000);
  fs::create_hard_link(source / files_in(source).front(), source / "empty folder/another name");
  fs::last_write_time(source / "empty file", fs::file_time_type::clock::now() - std::chrono::years(80));
  publish();
  for (const auto place : {storage::PartFolder::Place::kBeside, storage::PartFolder::Place::kInside}) {
    if (place == storage::PartFolder::Place::kInside) fs::create_directory(target = folder / "filled");
    finish(*open_partial(place));
    EXPECT_EQ(describe_times_and_links(target), describe_times_and_links(source));
    EXPECT_TRUE(differences().empty());
  }
}

TEST_F(Updates, ASeparateFileDoesForAHardLinkOnlyWithTheSameBytes) {
  make_files(source);
  fs::create_hard_link(source / "a", source / "d");
  publish();
  copy_tree(source, target);
  EXPECT_TRUE(differences().empty());
  flip_byte(target / "d", 700);
  EXPECT_EQ(differences(), (std::vector<storage::Difference>{{"d", storage::Difference::Kind::kContent}}));
}

TEST_F(Updates, AnyEditedTreeIsMatchedAndUnchangedFilesKeepTheirInodes) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    Rng rng(seed);
    source = folder / fmt::format("source{}", seed);
    target = folder / fmt::format("target{}", seed);
    make_tree(source, seed, 30, 9000);
    copy_tree(source, target);
    std::map<Path, std::uint64_t> inodes;
    for (const Path& name : edit_source(rng)) inodes[name] = inode_of(target / name);
    put_file(target / "empty folder/not ours", Bytes{1});
    publish();
    const auto partial = open_update();
    write_chosen(*partial);
    partial->commit();
    for (const auto& [name, inode] : inodes) EXPECT_EQ(inode_of(target / name), inode) << name;
    const auto time = fs::last_write_time(target / "empty folder");
    EXPECT_TRUE(fs::remove(target / "empty folder/not ours"));
    fs::last_write_time(target / "empty folder", time);
    EXPECT_EQ(describe_tree(target), describe_tree(source));
    EXPECT_EQ(describe_times_and_links(target), describe_times_and_links(source));
  }
}

TEST_F(Updates, UnchangedFilesCostNoBlockThoughTheirNeighboursMove) {
  make_files(target);
  copy_tree(target, source);
  put_file(source / "0", Bytes(7, 1));
  publish();
  const auto partial = open_update();
  EXPECT_EQ(lacking(*partial), std::vector{BlockIndex{0}});
  finish(*partial);
}

TEST_F(Updates, DataIsFoundAtAnyOffsetEvenAfterMuchThatIsNew) {
  for (const std::size_t shift : {1, 8, 619, 621, 100'003}) {
    SCOPED_TRACE(shift);
    const Bytes common = Rng(1).bytes(40 * kBlockBytes);
    Bytes before = Rng(2).bytes(3000 * kBlockBytes + 5);
    Bytes after = Rng(3).bytes(shift);
    append(before, common);
    append(after, common);
    put_file(target, before);
    put_file(source, after);
    publish();
    const auto partial = open_update();
    EXPECT_EQ(lacking(*partial).size(), ceil_div(shift, kBlockBytes));
    finish(*partial);
  }
}

TEST_F(Updates, AnOlderReleaseIsNeverWrittenEvenIfItChangesMeanwhile) {
  const Path old = folder / "old";
  make_files(old);
  copy_tree(old, source);
  flip_byte(source / "b", 0);
  publish();
  const auto partial = open_update(Existing::kRefuse);
  flip_byte(old / "a", 5 * kBlockBytes + 50);  // In the block that is still to come.
  const auto changed = describe_tree(old);
  write_chosen(*partial);
  EXPECT_THROW(partial->commit(), Error);
  ASSERT_TRUE(partial->is_damaged());
  partial->repair();
  finish(*partial);
  EXPECT_EQ(describe_tree(old), changed);
  EXPECT_EQ(inode_of(target / "c"), inode_of(old / "c"));
  EXPECT_NE(inode_of(target / "a"), inode_of(old / "a"));
}

TEST_F(Updates, OneThatIsResumedAsAPlainFetchLetsGoOfTheOldFiles) {
  const Path old = folder / "old";
  make_files(old);
  copy_tree(old, source);
  put_file(source / "d", Rng(4).bytes(3 * kBlockBytes));
  publish();
  open_update(Existing::kRefuse).reset();
  finish(*open_partial());
  EXPECT_NE(inode_of(target / "a"), inode_of(old / "a"));
}

TEST_F(Updates, ASnapshotMadeOfHardLinksKeepsItsModes) {
  make_files(source);
  copy_tree(source, target);
  fs::create_hard_link(target / "a", folder / "snapshot");
  fs::permissions(source / "a", fs::perms{0755});
  publish();
  finish(*open_update());
  EXPECT_EQ(fs::status(folder / "snapshot").permissions(), fs::perms{0644});
}

TEST_F(Updates, MendingKeepsWhatItReplaces) {
  make_files(source);
  publish();
  copy_tree(source, target);
  flip_byte(target / "a", 9);
  fs::remove(target / "c");
  make_files(target / "c");
  auto replaced = describe_tree(target);
  EXPECT_THROW(storage::require_replaceable(target, *manifest->file_table()), Error);
  finish(*open_update(Existing::kSetAside));
  auto kept = describe_tree(set_aside());
  for (const char* name : {"", "b"}) {
    replaced.erase(name);
  }
  kept.erase("");
  EXPECT_EQ(kept, replaced);
}

TEST_F(Updates, ASymlinkInTheTargetIsNeverFollowed) {
  fs::create_directory(source);
  make_files(source / "sub");
  publish();
  const Path outside = folder / "outside";
  make_files(outside);
  flip_byte(outside / "a", 1);
  const auto before = describe_times_and_links(outside);
  fs::create_directory(target);
  fs::create_directory_symlink(outside, target / "sub");
  finish(*open_update());
  EXPECT_EQ(describe_times_and_links(outside), before);
}

TEST_F(Updates, AnyChoiceOfFilesArrivesAcrossARestartAndCanBeVerified) {
  make_tree(source, 5, 60, 9000);
  for (const std::string digit : {"1", "3", "7"}) {
    SCOPED_TRACE(digit);
    target = folder / digit;
    publish();
    manifest->choose_files(manifest::FileFilter(std::array{manifest::FilterRule{true, "*" + digit}}));
    write_chosen(*open_partial());
    const auto partial = open_partial();
    for (const BlockIndex block : lacking(*partial))
      EXPECT_TRUE(manifest->selection()->skipped.contains(block) ||
                  manifest->selection()->mixed.contains(block));
    write_chosen(*partial);
    partial->commit();
    std::vector<Path> chosen = files_in(source);
    std::erase_if(chosen, [&](const Path& name) { return !name.native().ends_with(digit); });
    ASSERT_EQ(files_in(target), chosen);
    EXPECT_TRUE(std::ranges::includes(describe_tree(source), describe_tree(target)));
    EXPECT_TRUE(differences().empty());
    const Path first =
        *std::ranges::find_if(chosen, [&](const Path& name) { return fs::file_size(target / name) > 0; });
    fs::permissions(target / first, fs::perms::owner_write, fs::perm_options::add);
    flip_byte(target / first, 0);
    EXPECT_EQ(differences(),
              (std::vector<storage::Difference>{{first, storage::Difference::Kind::kContent}}));
  }
}

class FirstVersion : public Updates {
 protected:
  void SetUp() override {
    make_files(source);
    const auto table =
        std::make_shared<manifest::FileTable>(storage::scan_source(storage::open_root(source)).table);
    tree = std::make_shared<storage::Tree>(storage::open_root(source), table);
    manifest = manifest::Manifest::whole(publish_first_version(
        *table, 20,
        [this](std::uint64_t offset, MutableBytes out) { std::ignore = tree->read(offset, out); }));
  }
};

TEST_F(FirstVersion, ItIsFetchedAndUpdated) {
  finish(*open_partial());
  const std::uint64_t inode = inode_of(target / "a");
  flip_byte(target / "b", 5 * kBlockBytes + 1);
  EXPECT_EQ(differences(), (std::vector<storage::Difference>{{"b", storage::Difference::Kind::kContent}}));
  const auto partial = open_update();
  EXPECT_EQ(lacking(*partial).size(), 1U);
  finish(*partial);
  EXPECT_EQ(inode_of(target / "a"), inode);
}

TEST_F(FirstVersion, ItsSeedKeepsItsLinkUntilItsBytesChange) {
  state.save_seed(source, {{}, {7}, manifest});
  WorkerPool workers(1);
  const auto seed = [&] {
    return session::prepare_seed(storage::open_root(source), {{.block_words = 20}}, state, backend, workers);
  };
  fs::last_write_time(source / "a", fs::file_time_type::clock::now() - std::chrono::hours(1));
  const session::ShareSettings kept = seed();
  EXPECT_EQ(kept.ticket, (manifest::Ticket{manifest->content_id(), {7}}));
  const auto store = kept.open_store(*kept.manifest, backend, {}).store;
  EXPECT_NE(store->load(std::array{BlockIndex{7}}, storage::Use::kOnce).front(), nullptr);
  flip_byte(source / "b", 3);
  EXPECT_EQ(seed().manifest->header().version, manifest::kManifestVersion);
}

}  // namespace
}  // namespace freshet::test
