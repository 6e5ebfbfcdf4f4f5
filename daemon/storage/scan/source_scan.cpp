#include "daemon/storage/scan/source_scan.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "daemon/base/text.hpp"
#include "daemon/storage/download/part_folder.hpp"
#include "daemon/storage/file_system.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::storage {
namespace {

constexpr std::size_t kMaxSkippedNamed = 20;

// The root too. `skip` hears of the rest, and why.
template <class Visit, class Skip>
void for_each_shareable(const File& root, const Path& secrets, Follow follow, Visit visit, Skip skip) {
  const Exclusions exclusions(root, secrets);
  const SymlinkPolicy symlinks(root.path(), follow);
  const auto visit_unless_excluded = [&](const std::string& path, const struct stat& status) {
    const char* what = exclusions.reason(path, status);
    if (what == nullptr) {
      visit(describe(root, path, status).value(), status);
    } else if (path.empty()) {
      throw Error(fmt::format("{} is {}; name another --state-dir", root.path().native(), what));
    } else {
      skip(path, what);
    }
    return what == nullptr;
  };
  visit_unless_excluded("", root.status());
  walk(root, visit_unless_excluded, [&](const std::string& path) {
    const std::optional<Path> destination = symlinks.destination(path);
    return destination && !exclusions.is_secret(*destination) ? destination : std::nullopt;
  });
}

}  // namespace

Exclusions::Exclusions(const File& root, const Path& secrets)
    : root_(root), secrets_path_(real_path(secrets)), has_secrets_(stat(secrets.c_str(), &secrets_) == 0) {}

const char* Exclusions::reason(const std::string& path, const struct stat& status) const {
  if (!S_ISDIR(status.st_mode))
    return S_ISREG(status.st_mode) || S_ISLNK(status.st_mode) ? nullptr : "a socket, a pipe or a device";
  if (has_secrets_ && status.st_dev == secrets_.st_dev && status.st_ino == secrets_.st_ino)
    return "the state folder, and holds this node's key";
  const std::string name = Path(path).filename();
  if (PartFolder::is_part_folder_name(name)) return "an unfinished fetch";
  if (name == kLostAndFound && (faccessat(root_.descriptor(), path.c_str(), R_OK, AT_EACCESS) != 0 ||
                                is_mount_point(root_.path_of(path).parent_path())))
    return "the file system's own";
  return nullptr;
}

SourceScan scan_source(const File& root, const Path& secrets, Follow follow) {
  SourceScan found;
  std::size_t skipped = 0;
  const auto add = [&](manifest::Entry entry, const struct stat& status) {
    if (found.table.size() == manifest::kMaxEntries) {
      throw Error(fmt::format("{} holds more than 16,777,216 names; seed it in parts", root.path().native()));
    }
    found.fingerprint.add(entry, status);
    found.table.push_back(std::move(entry));
  };
  for_each_shareable(root, secrets, follow, add, [&](const std::string& path, const char* what) {
    if (++skipped <= kMaxSkippedNamed)
      found.skipped.push_back(fmt::format("{} is skipped: it is {}", root.path_of(path).native(), what));
  });
  if (skipped > kMaxSkippedNamed)
    found.skipped.push_back(fmt::format("{} more names are skipped", skipped - kMaxSkippedNamed));
  std::ranges::sort(found.table, {}, &manifest::Entry::path);
  return found;
}

Digest scan_fingerprint(const File& root, const Path& secrets, Follow follow) {
  Fingerprint sum;
  for_each_shareable(
      root, secrets, follow,
      [&](const manifest::Entry& entry, const struct stat& status) { sum.add(entry, status); },
      [](const std::string& /*path*/, const char* /*what*/) {});
  return sum.digest;
}

}  // namespace freshet::storage
