#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "core/coding/subspace.hpp"
#include "core/hash/hash_key.hpp"
#include "daemon/manifest/block_page.hpp"
#include "daemon/manifest/selection.hpp"

namespace freshet::manifest {

// A manifest's bytes, as published and stored.
struct EncodedManifest {
  Bytes header;
  std::vector<Bytes> pages;
};

struct Page {
  std::uint32_t index = 0;
  Bytes body;
  Bytes proof;
};

// A header, and the pages that have come so far. One thread adds pages. Pages never change or move, so
// other threads may read those that pages_held() counts.
class Manifest {
 public:
  // The bytes have matched the content ID. Throws ManifestFault, or Error for a newer format.
  explicit Manifest(Bytes header_bytes);

  // From our own publisher or state folder: the pages must match the root, and are then trusted.
  static std::shared_ptr<Manifest> whole(EncodedManifest encoded);

  [[nodiscard]] const Digest& content_id() const { return content_id_; }
  [[nodiscard]] const Bytes& header_bytes() const { return header_bytes_; }
  [[nodiscard]] const Header& header() const { return header_; }
  [[nodiscard]] const Geometry& geometry() const { return header_.geometry; }

  // False is proof against whoever sent the page.
  [[nodiscard]] bool is_authentic(const Page& page) const;
  // For an authentic page; slow, and safe on any thread. Throws ManifestFault.
  void validate_page(const Page& page) const;
  void add_page(Page page);

  // How many pages, and the generations they describe, are here with no gap before them.
  [[nodiscard]] std::uint32_t pages_held() const { return pages_held_; }
  [[nodiscard]] bool is_whole() const { return pages_held_ == pages_.size(); }
  [[nodiscard]] std::uint32_t generations_described() const;
  [[nodiscard]] const Page& page(std::uint32_t index) const;

  // Before any thread asks for the selection. Without it, every file is chosen.
  void choose_files(FileFilter filter) { filter_ = std::move(filter); }

  // These need the pages of the table, and of the generators. Slow; they throw ManifestFault.
  [[nodiscard]] FileTable decode_all_entries() const;
  [[nodiscard]] std::shared_ptr<const Selection> selection()
      const;  // Made once. Throws Error if it has no file.
  [[nodiscard]] std::shared_ptr<const FileTable> file_table() const;  // The selection's.
  [[nodiscard]] std::shared_ptr<const HashKey> hash_key() const;

  // These need the page of the block or generation.
  [[nodiscard]] bool is_zero(BlockIndex block) const;
  [[nodiscard]] BlockMask zero_blocks(Generation generation) const;
  [[nodiscard]] bool matches(BlockIndex block, ByteView padded_bytes) const;
  // These three are for a generation that is not all zeros.
  [[nodiscard]] Digest digest(BlockIndex block) const;
  [[nodiscard]] std::optional<std::uint64_t> rolling_checksum(BlockIndex block) const;  // Empty in version 1.
  [[nodiscard]] ByteView hashes(BlockIndex first, std::size_t count) const;  // Within one generation.

 private:
  [[nodiscard]] std::uint32_t block_pages_before(std::uint32_t index) const;
  [[nodiscard]] std::pair<BlockPage, std::size_t> locate(BlockIndex block) const;

  Bytes header_bytes_;
  Digest content_id_;
  Header header_;
  std::vector<std::unique_ptr<const Page>> pages_;
  std::atomic<std::uint32_t> pages_held_ = 0;
  FileFilter filter_;
  mutable std::mutex decoding_;
  mutable std::shared_ptr<const Selection> selection_;
};

}  // namespace freshet::manifest
