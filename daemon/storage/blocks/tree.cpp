#include "daemon/storage/blocks/tree.hpp"

#include <cerrno>

#include <fcntl.h>

namespace freshet::storage {
namespace {

constexpr std::size_t kMaxFilesKeptOpen = 16;

// As against a fault of the disk, or a want of descriptors.
bool is_gone_or_closed(int error_number) {
  constexpr std::array kCauses{ENOENT, ENOTDIR, ELOOP, EACCES, EPERM, ENXIO, ESTALE};
  return std::ranges::find(kCauses, error_number) != kCauses.end();
}

bool is_named_file(const File& file, bool may_be_device = false) {
  struct stat status{};
  return fstat(file.descriptor(), &status) == 0 && status.st_nlink > 0 &&
         (S_ISREG(status.st_mode) || (may_be_device && S_ISBLK(status.st_mode)));
}

}  // namespace

std::optional<struct stat> Tree::status(std::size_t entry) const {
  const manifest::Entry& wanted = table()[entry];
  struct stat status{};
  if (fstatat(root_->descriptor(), wanted.path.c_str(), &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) != 0)
    return std::nullopt;
  if (!S_ISLNK(status.st_mode) || wanted.kind == manifest::EntryKind::kSymlink) return status;
  const std::optional<Path> destination = symlinks_.destination(wanted.path);
  return !destination || lstat(destination->c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

std::optional<File> Tree::try_open(const std::string& path) const {
  constexpr int kFlags = O_RDONLY | O_NONBLOCK;
  std::optional<File> file = root_->try_open_within(path, kFlags);
  if (file || errno != ELOOP) return file;
  if (const std::optional<Path> destination = symlinks_.destination(path))
    return File("/", O_PATH).try_open_within(destination->relative_path(), kFlags);
  errno = ELOOP;
  return std::nullopt;
}

Tree::FileRef Tree::open(std::size_t entry) const {
  const std::string& path = table()[entry].path;
  if (path.empty()) return is_named_file(*root_, true) ? root_ : nullptr;
  std::optional<File> file = try_open(path);
  const int cause = errno;
  if (!file && !is_gone_or_closed(cause)) throw_file_error("open", path_of(entry), cause);
  return file && is_named_file(*file) ? std::make_shared<const File>(std::move(*file)) : nullptr;
}

Tree::FileRef Tree::open_and_keep(const manifest::Extent& extent) const {
  if (extent.entry == 0) return open(0);
  std::unique_lock lock(mutex_);
  const auto found = std::ranges::find(kept_, extent.entry, &Kept::entry);
  FileRef file = found == kept_.end() ? nullptr : found->file;
  lock.unlock();
  if (file && is_named_file(*file)) return file;

  file = open(extent.entry);
  lock.lock();
  std::erase_if(kept_, [&](const Kept& kept) { return kept.entry == extent.entry; });
  // It stays open only if more of it will be wanted.
  if (!file || extent.size == table()[extent.entry].size) return file;
  if (kept_.size() == kMaxFilesKeptOpen) kept_.pop_front();
  kept_.push_back({extent.entry, file});
  return file;
}

void Tree::close_files() const {
  const std::scoped_lock lock(mutex_);
  kept_.clear();
}

void Tree::close_deleted_files() const {
  const std::scoped_lock lock(mutex_);
  std::erase_if(kept_, [](const Kept& kept) { return !is_named_file(*kept.file); });
}

std::vector<std::size_t> Tree::read(std::uint64_t offset, MutableBytes out) const {
  std::vector<std::size_t> lacking;
  std::size_t filled = 0;
  for (const manifest::Extent& extent : manifest::extents_of(table(), offset, out.size())) {
    std::ranges::fill(out.subspan(filled, extent.in_range - filled), 0);
    const FileRef file = open_and_keep(extent);
    const std::size_t count =
        file ? file->read_at(extent.in_file, out.subspan(extent.in_range, extent.size)) : 0;
    if (count < extent.size) lacking.push_back(extent.entry);
    filled = extent.in_range + count;
  }
  std::ranges::fill(out.subspan(filled), 0);
  return lacking;
}

void Tree::throw_if_closed(std::size_t entry) const {
  const std::string& path = table()[entry].path;
  if (path.empty() || try_open(path)) return;
  if (const int cause = errno; cause == EACCES || cause == EPERM)
    throw_file_error("open", path_of(entry), cause);
}

bool Tree::is_hole(std::uint64_t offset, std::size_t size) const {
  const std::size_t entry = manifest::entry_at(table(), offset);
  if (entry == table().size()) return false;
  const manifest::Entry& file = table()[entry];
  if (offset < file.offset || offset + size > file.offset + file.size) return false;
  const FileRef opened = open_and_keep({entry, offset - file.offset, 0, size});
  return opened && opened->is_hole(offset - file.offset, size);
}

}  // namespace freshet::storage
