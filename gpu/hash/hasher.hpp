#pragma once

#include <list>

#include "gpu/hash/key_table.hpp"

namespace freshet::gpu {

// Backend::hash and Backend::holds, and the tables of the keys used last. Thread-safe.
class Hasher {
 public:
  explicit Hasher(Device& device);

  Bytes hash(const HashKey& key, std::span<const PayloadRef> payloads, Overlap overlap = Overlap::kOn);
  bool holds(const HashKey& key, const HashEquation& equation);

 private:
  struct CachedTable {
    Digest fingerprint;
    std::size_t bytes;
    std::shared_ptr<const KeyTable> table;
  };

  std::shared_ptr<const KeyTable> table_for(const HashKey& key);

  Device& device_;
  std::size_t budget_bytes_;

  std::mutex mutex_;
  std::size_t cached_bytes_ = 0;
  std::list<CachedTable> tables_;  // Most recently used first.
};

}  // namespace freshet::gpu
