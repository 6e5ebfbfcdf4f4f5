#pragma once

#include <memory>
#include <span>

#include "core/backend/backend.hpp"
#include "daemon/manifest/manifest.hpp"
#include "daemon/storage/blocks/block_checksums.hpp"
#include "daemon/storage/blocks/stream.hpp"

namespace freshet::storage {

struct Block {
  BlockIndex index;
  PayloadRef payload;
};

enum class Use { kOnce, kRepeatedly };

// A share's source blocks. Thread-safe.
class BlockStore {
 public:
  virtual ~BlockStore() = default;

  // Where scratch data of the share's size can go.
  [[nodiscard]] virtual Path scratch_folder() const = 0;

  // Null for a block that no longer matches its digest.
  virtual Payloads load(std::span<const BlockIndex> blocks, Use use) = 0;
  // The blocks have matched their digests.
  virtual void save(std::vector<Block> blocks) = 0;

  virtual void set_cache_bytes(std::size_t /*bytes*/) {}

  [[nodiscard]] virtual Storage& storage() = 0;
};

// Blocks of a stream, checked whenever they are read from it. The most recent `cache_bytes` stay in memory,
// as a block is mostly passed on or mixed soon after it is first touched. A seed passes the `checksums` that
// it took while hashing.
std::unique_ptr<BlockStore> open_block_store(const manifest::Manifest& manifest,
                                             std::shared_ptr<Stream> stream, Backend& backend,
                                             std::size_t cache_bytes,
                                             std::shared_ptr<BlockChecksums> checksums = nullptr);

}  // namespace freshet::storage
