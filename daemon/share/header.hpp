#pragma once

#include "core/group/group.hpp"
#include "daemon/share/geometry.hpp"

namespace freshet::share {

inline constexpr std::uint32_t kManifestVersion = 1;

// Limits of the format. They bound what a manifest can make a peer allocate.
inline constexpr std::size_t kMaxHeaderBytes = 1024;
inline constexpr std::uint64_t kMaxGenerationWords = std::uint64_t{1} << 20;
inline constexpr std::uint64_t kMaxBlocks = std::uint64_t{1} << 26;
inline constexpr std::uint64_t kMaxGenerations = std::uint64_t{1} << 22;
inline constexpr std::uint32_t kMaxEntries = 1U << 24;
inline constexpr std::uint32_t kMaxFilePages = 1U << 14;

inline constexpr std::uint32_t kGeneratorsPerPage = 1024;
inline constexpr std::uint32_t kMaxBlocksPerPage = 512;

enum class Generators { kPublic, kPublisher };

// The manifest itself is wrong, though it is the one that the link names. No peer is to blame.
class ManifestFault : public Error {
 public:
  explicit ManifestFault(const std::string& cause)
      : Error("the share's manifest is faulty: " + cause + "; ask its publisher to seed it again") {}
};

// Pages come in this order: the file table, the publisher's generators if any, the blocks.
struct Header {
  const Group* group = &ristretto255();
  Generators generators = Generators::kPublic;
  Geometry geometry;
  std::uint32_t entries = 0;
  std::uint32_t file_pages = 0;
  Digest pages_root{};

  [[nodiscard]] std::uint32_t generator_pages() const;
  [[nodiscard]] std::uint32_t first_block_page() const { return file_pages + generator_pages(); }
  [[nodiscard]] std::uint32_t generations_per_page() const {
    return kMaxBlocksPerPage / geometry.generation_blocks;
  }
  [[nodiscard]] std::uint32_t blocks_per_page() const {
    return generations_per_page() * geometry.generation_blocks;
  }
  [[nodiscard]] std::uint32_t pages() const;
};

// Throws InvalidData for a shape outside the limits.
void validate_geometry(const Geometry& geometry);

Bytes encode_header(const Header& header);

// Throws InvalidData, or Error for a version or group that is newer than this program.
Header decode_header(ByteView bytes);

}  // namespace freshet::share
