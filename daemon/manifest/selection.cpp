#include "daemon/manifest/selection.hpp"

namespace freshet::manifest {
namespace {

void insert_blocks_of(const Entry& entry, const Geometry& geometry, BlockSet& blocks) {
  if (entry.size == 0) return;
  const std::uint64_t end = ceil_div(entry.offset + entry.size, geometry.block_bytes());
  for (std::uint64_t block = entry.offset / geometry.block_bytes(); block < end; ++block)
    blocks.insert(BlockIndex{block});
}

std::uint64_t bytes_in(const FileTable& table) {
  std::uint64_t bytes = 0;
  for (const Entry& entry : table) bytes += entry.size;
  return bytes;
}

}  // namespace

Selection Selection::of(FileTable whole, const FileFilter& filter, const Geometry& geometry) {
  const std::uint64_t all_bytes = bytes_in(whole);
  if (filter.is_empty()) return {std::move(whole), all_bytes};
  Selection selection{filter.apply(whole)};
  selection.file_bytes = bytes_in(selection.table);
  const bool lacks_entries = selection.table.size() < whole.size();
  if (!lacks_entries) return selection;

  BlockSet wanted(geometry);
  selection.mixed = selection.skipped = BlockSet(geometry);
  for (const Entry& entry : whole)
    insert_blocks_of(entry, geometry, find_entry(selection.table, entry.path) ? wanted : selection.mixed);
  selection.mixed.intersect(wanted);
  for (std::uint64_t block = 0; block < geometry.blocks(); ++block) {
    if (!wanted.contains(BlockIndex{block})) selection.skipped.insert(BlockIndex{block});
  }
  return selection;
}

}  // namespace freshet::manifest
