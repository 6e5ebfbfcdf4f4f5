// Finds what others have done to a partial download, and mends it.
#include <utility>

#include "core/digest/parsha256.hpp"
#include "daemon/base/text.hpp"
#include "daemon/storage/download/partial_download.hpp"

namespace freshet::storage {

void PartialDownload::throw_damaged(const Path& where) {
  is_damaged_ = true;
  throw Error(
      fmt::format("the data fetched for {} changed on disk; check the disk and fetch again", where.native()));
}

void PartialDownload::mark_unchecked(std::uint64_t first_byte, std::uint64_t end) {
  for (auto block = first_byte / geometry_.block_bytes(); block < ceil_div(end, geometry_.block_bytes());
       ++block)
    unchecked_.insert(BlockIndex{block});
  has_unchecked_ = true;
}

void PartialDownload::take_tracked_changes() {
  for (const std::size_t index : tracker_.take_changed()) {
    const manifest::Entry& entry = (*table_)[index];
    if (entry.size > 0) mark_unchecked(entry.offset, entry.offset + entry.size);
  }
}

// A block that is not written yet will be, whole. One of zeros never is, so it is always looked at.
bool PartialDownload::read_unchecked() {
  std::unique_lock lock(writing_);
  if (!has_unchecked_) return true;
  const manifest::BlockSet wanted = std::exchange(unchecked_, manifest::BlockSet(geometry_));
  const manifest::BlockSet written = written_;
  const std::map<BlockIndex, Digest> mixed = mixed_digests_;
  lock.unlock();

  std::vector<BlockIndex> wrong;
  Bytes bytes(geometry_.block_bytes());
  try {
    for (std::uint64_t index = 0; index < geometry_.blocks(); ++index) {
      const BlockIndex block{index};
      if (!wanted.contains(block) || selection_->skipped.contains(block)) continue;
      if (stop_.stop_requested()) throw Error("the check was stopped");
      const bool is_zero = manifest_.is_zero(block);
      if (is_zero ? tree_->is_hole(geometry_.offset_of(block), geometry_.bytes_in(block))
                  : !written.contains(block))
        continue;
      std::ignore = tree_->read(geometry_.offset_of(block), bytes);
      if (mixed.contains(block) ? parsha256(bytes, kBlockDigestParams) != mixed.at(block)
                                : !manifest_.matches(block, bytes))
        wrong.push_back(block);
    }
  } catch (const Error&) {
    lock.lock();
    mark_unchecked(0, geometry_.stream_bytes);
    throw;
  }

  lock.lock();
  for (const BlockIndex block : wrong) note_wrong(block);
  has_unchecked_ = unchecked_.count() > 0;
  return wrong.empty();
}

// The repair replaces a borrowed file in that block with one of our own.
void PartialDownload::note_wrong(BlockIndex block) {
  is_damaged_ = true;  // No write may reach such a file before then.
  written_.erase(block);
  if (manifest_.is_zero(block)) spoilt_zeros_.push_back(block);
  for (const manifest::Extent& extent :
       manifest::extents_of(*table_, geometry_.offset_of(block), geometry_.bytes_in(block)))
    is_borrowed_[extent.entry] = false;
}

void PartialDownload::check() {
  const std::scoped_lock lock(checking_);
  if (!read_unchecked()) throw_damaged(path());
}

// No time may have moved, as when the disk itself errs. So all of the file is doubted.
void PartialDownload::on_changed(std::uint64_t offset, std::size_t size) {
  const std::scoped_lock lock(syncing_, writing_);
  if (is_in_place_) return served_->on_changed(offset, size);
  const std::vector<manifest::Extent> extents = manifest::extents_of(*table_, offset, size);
  for (const manifest::Extent& extent : extents) tracker_.note_change(extent.entry);
  take_tracked_changes();
  note_wrong(BlockIndex{offset / geometry_.block_bytes()});
  throw_damaged(extents.empty() ? path() : tree_->path_of(extents.front().entry));
}

manifest::BlockSet PartialDownload::repair() {
  const std::scoped_lock no_checks(checking_);
  const std::scoped_lock no_syncs(syncing_);
  is_damaged_ = false;
  if (failure_) throw Error(failure_->what());
  if (is_in_place_) return written();
  noting_damage([this] {
    std::unique_lock lock(writing_);
    writer_.close_all();
    folder_->restore();
    has_root(recorded_.partial_name) ? adopt_tree() : start_afresh();
    is_closed_ = false;
    lock.unlock();
    const bool was_right = !manifest_.is_whole() || read_unchecked();
    lock.lock();
    if (!was_right) adopt_tree();
    is_damaged_ = false;
    lock.unlock();
    record_losses();
    lock.lock();
    const Bytes zeros(geometry_.block_bytes());
    for (; !spoilt_zeros_.empty(); spoilt_zeros_.pop_back()) {
      const BlockIndex block = spoilt_zeros_.back();
      write_locked(geometry_.offset_of(block), std::array{ByteView(zeros).first(geometry_.bytes_in(block))});
    }
  });
  return written();
}

}  // namespace freshet::storage
