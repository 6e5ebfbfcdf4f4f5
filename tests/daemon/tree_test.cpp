#include <fcntl.h>

#include "daemon/store/compare.hpp"
#include "daemon/store/erase.hpp"
#include "tests/daemon/published_tree.hpp"

namespace freshet::test {
namespace {

namespace fs = std::filesystem;
using store::Difference;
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
    return store::compare(store::Tree(store::open_root(source), manifest->file_table()), *manifest)
        .differences;
  }

  // Reads every block as a seed would, and returns the names that it withdraws.
  std::vector<std::string> withdrawn(store::ChangeTime good_at) {
    const auto served = std::make_shared<store::ServedTree>(tree, good_at);
    const auto blocks = open_block_store(*manifest, served, backend, 0);
    for (std::uint64_t i = 0; i < manifest->geometry().blocks(); ++i) {
      blocks->load(std::array{BlockIndex{i}}, store::Use::kOnce);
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

TEST_F(Trees, AFolderThatBecomesASymlinkIsNotFollowed) {
  fs::rename(source / "folder", folder / "moved");
  fs::create_directory_symlink(folder / "moved", source / "folder");
  Bytes block(kBlockBytes);
  EXPECT_EQ(tree->read(0, block), std::vector{share::find_entry(tree->table(), "folder/c").value()});
}

TEST_F(Trees, ASeedNamesWhatIsRemovedOrCutShort) {
  constexpr auto kNever = store::ChangeTime::max();
  EXPECT_TRUE(withdrawn(kNever).empty());
  fs::remove(source / "b");
  fs::resize_file(source / "large", kBlockBytes);
  EXPECT_EQ(withdrawn(kNever), (std::vector<std::string>{"b", "large"}));
}

TEST_F(Trees, ASurveySkipsPipesAndTheStateFolderAndSaysSo) {
  ASSERT_EQ(mkfifo((source / "pipe").c_str(), 0600), 0);
  const File root = store::open_root(source);
  const store::Survey found = store::survey(root, source / "folder");
  EXPECT_TRUE(differences().empty());
  EXPECT_THROW(store::survey(root, source), Error);
  EXPECT_EQ(found.skipped.size(), 2U);
  EXPECT_EQ(found.table.size(), 5U);
  EXPECT_EQ(found.fingerprint, store::fingerprint(root, source / "folder"));
  fs::rename(source / "a", source / "z");
  EXPECT_NE(found.fingerprint, store::fingerprint(root, source / "folder"));
}

TEST_F(Trees, APathPastTheLimitIsRefused) {
  const std::string name(255, 'n');
  std::optional<File> deepest(store::open_root(source));
  for (int depth = 1; depth <= 17; ++depth) {
    EXPECT_NO_THROW(store::survey(tree->root())) << depth;
    ASSERT_EQ(mkdirat(deepest->descriptor(), name.c_str(), 0700), 0);
    deepest.emplace(deepest->open_within(name, O_RDONLY | O_DIRECTORY));
  }
  EXPECT_THROW(store::survey(tree->root()), Error);
  store::remove_tree(tree->root(), name);
}

TEST(Erase, TakesWhatIsListedAndFollowsNoSymlink) {
  const lab::TemporaryFolder folder;
  for (const char* name : {"root/locked", "root/moved", "root/shared", "outside"})
    fs::create_directories(folder / name);
  for (const char* name : {"root/locked/a", "root/moved/a", "root/shared/a", "root/gone", "outside/a"})
    put_file(folder / name, Bytes{1});
  fs::create_directory_symlink(folder / "outside", folder / "root/link");
  fs::permissions(folder / "root/locked", fs::perms::owner_read | fs::perms::owner_exec);
  const share::FileTable table = store::survey(store::open_root(folder / "root")).table;

  fs::remove(folder / "root/gone");
  fs::remove_all(folder / "root/moved");
  fs::create_directory_symlink(folder / "outside", folder / "root/moved");
  put_file(folder / "root/shared/mine", Bytes{2});
  store::erase_listed(folder / "root", table);
  std::set<std::string> left;
  for (const auto& entry : fs::recursive_directory_iterator(folder.path()))
    left.insert(entry.path().lexically_relative(folder.path()));
  EXPECT_EQ(left, (std::set<std::string>{"outside", "outside/a", "root", "root/moved", "root/shared",
                                         "root/shared/mine"}));
}

}  // namespace
}  // namespace freshet::test
