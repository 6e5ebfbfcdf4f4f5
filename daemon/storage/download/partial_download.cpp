// Opens a partial download, writes it and records its progress.
#include "daemon/storage/download/partial_download.hpp"

#include <cerrno>
#include <utility>

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/digest/parsha256.hpp"
#include "core/util/random.hpp"
#include "daemon/base/log.hpp"

namespace freshet::storage {
namespace {

std::optional<Checkpoint> checkpoint_of(const PartFolder& folder, const Digest& content_id,
                                        const StateFolder& state) {
  std::optional<Checkpoint> last = state.load_checkpoint(folder.target());
  const bool applies =
      last && last->content_id == content_id && is_present(folder.folder().path_of(last->partial_name));
  return applies ? last : std::nullopt;
}

Allocation allocation_for(const manifest::Manifest& manifest, const FileSystemTraits& disk) {
  const bool would_fill_holes = manifest.header().zero_blocks > 0;
  return would_fill_holes ? Allocation::kNone : disk.allocation;
}

}  // namespace

PartialDownload::PartialDownload(std::shared_ptr<PartFolder> folder, const manifest::Manifest& manifest,
                                 StateFolder state, std::stop_token stop, Existing existing,
                                 const UnchangedFiles& unchanged)
    : folder_(std::move(folder)),
      state_(std::move(state)),
      manifest_(manifest),
      geometry_(manifest.geometry()),
      selection_(manifest.selection()),
      table_(manifest.file_table()),
      stop_(std::move(stop)),
      existing_(existing),
      disk_(traits_of(folder_->folder())),
      recorded_{manifest.content_id()},
      tracker_(table_->size(), disk_.is_local),
      writer_(*table_, tracker_, allocation_for(manifest, disk_),
              [this](const manifest::Entry& entry, int access) {
                if (is_folder()) return tree_->root().open_within(entry.path, access | O_NONBLOCK);
                return folder_->folder().open_within(recorded_.partial_name, access | O_NONBLOCK, path());
              }),
      unchecked_(geometry_) {
  folder_->restore();  // The manifest may have taken long to come.
  for (const UnchangedFiles::Found& file : unchanged.files) bytes_to_borrow_ += (*table_)[file.entry].size;
  if (resume()) {
    check_space();
  } else if (manifest.is_whole() && adopt_leftover()) {
    check_space();
    salvage();
  } else {
    if (folder_->content())
      log::warn("an earlier fetch to {} was of other content, and is removed", path().native());
    start_afresh();
  }
  borrow(unchanged);
}

void PartialDownload::borrow(const UnchangedFiles& unchanged) {
  bytes_to_borrow_ = 0;
  for (const auto& [index, stamp] : unchanged.files) {
    if (!directories_->borrow(index, *unchanged.old, stamp)) continue;
    const manifest::Entry& entry = (*table_)[index];
    const std::uint64_t end = (entry.offset + entry.size) / geometry_.block_bytes();
    for (std::uint64_t block = ceil_div(entry.offset, geometry_.block_bytes()); block < end; ++block) {
      if (!manifest_.is_zero(BlockIndex{block})) written_.insert(BlockIndex{block});
    }
  }
}

PartialDownload::~PartialDownload() {
  if (is_in_place_ || failure_ || !folder_->is_intact()) return;
  try {
    if (written_.count() > 0 || folder_->has_deposits()) {
      writer_.close_all();
      checkpoint();
    } else {
      folder_->clear();
      state_.forget_checkpoint(path());
    }
  } catch (const std::exception& error) {
    log::info("the last checkpoint stands: {}", error.what());  // What ended the fetch is the error to tell.
  }
}

bool PartialDownload::needs_salvage(const PartFolder& folder, const Digest& content_id,
                                    const StateFolder& state) {
  return folder.content() && !checkpoint_of(folder, content_id, state);
}

void PartialDownload::discard(const Path& target, PartFolder::Place place, const StateFolder& state) {
  if (!is_present(PartFolder::path_for(target, place))) return;
  const PartFolder folder(target, place);
  folder.clear();
  state.forget_checkpoint(target);
}

bool PartialDownload::has_root(const std::string& name) const {
  struct stat root{};
  return fstatat(folder_->folder().descriptor(), name.c_str(), &root, AT_SYMLINK_NOFOLLOW) == 0 &&
         (is_folder() ? S_ISDIR(root.st_mode) : S_ISREG(root.st_mode));
}

void PartialDownload::open_tree() {
  auto tree = std::make_shared<Tree>(folder_->folder().open_within(recorded_.partial_name, O_RDONLY, path()),
                                     table_, Follow::kNone);
  directories_ = std::make_unique<DirectoryBuilder>(*tree, tracker_, is_borrowed_);
  const std::scoped_lock lock(reading_);
  tree_ = std::move(tree);
}

// Takes over what is under the partial download's name, and forgets the blocks of files that are missing or
// cut short.
void PartialDownload::adopt_tree() {
  const auto on_lost = [this](const manifest::Entry& entry, std::uint64_t bytes_left) {
    if (bytes_left >= entry.size) return;
    const std::uint64_t end = ceil_div(entry.offset + entry.size, geometry_.block_bytes());
    for (auto block = (entry.offset + bytes_left) / geometry_.block_bytes(); block < end; ++block)
      written_.erase(BlockIndex{block});
  };
  const manifest::Entry& root = table_->front();
  const File& folder = folder_->folder();
  const struct stat found = folder.open_within(recorded_.partial_name, O_PATH, path()).status();
  tracker_.compare(0, found);
  const bool has_wrong_mode = own_mode(found) != working_mode(root);
  const bool has_wrong_size = !is_folder() && std::cmp_not_equal(found.st_size, root.size);
  if (has_wrong_mode) set_permissions(folder, recorded_.partial_name, working_mode(root));
  if (has_wrong_size) {
    on_lost(root, found.st_size);
    File file = folder.open_within(recorded_.partial_name, O_WRONLY, path());
    file.resize(root.size);
    file.close();
  }
  open_tree();
  if (has_wrong_mode || has_wrong_size) tracker_.record(0, tree_->root().status());
  directories_->adopt(on_lost);
  // An earlier run may have chosen other files, and what it knew of mixed blocks is gone.
  written_.subtract(selection_->skipped);
  written_.subtract(selection_->mixed);
  take_tracked_changes();
}

bool PartialDownload::resume() {
  if (!folder_->content()) return false;
  std::optional<Checkpoint> last = checkpoint_of(*folder_, recorded_.content_id, state_);
  if (!last || last->blocks.bitmap().size() != unchecked_.bitmap().size() || !has_root(last->partial_name))
    return false;
  recorded_ = std::move(*last);
  written_ = recorded_.blocks;
  adopt_tree();
  record_losses();
  return true;
}

// Before a lost block is written again: it would look right in memory, even if its sync then failed.
void PartialDownload::record_losses() {
  manifest::BlockSet left = written();
  left.intersect(recorded_.blocks);
  if (left == recorded_.blocks) return;
  recorded_.blocks = std::move(left);
  state_.save_checkpoint(path(), recorded_);
}

// The new name is synced first, so that no older checkpoint can come to describe what is written from now on.
// Without a lock, another fetch might still be writing it.
bool PartialDownload::adopt_leftover() {
  const File& folder = folder_->folder();
  const std::optional<std::string> name = folder_->content();
  if (!name || !has_root(*name) || !folder_->is_locked()) return false;
  recorded_.partial_name = to_hex(secure_random<16>());
  recorded_.blocks = written_ = manifest::BlockSet(geometry_);
  if (rename_without_replacing(folder.descriptor(), *name, folder.path_of(recorded_.partial_name)) != 0) {
    throw_file_error("create", path(), errno);
  }
  folder.sync();
  adopt_tree();
  return true;
}

// Blocks are written again even when they are right: after a failed sync they may be in memory only.
void PartialDownload::salvage() {
  unchecked_ = manifest::BlockSet(geometry_);
  Bytes bytes(geometry_.block_bytes());
  for (std::uint64_t index = 0; index < geometry_.blocks(); ++index) {
    if (stop_.stop_requested()) throw Error("the salvage was stopped");
    const BlockIndex block{index};
    const std::uint64_t offset = geometry_.offset_of(block);
    const std::array used{ByteView(bytes).first(geometry_.bytes_in(block))};
    if (selection_->skipped.contains(block) || tree_->is_hole(offset, used[0].size())) continue;
    std::ignore = tree_->read(offset, bytes);
    if (manifest_.is_zero(block)) {
      std::ranges::fill(bytes, 0);
      write_locked(offset, used);
    } else if (manifest_.matches(block, bytes)) {
      write(offset, used);
    }
  }
}

// Each start has a name of its own, so no checkpoint, in any state folder, can be taken for another partial
// download's.
void PartialDownload::start_afresh() {
  directories_.reset();
  folder_->clear();
  recorded_.partial_name = to_hex(secure_random<16>());
  recorded_.blocks = written_ = unchecked_ = manifest::BlockSet(geometry_);
  is_borrowed_.assign(table_->size(), false);
  has_synced_ = false;
  check_space();
  const int folder = folder_->folder().descriptor();
  const char* name = recorded_.partial_name.c_str();
  try {
    const int made = is_folder()
                         ? mkdirat(folder, name, S_IRWXU)
                         : openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (made < 0) throw_file_error("create", path(), errno);
    if (!is_folder()) {
      File file(made, path());
      file.resize(table_->front().size);
      file.close();
    }
    open_tree();
    set_permissions(tree_->root(), working_mode(table_->front()));
    tracker_.record(0, tree_->root().status());
  } catch (const Error&) {
    folder_->clear();
    throw;
  }
}

// By the least that it can take. What was written after the last checkpoint has its room already.
void PartialDownload::check_space() const {
  const manifest::Header& header = manifest_.header();
  struct statvfs disk{};
  if (fstatvfs(folder_->folder().descriptor(), &disk) != 0 || disk.f_blocks == 0) return;
  const std::uint64_t taken = !directories_ ? 0 : directories_->bytes_adopted();
  const std::uint64_t spared = header.zero_blocks * geometry_.block_bytes() + taken + bytes_to_borrow_;
  const std::uint64_t needed = selection_->file_bytes - std::min(selection_->file_bytes, spared);
  const std::uint64_t free = std::uint64_t{geteuid() == 0 ? disk.f_bfree : disk.f_bavail} * disk.f_frsize;
  if (needed > free) {
    throw Error(fmt::format(
        "not enough space for {}: it needs {} more, and {} is free; free some space or choose another disk",
        path().native(), human_bytes(static_cast<double>(needed)), human_bytes(static_cast<double>(free))));
  }
  if (!directories_ && disk.f_files > 0 && table_->size() > disk.f_ffree) {
    throw Error(
        fmt::format("not enough space for {}: it has {} names, and the disk has {} inodes free; remove some "
                    "files or choose another disk",
                    path().native(), table_->size(), disk.f_ffree));
  }
}

manifest::BlockSet PartialDownload::written() const {
  const std::scoped_lock lock(writing_);
  return written_;
}

bool PartialDownload::read(std::uint64_t offset, MutableBytes out) const {
  const std::shared_lock lock(reading_);
  return tree_ ? tree_->read(offset, out).empty() : served_->read(offset, out);
}

bool PartialDownload::owns_all_of(std::uint64_t offset, std::uint64_t end) const {
  for (std::uint64_t block = offset / geometry_.block_bytes(); block * geometry_.block_bytes() < end;
       ++block) {
    if (selection_->mixed.contains(BlockIndex{block})) return false;
  }
  for (std::size_t i = manifest::entry_at(*table_, offset); i < table_->size() && (*table_)[i].offset < end;
       ++i) {
    if (is_borrowed_[i]) return false;
  }
  return true;
}

// What falls in a borrowed file is proved by reading the block back.
void PartialDownload::write_own_extents(std::uint64_t offset, ByteView block,
                                        std::unique_lock<AdaptiveMutex>& lock) {
  Bytes chosen(geometry_.block_bytes());
  for (const manifest::Extent& extent : manifest::extents_of(*table_, offset, block.size())) {
    const ByteView bytes = block.subspan(extent.in_range, extent.size);
    std::ranges::copy(bytes, &chosen[extent.in_range]);
    if (is_borrowed_[extent.entry]) {
      mark_unchecked(offset, offset + block.size());
    } else {
      writer_.write(offset + extent.in_range, std::array{bytes}, lock);
    }
  }
  if (const BlockIndex index{offset / geometry_.block_bytes()}; selection_->mixed.contains(index))
    mixed_digests_[index] = parsha256(chosen, kBlockDigestParams);
}

void PartialDownload::write_locked(std::uint64_t offset, std::span<const ByteView> pieces) {
  std::uint64_t end = offset;
  for (const ByteView piece : pieces) end += piece.size();
  std::unique_lock lock(bookkeeping_);
  directories_->build_until(end);
  bytes_since_writeback_ += end - offset;
  if (owns_all_of(offset, end)) {
    writer_.write(offset, pieces, lock);
  } else {
    for (ByteView rest : pieces) {
      for (std::size_t size = 0; !rest.empty(); rest = rest.subspan(size), offset += size) {
        size = std::min(rest.size(), geometry_.block_bytes());
        write_own_extents(offset, rest.first(size), lock);
      }
    }
  }
  take_tracked_changes();
}

void PartialDownload::write(std::uint64_t offset, std::span<const ByteView> pieces) {
  if (is_closed_ && !is_damaged_) return;  // Without waiting for the commit, which holds the lock.
  std::shared_lock beside_others(writing_);
  if (is_damaged_) throw_damaged(path());
  if (is_closed_) return;
  noting_damage([&] { write_locked(offset, pieces); });
  std::unique_lock lock(bookkeeping_);
  for (const ByteView piece : pieces) {
    for (const std::uint64_t end = offset + piece.size(); offset < end; offset += geometry_.block_bytes())
      written_.insert(BlockIndex{offset / geometry_.block_bytes()});
  }
  if (is_folder() || bytes_since_writeback_ < kWritebackBytes) return;
  bytes_since_writeback_ = 0;
  const std::shared_ptr<const Tree> tree = tree_;
  lock.unlock();
  beside_others.unlock();
  sync_file_range(tree->root().descriptor(), 0, 0,
                  SYNC_FILE_RANGE_WRITE);  // A hint; the sync reports errors.
}

// A sync that has failed is never tried again: the kernel drops the pages that it could not write, and would
// call the second try a success.
void PartialDownload::sync(DownloadWriter::Unsynced unsynced, bool is_last) {
  try {
    // Even where it reports no errors, it leaves the syncs of single files little to do.
    if (is_folder()) tree_->root().sync_file_system();
    for (File& file : unsynced.open_files) {
      file.sync_data();
      file.close();
    }
    if (!is_folder() && !is_last) {
      tree_->root().sync_data();
      if (!std::exchange(has_synced_, true)) folder_->sync_names();
    } else if (!is_folder() || !disk_.has_reliable_syncfs) {
      for (std::size_t i = 0; i < table_->size(); ++i) {
        if (is_last || unsynced.closed_files[i]) sync_entry((*table_)[i]);
      }
    }
  } catch (const FileError& error) {
    if (!error.means_gone()) failure_.emplace(error.what());
    throw;
  }
}

void PartialDownload::sync_entry(const manifest::Entry& entry) const {
  if (!entry.link_target.empty()) return;
  const File& root = tree_->root();
  const File file =
      entry.path.empty() ? root.duplicate() : root.open_within(entry.path, O_RDONLY | O_NONBLOCK);
  file.sync();
  // So that reading it back tells what the server has.
  if (!disk_.is_local) posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
}

void PartialDownload::checkpoint() {
  const std::scoped_lock lock(syncing_);
  if (is_in_place_) return;
  if (failure_) throw Error(failure_->what());
  noting_damage([this] {
    if (!folder_->is_intact() || !has_root(recorded_.partial_name)) throw_damaged(path());
    std::unique_lock no_writes(writing_);
    writer_.look_for_other_writers();
    take_tracked_changes();
    Checkpoint next{recorded_.content_id, recorded_.partial_name, written_};
    // A partial download that lost its name would be cleared away, and the deposits with it.
    const bool guards_deposits = !is_folder() && !has_synced_ && folder_->has_deposits();
    if (next.blocks == recorded_.blocks && !guards_deposits) return;
    DownloadWriter::Unsynced unsynced =
        disk_.has_reliable_syncfs ? DownloadWriter::Unsynced() : writer_.take_unsynced();
    no_writes.unlock();
    sync(std::move(unsynced), false);
    state_.save_checkpoint(path(), next);
    recorded_.blocks = std::move(next.blocks);
  });
}

}  // namespace freshet::storage
