// Which files a stretch of the stream lies in.
#pragma once

#include <algorithm>

#include "daemon/manifest/file_table.hpp"

namespace freshet::manifest {

struct Extent {
  std::size_t entry;      // In the table.
  std::uint64_t in_file;  // Where it starts in that file,
  std::size_t in_range;   // and in the stretch that was asked about.
  std::size_t size;
};

// The first entry that ends after this offset.
inline std::size_t entry_at(const FileTable& table, std::uint64_t offset) {
  const auto ends_before = [offset](const Entry& entry) { return entry.offset + entry.size <= offset; };
  return static_cast<std::size_t>(std::ranges::partition_point(table, ends_before) - table.begin());
}

// In rising order. What lies between extents is padding.
std::vector<Extent> extents_of(const FileTable& table, std::uint64_t offset, std::size_t size);

// Files share blocks, so a digest cannot vouch for one file alone. A file's mark is the sum of this over its
// extents: the first and the last, unless they fill their blocks. `bytes` are the extent's.
Mark mark_of(const Header& header, const Extent& extent, ByteView bytes);

// Safe on several threads at once.
void add_mark(Mark& sum, const Mark& more);

// Version 1 has only 32 bits of it.
bool has_mark(const Header& header, const Entry& entry, const Mark& sum);

}  // namespace freshet::manifest
