#include "daemon/manifest/header.hpp"

#include "daemon/base/proto_bytes.hpp"
#include "daemon/base/text.hpp"
#include "proto/manifest.pb.h"

namespace freshet::manifest {

using WireHeader = proto::ManifestHeader;

std::uint32_t Header::generator_pages() const {
  if (generators == Generators::kPublic) return 0;
  return static_cast<std::uint32_t>(ceil_div(geometry.block_words, kGeneratorsPerPage));
}

std::uint32_t Header::block_pages() const {
  return static_cast<std::uint32_t>(ceil_div(geometry.blocks(), blocks_per_page()));
}

void validate_geometry(const Geometry& geometry) {
  validate(geometry.block_words >= 1 && geometry.block_words <= kMaxBlockWords,
           "a block has 1 to 8192 words");
  validate(geometry.generation_blocks >= 1 && geometry.generation_blocks <= kMaxGenerationBlocks,
           "a generation has 1 to 256 blocks");
  validate(std::uint64_t{geometry.block_words} * geometry.generation_blocks <= kMaxGenerationWords,
           "a generation has at most 1,048,576 words");
  validate(geometry.blocks() <= kMaxBlocks, "a share has at most 67,108,864 blocks");
  validate(geometry.generations() <= kMaxGenerations, "a share has at most 4,194,304 generations");
}

Bytes encode_header(const Header& header) {
  WireHeader wire;
  wire.set_version(header.version);
  wire.set_group(raw(header.group->id()));
  wire.set_generators(header.generators == Generators::kPublic ? WireHeader::GENERATORS_PUBLIC
                                                               : WireHeader::GENERATORS_PUBLISHER);
  wire.set_block_words(header.geometry.block_words);
  wire.set_generation_blocks(header.geometry.generation_blocks);
  wire.set_stream_bytes(header.geometry.stream_bytes);
  wire.set_entries(header.entries);
  wire.set_file_pages(header.file_pages);
  wire.set_pages_root(proto_field(header.pages_root));
  wire.set_zero_blocks(header.zero_blocks);
  wire.set_padding_bytes(header.padding_bytes);
  return serialize(wire);
}

Header decode_header(ByteView bytes) {
  validate(bytes.size() <= kMaxHeaderBytes, "the header is too long");
  const auto wire = parse<WireHeader>(bytes, "the header cannot be read");
  const Group* group = find_group(GroupId{wire.group()});
  if (wire.version() < kFirstManifestVersion || wire.version() > kManifestVersion || group == nullptr) {
    throw Error(fmt::format(
        "this program does not know the share's format (manifest version {}, group {}); upgrade Freshet",
        wire.version(), wire.group()));
  }
  const bool is_public = wire.generators() == WireHeader::GENERATORS_PUBLIC;
  validate(is_public || wire.generators() == WireHeader::GENERATORS_PUBLISHER,
           "the kind of generators is unknown");
  const Header header{group,
                      is_public ? Generators::kPublic : Generators::kPublisher,
                      {wire.block_words(), wire.generation_blocks(), wire.stream_bytes()},
                      wire.entries(),
                      wire.file_pages(),
                      to_array<32>(bytes_of(wire.pages_root()), "the root of the pages is not 32 bytes"),
                      wire.zero_blocks(),
                      wire.padding_bytes(),
                      wire.version()};
  validate_geometry(header.geometry);
  validate(
      header.zero_blocks <= header.geometry.blocks() && header.padding_bytes <= header.geometry.stream_bytes,
      "the stream has more zeros than bytes");
  validate(header.entries <= kMaxEntries, "a share has at most 16,777,216 entries");
  validate(header.file_pages >= 1 && header.file_pages <= std::min(header.entries, kMaxFilePages),
           "the number of file pages is out of range");
  return header;
}

}  // namespace freshet::manifest
