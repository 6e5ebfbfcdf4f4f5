#include "daemon/storage/download/reuse.hpp"

#include <utility>

#include "core/digest/parsha256.hpp"
#include "daemon/base/log.hpp"
#include "daemon/manifest/rolling_checksum.hpp"
#include "daemon/storage/scan/source_scan.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::storage {
namespace {

using manifest::RollingChecksum;

// A search skips ever more of a file in which it finds nothing, and goes back when it does find something. So
// unrelated data costs a few percent of reading it, and no common stretch of 34 blocks or more is missed.
class Stride {
 public:
  void reset() { misses_ = 0; }
  std::uint64_t after_miss() { return 1 + std::min(++misses_ / kMissesPerStep, kMaxSkipped); }  // In blocks.

 private:
  static constexpr std::uint64_t kMissesPerStep = 8;
  static constexpr std::uint64_t kMaxSkipped = 32;

  std::uint64_t misses_ = 0;
};

// The blocks that are still wanted, by their rolling checksums.
class WantedBlocks {
 public:
  struct Block {
    std::uint64_t checksum;
    BlockIndex index;
    bool is_tried = false;
  };

  explicit WantedBlocks(std::vector<Block> blocks)
      : blocks_(std::move(blocks)),
        filter_bits_(std::min<std::size_t>(std::bit_width(blocks_.size()) + 8, 30)),
        filter_(std::size_t{1} << filter_bits_) {
    std::ranges::sort(blocks_, {}, &Block::checksum);
    for (const Block& block : blocks_) filter_[slot(block.checksum)] = true;
  }

  // Each checksum is handed out once, so that neither repetitive data nor a false manifest costs more digests
  // than there are blocks.
  std::span<const Block> take(std::uint64_t checksum) {
    if (!filter_[slot(checksum)]) return {};
    const auto found = std::ranges::equal_range(blocks_, checksum, {}, &Block::checksum);
    if (found.empty() || std::exchange(found.front().is_tried, true)) return {};
    return {found.data(), found.size()};
  }

 private:
  [[nodiscard]] std::size_t slot(std::uint64_t checksum) const { return checksum >> (64 - filter_bits_); }

  std::vector<Block> blocks_;
  std::size_t filter_bits_;
  std::vector<bool> filter_;
};

class Reuser {
 public:
  Reuser(const manifest::Manifest& manifest, Download& partial, const std::stop_token& stop)
      : manifest_(manifest),
        geometry_(manifest.geometry()),
        selection_(manifest.selection()),
        partial_(partial),
        stop_(stop),
        block_bytes_(geometry_.block_bytes()),
        window_(2 * block_bytes_),
        written_(partial.written()) {}

  // The old files, laid out as the new ones are. So a small file that grows does not displace all that
  // follow.
  void take_by_name(File old_root) {
    const Tree old(std::move(old_root), manifest_.file_table());
    const auto take = [&](std::uint64_t index) {
      const BlockIndex block{index};
      if (!is_wanted(block)) return false;
      const ByteView bytes = read(old, geometry_.offset_of(block), block_bytes_);
      const std::optional<std::uint64_t> checksum = manifest_.rolling_checksum(block);
      if ((checksum && checksum != RollingChecksum::of(bytes)) || !manifest_.matches(block, bytes))
        return false;
      write(block, bytes);
      return true;
    };
    Stride stride;
    for (std::uint64_t index = 0; index < geometry_.blocks() && !stop_.stop_requested();) {
      if (!is_wanted(BlockIndex{index}) || take(index)) {
        for (std::uint64_t earlier = index; earlier > 0 && take(earlier - 1);) --earlier;
        stride.reset();
        ++index;
      } else {
        index = skip(old.table(), index * block_bytes_, stride) / block_bytes_;
      }
    }
  }

  // At any offset of the old files, which finds those that were renamed, and data that has moved in a file.
  void take_by_checksum(File old_root) {
    std::vector<WantedBlocks::Block> blocks;
    for (std::uint64_t index = 0; index < geometry_.blocks(); ++index) {
      const BlockIndex block{index};
      if (const auto checksum = is_wanted(block) ? manifest_.rolling_checksum(block) : std::nullopt)
        blocks.push_back({*checksum, block});
    }
    if (blocks.empty()) return;
    const auto old_table = std::make_shared<manifest::FileTable>();
    try {
      *old_table = scan_source(old_root).table;
    } catch (const Error& error) {
      log::warn("moved data is not looked for: {}", error.what());
      return;
    }
    const std::uint64_t old_bytes = manifest::lay_out(*old_table);
    WantedBlocks wanted(std::move(blocks));
    search(Tree(std::move(old_root), old_table), old_bytes, wanted);
  }

 private:
  [[nodiscard]] bool is_wanted(BlockIndex block) const {
    return !written_.contains(block) && !manifest_.is_zero(block) && !selection_->skipped.contains(block);
  }

  // Where to look next after a miss. Each file gets a fresh start.
  [[nodiscard]] std::uint64_t skip(const manifest::FileTable& table, std::uint64_t offset,
                                   Stride& stride) const {
    const std::uint64_t far = offset + stride.after_miss() * block_bytes_;
    const std::size_t entry = manifest::entry_at(table, offset);
    const std::uint64_t end_of_file = entry < table.size() ? table[entry].offset + table[entry].size : far;
    if (far < end_of_file) return far;
    stride.reset();
    return std::max(offset + block_bytes_, end_of_file - std::min<std::uint64_t>(end_of_file, block_bytes_));
  }

  void search(const Tree& old, std::uint64_t old_bytes, WantedBlocks& wanted) {
    const RollingChecksum rolling(block_bytes_);
    const auto take_at = [&](std::uint64_t offset) {
      const ByteView bytes = read(old, offset, block_bytes_);
      return !stop_.stop_requested() && take(wanted.take(RollingChecksum::of(bytes)), bytes);
    };
    Stride stride;
    for (std::uint64_t offset = 0; offset < old_bytes && !stop_.stop_requested();) {
      const ByteView window =
          old.is_hole(offset, window_.size()) ? ByteView() : read(old, offset, window_.size());
      const std::optional<std::size_t> found =
          rolling.find(window, [&](std::uint64_t checksum, std::size_t at) {
            const std::span<const WantedBlocks::Block> candidates = wanted.take(checksum);
            return !candidates.empty() && take(candidates, window.subspan(at, block_bytes_));
          });
      if (!found) {
        offset = skip(old.table(), offset, stride);
        continue;
      }
      stride.reset();
      offset += *found;
      for (std::uint64_t later = offset; later >= block_bytes_ && take_at(later - block_bytes_);)
        later -= block_bytes_;
      for (offset += block_bytes_; take_at(offset);) offset += block_bytes_;
    }
  }

  bool take(std::span<const WantedBlocks::Block> candidates, ByteView bytes) {
    if (candidates.empty()) return false;
    const Digest digest = parsha256(bytes, kBlockDigestParams);
    bool is_taken = false;
    for (const WantedBlocks::Block& block : candidates) {
      if (manifest_.digest(block.index) != digest) continue;
      write(block.index, bytes);
      is_taken = true;
    }
    return is_taken;
  }

  // What the tree lacks reads as zeros, and the digest decides.
  ByteView read(const Tree& tree, std::uint64_t offset, std::size_t size) {
    const MutableBytes bytes = MutableBytes(window_).first(size);
    std::ignore = tree.read(offset, bytes);
    return bytes;
  }

  void write(BlockIndex block, ByteView bytes) {
    if (!is_all_zero(bytes.subspan(geometry_.bytes_in(block))))
      throw manifest::ManifestFault("the last block's padding is not zero");
    partial_.write(geometry_.offset_of(block), std::array{bytes.first(geometry_.bytes_in(block))});
    written_.insert(block);
    if (Clock::now() < next_checkpoint_) return;
    partial_.checkpoint();
    next_checkpoint_ = Clock::now() + kCheckpointInterval;
  }

  const manifest::Manifest& manifest_;
  manifest::Geometry geometry_;
  std::shared_ptr<const manifest::Selection> selection_;
  Download& partial_;
  const std::stop_token& stop_;
  std::size_t block_bytes_;
  Bytes window_;
  manifest::BlockSet written_;
  Instant next_checkpoint_ = Clock::now() + kCheckpointInterval;
};

}  // namespace

void reuse(const Path& old, const manifest::Manifest& manifest, Download& partial,
           const std::stop_token& stop) {
  Reuser reuser(manifest, partial, stop);
  reuser.take_by_name(open_source(old));
  reuser.take_by_checksum(open_source(old));
}

}  // namespace freshet::storage
