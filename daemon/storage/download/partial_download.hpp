#pragma once

#include <atomic>
#include <map>
#include <shared_mutex>
#include <stop_token>

#include "core/util/adaptive_mutex.hpp"
#include "daemon/storage/blocks/served_tree.hpp"
#include "daemon/storage/download/directory_builder.hpp"
#include "daemon/storage/download/download.hpp"
#include "daemon/storage/download/download_writer.hpp"
#include "daemon/storage/download/replace.hpp"
#include "daemon/storage/file_system.hpp"
#include "daemon/storage/scan/unchanged_files.hpp"
#include "daemon/storage/state/state_folder.hpp"

namespace freshet::storage {

// A file or folder that is being fetched. It is written in its part folder, and renamed by commit. Nothing
// that exists is replaced unasked, and a block is recorded only after it has been synced. A block is
// committed only if this run wrote it or read it, and nobody else has touched its file since.
class PartialDownload final : public Download {
 public:
  // Goes on from the last checkpoint, if that is of the same content. Failing that, and given a whole
  // manifest, it salvages what an earlier fetch left. Throws Error if the rest would not fit. The manifest
  // outlives the partial download. Whatever reads the whole partial download throws Error once it is asked to
  // stop. The unchanged files are linked into it, and never written.
  PartialDownload(std::shared_ptr<PartFolder> folder, const manifest::Manifest& manifest, StateFolder state,
                  std::stop_token stop = {}, Existing existing = Existing::kRefuse,
                  const UnchangedFiles& unchanged = {});
  PartialDownload(const PartialDownload&) = delete;
  PartialDownload& operator=(const PartialDownload&) = delete;
  ~PartialDownload() override;  // Takes a last checkpoint, or removes a partial download that holds nothing.

  // Whether an earlier fetch left something that no checkpoint of this content vouches for.
  static bool needs_salvage(const PartFolder& folder, const Digest& content_id, const StateFolder& state);

  // These three are for a target that exists.
  static void end_commit(const Path& target, const manifest::Manifest& manifest,
                         const StateFolder& state);  // If one was cut off.
  static bool is_under_way_inside(const Path& target);
  static void discard(const Path& target, PartFolder::Place place, const StateFolder& state);

  [[nodiscard]] manifest::BlockSet written() const override;

  [[nodiscard]] Path scratch_folder() const override { return folder_of(folder_->folder().path()); }
  [[nodiscard]] bool is_local() const override { return disk_.is_local; }
  [[nodiscard]] bool read(std::uint64_t offset, MutableBytes out) const override;
  void write(std::uint64_t offset, std::span<const ByteView> pieces) override;
  void checkpoint() override;

  // In download_check.cpp.
  void on_changed(std::uint64_t offset, std::size_t size) override;
  // On a disk that is not local, the commit reads everything anyway.
  [[nodiscard]] bool needs_check() const override { return has_unchecked_ && disk_.is_local; }
  void check() override;
  [[nodiscard]] bool is_damaged() const override { return is_damaged_; }
  manifest::BlockSet repair() override;

  // In download_commit.cpp.
  void commit() override;
  [[nodiscard]] std::optional<Verified> verified() const override;
  [[nodiscard]] std::vector<std::uint32_t> changed_files() const override;
  [[nodiscard]] bool has_open_files() const override;
  void release_deleted_files() override;

 private:
  [[nodiscard]] const Path& path() const { return folder_->target(); }
  [[nodiscard]] bool is_folder() const { return table_->front().kind == manifest::EntryKind::kFolder; }
  [[nodiscard]] bool has_root(const std::string& name) const;
  bool resume();
  bool adopt_leftover();
  void salvage();
  void start_afresh();
  void open_tree();
  void adopt_tree();
  void record_losses();
  void check_space() const;
  void borrow(const UnchangedFiles& unchanged);
  [[nodiscard]] bool owns_all_of(std::uint64_t offset, std::uint64_t end) const;
  void write_own_extents(std::uint64_t offset, ByteView block, std::unique_lock<AdaptiveMutex>& lock);
  void write_locked(std::uint64_t offset, std::span<const ByteView> pieces);
  void sync(DownloadWriter::Unsynced unsynced, bool is_last);
  void sync_entry(const manifest::Entry& entry) const;

  void mark_unchecked(std::uint64_t first_byte, std::uint64_t end);
  void take_tracked_changes();
  bool read_unchecked();  // Returns whether all were right.
  void note_wrong(BlockIndex block);
  [[noreturn]] void throw_damaged(const Path& where);

  // A name that has gone is damage, which a repair can make good.
  template <class Action>
  void noting_damage(Action action) {
    try {
      action();
    } catch (const FileError& error) {
      if (error.means_gone()) is_damaged_ = true;
      throw;
    }
  }

  void finish_writing(const DirectoryBuilder::ModeRule& mode);
  void prove_untouched(const DirectoryBuilder::ModeRule& mode);
  void put_in_place();
  void fill_target();
  void update_target();
  void start_serving();

  std::shared_ptr<PartFolder> folder_;
  StateFolder state_;
  const manifest::Manifest& manifest_;
  manifest::Geometry geometry_;
  std::shared_ptr<const manifest::Selection> selection_;
  std::shared_ptr<const manifest::FileTable> table_;
  std::stop_token stop_;
  Existing existing_;
  std::uint64_t bytes_to_borrow_ = 0;
  FileSystemTraits disk_;

  // The locks are taken in the order in which they stand here.
  std::mutex checking_;  // Held while unchecked blocks are read.

  std::mutex syncing_;  // Guards these three.
  Checkpoint recorded_;
  bool has_synced_ = false;
  std::optional<Error> failure_;  // Nothing is recorded or committed after it.

  // What follows belongs to whoever holds the first alone, or shares it and holds the second.
  mutable FairSharedMutex writing_;
  AdaptiveMutex bookkeeping_;
  ChangeTracker tracker_;
  DownloadWriter writer_;
  std::vector<bool> is_borrowed_ = std::vector<bool>(table_->size());
  std::unique_ptr<DirectoryBuilder> directories_;
  manifest::BlockSet written_;
  manifest::BlockSet unchecked_;
  std::map<BlockIndex, Digest>
      mixed_digests_;                     // Of mixed blocks as they read back, with zeros for other files.
  std::vector<BlockIndex> spoilt_zeros_;  // Blocks of zeros, in which something else was found.
  std::uint64_t bytes_since_writeback_ = 0;
  std::atomic<bool> is_closed_ = false;  // From the commit on, when a second copy of a block may still come.

  mutable std::shared_mutex reading_;  // The tree changes only under this lock and the two before it.
  std::shared_ptr<Tree> tree_;         // Null after the commit.

  std::unique_ptr<ServedTree> served_;  // Set before the next.
  std::atomic<bool> is_in_place_ = false;
  std::atomic<bool> has_unchecked_ = false;
  std::atomic<bool> is_damaged_ = false;
};

}  // namespace freshet::storage
