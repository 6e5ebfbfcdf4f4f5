#include <fcntl.h>

#include "daemon/storage/scan/compare.hpp"
#include "daemon/storage/scan/erase.hpp"
#include "tests/daemon/storage/published_tree.hpp"

namespace freshet::test {
namespace {

namespace fs = std::filesystem;
using storage::Difference;
using Kind = Difference::Kind;

class Trees : public PublishedTree {
 protected:
  // Three small files in the first block, and a large one whose middle is zero.
  void SetUp() override {
    fs::create_directories(source / "folder");
    for (const char* name : {"a", "b", "folder/c"}) put_file(source / name, Rng(*name).bytes(100));
    Bytes large = Rng(1).bytes(4 * kBlockBytes);
    std::fill_n(&large[kBlockBytes], 2 * kBlockBytes, 0);
    put_file(source / "large", large);
    fs::create_symlink("a", source / "link");
    publish();
  }

  [[nodiscard]] std::vector<Difference> differences() const {
    return storage::compare(storage::Tree(storage::open_root(source), manifest->file_table()), *manifest);
  }

  // Reads every block as a seed would, and returns the names that it withdraws.
  std::vector<std::string> withdrawn(storage::ChangeTime good_at) {
    const auto served = std::make_shared<storage::ServedTree>(tree, good_at);
    const auto blocks = open_block_store(*manifest, served, backend, 0);
    for (std::uint64_t i = 0; i < manifest->geometry().blocks(); ++i) {
      blocks->load(std::array{BlockIndex{i}}, storage::Use::kOnce);
    }
    std::vector<std::string> names;
    for (const std::uint32_t entry : served->changed_files()) names.push_back(tree->table()[entry].path);
    return names;
  }
};

TEST_F(Trees, AComparisonNamesTheOneSmallFileOfABlockThatDiffers) {
  EXPECT_TRUE(differences().empty());
  flip_byte(source / "b", 99);
  EXPECT_EQ(differences(), (std::vector<Difference>{{"b", Kind::kContent}}));
}

TEST_F(Trees, AComparisonSeesDataWhereAHoleBelongs) {
  flip_byte(source / "large", 2 * kBlockBytes);
  EXPECT_EQ(differences(), (std::vector<Difference>{{"large", Kind::kContent}}));
}

TEST_F(Trees, AComparisonTellsEveryKindOfDifference) {
  fs::permissions(source / "a", fs::perms{0700});
  fs::resize_file(source / "b", 101);
  put_file(source / "extra", {});
  fs::remove_all(source / "folder");
  put_file(source / "folder", {});
  fs::remove(source / "link");
  fs::create_symlink("b", source / "link");
  EXPECT_EQ(differences(), (std::vector<Difference>{{"a", Kind::kPermissions},
                                                    {"b", Kind::kSize},
                                                    {"extra", Kind::kExtra},
                                                    {"folder", Kind::kKind},
                                                    {"folder/c", Kind::kMissing},
                                                    {"link", Kind::kLinkTarget}}));
}

TEST_F(Trees, AComparisonReportsSetIdAndStickyBitsThatTheShareLacks) {
  fs::permissions(source / "a", fs::perms::set_uid, fs::perm_options::add);
  fs::permissions(source / "b", fs::perms::set_gid, fs::perm_options::add);
  for (const fs::perms bit : {fs::perms::set_gid, fs::perms::sticky_bit}) {
    fs::permissions(source / "folder", bit, fs::perm_options::add);
    EXPECT_EQ(differences(),
              (std::vector<Difference>{
                  {"a", Kind::kPermissions}, {"b", Kind::kPermissions}, {"folder", Kind::kPermissions}}));
    fs::permissions(source / "folder", bit, fs::perm_options::remove);
  }
}

TEST_F(Trees, TheGroupBitOfATeamsFolderAndANarrowerTopFolderAreNoDifference) {
  fs::permissions(source, fs::perms{0700});
  for (const Path& path : {folder.path(), source, source / "folder"})
    fs::permissions(path, fs::perms::set_gid, fs::perm_options::add);
  EXPECT_TRUE(differences().empty());
  fs::permissions(source, fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(differences(), (std::vector<Difference>{{"", Kind::kPermissions}}));
}

TEST_F(Trees, AFingerprintIgnoresNamesBesideTheSharesOwn) {
  const Digest before = storage::fingerprint(*tree).digest;
  EXPECT_EQ(before, storage::scan_source(tree->root()).fingerprint.digest);
  put_file(source / "folder/notes", {});
  EXPECT_EQ(storage::fingerprint(*tree).digest, before);
  fs::remove(source / "folder/c");
  EXPECT_NE(storage::fingerprint(*tree).digest, before);
}

TEST_F(Trees, AFolderThatBecomesASymlinkIsNotFollowed) {
  fs::rename(source / "folder", folder / "moved");
  fs::create_directory_symlink(folder / "moved", source / "folder");
  Bytes block(kBlockBytes);
  EXPECT_EQ(tree->read(0, block), std::vector{manifest::find_entry(tree->table(), "folder/c").value()});
}

TEST_F(Trees, ASeedNamesWhatIsRemovedOrCutShort) {
  constexpr auto kNever = storage::ChangeTime::max();
  EXPECT_TRUE(withdrawn(kNever).empty());
  fs::remove(source / "b");
  fs::resize_file(source / "large", kBlockBytes);
  EXPECT_EQ(withdrawn(kNever), (std::vector<std::string>{"b", "large"}));
}

TEST_F(Trees, AScanSkipsPipesAndTheStateFolderAndSaysSo) {
  ASSERT_EQ(mkfifo((source / "pipe").c_str(), 0600), 0);
  const File root = storage::open_root(source);
  const storage::SourceScan found = storage::scan_source(root, source / "folder");
  EXPECT_TRUE(differences().empty());
  EXPECT_THROW(storage::scan_source(root, source), Error);
  EXPECT_EQ(found.skipped.size(), 2U);
  EXPECT_EQ(found.table.size(), 5U);
  EXPECT_EQ(found.fingerprint.digest,
            storage::scan_fingerprint(root, source / "folder", {storage::Follow::kNone}));
  fs::rename(source / "a", source / "z");
  EXPECT_NE(found.fingerprint.digest,
            storage::scan_fingerprint(root, source / "folder", {storage::Follow::kNone}));
}

TEST_F(Trees, APathPastTheLimitIsRefused) {
  const std::string name(255, 'n');
  std::optional<File> deepest(storage::open_root(source));
  for (int depth = 1; depth <= 17; ++depth) {
    EXPECT_NO_THROW(storage::scan_source(tree->root())) << depth;
    ASSERT_EQ(mkdirat(deepest->descriptor(), name.c_str(), 0700), 0);
    deepest.emplace(deepest->open_within(name, O_RDONLY | O_DIRECTORY));
  }
  EXPECT_THROW(storage::scan_source(tree->root()), Error);
  storage::remove_tree(tree->root(), name);
}

class Erase : public PublishedTree {
 protected:
  std::set<std::string> erase() {
    storage::erase_verified(source, *manifest);
    std::set<std::string> left;
    for (const auto& entry : fs::recursive_directory_iterator(folder.path()))
      left.insert(entry.path().lexically_relative(folder.path()));
    left.erase("state");
    return left;
  }
};

TEST_F(Erase, TakesWhatIsListedAndFollowsNoSymlink) {
  for (const char* name : {"source/locked", "source/moved", "source/shared", "outside"})
    fs::create_directories(folder / name);
  for (const char* name :
       {"source/locked/a", "source/moved/a", "source/shared/a", "source/gone", "outside/a"})
    put_file(folder / name, Bytes{1});
  fs::create_directory_symlink(folder / "outside", source / "link");
  fs::create_hard_link(source / "shared/a", source / "twin");
  fs::permissions(source / "locked", fs::perms::owner_read | fs::perms::owner_exec);
  publish();

  fs::remove(source / "gone");
  fs::remove_all(source / "moved");
  fs::create_directory_symlink(folder / "outside", source / "moved");
  put_file(source / "shared/mine", Bytes{2});
  EXPECT_EQ(erase(), (std::set<std::string>{"outside", "outside/a", "source", "source/moved", "source/shared",
                                            "source/shared/mine"}));
}

TEST_F(Erase, KeepsWhateverHasTakenASharedNamesPlace) {
  fs::create_directory(source);
  for (const char* name : {"edited", "grown", "same", "same large", "edited large"})
    put_file(source / name,
             Rng(*name).bytes(std::string_view(name).ends_with("large") ? 3 * kBlockBytes : 50));
  fs::create_symlink("same", source / "link");
  publish();
  flip_byte(source / "edited", 7);
  flip_byte(source / "edited large", kBlockBytes);
  fs::resize_file(source / "grown", 51);
  fs::remove(source / "link");
  fs::create_symlink("edited", source / "link");
  EXPECT_EQ(erase(), (std::set<std::string>{"source", "source/edited", "source/edited large", "source/grown",
                                            "source/link"}));
}

TEST_F(Erase, KeepsASingleFileThatDiffersInOneByte) {
  put_file(source, Rng(1).bytes(3 * kBlockBytes));
  publish();
  flip_byte(source, 5);
  EXPECT_EQ(erase(), std::set<std::string>{"source"});
  flip_byte(source, 5);
  EXPECT_TRUE(erase().empty());
}

}  // namespace
}  // namespace freshet::test
