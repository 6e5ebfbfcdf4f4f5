#include "daemon/storage/scan/source_scan.hpp"

#include <map>
#include <utility>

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
void for_each_shareable(const File& root, const Path& secrets, const ScanRules& rules, Visit visit,
                        Skip skip) {
  const Exclusions exclusions(root, secrets);
  const SymlinkPolicy symlinks(root.path(), rules.follow);
  const auto visit_unless_excluded = [&](const std::string& path, const struct stat& status) {
    if (!(S_ISDIR(status.st_mode) ? rules.filter.may_choose_within(path) : rules.filter.chooses(path, false)))
      return false;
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

using Inode = std::pair<dev_t, ino_t>;

// Of each file's names, the first keeps the bytes.
void join_hard_links(std::map<Inode, std::vector<std::string>> names, manifest::FileTable& table) {
  for (auto& [inode, paths] : names) {
    std::ranges::sort(paths);
    for (const std::string& path : std::span(paths).subspan(1)) {
      manifest::Entry& entry = table[manifest::find_entry(table, path).value()];
      entry = {path, manifest::EntryKind::kHardLink, entry.mode, 0, paths.front()};
    }
  }
}

// Some were entered only in case they held a chosen name.
void drop_unchosen_folders(const manifest::FileFilter& filter, SourceScan& found) {
  if (filter.is_empty()) return;
  const manifest::FileTable entered = std::exchange(found.table, filter.apply(found.table));
  for (const manifest::Entry& entry : entered) {
    if (!manifest::find_entry(found.table, entry.path)) found.fingerprint.remove_folder(entry);
  }
}

}  // namespace

Exclusions::Exclusions(const File& root, const Path& secrets)
    : root_(root), secrets_path_(real_path(secrets)), has_secrets_(stat(secrets.c_str(), &secrets_) == 0) {}

const char* Exclusions::reason(const std::string& path, const struct stat& status) const {
  if (S_ISBLK(status.st_mode) && path.empty()) return nullptr;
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

SourceScan scan_source(const File& root, const Path& secrets, const ScanRules& rules) {
  std::map<Inode, std::vector<std::string>> linked;
  SourceScan found;
  std::size_t skipped = 0;
  const auto add = [&](manifest::Entry entry, const struct stat& status) {
    if (found.table.size() == manifest::kMaxEntries) {
      throw Error(fmt::format("{} holds more than 16,777,216 names; seed it in parts", root.path().native()));
    }
    found.fingerprint.add(entry, status);
    if (!rules.is_content_only && !S_ISBLK(status.st_mode)) {
      entry.modified_ns = modified_ns(status);
      if (S_ISREG(status.st_mode) && status.st_nlink > 1)
        linked[{status.st_dev, status.st_ino}].push_back(entry.path);
    }
    found.table.push_back(std::move(entry));
  };
  for_each_shareable(root, secrets, rules, add, [&](const std::string& path, const char* what) {
    if (++skipped <= kMaxSkippedNamed)
      found.skipped.push_back(fmt::format("{} is skipped: it is {}", root.path_of(path).native(), what));
  });
  if (skipped > kMaxSkippedNamed)
    found.skipped.push_back(fmt::format("{} more names are skipped", skipped - kMaxSkippedNamed));
  std::ranges::sort(found.table, {}, &manifest::Entry::path);
  join_hard_links(std::move(linked), found.table);
  drop_unchosen_folders(rules.filter, found);
  return found;
}

Digest scan_fingerprint(const File& root, const Path& secrets, const ScanRules& rules) {
  if (!rules.filter.is_empty()) return scan_source(root, secrets, rules).fingerprint.digest;
  Fingerprint sum;
  for_each_shareable(
      root, secrets, rules,
      [&](const manifest::Entry& entry, const struct stat& status) { sum.add(entry, status); },
      [](const std::string& /*path*/, const char* /*what*/) {});
  return sum.digest;
}

}  // namespace freshet::storage
