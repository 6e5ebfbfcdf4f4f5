// A file or folder on disk, with its manifest in small blocks.
#pragma once

#include <gtest/gtest.h>

#include "daemon/storage/blocks/block_store.hpp"
#include "daemon/storage/download/partial_download.hpp"
#include "daemon/storage/scan/source_scan.hpp"
#include "daemon/storage/scan/walk.hpp"
#include "tests/daemon/test_share.hpp"
#include "tests/support/trees.hpp"
#include "tools/lab/swarm/child.hpp"

namespace freshet::test {

class PublishedTree : public testing::Test {
 protected:
  static constexpr std::size_t kBlockBytes = 20 * kSourceWordBytes;

  void publish(storage::Follow follow = storage::Follow::kCacheBlobs, std::uint32_t block_words = 20) {
    File root = storage::open_root(source);
    const auto table =
        std::make_shared<manifest::FileTable>(storage::scan_source(root, state.path(), {follow}).table);
    tree = std::make_shared<storage::Tree>(std::move(root), table, follow);
    const auto read = [this](std::uint64_t offset, MutableBytes out) {
      ASSERT_TRUE(tree->read(offset, out).empty());
    };
    WorkerPool workers(1);
    manifest = manifest::Manifest::whole(
        manifest::publish(*table, {read}, small_blocks(block_words, 4), backend, workers));
  }

  [[nodiscard]] std::unique_ptr<storage::PartialDownload> open_partial(
      storage::PartFolder::Place place = storage::PartFolder::Place::kBeside) const {
    return std::make_unique<storage::PartialDownload>(std::make_shared<storage::PartFolder>(target, place),
                                                      *manifest, state);
  }

  // Those that a fetch would still ask for.
  [[nodiscard]] std::vector<BlockIndex> lacking(const storage::PartialDownload& partial) const {
    const manifest::BlockSet written = partial.written();
    std::vector<BlockIndex> blocks;
    for (std::uint64_t i = 0; i < manifest->geometry().blocks(); ++i) {
      if (!manifest->is_zero(BlockIndex{i}) && !written.contains(BlockIndex{i}))
        blocks.push_back(BlockIndex{i});
    }
    return blocks;
  }

  void copy_block(storage::PartialDownload& partial, BlockIndex block) const {
    Bytes bytes(manifest->geometry().bytes_in(block));
    ASSERT_TRUE(tree->read(manifest->geometry().offset_of(block), bytes).empty());
    partial.write(manifest->geometry().offset_of(block), std::array{ByteView(bytes)});
  }

  // In any order, as a swarm delivers them.
  void finish(storage::PartialDownload& partial) const {
    std::vector<BlockIndex> blocks = lacking(partial);
    for (Rng rng(blocks.size()); !blocks.empty(); blocks.pop_back()) {
      std::swap(blocks[rng.below(blocks.size())], blocks.back());
      copy_block(partial, blocks.back());
    }
    partial.commit();
    EXPECT_EQ(describe_tree(target), describe_tree(source));
  }

  lab::TemporaryFolder folder;
  Path source = folder / "source";
  Path target = folder / "target";
  storage::StateFolder state{folder / "state"};
  CpuBackend backend;
  std::shared_ptr<storage::Tree> tree;
  std::shared_ptr<manifest::Manifest> manifest;
};

}  // namespace freshet::test
