#include "daemon/storage/download/replace.hpp"

#include <cerrno>
#include <cstdlib>
#include <ranges>

#include <fcntl.h>
#include <unistd.h>

#include "daemon/base/log.hpp"
#include "daemon/storage/block_device.hpp"
#include "daemon/storage/download/directory_builder.hpp"
#include "daemon/storage/file_system.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::storage {
namespace {

class Replacer {
 public:
  Replacer(const PartFolder& folder, Existing existing) : folder_(folder), existing_(existing) {}

  void replace_file(const std::string& name) {
    const File parent(folder_of(folder_.target()), O_PATH);
    move_over(folder_.folder(), name, parent, folder_.target().filename());
    folder_.sync_parent();
  }

  void replace_folder(const std::string& name, const manifest::FileTable& table) {
    const File target(folder_.target(), O_RDONLY | O_DIRECTORY);
    const mode_t root_mode = narrowed_mode(target.status().st_mode & ALLPERMS, table.front());
    set_permissions(target, root_mode | S_IRWXU);
    const auto below_root = std::span(table).subspan(1);
    {
      const File partial = folder_.folder().open_within(name, O_RDONLY | O_DIRECTORY);
      for (const manifest::Entry& entry : below_root) {
        // Through no symlink, whatever others do to the target meanwhile.
        const File parent =
            target.open_within(std::string(manifest::parent_path(entry.path)), O_PATH | O_DIRECTORY);
        entry.kind == manifest::EntryKind::kFolder ? open_folder(parent, entry)
                                                   : place(partial, parent, entry);
      }
    }
    const bool syncs_at_once = traits_of(target).has_reliable_syncfs;
    for (const manifest::Entry& entry : std::views::reverse(below_root)) {
      if (entry.kind != manifest::EntryKind::kFolder) continue;
      const File done = target.open_within(entry.path, O_RDONLY | O_DIRECTORY);
      if (entry.modified_ns) set_modified_time(done, "", *entry.modified_ns);
      set_permissions(done, entry.mode);
      if (!syncs_at_once) done.sync();
    }
    set_permissions(target, root_mode);
    syncs_at_once ? target.sync_file_system() : target.sync();
    remove_tree(folder_.folder(), name);
  }

 private:
  static std::string name_of(const manifest::Entry& entry) {
    return entry.path.substr(entry.path.rfind('/') + 1);
  }

  void open_folder(const File& parent, const manifest::Entry& entry) {
    const std::string name = name_of(entry);
    const std::optional<struct stat> found = status_within(parent, name);
    if (!found || !S_ISDIR(found->st_mode)) {
      if (found) clear(parent, name, *found, entry.path);
      if (mkdirat(parent.descriptor(), name.c_str(), S_IRWXU) != 0) fail(parent, name);
    }
    set_permissions(parent, name, working_mode(entry));
  }

  void place(const File& partial, const File& parent, const manifest::Entry& entry) {
    const std::string name = name_of(entry);
    const std::optional<struct stat> found = status_within(parent, name);
    const std::optional<struct stat> ours = status_within(partial, entry.path);
    if (found && ours && is_same_file(*found, *ours)) {
      if ((found->st_mode & ALLPERMS) != entry.mode) set_permissions(parent, name, entry.mode);
    } else if (found && S_ISLNK(found->st_mode) && entry.kind == manifest::EntryKind::kSymlink &&
               describe(parent, name, *found).value().link_target == entry.link_target) {
      if (entry.modified_ns) set_modified_time(parent, name, *entry.modified_ns);
    } else {
      move_over(partial, entry.path, parent, name, entry.path);
    }
  }

  void move_over(const File& from, const std::string& path, const File& parent, const std::string& name,
                 const std::string& kept_as = "") {
    require_no_device_node(parent, name);
    const std::optional<struct stat> found = status_within(parent, name);
    const std::string& kept = kept_as.empty() ? name : kept_as;
    // A second name keeps the old file without a moment in which the first leads nowhere.
    if (found && (S_ISDIR(found->st_mode) ||
                  (existing_ == Existing::kSetAside &&
                   linkat(parent.descriptor(), name.c_str(), AT_FDCWD, path_aside(kept).c_str(), 0) != 0)))
      clear(parent, name, *found, kept);
    if (renameat(from.descriptor(), path.c_str(), parent.descriptor(), name.c_str()) != 0) fail(parent, name);
  }

  void clear(const File& parent, const std::string& name, const struct stat& found,
             const std::string& kept_as) {
    require_no_device_node(parent, name);
    const int result =
        existing_ == Existing::kSetAside
            ? renameat(parent.descriptor(), name.c_str(), AT_FDCWD, path_aside(kept_as).c_str())
            : unlinkat(parent.descriptor(), name.c_str(), S_ISDIR(found.st_mode) ? AT_REMOVEDIR : 0);
    if (result != 0) fail(parent, name);
  }

  Path path_aside(const std::string& relative) {
    if (aside_.empty()) {
      std::string name = folder_of(folder_.folder().path()) / ".freshet-replaced-XXXXXX";
      if (mkdtemp(name.data()) == nullptr) throw_file_error("create", name, errno);
      aside_ = name;
      log::warn("what had changed in {} is moved to {}; delete that once you no longer need it",
                folder_.target().native(), name);
    }
    const Path path = aside_ / relative;
    std::error_code error;
    std::filesystem::create_directories(path.parent_path(), error);
    if (error) throw_file_error("create", path.parent_path(), error.value());
    return path;
  }

  [[noreturn]] static void fail(const File& parent, const std::string& name) {
    const int cause = errno;
    throw_file_error("replace", parent.path_of(name), cause);
  }

  const PartFolder& folder_;
  Existing existing_;
  Path aside_;
};

}  // namespace

void require_replaceable(const Path& target, const manifest::FileTable& table) {
  const File root = open_root(target);
  for (const manifest::Entry& entry : std::span(table).subspan(1)) {
    require_no_device_node(root, entry.path);
    if (entry.kind == manifest::EntryKind::kFolder) continue;
    if (const auto found = root.try_open_within(entry.path, O_PATH | O_DIRECTORY);
        found && !list_names(*found).empty()) {
      throw Error(
          fmt::format("{} is a folder with names in it, but not in the share; move it away and fetch again",
                      found->path().native()));
    }
  }
}

void replace_target(const PartFolder& folder, const std::string& name, const manifest::FileTable& table,
                    Existing existing) {
  Replacer replacer(folder, existing);
  if (table.front().kind == manifest::EntryKind::kFolder) return replacer.replace_folder(name, table);
  replacer.replace_file(name);
}

}  // namespace freshet::storage
