#include "daemon/storage/download/leftovers.hpp"

namespace freshet::storage {
namespace {

// A fetch may be changing it, so names that vanish are left out.
void measure(const Path& folder, Leftover& leftover) {
  namespace fs = std::filesystem;
  const auto add = [&](const Path& path) {
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0) return;
    leftover.disk_bytes += status.st_blocks * S_BLKSIZE;
    leftover.last_written = std::max(leftover.last_written, status.st_mtime);
  };
  add(folder);
  std::error_code gone;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, gone);
       !gone && entry != fs::recursive_directory_iterator(); entry.increment(gone))
    add(entry->path());
}

}  // namespace

std::vector<Leftover> find_leftovers(const StateFolder& state) {
  std::vector<Leftover> found;
  for (const Path& target : state.checkpointed_targets()) {
    for (const PartFolder::Place place : {PartFolder::Place::kBeside, PartFolder::Place::kInside}) {
      const Path folder = PartFolder::path_for(target, place);
      if (is_present(folder))
        measure(folder, found.emplace_back(Leftover{target, place, PartFolder::is_locked_at(folder)}));
    }
  }
  return found;
}

}  // namespace freshet::storage
