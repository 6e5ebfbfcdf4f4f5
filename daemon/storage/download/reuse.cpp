#include "daemon/storage/download/reuse.hpp"

#include "core/digest/parsha256.hpp"
#include "daemon/base/log.hpp"
#include "daemon/storage/scan/source_scan.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::storage {
namespace {

class Reuser {
 public:
  Reuser(const manifest::Manifest& manifest, PartialDownload& partial, const std::stop_token& stop)
      : manifest_(manifest),
        geometry_(manifest.geometry()),
        table_(manifest.file_table()),
        partial_(partial),
        stop_(stop),
        bytes_(geometry_.block_bytes()) {}

  // The old files, laid out as the new ones are. So a small file that grows does not displace all that
  // follow.
  void take_by_name(File old_root) {
    const Tree old(std::move(old_root), table_);
    const manifest::BlockSet written = partial_.written();
    for (std::uint64_t index = 0; index < geometry_.blocks() && !stop_.stop_requested(); ++index) {
      const BlockIndex block{index};
      if (manifest_.is_zero(block) || written.contains(block)) continue;
      if (read(old, geometry_.offset_of(block)) == manifest_.digest(block)) {
        write(block);
        same_by_name_.insert(block);
      } else {
        wanted_.push_back(block);
      }
    }
  }

  // The old stream's own blocks, which finds files that were renamed or copied.
  void take_by_digest(File old_root) {
    if (wanted_.empty()) return;
    const auto digest_of = [this](BlockIndex block) { return manifest_.digest(block); };
    std::ranges::sort(wanted_, {}, digest_of);
    const auto old_table = std::make_shared<manifest::FileTable>();
    try {
      *old_table = scan_source(old_root).table;
    } catch (const Error& error) {
      log::warn("renamed files are not looked for: {}", error.what());
      return;
    }
    const std::uint64_t old_bytes = manifest::lay_out(*old_table, bytes_.size());
    const Tree old(std::move(old_root), old_table);
    for (std::uint64_t offset = 0; offset < old_bytes && !stop_.stop_requested(); offset += bytes_.size()) {
      const std::optional<Digest> known = known_digest(*old_table, offset);
      if (known ? !std::ranges::binary_search(wanted_, *known, {}, digest_of)
                : old.is_hole(offset, bytes_.size()))
        continue;
      for (const BlockIndex block : std::ranges::equal_range(wanted_, read(old, offset), {}, digest_of)) {
        if (same_by_digest_.contains(block)) break;
        write(block);
        same_by_digest_.insert(block);
      }
    }
  }

 private:
  // Of an old block that has been read by name already.
  [[nodiscard]] std::optional<Digest> known_digest(const manifest::FileTable& old_table,
                                                   std::uint64_t offset) const {
    const manifest::Entry& old = old_table.at(manifest::entry_at(old_table, offset));
    const std::optional<std::size_t> entry = manifest::find_entry(*table_, old.path);
    if (!entry || offset < old.offset) return std::nullopt;
    const manifest::Entry& now = (*table_)[*entry];
    const std::uint64_t in_file = offset - old.offset;
    const BlockIndex block{(now.offset + in_file) / bytes_.size()};
    if (in_file + bytes_.size() > std::min(old.size, now.size) || !same_by_name_.contains(block))
      return std::nullopt;
    return manifest_.digest(block);
  }

  // What the tree lacks reads as zeros, and the digest decides.
  Digest read(const Tree& tree, std::uint64_t offset) {
    std::ignore = tree.read(offset, bytes_);
    return parsha256(bytes_, kBlockDigestParams);
  }

  void write(BlockIndex block) {
    const ByteView bytes(bytes_);
    if (!is_all_zero(bytes.subspan(geometry_.bytes_in(block))))
      throw manifest::ManifestFault("the last block's padding is not zero");
    partial_.write(geometry_.offset_of(block), std::array{bytes.first(geometry_.bytes_in(block))});
    if (Clock::now() < next_checkpoint_) return;
    partial_.checkpoint();
    next_checkpoint_ = Clock::now() + kCheckpointInterval;
  }

  const manifest::Manifest& manifest_;
  manifest::Geometry geometry_;
  std::shared_ptr<const manifest::FileTable> table_;
  PartialDownload& partial_;
  const std::stop_token& stop_;
  Bytes bytes_;
  Instant next_checkpoint_ = Clock::now() + kCheckpointInterval;
  std::vector<BlockIndex> wanted_;
  manifest::BlockSet same_by_name_{geometry_};
  manifest::BlockSet same_by_digest_{geometry_};
};

}  // namespace

void reuse(const Path& old, const manifest::Manifest& manifest, PartialDownload& partial,
           const std::stop_token& stop) {
  Reuser reuser(manifest, partial, stop);
  reuser.take_by_name(open_root(old));
  reuser.take_by_digest(open_root(old));
}

}  // namespace freshet::storage
