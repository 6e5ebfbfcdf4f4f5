#include "daemon/storage/scan/symlinks.hpp"

#include <algorithm>

namespace freshet::storage {
namespace {

// The nearest folder above that is named as a cache names its repositories, or an empty path.
Path repository_of(Path path) {
  constexpr std::array kPrefixes{"models--", "datasets--", "spaces--", "kernels--"};
  while (path.has_relative_path()) {
    path = path.parent_path();
    const std::string name = path.filename();
    if (std::ranges::any_of(kPrefixes, [&](const char* prefix) { return name.starts_with(prefix); }))
      return path;
  }
  return {};
}

}  // namespace

std::optional<Path> SymlinkPolicy::destination(const std::string& path) const {
  const Path link = root_ / path;
  if (follow_ == Follow::kNone || (follow_ == Follow::kCacheBlobs && repository_of(link).empty()))
    return std::nullopt;
  std::error_code dangling;
  Path end = std::filesystem::canonical(link, dangling);
  if (dangling) return std::nullopt;
  const bool is_followed = follow_ == Follow::kAll ? !is_circular(path, end) : leads_to_cache_blob(link, end);
  return is_followed ? std::optional(std::move(end)) : std::nullopt;
}

// Blobs lie in the repository's `blobs`, or in one beside it that all repositories of the cache use. Those
// paths are not resolved: a `blobs` that is itself a symlink could lead anywhere.
bool SymlinkPolicy::leads_to_cache_blob(const Path& link, const Path& destination) const {
  std::error_code no_link;
  const Path next = (link.parent_path() / std::filesystem::read_symlink(link, no_link)).lexically_normal();
  if (no_link || is_within(next, root_) || real_path(link.parent_path()) != link.parent_path()) return false;
  const Path repository = repository_of(link);
  return (is_within(destination, repository / "blobs") ||
          is_within(destination, repository.parent_path() / "blobs")) &&
         std::filesystem::is_regular_file(destination, no_link);
}

// Whether it holds a folder that was passed on the way to it.
bool SymlinkPolicy::is_circular(const std::string& path, const Path& destination) const {
  std::error_code gone;
  if (!std::filesystem::is_directory(destination, gone)) return false;
  Path passed = root_;
  for (const Path& name : Path(path)) {
    if (is_within(real_path(passed), destination)) return true;
    passed /= name;
  }
  return false;
}

}  // namespace freshet::storage
