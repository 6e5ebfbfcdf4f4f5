// Writes a manifest as the first release did. The golden tests pin it to that release's content IDs.
#pragma once

#include "core/backend/cpu_backend.hpp"
#include "core/digest/parsha256.hpp"
#include "core/digest/sha256.hpp"
#include "daemon/base/proto_bytes.hpp"
#include "daemon/manifest/extents.hpp"
#include "daemon/manifest/merkle.hpp"
#include "daemon/manifest/publish.hpp"
#include "proto/manifest.pb.h"

namespace freshet::test {

// With public generators. `read` is called for each block, once the table has been laid out.
inline manifest::EncodedManifest publish_first_version(manifest::FileTable& table, std::uint32_t block_words,
                                                       const decltype(manifest::Content::read)& read) {
  manifest::Header header{.geometry = {block_words},
                          .entries = static_cast<std::uint32_t>(table.size()),
                          .file_pages = 1,
                          .version = 1};
  manifest::Geometry& geometry = header.geometry;
  header.padding_bytes = geometry.stream_bytes = manifest::lay_out(table, geometry.block_bytes());
  for (manifest::Entry& entry : table) {
    header.padding_bytes -= entry.size;
    entry.modified_ns.reset();
  }
  auto names = parse<proto::FilePage>(manifest::encode_file_pages(table).at(0), "it was just written");
  CpuBackend backend;
  const auto key = HashKey::derive_public(*header.group, block_words);
  std::vector<Bytes> pages(1);
  for (std::uint32_t page = 0; page < header.block_pages(); ++page) {
    std::vector<bool> zero;
    Bytes hashes;
    std::vector<Digest> digests;
    while (zero.size() < manifest::BlockPage::blocks_on(header, page)) {
      const BlockIndex block{std::uint64_t{page} * header.blocks_per_page() + zero.size()};
      Bytes bytes(geometry.block_bytes());
      read(geometry.offset_of(block), MutableBytes(bytes).first(geometry.bytes_in(block)));
      zero.push_back(is_all_zero(bytes));
      header.zero_blocks += zero.back() ? 1 : 0;
      append(hashes,
             zero.back() ? header.group->identity() : backend.hash(*key, Payloads{copy_to_payload(bytes)}));
      digests.push_back(parsha256(bytes, kBlockDigestParams));
      for (const manifest::Extent& extent :
           manifest::extents_of(table, geometry.offset_of(block), bytes.size())) {
        const ByteView piece = ByteView(bytes).subspan(extent.in_range, extent.size);
        if (table.size() == 1 || piece.size() == bytes.size() || is_all_zero(piece)) continue;
        proto::FileEntry& entry = *names.mutable_entries(static_cast<int>(extent.entry));
        entry.set_short_mark(entry.short_mark() + load_le<std::uint32_t>(sha256(piece).data()));
      }
    }
    pages.push_back(manifest::BlockPage::encode(zero, hashes, digests, {}));
  }
  pages.front() = serialize(names);
  header.pages_root = manifest::MerkleTree(pages).root();
  return {manifest::encode_header(header), std::move(pages)};
}

}  // namespace freshet::test
