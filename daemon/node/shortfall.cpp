#include "daemon/node/shortfall.hpp"

#include "daemon/base/text.hpp"
#include "daemon/share/extents.hpp"

namespace freshet::node {
namespace {

constexpr std::size_t kMostNamed = 3;

using Entries = std::set<std::size_t>;

bool lacks(const share::Geometry& geometry, const swarm::Inventory& inventory, std::uint64_t block) {
  const Generation generation = geometry.generation_of(BlockIndex{block});
  if (raw(generation) >= inventory.ready()) return true;
  if (inventory.whole().contains(generation)) return false;
  const swarm::Claim claim = inventory.describe(generation);
  return !(claim.sources & ~claim.awaited_sources)[block % geometry.generation_blocks];
}

// One more than are named, if there are so many.
Entries first_lacking(const share::Manifest& manifest, const swarm::Inventory& inventory) {
  const share::Geometry& geometry = manifest.geometry();
  const auto table = manifest.file_table();
  Entries entries;
  for (std::uint64_t block = 0; block < geometry.blocks() && entries.size() <= kMostNamed; ++block) {
    if (!lacks(geometry, inventory, block)) continue;
    for (const share::Extent& extent :
         share::extents_of(*table, geometry.offset_of(BlockIndex{block}), geometry.block_bytes())) {
      entries.insert(extent.entry);
    }
    // The rest of a large file would add nothing.
    if (entries.empty()) continue;
    const share::Entry& last = (*table)[*entries.rbegin()];
    block = std::max(block + 1, (last.offset + last.size) / geometry.block_bytes()) - 1;
  }
  return entries;
}

std::string list_names(const share::FileTable& table, const Entries& entries) {
  std::string text;
  std::size_t named = 0;
  for (const std::size_t entry : entries) {
    if (++named > kMostNamed) return text + " and more";
    text += concat(text.empty() ? "" : ", ", entry == 0 ? "the file" : table[entry].path);
  }
  return text;
}

std::string describe_lack(const Circumstances& now) {
  if (now.inventory == nullptr) return "the manifest";
  const share::Geometry& geometry = now.manifest->geometry();
  const std::uint64_t bytes =
      std::min(now.manifest->header().file_bytes(),
               (geometry.blocks() - now.inventory->blocks_held()) * geometry.block_bytes());
  const std::string names =
      list_names(*now.manifest->file_table(), first_lacking(*now.manifest, *now.inventory));
  return concat(human_bytes(static_cast<double>(bytes)), names.empty() ? "" : " of ", names);
}

}  // namespace

Shortfall explain_wait(const Circumstances& circumstances) {
  std::string lacking = describe_lack(circumstances);
  if (circumstances.peers == 0) {
    std::string tried;
    for (const std::string& failure : circumstances.unreachable)
      tried += concat(tried.empty() ? ": " : ", ", failure);
    return {std::move(lacking), "no peer could be reached" + tried,
            "check that the seed is running, or name a peer with --peer"};
  }
  if (circumstances.inventory != nullptr) {
    const auto table = circumstances.manifest->file_table();
    Entries withdrawn;
    for (const std::uint32_t entry : circumstances.withdrawn) {
      if (entry < table->size()) withdrawn.insert(entry);
    }
    if (!withdrawn.empty()) {
      return {std::move(lacking),
              concat("a peer has withdrawn ", list_names(*table, withdrawn), ", which changed on its disk"),
              "restore that and restart the seed, or seed it again and fetch the new link"};
    }
  }
  return {std::move(lacking), concat("no connected peer (", circumstances.peers, ") sends it"),
          "check that the seed is running"};
}

}  // namespace freshet::node
