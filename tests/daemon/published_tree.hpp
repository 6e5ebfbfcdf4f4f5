// A file or folder on disk, with its manifest in small blocks.
#pragma once

#include <gtest/gtest.h>

#include "daemon/store/block_store.hpp"
#include "daemon/store/draft.hpp"
#include "daemon/store/survey.hpp"
#include "daemon/store/walk.hpp"
#include "tests/daemon/test_share.hpp"
#include "tests/support/trees.hpp"
#include "tools/lab/swarm/child.hpp"

namespace freshet::test {

class PublishedTree : public testing::Test {
 protected:
  static constexpr std::size_t kBlockBytes = 20 * kSourceWordBytes;

  void publish(store::Follow follow = store::Follow::kCacheBlobs) {
    File root = store::open_root(source);
    const auto table = std::make_shared<share::FileTable>(store::survey(root, state.path(), follow).table);
    tree = std::make_shared<store::Tree>(std::move(root), table, follow);
    const auto read = [this](std::uint64_t offset, MutableBytes out) {
      ASSERT_TRUE(tree->read(offset, out).empty());
    };
    WorkerPool workers(1);
    manifest = share::Manifest::whole(share::publish(*table, {read}, small_blocks(20, 4), backend, workers));
  }

  [[nodiscard]] std::unique_ptr<store::Draft> open_draft(
      store::DraftFolder::Place place = store::DraftFolder::Place::kBeside) const {
    return std::make_unique<store::Draft>(std::make_shared<store::DraftFolder>(target, place), *manifest,
                                          state);
  }

  // Those that a fetch would still ask for.
  [[nodiscard]] std::vector<BlockIndex> lacking(const store::Draft& draft) const {
    const share::BlockSet written = draft.written();
    std::vector<BlockIndex> blocks;
    for (std::uint64_t i = 0; i < manifest->geometry().blocks(); ++i) {
      if (!manifest->is_zero(BlockIndex{i}) && !written.contains(BlockIndex{i}))
        blocks.push_back(BlockIndex{i});
    }
    return blocks;
  }

  void copy_block(store::Draft& draft, BlockIndex block) const {
    Bytes bytes(manifest->geometry().bytes_in(block));
    ASSERT_TRUE(tree->read(manifest->geometry().offset_of(block), bytes).empty());
    draft.write(manifest->geometry().offset_of(block), std::array{ByteView(bytes)});
  }

  // In any order, as a swarm delivers them.
  void finish(store::Draft& draft) const {
    std::vector<BlockIndex> blocks = lacking(draft);
    for (Rng rng(blocks.size()); !blocks.empty(); blocks.pop_back()) {
      std::swap(blocks[rng.below(blocks.size())], blocks.back());
      copy_block(draft, blocks.back());
    }
    draft.commit();
    EXPECT_EQ(describe_tree(target), describe_tree(source));
  }

  lab::TemporaryFolder folder;
  Path source = folder / "source";
  Path target = folder / "target";
  store::StateFolder state{folder / "state"};
  CpuBackend backend;
  std::shared_ptr<store::Tree> tree;
  std::shared_ptr<share::Manifest> manifest;
};

}  // namespace freshet::test
