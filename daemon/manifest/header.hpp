#pragma once

#include "core/group/group.hpp"
#include "daemon/manifest/geometry.hpp"

namespace freshet::manifest {

inline constexpr std::uint32_t kManifestVersion = 2;
inline constexpr std::uint32_t kFirstManifestVersion = 1;  // Stored shares keep it, and so keep their links.

// Limits of the format. They bound what a manifest can make a peer allocate.
inline constexpr std::size_t kMaxHeaderBytes = 1024;
inline constexpr std::uint64_t kMaxGenerationWords = std::uint64_t{1} << 20;
inline constexpr std::uint64_t kMaxBlocks = std::uint64_t{1} << 26;
inline constexpr std::uint64_t kMaxGenerations = std::uint64_t{1} << 22;
inline constexpr std::uint32_t kMaxEntries = 1U << 24;
inline constexpr std::uint32_t kMaxFilePages = 1U << 14;

inline constexpr std::uint32_t kGeneratorsPerPage = 1024;
inline constexpr std::uint32_t kMaxBlocksPerPage = 256;

enum class Generators { kPublic, kPublisher };

// The manifest itself is wrong, though it is the one that the link names. No peer is to blame.
class ManifestFault : public Error {
 public:
  explicit ManifestFault(const std::string& cause)
      : Error("the share's manifest is faulty: " + cause + "; ask its publisher to seed it again") {}
};

// Pages come in the order in which a fetcher needs them: the file table, the first page of blocks, the
// publisher's generators if any, the other pages of blocks.
struct Header {
  const Group* group = &ristretto255();
  Generators generators = Generators::kPublic;
  Geometry geometry;
  std::uint32_t entries = 0;
  std::uint32_t file_pages = 0;
  Digest pages_root{};
  std::uint64_t zero_blocks = 0;  // These two are the publisher's word, and only shape estimates.
  std::uint64_t padding_bytes = 0;
  std::uint32_t version = kManifestVersion;

  [[nodiscard]] bool is_first_version() const { return version == kFirstManifestVersion; }
  [[nodiscard]] std::uint64_t file_bytes() const { return geometry.stream_bytes - padding_bytes; }
  [[nodiscard]] std::uint32_t generator_pages() const;
  [[nodiscard]] std::uint32_t block_pages() const;
  // With the pages before this one, data can flow; with those before the next, it can be checked.
  [[nodiscard]] std::uint32_t first_generator_page() const {
    return file_pages + std::min(1U, block_pages());
  }
  [[nodiscard]] std::uint32_t end_of_generators() const { return first_generator_page() + generator_pages(); }
  // Where the page of blocks with this number stands among all pages.
  [[nodiscard]] std::uint32_t block_page_index(std::uint32_t number) const {
    return file_pages + number + (number == 0 ? 0 : generator_pages());
  }
  [[nodiscard]] std::uint32_t generations_per_page() const {
    return kMaxBlocksPerPage / geometry.generation_blocks;
  }
  [[nodiscard]] std::uint32_t blocks_per_page() const {
    return generations_per_page() * geometry.generation_blocks;
  }
  [[nodiscard]] std::uint32_t pages() const { return file_pages + generator_pages() + block_pages(); }
};

// Throws InvalidData for a shape outside the limits.
void validate_geometry(const Geometry& geometry);

Bytes encode_header(const Header& header);

// Throws InvalidData, or Error for a version or group that is newer than this program.
Header decode_header(ByteView bytes);

}  // namespace freshet::manifest
