#pragma once

#include <atomic>
#include <stop_token>

#include "daemon/store/draft_folder.hpp"
#include "daemon/store/served_tree.hpp"
#include "daemon/store/skeleton.hpp"
#include "daemon/store/state_folder.hpp"

namespace freshet::store {

// A file or folder that is being fetched. It is written once, in its draft folder, and renamed by commit.
// Nothing that exists is ever replaced, and a block is recorded only after it has been synced.
class Draft final : public Stream {
 public:
  // Goes on from the last checkpoint, if that is of the same content. Failing that, and given a whole
  // manifest, it salvages what an earlier fetch left. Throws Error if the rest would not fit, or when
  // stopped.
  Draft(std::shared_ptr<DraftFolder> folder, const share::Manifest& manifest, StateFolder state,
        const std::stop_token& stop = {});
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() override;  // Takes a last checkpoint, or removes a draft that holds nothing.

  // Whether an earlier fetch left something that no checkpoint of this content vouches for.
  static bool needs_salvage(const DraftFolder& folder, const Digest& content_id, const StateFolder& state);

  // These two are for a target that exists. A commit that was cut off may have left its permissions unset.
  static void end_commit(const Path& target, const share::Manifest& manifest, const StateFolder& state);
  static void discard(const Path& target, const StateFolder& state);

  [[nodiscard]] share::BlockSet written() const;

  [[nodiscard]] const Path& path() const override { return folder_->target(); }
  [[nodiscard]] bool read(std::uint64_t offset, MutableBytes out) const override {
    return tree_->read(offset, out).empty();
  }
  void on_changed(std::uint64_t offset, std::size_t size) override;
  [[nodiscard]] std::vector<std::uint32_t> changed_files() const override;
  void write(std::uint64_t offset, std::span<const ByteView> pieces) override;
  void checkpoint() override;
  void commit() override;

 private:
  [[nodiscard]] bool is_folder() const { return table_->front().kind == share::EntryKind::kFolder; }
  bool resume();
  bool adopt_leftover();
  void salvage(const share::Manifest& manifest, const std::stop_token& stop);
  void reopen_tree();
  void start_afresh(const share::Header& header);
  void open_tree(int create_flags);
  void check_space(const share::Header& header) const;
  void sync(bool with_permissions);
  void put_in_place();

  std::shared_ptr<DraftFolder> folder_;
  StateFolder state_;
  share::Geometry geometry_;
  std::shared_ptr<const share::FileTable> table_;
  std::shared_ptr<Tree> tree_;

  std::mutex syncing_;  // Guards these three. Taken before `writing_`.
  Checkpoint recorded_;
  bool has_synced_ = false;
  std::optional<Error> failure_;  // Nothing is recorded or committed after it.

  // The kernel takes one writer at a time too, but lets the others spin.
  mutable std::mutex writing_;
  std::unique_ptr<Skeleton> skeleton_;
  share::BlockSet written_;
  std::uint64_t bytes_since_writeback_ = 0;
  std::unique_ptr<ServedTree> served_;  // From the commit on, when a second copy of a block may still come.
  std::atomic<bool> is_in_place_ = false;
};

}  // namespace freshet::store
