// A well-formed manifest of one file, with no content behind it.
#pragma once

#include "core/digest/parsha256.hpp"
#include "daemon/manifest/manifest.hpp"
#include "daemon/manifest/merkle.hpp"

namespace freshet::fuzz {

// It has one page of blocks, of which the second block is all zero.
inline manifest::EncodedManifest example_manifest(const Group& group, manifest::Generators generators,
                                                  const manifest::Geometry& geometry) {
  const Bytes element = group.hash_to_element(bytes_of("any"));
  std::vector<bool> zero(geometry.blocks());
  zero.at(1) = true;
  Bytes hashes;
  for (const bool is_zero : zero) append(hashes, is_zero ? group.identity() : element);
  const std::vector digests(zero.size(), parsha256(Bytes(geometry.block_bytes()), kBlockDigestParams));

  std::vector<Bytes> pages = manifest::encode_file_pages({{.mode = 0644, .size = geometry.stream_bytes}});
  pages.push_back(
      manifest::BlockPage::encode(zero, hashes, digests, std::vector<std::uint64_t>(zero.size())));
  if (generators == manifest::Generators::kPublisher) {
    pages.emplace_back();
    for (std::uint32_t word = 0; word < geometry.block_words; ++word) append(pages.back(), element);
  }
  return {manifest::encode_header({&group, generators, geometry, 1, 1, manifest::MerkleTree(pages).root()}),
          pages};
}

}  // namespace freshet::fuzz
