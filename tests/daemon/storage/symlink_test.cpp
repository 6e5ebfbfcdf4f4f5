#include "daemon/manifest/outside_links.hpp"
#include "daemon/storage/scan/compare.hpp"
#include "daemon/storage/scan/erase.hpp"
#include "tests/daemon/storage/published_tree.hpp"

namespace freshet::test {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

class Symlinks : public PublishedTree {
 protected:
  void SetUp() override {
    fs::create_directories(repository / "blobs");
    fs::create_directories(source = repository / "snapshots/1");
    put_file(repository / "blobs/aa", blob);
    put_file(folder / "private", Bytes{1});
  }

  void link(const Path& path, const Path& leads_to) const {
    fs::create_directories((source / path).parent_path());
    fs::create_symlink(leads_to, source / path);
  }

  [[nodiscard]] Names of_kind(manifest::EntryKind kind) const {
    Names names;
    for (const manifest::Entry& entry : tree->table()) {
      if (entry.kind == kind) names.insert(entry.path);
    }
    return names;
  }

  const Path repository = folder / "hub/models--lab--tiny";
  const Bytes blob = Rng(1).bytes(3 * kBlockBytes);
};

TEST_F(Symlinks, OnlyThoseToTheirOwnCachesBlobsAreFollowedByDefault) {
  fs::create_directories(folder / "hub/models--lab--other/blobs");
  put_file(folder / "hub/models--lab--other/blobs/bb", Bytes{2});
  fs::create_directories(folder / "hub/blobs");
  put_file(folder / "hub/blobs/cc", Bytes{3});
  fs::create_symlink("../../blobs/cc", repository / "blobs/common");
  fs::create_symlink(folder / "private", repository / "blobs/planted");
  link("model", "../../blobs/aa");
  link("sub/model", "../../../blobs/aa");
  link("absolute", repository / "blobs/aa");
  link("common", "../../blobs/common");
  const std::map<std::string, Path> kept{{"alias", "model"},
                                         {"dangling", "../../blobs/none"},
                                         {"folder", "../../blobs"},
                                         {"other", "../../../models--lab--other/blobs/bb"},
                                         {"planted", "../../blobs/planted"},
                                         {"through", "../../blobs/../../../private"}};
  for (const auto& [name, leads_to] : kept) link(name, leads_to);
  publish();
  EXPECT_EQ(of_kind(manifest::EntryKind::kFile), (Names{"absolute", "common", "model", "sub/model"}));
  EXPECT_EQ(of_kind(manifest::EntryKind::kSymlink).size(), kept.size());
  EXPECT_TRUE(storage::compare(*tree, *manifest).empty());

  const auto partial = open_partial();
  for (const BlockIndex block : lacking(*partial)) copy_block(*partial, block);
  partial->commit();
  EXPECT_EQ(read_file_if_present(target / "sub/model"), blob);

  storage::erase_verified(source, *manifest);
  EXPECT_FALSE(is_present(source));
  EXPECT_EQ(read_file_if_present(repository / "blobs/aa"), blob);
}

TEST_F(Symlinks, AWholeCacheKeepsItsLinksAndALookalikeLeaksNothing) {
  link("model", "../../blobs/aa");
  source = repository;
  link("models--x/blobs", folder.path());
  link("models--x/snapshots/1/leak", folder / "private");
  publish();
  EXPECT_EQ(of_kind(manifest::EntryKind::kFile), Names{"blobs/aa"});

  fs::rename(repository, folder / "hub/plain");
  source = folder / "hub/plain/snapshots/1";
  publish();
  EXPECT_TRUE(of_kind(manifest::EntryKind::kFile).empty());
}

TEST_F(Symlinks, FollowingAllStopsAtCirclesDanglingLinksAndTheStateFolder) {
  put_file(state.identity_file(), Bytes{4});
  fs::create_directory(folder / "outside");
  put_file(folder / "outside/file", blob);
  fs::create_symlink(source, folder / "outside/back");
  link("folder", folder / "outside");
  link("file", folder / "private");
  link("dangling", "nowhere");
  link("up", "..");
  link("loop", "loop");
  link("key", state.identity_file());
  link("state", state.path());
  publish(storage::Follow::kAll);
  EXPECT_EQ(of_kind(manifest::EntryKind::kFile), (Names{"file", "folder/file"}));
  EXPECT_EQ(of_kind(manifest::EntryKind::kSymlink),
            (Names{"dangling", "folder/back", "key", "loop", "state", "up"}));
  EXPECT_TRUE(storage::compare(*tree, *manifest).empty());

  storage::erase_verified(source, *manifest);
  EXPECT_TRUE(is_present(folder / "outside/file") && is_present(folder / "private"));
}

// The kernel is the oracle: a link stays inside if and only if it never leaves the root on its way.
TEST_F(Symlinks, ThoseThatLeadOutAreThoseThatTheKernelResolvesOutside) {
  std::size_t outside_in_all = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Rng rng(seed);
    source = real_path(folder / ("tree" + std::to_string(seed)));
    fs::create_directories(source / "a/a");
    constexpr std::array kPlaces{"x", "a/x", "a/a/x", "y", "a/y"};
    for (const char* place : kPlaces) {
      Path leads_to;
      for (std::uint64_t names = 1 + rng.below(3); names > 0; --names)
        leads_to /= std::array{"..", "..", ".", "a", "x", "y"}[rng.below(6)];
      link(place, leads_to);
    }
    const manifest::FileTable table = storage::scan_source(storage::open_root(source)).table;
    const std::vector<std::size_t> outside = manifest::find_outside_links(table).entries;
    for (const char* place : kPlaces) {
      std::error_code unresolved;
      const Path end = fs::canonical(source / place, unresolved);
      if (unresolved) continue;
      const bool is_named = std::ranges::count(outside, manifest::find_entry(table, place).value()) > 0;
      EXPECT_EQ(is_named, !is_within(end, source)) << seed << " " << place;
      outside_in_all += is_named ? 1 : 0;
    }
  }
  EXPECT_GT(outside_in_all, 10U);
}

}  // namespace
}  // namespace freshet::test
