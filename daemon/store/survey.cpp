#include "daemon/store/survey.hpp"

#include "core/digest/sha256.hpp"
#include "daemon/base/text.hpp"
#include "daemon/store/walk.hpp"

namespace freshet::store {
namespace {

// The change time is there because, unlike the modification time, it cannot be set back. A folder's times
// also move for names that are skipped. Folders list their names in any order, hence the exclusive or.
void add_to(Digest& fingerprint, const std::string& path, const struct stat& status) {
  std::string facts = concat(path, "/", status.st_mode);
  if (!S_ISDIR(status.st_mode)) {
    facts += concat(" ", status.st_ino, " ", status.st_size, " ", status.st_mtim.tv_sec, ".",
                    status.st_mtim.tv_nsec, " ", change_time(status).count());
  }
  std::ranges::transform(fingerprint, sha256(bytes_of(facts)), fingerprint.begin(),
                         std::bit_xor<std::uint8_t>{});
}

// The root too. `skip` hears of the rest, and why.
template <class Visit, class Skip>
void for_each_shareable(const File& root, const Path& secrets, Visit visit, Skip skip) {
  const Exclusions exclusions(secrets);
  if (const char* what = exclusions.reason(root.status())) {
    throw Error(concat(root.path().native(), " is ", what, "; name another --state-dir"));
  }
  visit(std::string(), root.status());
  walk(root, [&](const std::string& path, const struct stat& status) {
    const char* what = exclusions.reason(status);
    if (what == nullptr) {
      visit(path, status);
    } else {
      skip(path, what);
    }
    return what == nullptr;
  });
}

}  // namespace

const char* Exclusions::reason(const struct stat& status) const {
  if (has_secrets_ && status.st_dev == secrets_.st_dev && status.st_ino == secrets_.st_ino) {
    return "the state folder, and holds this node's key";
  }
  const bool is_plain = S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISLNK(status.st_mode);
  return is_plain ? nullptr : "a socket, a pipe or a device";
}

Survey survey(const File& root, const Path& secrets) {
  Survey found;
  const auto add = [&](const std::string& path, const struct stat& status) {
    if (found.table.size() == share::kMaxEntries) {
      throw Error(concat(root.path().native(), " holds more than 16,777,216 names; seed it in parts"));
    }
    if (std::optional<share::Entry> entry = describe(root, path, status))
      found.table.push_back(std::move(*entry));
    add_to(found.fingerprint, path, status);
    found.last_change = std::max(found.last_change, change_time(status));
  };
  for_each_shareable(root, secrets, add, [&](const std::string& path, const char* what) {
    found.skipped.push_back(concat(root.path_of(path).native(), " is skipped: it is ", what));
  });
  std::ranges::sort(found.table, {}, &share::Entry::path);
  return found;
}

Digest fingerprint(const File& root, const Path& secrets) {
  Digest sum{};
  for_each_shareable(
      root, secrets, [&](const std::string& path, const struct stat& status) { add_to(sum, path, status); },
      [](const std::string& /*path*/, const char* /*what*/) {});
  return sum;
}

}  // namespace freshet::store
