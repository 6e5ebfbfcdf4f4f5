#include "daemon/storage/scan/unchanged_files.hpp"

#include <set>
#include <utility>

#include "daemon/storage/download/writer_watch.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::storage {
namespace {

// Digests vouch for the blocks that lie wholly in the file, and its mark for the rest.
bool has_bytes_of(const File& file, const manifest::Entry& entry, const manifest::Manifest& manifest,
                  MutableBytes buffer, const std::stop_token& stop) {
  manifest::Mark mark{};
  for (manifest::Extent extent{}; extent.in_file < entry.size; extent.in_file += extent.size) {
    if (stop.stop_requested()) throw Error("the comparison was stopped");
    const std::uint64_t offset = entry.offset + extent.in_file;
    const BlockIndex block{offset / buffer.size()};
    extent.size = std::min(buffer.size() - offset % buffer.size(), entry.size - extent.in_file);
    if (manifest.is_zero(block) && file.is_hole(extent.in_file, extent.size)) continue;
    const MutableBytes bytes = buffer.first(extent.size);
    if (file.read_at(extent.in_file, bytes) != bytes.size()) return false;
    if (bytes.size() == buffer.size() && !manifest.matches(block, bytes)) return false;
    manifest::add_mark(mark, manifest::mark_of(manifest.header(), extent, bytes));
  }
  return manifest::has_mark(manifest.header(), entry, mark);
}

}  // namespace

UnchangedFiles find_unchanged_files(const Path& old, const manifest::Manifest& manifest, Modes modes,
                                    const std::stop_token& stop) {
  UnchangedFiles found{std::make_shared<const Tree>(open_root(old), manifest.file_table(), Follow::kNone)};
  const manifest::FileTable& table = found.old->table();
  Bytes buffer(manifest.geometry().block_bytes());
  std::set<ino_t> linked;
  for (std::size_t i = 1; i < table.size(); ++i) {
    const Tree::FileRef file = table[i].kind == manifest::EntryKind::kFile ? found.old->open(i) : nullptr;
    if (!file) continue;
    const struct stat status = file->status();
    const bool may_be =
        std::cmp_equal(status.st_size, table[i].size) && !linked.contains(status.st_ino) &&
        ((modes == Modes::kAny && status.st_nlink == 1) || (status.st_mode & ALLPERMS) == table[i].mode) &&
        !has_writer(*file).value_or(false);
    if (!may_be || !has_bytes_of(*file, table[i], manifest, buffer, stop)) continue;
    found.files.push_back({i, stamp_of(status)});
    if (status.st_nlink > 1) linked.insert(status.st_ino);
  }
  return found;
}

}  // namespace freshet::storage
