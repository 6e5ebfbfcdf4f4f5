#pragma once

#include <functional>
#include <list>

#include "core/util/adaptive_mutex.hpp"
#include "daemon/storage/download/change_tracker.hpp"
#include "daemon/storage/download/huge_page_writer.hpp"
#include "daemon/storage/download/page_size_choice.hpp"
#include "daemon/storage/download/write_locks.hpp"
#include "daemon/storage/download/writer_watch.hpp"
#include "daemon/storage/file_system.hpp"

namespace freshet::storage {

// Writes a partial download's files. Every close is checked, since network disks report a failed write only
// then. After one has failed, every call throws. Only writes may run at the same time, and only to each
// other.
class DownloadWriter {
 public:
  using Opener = std::function<File(const manifest::Entry&, int access)>;  // The file exists.

  // What must be synced file by file, where syncfs is not reliable. That may go on beside further writes.
  struct Unsynced {
    std::vector<File> open_files;    // Second descriptors.
    std::vector<bool> closed_files;  // By entry.
  };

  DownloadWriter(const manifest::FileTable& table, ChangeTracker& tracker, Allocation allocation, Opener open)
      : table_(table), tracker_(tracker), allocation_(allocation), open_(std::move(open)) {}

  // The pieces go end to end in the stream. Throws ManifestFault for padding that is not zero. The lock
  // guards this and the tracker, and is released while bytes are written.
  void write(std::uint64_t offset, std::span<const ByteView> pieces, std::unique_lock<AdaptiveMutex>& lock);

  // Tells the tracker of other writers of the files that are open.
  void look_for_other_writers();
  void close_all();
  // Tells it of the files in which another writer could have gone unseen.
  void doubt_unwatched_files();

  [[nodiscard]] Unsynced take_unsynced();

 private:
  struct OpenFile {
    OpenFile(std::size_t index, File opened) : entry(index), file(std::move(opened)) {}

    std::size_t entry;
    File file;
    std::optional<WriterWatch> watch;
    std::size_t users = 0;
    WriterQueue turn;  // Held from the stamp before a write to the one after it.
    bool needs_room = false;
    std::optional<HugePageWriter> pages;
  };
  using OpenFiles = std::list<OpenFile>;

  void write_extent(const manifest::Extent& extent, std::span<const ByteView> pieces,
                    std::unique_lock<AdaptiveMutex>& lock);
  void write_in_turn(OpenFile& open, std::uint64_t offset, std::span<const ByteView> pieces,
                     std::unique_lock<AdaptiveMutex>& lock);
  OpenFiles::iterator open_for(const manifest::Extent& extent);
  [[nodiscard]] struct stat status_if_tracked(const OpenFile& open) const;
  void close(OpenFiles::iterator place);
  void throw_if_failed() const;

  const manifest::FileTable& table_;
  ChangeTracker& tracker_;
  Allocation allocation_;
  PageSizeChoice page_size_;
  Opener open_;
  OpenFiles files_;                                                  // The oldest first.
  std::vector<bool> was_closed_ = std::vector<bool>(table_.size());  // Since take_unsynced.
  std::set<std::size_t> unwatched_;
  std::optional<Error> failure_;
};

}  // namespace freshet::storage
