#include <cerrno>

#include <fcntl.h>
#include <unistd.h>

#include "daemon/base/text.hpp"
#include "daemon/session/copy_check.hpp"
#include "daemon/session/file_shares.hpp"
#include "daemon/session/link_warnings.hpp"
#include "daemon/storage/download/device_download.hpp"
#include "daemon/storage/download/partial_download.hpp"
#include "daemon/storage/download/reuse.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::session {
namespace {

using Place = storage::PartFolder::Place;

std::shared_ptr<storage::PartFolder> open_part_folder(const FetchRequest& request, const Path& target,
                                                      Place place) {
  struct Leased {
    Leased(std::shared_ptr<void> held, const Path& path, Place where)
        : lease(std::move(held)), folder(path, where) {}

    std::shared_ptr<void> lease;  // First, so that it goes last.
    storage::PartFolder folder;
  };
  const auto leased = std::make_shared<Leased>(request.lease, target, place);
  return {leased, &leased->folder};
}

// Beside the target, its readers never see the part folder. But a rename cannot cross to another mount.
Place place_for_update(const Path& target) {
  if (is_present(storage::PartFolder::path_for(target, Place::kInside))) return Place::kInside;
  const bool fits_beside = access(folder_of(target).c_str(), W_OK) == 0 &&
                           storage::mount_of(target).point == storage::mount_of(folder_of(target)).point;
  return fits_beside ? Place::kBeside : Place::kInside;
}

// An update would have nothing to do, unless bytes differ.
bool has_every_status(const storage::Tree& tree) {
  for (std::size_t i = 1; i < tree.table().size(); ++i) {
    const manifest::Entry& wanted = manifest::resolve_hard_link(tree.table(), tree.table()[i]);
    const std::optional<struct stat> found = tree.status(i);
    if (!found || (!S_ISLNK(found->st_mode) && storage::own_mode(*found) != wanted.mode)) return false;
    if (S_ISREG(found->st_mode) && wanted.modified_ns.value_or(modified_ns(*found)) != modified_ns(*found))
      return false;
  }
  return true;
}

OpenedStore open_download(const std::shared_ptr<storage::Download>& download,
                          const std::shared_ptr<storage::PartFolder>& deposits_folder,
                          const manifest::Manifest& manifest, Backend& backend) {
  const auto deposits = std::make_shared<storage::DepositFile>(deposits_folder, manifest);
  return {storage::open_block_store(manifest, download, backend, kBlockCacheBytes), download->written(),
          deposits, deposits->recover()};
}

// The manifest comes from the state folder, or else goes there.
ShareSettings settings_to_fetch(const manifest::Link& link, const storage::StateFolder& state) {
  ShareSettings settings{link.ticket, link.hints, state.load_manifest(link.ticket.content_id)};
  if (!settings.manifest)
    settings.keep_manifest = [state](const manifest::Manifest& whole) { state.save_manifest(whole); };
  return settings;
}

// Opens the store of one fetch. What is to be done with a target that exists depends on the manifest.
class TargetOpener {
 public:
  TargetOpener(const FetchRequest& request, const storage::StateFolder& state,
               const manifest::Manifest& manifest, Backend& backend, const std::stop_token& stop)
      : request_(request),
        state_(state),
        manifest_(manifest),
        table_(manifest.file_table()),
        backend_(backend),
        stop_(stop),
        target_(request.target) {}

  // `folder` is null unless it is locked already.
  OpenedStore open(const std::shared_ptr<storage::PartFolder>& folder) {
    OpenedStore opened = folder ? open_partial(folder) : open_by_kind();
    opened.warnings = outside_link_warnings(*table_, target_);
    if (request_.on_target) request_.on_target(target_);
    return opened;
  }

 private:
  [[nodiscard]] bool is_folder_share() const { return table_->front().kind == manifest::EntryKind::kFolder; }

  OpenedStore open_by_kind() {
    if (request_.names_folder && !is_folder_share()) enter_folder();
    if (!is_present(target_)) {
      const auto folder = open_part_folder(request_, target_, Place::kBeside);
      if (!is_present(target_)) return open_partial(folder);
    }
    storage::PartialDownload::end_commit(target_, manifest_, state_);
    if (!is_folder_share() || table_->size() == 1 ||
        !(storage::is_vacant(target_) || storage::PartialDownload::is_under_way_inside(target_)))
      return open_existing();
    if (may_update() && !storage::is_vacant(target_)) return open_update();
    require_private_enough();
    move_partial_inside();
    const auto folder = open_part_folder(request_, target_, Place::kInside);
    // The fetch that held the lock may just have finished.
    if (!folder->content() && !storage::is_vacant(target_)) throw_not_this_share("it is no longer empty");
    if (manifest::find_entry(*table_, storage::kLostAndFound) && is_present(target_ / storage::kLostAndFound))
      throw_not_this_share("both have a lost+found");
    return open_partial(folder);
  }

  // The commit takes away the permissions that the share does not give, but only the folder's owner may.
  void require_private_enough() const {
    const struct stat folder = storage::open_root(target_).status();
    const mode_t exposed = folder.st_mode & ~table_->front().mode & (S_IXGRP | S_IXOTH);
    if (exposed == 0 || geteuid() == 0 || folder.st_uid == geteuid()) return;
    throw Error(
        fmt::format("the shared folder is private, but {} is open to other users and is not yours to close; "
                    "name a new folder inside it with -o",
                    target_.native()));
  }

  // The target may have been created between two runs.
  void move_partial_inside() const {
    const Path beside = storage::PartFolder::path_for(target_);
    if (!is_present(beside)) return;
    storage::PartFolder(target_).release();  // Throws if a fetch is using it.
    if (rename_without_replacing(AT_FDCWD, beside, storage::PartFolder::path_for(target_, Place::kInside)) !=
        0)
      storage::PartialDownload::discard(target_, Place::kBeside, state_);
  }

  void enter_folder() {
    if (request_.link.name.empty())
      throw Error(
          fmt::format("the link carries no name for a file in {}; give one with -o", target_.native()));
    if (mkdir(target_.c_str(), ACCESSPERMS) == 0) {
      storage::PartFolder(target_).sync_parent();
    } else if (errno != EEXIST) {
      throw_file_error("create", target_, errno);
    }
    target_ /= request_.link.name;
  }

  [[nodiscard]] bool may_update() const { return request_.existing != storage::Existing::kRefuse; }

  OpenedStore open_partial(const std::shared_ptr<storage::PartFolder>& folder,
                           storage::Existing existing = storage::Existing::kRefuse) {
    require_more_than_outside_links(*table_, target_);
    const bool is_update = existing != storage::Existing::kRefuse;
    storage::UnchangedFiles unchanged;
    if (is_update) {
      unchanged = storage::find_unchanged_files(target_, manifest_, storage::Modes::kAny, stop_);
    } else if (request_.links_reused_files && !request_.reuse.empty()) {
      unchanged = storage::find_unchanged_files(request_.reuse, manifest_, storage::Modes::kSame, stop_);
    }
    const auto partial =
        std::make_shared<storage::PartialDownload>(folder, manifest_, state_, stop_, existing, unchanged);
    if (is_update) storage::reuse(target_, manifest_, *partial, stop_);
    if (!request_.reuse.empty()) storage::reuse(request_.reuse, manifest_, *partial, stop_);
    return open_download(partial, folder, manifest_, backend_);
  }

  OpenedStore open_update() {
    if (request_.existing == storage::Existing::kReplace) storage::require_replaceable(target_, *table_);
    const Place place = is_folder_share() ? place_for_update(target_) : Place::kBeside;
    return open_partial(open_part_folder(request_, target_, place), request_.existing);
  }

  OpenedStore open_existing() {
    const auto tree = std::make_shared<const storage::Tree>(storage::open_root(target_), table_);
    const bool updates = may_update() && S_ISDIR(tree->root().status().st_mode) == is_folder_share();
    if (updates && !has_every_status(*tree)) return open_update();
    // With any fingerprint, other names beside the share's are no fault.
    const std::optional<Digest> verified_as =
        updates ? request_.verified_as.value_or(Digest{}) : request_.verified_as;
    CopyCheck check = check_copy(*tree, manifest_, state_.secrets_path(), verified_as, stop_);
    if (!check.fault.empty() && updates) return open_update();
    if (!check.fault.empty()) throw_not_this_share(check.fault);
    if (updates && !is_folder_share() && !set_status(*tree, check)) return open_update();
    return open_mirror(tree, check);
  }

  // Of a single file whose bytes are right. False if its other names would get another mode.
  bool set_status(const storage::Tree& tree, CopyCheck& check) const {
    const manifest::Entry& wanted = table_->front();
    const struct stat found = tree.root().status();
    const std::int64_t time = wanted.modified_ns.value_or(modified_ns(found));
    if (storage::own_mode(found) == wanted.mode && modified_ns(found) == time) return true;
    if (storage::own_mode(found) != wanted.mode && found.st_nlink > 1) return false;
    set_permissions(tree.root(), wanted.mode);
    set_modified_time(tree.root(), "", time);
    const auto [fingerprint, last_change] = storage::fingerprint(tree);
    check = {"", {fingerprint}, last_change, true};
    return true;
  }

  OpenedStore open_mirror(const std::shared_ptr<const storage::Tree>& tree, const CopyCheck& check) {
    if (check.was_read) {
      if (!is_folder_share()) tree->root().sync_file_system();  // For its name.
      for (const Place place : {Place::kBeside, Place::kInside})
        storage::PartialDownload::discard(target_, place, state_);
    }
    manifest::BlockSet found = storage::data_blocks(manifest_);
    found.subtract(manifest_.selection()->skipped);
    const auto stream = std::make_shared<storage::ServedTree>(tree, check.last_change, check.verified);
    return {storage::open_block_store(manifest_, stream, backend_, kBlockCacheBytes), std::move(found)};
  }

  [[noreturn]] void throw_not_this_share(const std::string& fault) const {
    throw Error(fmt::format(
        "{} already exists and is not this share ({}); {}name a new path or an empty folder with -o",
        target_.native(), fault, may_update() ? "" : "give --update to make it match, or "));
  }

  const FetchRequest& request_;
  const storage::StateFolder& state_;
  const manifest::Manifest& manifest_;
  std::shared_ptr<const manifest::FileTable> table_;
  Backend& backend_;
  const std::stop_token& stop_;
  Path target_;
};

}  // namespace

bool names_folder(const Path& output) {
  std::error_code absent;
  return !output.has_filename() || std::filesystem::is_directory(output, absent);
}

void check_target(const Path& target) {
  if (storage::is_block_device(target)) {
    throw Error(
        fmt::format("{} is a block device; to write over what it holds, use `freshet fetch "
                    "--overwrite-device`",
                    target.native()));
  }
  if (is_present(target)) {
    storage::open_root(target);
  } else {
    const storage::PartFolder trial(target);
  }
}

ShareSettings prepare_fetch(const FetchRequest& request, const storage::StateFolder& state) {
  if (!request.reuse.empty()) storage::open_source(request.reuse);
  std::shared_ptr<storage::PartFolder> folder;
  if (!is_present(request.target)) folder = open_part_folder(request, request.target, Place::kBeside);
  // Asked again, as the fetch that held the lock may just have finished.
  if (is_present(request.target) || request.names_folder) folder.reset();
  if (!folder) check_target(request.target);

  ShareSettings settings = settings_to_fetch(request.link, state);
  settings.needs_whole_manifest =
      !folder || !request.reuse.empty() || folder->has_deposits() ||
      storage::PartialDownload::needs_salvage(*folder, request.link.ticket.content_id, state);
  settings.filter = request.filter;
  settings.is_download = !request.verified_as;
  if (request.before_open) folder.reset();
  settings.open_store = [request, state, folder](const manifest::Manifest& manifest, Backend& backend,
                                                 const std::stop_token& stop) {
    if (request.before_open) request.before_open();
    return TargetOpener(request, state, manifest, backend, stop).open(folder);
  };
  return settings;
}

ShareSettings prepare_device_fetch(const manifest::Link& link, const Path& device, const Path& reuse,
                                   const storage::StateFolder& state) {
  if (!reuse.empty()) storage::open_source(reuse);
  ShareSettings settings = settings_to_fetch(link, state);
  settings.needs_whole_manifest = true;
  settings.is_download = true;
  settings.open_store = [claimed = std::make_shared<storage::ClaimedDevice>(device), reuse, state](
                            const manifest::Manifest& manifest, Backend& backend,
                            const std::stop_token& stop) {
    const auto download = std::make_shared<storage::DeviceDownload>(claimed, manifest, state, stop);
    if (!reuse.empty()) storage::reuse(reuse, manifest, *download, stop);
    return open_download(download, download->deposits_folder(), manifest, backend);
  };
  return settings;
}

ShareSettings prepare_output(const manifest::Link& link, manifest::FileFilter filter,
                             storage::OrderedOutput::Sink sink) {
  ShareSettings settings{.ticket = link.ticket, .hints = link.hints, .filter = std::move(filter)};
  settings.engine.is_in_order = true;
  settings.open_store = [sink = std::move(sink)](const manifest::Manifest& manifest, Backend& backend,
                                                 const std::stop_token& /*stop*/) {
    const auto output = std::make_shared<storage::OrderedOutput>(manifest, sink);
    return OpenedStore{.store = storage::open_block_store(manifest, output, backend, 0), .output = output};
  };
  return settings;
}

}  // namespace freshet::session
