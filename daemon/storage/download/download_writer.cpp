#include "daemon/storage/download/download_writer.hpp"

#include <cerrno>

#include <fcntl.h>

namespace freshet::storage {
namespace {

constexpr std::size_t kMaxFilesBeingWritten = 16;
// A smaller file is whole before the kernel chooses its place on the disk.
constexpr std::uint64_t kMinPreallocatedBytes = std::uint64_t{32} << 20;
// Shorter writes come from a slow link. They gain nothing from a huge page, and would wait while it is
// cleared.
constexpr std::size_t kMinHugePageWriteBytes = std::size_t{128} << 10;

// Hands out the bytes of some pieces in order.
class PieceCursor {
 public:
  explicit PieceCursor(std::span<const ByteView> pieces) : pieces_(pieces) {}

  std::vector<ByteView> take_until(std::size_t end) {
    std::vector<ByteView> taken;
    while (position_ < end) {
      if (rest_.empty()) {
        rest_ = pieces_.front();
        pieces_ = pieces_.subspan(1);
      }
      taken.push_back(rest_.first(std::min(rest_.size(), end - position_)));
      rest_ = rest_.subspan(taken.back().size());
      position_ += taken.back().size();
    }
    return taken;
  }

  void skip_padding_until(std::size_t end) {
    if (!std::ranges::all_of(take_until(end), is_all_zero)) {
      throw manifest::ManifestFault("the padding between two files is not zero");
    }
  }

 private:
  std::span<const ByteView> pieces_;
  ByteView rest_;
  std::size_t position_ = 0;
};

}  // namespace

void DownloadWriter::write(std::uint64_t offset, std::span<const ByteView> pieces,
                           std::unique_lock<AdaptiveMutex>& lock) {
  throw_if_failed();
  std::size_t size = 0;
  for (const ByteView piece : pieces) size += piece.size();
  PieceCursor cursor(pieces);
  for (const manifest::Extent& extent : manifest::extents_of(table_, offset, size)) {
    cursor.skip_padding_until(extent.in_range);
    write_extent(extent, cursor.take_until(extent.in_range + extent.size), lock);
  }
  cursor.skip_padding_until(size);
}

DownloadWriter::OpenFiles::iterator DownloadWriter::open_for(const manifest::Extent& extent) {
  auto open = std::ranges::find(files_, extent.entry, &OpenFile::entry);
  if (open != files_.end()) return open;
  const auto unused = std::ranges::find(files_, 0, &OpenFile::users);
  if (files_.size() >= kMaxFilesBeingWritten && unused != files_.end()) close(unused);
  const manifest::Entry& entry = table_[extent.entry];
  const bool is_large = entry.size >= kMinPreallocatedBytes;
  const bool is_mapped = is_large && allocation_ == Allocation::kHugePages;
  open = files_.emplace(files_.end(), extent.entry, open_(entry, is_mapped ? O_RDWR : O_WRONLY));
  if (extent.size != entry.size && tracker_.is_on()) open->watch.emplace(open->file);
  open->needs_room = is_large && allocation_ == Allocation::kWholeFile;
  if (is_mapped) open->pages.emplace(open->file, entry.size);
  return open;
}

void DownloadWriter::write_extent(const manifest::Extent& extent, std::span<const ByteView> pieces,
                                  std::unique_lock<AdaptiveMutex>& lock) {
  const auto open = open_for(extent);
  const bool has_choice = open->pages && extent.size >= kMinHugePageWriteBytes;
  const bool takes_huge_pages = has_choice && page_size_.wants_huge();
  ++open->users;
  lock.unlock();
  try {
    const Instant start = Clock::now();
    if (takes_huge_pages && open->pages->try_write(extent.in_file, pieces)) {
      lock.lock();
    } else {
      write_in_turn(*open, extent.in_file, pieces, lock);
    }
    if (has_choice) page_size_.on_written(takes_huge_pages, extent.size, Clock::now() - start);
  } catch (...) {
    if (!lock) lock.lock();
    --open->users;
    throw;
  }
  if (--open->users == 0 && extent.size == table_[extent.entry].size) close(open);
}

// Takes the lock.
void DownloadWriter::write_in_turn(OpenFile& open, std::uint64_t offset, std::span<const ByteView> pieces,
                                   std::unique_lock<AdaptiveMutex>& lock) {
  open.turn.lock(pieces);
  const std::scoped_lock turn(std::adopt_lock, open.turn);
  const struct stat before = status_if_tracked(open);
  // Against fragments, as blocks come in any order. If it fails, so will some write.
  if (std::exchange(open.needs_room, false))
    fallocate(open.file.descriptor(), FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(table_[open.entry].size));
  open.file.write_at(offset, pieces);
  const struct stat after = status_if_tracked(open);
  lock.lock();
  if (!tracker_.is_on()) return;
  tracker_.compare(open.entry, before);
  tracker_.record(open.entry, after);
}

struct stat DownloadWriter::status_if_tracked(const OpenFile& open) const {
  if (!tracker_.is_on()) return {};
  const struct stat status = open.file.status();
  if (status.st_nlink == 0) throw_file_error("write", open.file.path(), ENOENT);
  return status;
}

void DownloadWriter::look_for_other_writers() {
  throw_if_failed();
  for (const OpenFile& open : files_) {
    if (tracker_.is_on()) tracker_.compare(open.entry, status_if_tracked(open));
    if (open.watch && open.watch->saw_writer()) tracker_.note_change(open.entry);
  }
}

void DownloadWriter::doubt_unwatched_files() {
  for (const std::size_t entry : std::exchange(unwatched_, {})) tracker_.note_change(entry);
}

DownloadWriter::Unsynced DownloadWriter::take_unsynced() {
  throw_if_failed();
  Unsynced unsynced;
  for (const OpenFile& open : files_) unsynced.open_files.push_back(open.file.duplicate());
  unsynced.closed_files = std::exchange(was_closed_, std::vector<bool>(table_.size()));
  return unsynced;
}

void DownloadWriter::close_all() {
  throw_if_failed();
  while (!files_.empty()) close(files_.begin());
}

void DownloadWriter::close(OpenFiles::iterator place) {
  const std::size_t entry = place->entry;
  const bool was_watched = place->watch.has_value();
  if (was_watched && place->watch->saw_writer()) tracker_.note_change(entry);
  if (was_watched && !place->watch->is_active()) unwatched_.insert(entry);
  File file = std::move(place->file);
  files_.erase(place);
  was_closed_[entry] = true;
  try {
    file.close();
  } catch (const FileError& error) {
    if (!error.means_gone()) failure_.emplace(error.what());
    throw;
  }
  // The watch hears of a writer only when that closes the file.
  try {
    if (was_watched && has_writer(open_(table_[entry], O_RDONLY)).value_or(false)) unwatched_.insert(entry);
  } catch (const FileError&) {
    tracker_.note_change(entry);  // It has been removed or replaced.
  }
}

void DownloadWriter::throw_if_failed() const {
  if (failure_) throw Error(failure_->what());
}

}  // namespace freshet::storage
