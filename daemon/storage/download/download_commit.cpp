// Puts a finished partial download in place.
#include <cerrno>

#include <fcntl.h>
#include <unistd.h>

#include "daemon/base/log.hpp"
#include "daemon/storage/download/partial_download.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::storage {
namespace {

using Place = PartFolder::Place;

// Each time that the partial download is read, it may have been touched again meanwhile.
constexpr int kMaxReadsAtCommit = 3;

// A partial download inside its target has this name, and then the content ID, while its names are being
// moved up.
constexpr std::string_view kWholePrefix = "whole-";

std::string whole_name(const Digest& content_id) {
  return fmt::format("{}{}", kWholePrefix, to_hex(content_id));
}

bool is_at_top(const manifest::Entry& entry) {
  return !entry.path.empty() && entry.path.find('/') == std::string::npos;
}

// A folder that its owner may not write cannot be moved to another parent.
bool closes_late(const manifest::Entry& entry) {
  return entry.kind == manifest::EntryKind::kFolder && entry.mode != working_mode(entry);
}

[[noreturn]] void throw_appeared(const Path& path) {
  throw Error(fmt::format("{} appeared during the fetch and was left alone; move it away and fetch again",
                          path.native()));
}

// May be repeated after a crash. Returns a name that was taken already, if there is one.
std::optional<Path> move_names_up(const PartFolder& folder, const std::string& name,
                                  const manifest::FileTable& table) {
  const File target(folder.target(), O_RDONLY | O_DIRECTORY);
  set_permissions(target, narrowed_mode(target.status().st_mode & ALLPERMS, table.front()));
  std::optional<Path> taken;
  {
    const File partial = folder.folder().open_within(name, O_RDONLY | O_DIRECTORY);
    for (const manifest::Entry& entry : table) {
      if (!is_at_top(entry)) continue;
      const Path path = target.path_of(entry.path);
      if (rename_without_replacing(partial.descriptor(), entry.path, path) != 0 && errno != ENOENT) {
        if (errno != EEXIST) throw_file_error("create", path, errno);
        taken = path;
      } else if (closes_late(entry)) {
        // After a crash it may be closed to us already.
        if (const auto moved = target.try_open_within(entry.path, O_RDONLY | O_DIRECTORY)) {
          set_permissions(*moved, entry.mode);
          moved->sync();
        }
      }
    }
  }
  target.sync();
  try {
    remove_tree(folder.folder(), name);
  } catch (const Error& error) {
    log::info("{}", error.what());  // The copy is whole all the same, and the next fetch tries again.
  }
  return taken;
}

}  // namespace

void PartialDownload::commit() {
  const std::scoped_lock no_checks(checking_);
  const std::scoped_lock no_syncs(syncing_);
  if (failure_) throw Error(failure_->what());
  if (is_in_place_) return;
  const auto last_mode = [this](const manifest::Entry& entry) -> mode_t {
    const bool is_moved =
        entry.path.empty() || existing_ != Existing::kRefuse || (folder_->is_inside() && is_at_top(entry));
    return is_moved && closes_late(entry) ? working_mode(entry) : entry.mode;
  };
  const auto readable_mode = [&](const manifest::Entry& entry) -> mode_t {
    return last_mode(entry) | S_IRUSR | (entry.kind == manifest::EntryKind::kFolder ? S_IXUSR : 0);
  };
  noting_damage([&] {
    finish_writing(readable_mode);
    sync({}, true);
    prove_untouched(readable_mode);
    const std::scoped_lock no_writes(writing_);
    if (directories_->change_modes(readable_mode, last_mode)) tree_->root().sync_file_system();
    if (existing_ != Existing::kRefuse) return update_target();
    folder_->is_inside() ? fill_target() : put_in_place();
  });
  if (closes_late(table_->front()) || has_synced_ || recorded_.blocks.count() > 0)
    state_.forget_checkpoint(path());
  folder_->remove_deposits();
  folder_->close();
  // Names have come and gone in a folder that was there before.
  if (const auto time = table_->front().modified_ns;
      time && is_folder() && (folder_->is_inside() || existing_ != Existing::kRefuse))
    set_modified_time(tree_->root(), "", *time);
  directories_.reset();
  const std::scoped_lock no_reads(reading_);
  tree_.reset();
}

void PartialDownload::finish_writing(const DirectoryBuilder::ModeRule& mode) {
  const std::scoped_lock lock(writing_);
  if (is_damaged_) throw_damaged(path());
  for (std::uint64_t index = 0; index < geometry_.blocks(); ++index) {
    const BlockIndex block{index};
    if (!written_.contains(block) && !manifest_.is_zero(block) && !selection_->skipped.contains(block))
      throw_damaged(path());
  }
  is_closed_ = true;
  directories_->build_until(std::numeric_limits<std::uint64_t>::max());
  writer_.close_all();
  writer_.doubt_unwatched_files();
  directories_->make_hard_links();
  directories_->set_times();
  directories_->change_modes(working_mode, mode);
}

// Where change times tell nothing, all is read back once.
void PartialDownload::prove_untouched(const DirectoryBuilder::ModeRule& mode) {
  if (!disk_.is_local) {
    const std::scoped_lock lock(writing_);
    mark_unchecked(0, geometry_.stream_bytes);
  }
  for (int reads = 0;; ++reads) {
    if (!read_unchecked()) throw_damaged(path());
    const std::scoped_lock lock(writing_);
    const struct stat named = folder_->folder().open_within(recorded_.partial_name, O_PATH, path()).status();
    if (!folder_->is_intact() || named.st_ino != tree_->root().status().st_ino) throw_damaged(path());
    if (const std::optional<Path> misfit = directories_->find_misfit(mode)) throw_damaged(*misfit);
    take_tracked_changes();
    if (!has_unchecked_) return;
    if (reads == kMaxReadsAtCommit) {
      throw Error(fmt::format("another program keeps changing {}; stop that and fetch again",
                              folder_->folder().path().native()));
    }
  }
}

void PartialDownload::put_in_place() {
  const manifest::Entry& root = table_->front();
  if (closes_late(root)) state_.save_checkpoint(path(), recorded_);  // For end_commit.
  if (rename_without_replacing(folder_->folder().descriptor(), recorded_.partial_name, path()) != 0) {
    if (errno == EEXIST) throw_appeared(path());
    throw_file_error("create", path(), errno);
  }
  tracker_.record(0, tree_->root().status());
  start_serving();
  try {
    if (closes_late(root)) {
      set_permissions(tree_->root(), root.mode);
      tree_->root().sync();
    }
    folder_->sync_parent();
  } catch (const Error& error) {
    failure_.emplace(error.what());
    throw;
  }
}

// This takes many renames. The partial download's new name tells a later fetch to finish them.
void PartialDownload::fill_target() {
  for (const manifest::Entry& entry : *table_) {
    if (is_at_top(entry) && is_present(path() / entry.path)) throw_appeared(path() / entry.path);
  }
  const File& folder = folder_->folder();
  const std::string name = whole_name(recorded_.content_id);
  if (rename_without_replacing(folder.descriptor(), recorded_.partial_name, folder.path_of(name)) != 0)
    throw_file_error("create", path(), errno);
  const std::scoped_lock no_reads(reading_);
  tree_->close_files();
  try {
    folder_->sync_names();
    if (const std::optional<Path> taken = move_names_up(*folder_, name, *table_)) throw_appeared(*taken);
    tree_ = std::make_shared<Tree>(open_root(path()), table_, Follow::kNone);
  } catch (const Error& error) {
    failure_.emplace(error.what());
    throw;
  }
  directories_.reset();
  for (std::size_t i = 0; i < table_->size(); ++i) {
    if (const auto status = is_at_top((*table_)[i]) ? tree_->status(i) : std::nullopt)
      tracker_.record(i, *status);
  }
  start_serving();
}

// After a crash, the files that have been moved are found unchanged, and the checkpoint keeps the others.
void PartialDownload::update_target() {
  recorded_.blocks = written_;
  has_synced_ = true;
  state_.save_checkpoint(path(), recorded_);
  const std::scoped_lock no_reads(reading_);
  tree_->close_files();
  try {
    replace_target(*folder_, recorded_.partial_name, *table_, existing_);
    directories_.reset();
    tree_ = std::make_shared<Tree>(open_root(path()), table_, Follow::kNone);
  } catch (const Error& error) {
    failure_.emplace(error.what());
    throw Error(error.what());  // No repair can help, whatever has gone.
  }
  for (std::size_t i = 0; i < table_->size(); ++i) {
    if (const auto status = tree_->status(i)) tracker_.record(i, *status);
  }
  start_serving();
}

// The fingerprint comes from the stamps, so it is of what was proved, whatever has happened since.
void PartialDownload::start_serving() {
  Fingerprint proved;
  for (std::size_t i = 0; i < table_->size(); ++i) proved.add((*table_)[i], tracker_.stamp(i));
  const Verified verified =
      tracker_.take_changed().empty() ? Verified{proved.digest, disk_.times_mapped_writes} : Verified{};
  served_ = std::make_unique<ServedTree>(tree_, change_time(folder_->folder().status()), verified);
  is_in_place_ = true;
}

std::optional<Verified> PartialDownload::verified() const {
  return is_in_place_ ? served_->verified() : std::nullopt;
}

std::vector<std::uint32_t> PartialDownload::changed_files() const {
  return is_in_place_ ? served_->changed_files() : std::vector<std::uint32_t>{};
}

bool PartialDownload::has_open_files() const { return is_in_place_ && served_->has_open_files(); }

void PartialDownload::release_deleted_files() {
  if (is_in_place_) served_->release_deleted_files();
}

void PartialDownload::end_commit(const Path& target, const manifest::Manifest& manifest,
                                 const StateFolder& state) {
  const manifest::FileTable& table = *manifest.file_table();
  if (const std::string name = whole_name(manifest.content_id());
      is_present(PartFolder::path_for(target, Place::kInside) / name)) {
    move_names_up(PartFolder(target, Place::kInside), name, table);
    state.forget_checkpoint(target);
  }
  const Path folder = PartFolder::path_for(target);
  if (!closes_late(table.front()) || !is_present(folder)) return;
  const std::optional<Checkpoint> last = state.load_checkpoint(target);
  if (last && last->content_id == manifest.content_id() && !is_present(folder / last->partial_name)) {
    set_permissions(File(target, O_RDONLY | O_DIRECTORY | O_NOFOLLOW), table.front().mode);
  }
}

bool PartialDownload::is_under_way_inside(const Path& target) {
  if (!is_present(PartFolder::path_for(target, Place::kInside))) return false;
  const std::optional<std::string> name = PartFolder(target, Place::kInside).content();
  return name && !name->starts_with(kWholePrefix);
}

}  // namespace freshet::storage
