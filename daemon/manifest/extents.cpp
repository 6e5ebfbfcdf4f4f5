#include "daemon/manifest/extents.hpp"

#include <atomic>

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

Mark mark_of(const Header& header, const Extent& extent, ByteView bytes) {
  if (header.entries == 1 || bytes.size() == header.geometry.block_bytes() || is_all_zero(bytes)) return {};
  std::array<std::uint8_t, sizeof extent.in_file> place{};
  store_le(place.data(), extent.in_file);
  return load_le<Mark>((header.is_first_version() ? sha256(bytes) : sha256_of_parts({place, bytes})).data());
}

void add_mark(Mark& sum, const Mark& more) {
  for (std::size_t half = 0; half < sum.size(); ++half) std::atomic_ref(sum.at(half)) += more.at(half);
}

bool has_mark(const Header& header, const Entry& entry, const Mark& sum) {
  return header.is_first_version() ? entry.mark[0] == static_cast<std::uint32_t>(sum[0]) : entry.mark == sum;
}

}  // namespace freshet::manifest
