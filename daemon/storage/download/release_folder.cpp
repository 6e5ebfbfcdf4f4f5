#include "daemon/storage/download/release_folder.hpp"

#include <cerrno>

#include <fcntl.h>
#include <unistd.h>

#include "core/util/random.hpp"
#include "daemon/base/log.hpp"
#include "daemon/storage/download/partial_download.hpp"
#include "daemon/storage/scan/erase.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::storage {
namespace {

std::string short_id(const Digest& content_id) { return to_hex(ByteView(content_id).first(6)); }

}  // namespace

ReleaseFolder::ReleaseFolder(Path target)
    : target_(std::move(target)),
      path_(folder_of(target_) / fmt::format(".{}.releases", target_.filename().native())) {}

// It ends in the target's name, since programs that resolve the link may go by an extension.
Path ReleaseFolder::path_of(const Digest& content_id) const {
  return path_ / fmt::format("{}-{}", short_id(content_id), target_.filename().native());
}

Path ReleaseFolder::retired_path_of(const Digest& content_id) const {
  return path_ / ("retired-" + short_id(content_id));
}

bool ReleaseFolder::is_linked() const {
  std::error_code no_link;
  return std::filesystem::read_symlink(target_, no_link).parent_path() == path_.filename();
}

bool ReleaseFolder::leads_to(const Digest& content_id) const {
  std::error_code no_link;
  return std::filesystem::read_symlink(target_, no_link) == path_.filename() / path_of(content_id).filename();
}

std::vector<Digest> ReleaseFolder::releases(const StateFolder& state) const {
  std::vector<Digest> found;
  for (const std::string& name : list_names(File(path_, O_RDONLY | O_DIRECTORY))) {
    const std::optional<SeedRecord> record = state.load_seed(path_ / name);
    if (record && path_of(record->manifest->content_id()) == path_ / name)
      found.push_back(record->manifest->content_id());
  }
  return found;
}

void ReleaseFolder::claim() const {
  if (is_present(target_) && !is_linked() && rmdir(target_.c_str()) != 0) {
    throw Error(
        fmt::format("{} is in the way, since a channel's target becomes a symlink; name a new path with "
                    "-o, and this one with --reuse if it is an older version",
                    target_.native()));
  }
  if (mkdir(path_.c_str(), ACCESSPERMS) == 0) {
    File(folder_of(path_), O_RDONLY | O_DIRECTORY).sync();
  } else if (errno != EEXIST) {
    throw_file_error("create", path_, errno);
  }
}

void ReleaseFolder::switch_to(const Digest& content_id) const {
  claim();
  const Path next = path_ / "next";
  unlink(next.c_str());
  if (symlink((path_.filename() / path_of(content_id).filename()).c_str(), next.c_str()) != 0)
    throw_file_error("create", target_, errno);
  File(path_, O_RDONLY | O_DIRECTORY).sync();
  rename_durably(next, target_, IfExists::kReplace);
}

void ReleaseFolder::remove_link() const {
  if (is_linked() && unlink(target_.c_str()) != 0) throw_file_error("delete", target_, errno);
}

bool ReleaseFolder::retire(const Digest& content_id, const StateFolder& state) const {
  const Path from = path_of(content_id);
  for (const PartFolder::Place place : {PartFolder::Place::kBeside, PartFolder::Place::kInside})
    PartialDownload::discard(from, place, state);
  return !is_present(from) || rename_durably(from, retired_path_of(content_id), IfExists::kKeep);
}

void ReleaseFolder::erase_retired(const Digest& content_id, const manifest::FileFilter& filter,
                                  const StateFolder& state, const std::stop_token& stop) const {
  const Path retired = retired_path_of(content_id);
  if (const auto manifest = is_present(retired) ? state.load_manifest(content_id) : nullptr) {
    manifest->choose_files(filter);
    erase_verified(retired, *manifest, stop);
  }
  if (!is_present(retired)) return;
  const Path kept = path_ / ("kept-" + to_hex(secure_random<6>()));
  rename_durably(retired, kept, IfExists::kKeep);
  log::warn("an old release of {} had files that were not its own; they are in {}", target_.native(),
            kept.native());
}

}  // namespace freshet::storage
