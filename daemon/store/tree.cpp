#include "daemon/store/tree.hpp"

#include <cerrno>

#include <fcntl.h>

namespace freshet::store {
namespace {

constexpr std::size_t kMostOpenFiles = 16;

// As against a fault of the disk, or a want of descriptors.
bool means_gone(int error_number) {
  constexpr std::array kCauses{ENOENT, ENOTDIR, ELOOP, EACCES, EPERM, ENXIO, ESTALE};
  return std::ranges::find(kCauses, error_number) != kCauses.end();
}

bool is_named_file(const File& file) {
  const struct stat status = file.status();
  return S_ISREG(status.st_mode) && status.st_nlink > 0;
}

// Hands out the bytes of some pieces in order.
class PieceCursor {
 public:
  explicit PieceCursor(std::span<const ByteView> pieces) : pieces_(pieces) {}

  std::vector<ByteView> take_until(std::size_t end) {
    std::vector<ByteView> taken;
    while (position_ < end) {
      if (rest_.empty()) {
        rest_ = pieces_.front();
        pieces_ = pieces_.subspan(1);
      }
      taken.push_back(rest_.first(std::min(rest_.size(), end - position_)));
      rest_ = rest_.subspan(taken.back().size());
      position_ += taken.back().size();
    }
    return taken;
  }

  void skip_padding_until(std::size_t end) {
    if (!std::ranges::all_of(take_until(end), is_all_zero)) {
      throw share::ManifestFault("the padding between two files is not zero");
    }
  }

 private:
  std::span<const ByteView> pieces_;
  ByteView rest_;
  std::size_t position_ = 0;
};

}  // namespace

Tree::FileRef Tree::find_kept(std::size_t entry, int access) const {
  if (table()[entry].path.empty()) return root_;
  const std::scoped_lock lock(mutex_);
  for (const Kept& kept : kept_) {
    if (kept.entry == entry && kept.access == access) return kept.file;
  }
  return nullptr;
}

// A file stays open only if more of it will be wanted.
Tree::FileRef Tree::keep(const share::Extent& extent, int access, File file) const {
  auto opened = std::make_shared<const File>(std::move(file));
  if (extent.size == table()[extent.entry].size) return opened;
  const std::scoped_lock lock(mutex_);
  std::erase_if(kept_, [&](const Kept& kept) { return kept.entry == extent.entry && kept.access == access; });
  if (kept_.size() == kMostOpenFiles) kept_.pop_front();
  kept_.push_back({extent.entry, access, opened});
  return opened;
}

Tree::FileRef Tree::open_to_read(const share::Extent& extent) const {
  if (FileRef kept = find_kept(extent.entry, O_RDONLY); kept && is_named_file(*kept)) return kept;
  const std::string& path = table()[extent.entry].path;
  if (path.empty()) return nullptr;
  std::optional<File> file = root_->try_open_within(path, O_RDONLY | O_NONBLOCK);
  const int cause = errno;
  if (!file && !means_gone(cause)) throw_file_error("open", path_of(extent.entry), cause);
  return file && is_named_file(*file) ? keep(extent, O_RDONLY, std::move(*file)) : nullptr;
}

Tree::FileRef Tree::open_to_write(const share::Extent& extent) {
  if (FileRef kept = find_kept(extent.entry, O_WRONLY)) return kept;
  return keep(extent, O_WRONLY, root_->open_within(table()[extent.entry].path, O_WRONLY));
}

std::vector<std::size_t> Tree::read(std::uint64_t offset, MutableBytes out) const {
  std::vector<std::size_t> lacking;
  std::size_t filled = 0;
  for (const share::Extent& extent : share::extents_of(table(), offset, out.size())) {
    std::ranges::fill(out.subspan(filled, extent.in_range - filled), 0);
    const FileRef file = open_to_read(extent);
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
  if (path.empty() || root_->try_open_within(path, O_RDONLY | O_NONBLOCK)) return;
  if (const int cause = errno; cause == EACCES || cause == EPERM)
    throw_file_error("open", path_of(entry), cause);
}

bool Tree::is_hole(std::uint64_t offset, std::size_t size) const {
  const std::size_t entry = share::entry_at(table(), offset);
  if (entry == table().size()) return false;
  const share::Entry& file = table()[entry];
  if (offset < file.offset || offset + size > file.offset + file.size) return false;
  const FileRef opened = open_to_read({entry, offset - file.offset, 0, size});
  return opened && opened->is_hole(offset - file.offset, size);
}

void Tree::write(std::uint64_t offset, std::span<const ByteView> pieces) {
  std::size_t size = 0;
  for (const ByteView piece : pieces) size += piece.size();
  PieceCursor cursor(pieces);
  for (const share::Extent& extent : share::extents_of(table(), offset, size)) {
    cursor.skip_padding_until(extent.in_range);
    open_to_write(extent)->write_at(extent.in_file, cursor.take_until(extent.in_range + extent.size));
  }
  cursor.skip_padding_until(size);
}

}  // namespace freshet::store
