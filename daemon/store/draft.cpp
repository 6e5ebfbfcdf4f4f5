#include "daemon/store/draft.hpp"

#include <cerrno>
#include <utility>

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/digest/parsha256.hpp"
#include "core/util/random.hpp"
#include "daemon/base/log.hpp"

namespace freshet::store {
namespace {

// Writing back as we go leaves a sync little to do.
constexpr std::uint64_t kWritebackBytes = std::uint64_t{8} << 20;

// A folder that its owner may not write cannot be moved to another parent.
bool closes_late(const share::Entry& root) {
  return root.kind == share::EntryKind::kFolder && root.mode != working_mode(root);
}

std::optional<Checkpoint> checkpoint_of(const DraftFolder& folder, const Digest& content_id,
                                        const StateFolder& state) {
  std::optional<Checkpoint> last = state.load_checkpoint(folder.target());
  const bool applies =
      last && last->content_id == content_id && is_present(folder.folder().path_of(last->draft_name));
  return applies ? last : std::nullopt;
}

}  // namespace

Draft::Draft(std::shared_ptr<DraftFolder> folder, const share::Manifest& manifest, StateFolder state,
             const std::stop_token& stop)
    : folder_(std::move(folder)),
      state_(std::move(state)),
      geometry_(manifest.geometry()),
      table_(manifest.file_table()),
      recorded_{manifest.content_id()} {
  if (resume()) {
    check_space(manifest.header());
  } else if (manifest.is_whole() && adopt_leftover()) {
    check_space(manifest.header());
    salvage(manifest, stop);
  } else {
    start_afresh(manifest.header());
  }
}

Draft::~Draft() {
  if (is_in_place_ || failure_) return;
  try {
    if (written_.count() > 0 || folder_->has_deposits()) {
      checkpoint();
    } else {
      folder_->clear();
      state_.forget_checkpoint(path());
    }
  } catch (const std::exception& error) {
    log::info("the last checkpoint stands: ", error.what());  // What ended the fetch is the error to tell.
  }
}

void Draft::open_tree(int create_flags) {
  const int flags = (is_folder() ? O_RDONLY | O_DIRECTORY : O_RDWR | create_flags) | O_NOFOLLOW | O_CLOEXEC;
  const int root =
      openat(folder_->folder().descriptor(), recorded_.draft_name.c_str(), flags, S_IRUSR | S_IWUSR);
  if (root < 0) throw_file_error("create", path(), errno);
  tree_ = std::make_shared<Tree>(File(root, path()), table_);
  skeleton_ = std::make_unique<Skeleton>(*tree_);
}

void Draft::reopen_tree() {
  set_permissions(folder_->folder(), recorded_.draft_name, working_mode(table_->front()));
  open_tree(0);
  skeleton_->adopt();
}

bool Draft::needs_salvage(const DraftFolder& folder, const Digest& content_id, const StateFolder& state) {
  return folder.content() && !checkpoint_of(folder, content_id, state);
}

bool Draft::resume() {
  if (!folder_->content()) return false;
  std::optional<Checkpoint> last = checkpoint_of(*folder_, recorded_.content_id, state_);
  struct stat root{};
  if (!last || last->blocks.bitmap().size() != share::BlockSet(geometry_).bitmap().size() ||
      fstatat(folder_->folder().descriptor(), last->draft_name.c_str(), &root, AT_SYMLINK_NOFOLLOW) != 0 ||
      !fits(table_->front(), root)) {
    return false;
  }
  recorded_ = std::move(*last);
  written_ = recorded_.blocks;
  reopen_tree();
  for (std::size_t i = 0; i < table_->size(); ++i) {
    const share::Entry& lost = (*table_)[i];
    if (skeleton_->exists(i) || lost.size == 0) continue;
    const std::uint64_t end = ceil_div(lost.offset + lost.size, geometry_.block_bytes());
    for (auto block = lost.offset / geometry_.block_bytes(); block < end; ++block)
      written_.erase(BlockIndex{block});
  }
  // Before a lost file is made again, or it would look intact next time.
  if (written_ != recorded_.blocks) {
    recorded_.blocks = written_;
    state_.save_checkpoint(path(), recorded_);
  }
  return true;
}

// The new name is synced first, so that no older checkpoint can come to describe what is written from now on.
bool Draft::adopt_leftover() {
  const File& folder = folder_->folder();
  const std::optional<std::string> name = folder_->content();
  struct stat root{};
  if (!name || fstatat(folder.descriptor(), name->c_str(), &root, AT_SYMLINK_NOFOLLOW) != 0 ||
      !fits(table_->front(), root)) {
    return false;
  }
  recorded_.draft_name = to_hex(secure_random<16>());
  recorded_.blocks = written_ = share::BlockSet(geometry_);
  if (rename_without_replacing(folder.descriptor(), *name, folder.path_of(recorded_.draft_name)) != 0) {
    throw_file_error("create", path(), errno);
  }
  folder.sync();
  reopen_tree();
  return true;
}

// Blocks are written again even when they are right: after a failed sync they may be in memory only.
void Draft::salvage(const share::Manifest& manifest, const std::stop_token& stop) {
  Bytes bytes(geometry_.block_bytes());
  for (std::uint64_t index = 0; index < geometry_.blocks(); ++index) {
    if (stop.stop_requested()) throw Error("the salvage was stopped");
    const BlockIndex block{index};
    const std::uint64_t offset = geometry_.offset_of(block);
    const std::array used{ByteView(bytes).first(geometry_.bytes_in(block))};
    if (tree_->is_hole(offset, used[0].size())) continue;
    std::ignore = tree_->read(offset, bytes);
    if (manifest.is_zero(block)) {
      std::ranges::fill(bytes, 0);
      skeleton_->build_until(offset + used[0].size());
      tree_->write(offset, used);
    } else if (parsha256(bytes, kBlockDigestParams) == manifest.digest(block)) {
      write(offset, used);
    }
  }
}

// Each start has a name of its own, so no checkpoint, in any state folder, can be taken for another draft's.
void Draft::start_afresh(const share::Header& header) {
  if (folder_->content())
    log::warn("an earlier fetch to ", path().native(), " was of other content, and is removed");
  folder_->clear();
  recorded_.draft_name = to_hex(secure_random<16>());
  recorded_.blocks = written_ = share::BlockSet(geometry_);
  check_space(header);
  try {
    if (is_folder() && mkdirat(folder_->folder().descriptor(), recorded_.draft_name.c_str(), S_IRWXU) != 0) {
      throw_file_error("create", path(), errno);
    }
    open_tree(O_CREAT | O_EXCL);
    if (!is_folder()) tree_->root().resize(table_->front().size);
  } catch (const Error&) {
    folder_->clear();
    throw;
  }
}

// By the least that it can take. What was written after the last checkpoint has its room already.
void Draft::check_space(const share::Header& header) const {
  struct statvfs disk{};
  if (fstatvfs(folder_->folder().descriptor(), &disk) != 0 || disk.f_blocks == 0) return;
  const std::uint64_t taken = !skeleton_ ? 0 : skeleton_->bytes_adopted();
  const std::uint64_t spared = header.zero_blocks * geometry_.block_bytes() + taken;
  const std::uint64_t needed = header.file_bytes() - std::min(header.file_bytes(), spared);
  const std::uint64_t free = std::uint64_t{geteuid() == 0 ? disk.f_bfree : disk.f_bavail} * disk.f_frsize;
  if (needed > free) {
    throw Error(concat("not enough space for ", path().native(), ": it needs ",
                       human_bytes(static_cast<double>(needed)), " more, and ",
                       human_bytes(static_cast<double>(free)),
                       " is free; free some space or choose another disk"));
  }
  if (!skeleton_ && disk.f_files > 0 && table_->size() > disk.f_ffree) {
    throw Error(concat("not enough space for ", path().native(), ": it has ", table_->size(),
                       " names, and the disk has ", disk.f_ffree,
                       " inodes free; remove some files or choose another disk"));
  }
}

share::BlockSet Draft::written() const {
  const std::scoped_lock lock(writing_);
  return written_;
}

void Draft::write(std::uint64_t offset, std::span<const ByteView> pieces) {
  std::uint64_t end = offset;
  for (const ByteView piece : pieces) end += piece.size();
  std::unique_lock lock(writing_);
  if (served_) return;
  skeleton_->build_until(end);
  tree_->write(offset, pieces);
  for (std::uint64_t at = offset; at < end; at += geometry_.block_bytes()) {
    written_.insert(BlockIndex{at / geometry_.block_bytes()});
  }
  bytes_since_writeback_ += end - offset;
  if (is_folder() || bytes_since_writeback_ < kWritebackBytes) return;
  bytes_since_writeback_ = 0;
  lock.unlock();
  sync_file_range(tree_->root().descriptor(), 0, 0,
                  SYNC_FILE_RANGE_WRITE);  // A hint; the sync reports errors.
}

// Other blocks may have changed too. Without its checkpoint, the next fetch reads them all.
void Draft::on_changed(std::uint64_t offset, std::size_t size) {
  const std::scoped_lock lock(syncing_);
  if (is_in_place_) {
    served_->on_changed(offset, size);
    return;
  }
  const std::size_t entry = std::min(share::entry_at(*table_, offset), table_->size() - 1);
  failure_.emplace(concat("the data fetched for ", tree_->path_of(entry).native(),
                          " changed on disk; check the disk and fetch again"));
  state_.forget_checkpoint(path());
  throw Error(failure_->what());
}

std::vector<std::uint32_t> Draft::changed_files() const {
  return is_in_place_ ? served_->changed_files() : std::vector<std::uint32_t>{};
}

// One call for a whole folder, however many files it has. A sync that has failed is never tried again: the
// kernel drops the pages that it could not write, and would call the second try a success.
void Draft::sync(bool with_permissions) {
  if (failure_) throw Error(failure_->what());
  try {
    if (is_folder()) {
      tree_->root().sync_file_system();
    } else if (with_permissions) {
      tree_->root().sync();
    } else {
      tree_->root().sync_data();
      if (!std::exchange(has_synced_, true)) folder_->sync_names();
    }
  } catch (const Error& error) {
    failure_ = error;
    throw;
  }
}

void Draft::checkpoint() {
  const std::scoped_lock lock(syncing_);
  Checkpoint next{recorded_.content_id, recorded_.draft_name, written()};
  // A draft that lost its size would be cleared away, and the deposits with it.
  const bool guards_deposits = !is_folder() && !has_synced_ && folder_->has_deposits();
  if (!failure_ && (is_in_place_ || (next.blocks == recorded_.blocks && !guards_deposits))) return;
  sync(false);
  state_.save_checkpoint(path(), next);
  recorded_ = std::move(next);
}

void Draft::commit() {
  const std::scoped_lock lock(syncing_);
  const share::Entry& root = table_->front();
  {
    const std::scoped_lock no_writes(writing_);
    skeleton_->finish();
    set_permissions(tree_->root(), closes_late(root) ? working_mode(root) : root.mode);
    served_ = std::make_unique<ServedTree>(tree_, change_time(tree_->root().status()));
  }
  sync(true);
  if (closes_late(root)) state_.save_checkpoint(path(), recorded_);  // For end_commit.
  put_in_place();
  if (closes_late(root)) {
    set_permissions(tree_->root(), root.mode);
    tree_->root().sync();
  }
  folder_->sync_parent();
  if (closes_late(root) || has_synced_ || recorded_.blocks.count() > 0) state_.forget_checkpoint(path());
  folder_->remove_deposits();
  folder_->remove_if_empty();
}

void Draft::put_in_place() {
  if (rename_without_replacing(folder_->folder().descriptor(), recorded_.draft_name, path()) != 0) {
    if (errno != EEXIST) throw_file_error("create", path(), errno);
    throw Error(concat(path().native(),
                       " appeared during the fetch and was left alone; move it away and fetch again"));
  }
  is_in_place_ = true;
}

void Draft::end_commit(const Path& target, const share::Manifest& manifest, const StateFolder& state) {
  const Path folder = DraftFolder::path_for(target);
  const share::Entry& root = manifest.file_table()->front();
  if (!closes_late(root) || !is_present(folder)) return;
  const std::optional<Checkpoint> last = state.load_checkpoint(target);
  if (last && last->content_id == manifest.content_id() && !is_present(folder / last->draft_name)) {
    set_permissions(File(target, O_RDONLY | O_DIRECTORY | O_NOFOLLOW), root.mode);
  }
}

void Draft::discard(const Path& target, const StateFolder& state) {
  if (!is_present(DraftFolder::path_for(target))) return;
  const DraftFolder folder(target);
  folder.clear();
  state.forget_checkpoint(target);
}

}  // namespace freshet::store
