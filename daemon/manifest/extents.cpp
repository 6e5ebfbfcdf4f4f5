#include "daemon/manifest/extents.hpp"

#include "core/digest/sha256.hpp"

namespace freshet::manifest {

std::vector<Extent> extents_of(const FileTable& table, std::uint64_t offset, std::size_t size) {
  std::vector<Extent> extents;
  for (std::size_t i = entry_at(table, offset); i < table.size() && table[i].offset < offset + size; ++i) {
    const Entry& entry = table[i];
    const std::uint64_t start = std::max(offset, entry.offset);
    const std::uint64_t end = std::min(offset + size, entry.offset + entry.size);
    if (start < end) extents.push_back({i, start - entry.offset, start - offset, end - start});
  }
  return extents;
}

std::uint32_t mark_of(const FileTable& table, const Extent& extent, ByteView block) {
  const ByteView bytes = block.subspan(extent.in_range, extent.size);
  if (table.size() == 1 || bytes.size() == block.size() || is_all_zero(bytes)) return 0;
  return load_le<std::uint32_t>(sha256(bytes).data());
}

}  // namespace freshet::manifest
