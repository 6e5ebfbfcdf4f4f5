// Builds the manifest of some content.
#pragma once

#include <functional>

#include "core/backend/backend.hpp"
#include "core/util/worker_pool.hpp"
#include "daemon/manifest/manifest.hpp"

namespace freshet::manifest {

struct PublishOptions {
  const Group* group = &ristretto255();
  Generators generators = Generators::kPublisher;
  std::uint32_t block_words = kDefaultBlockWords;
  std::uint32_t generation_blocks = kDefaultGenerationBlocks;

  // Content smaller than one block gets a smaller block.
  [[nodiscard]] std::uint32_t block_words_for(std::uint64_t stream_bytes) const {
    return static_cast<std::uint32_t>(
        std::clamp<std::uint64_t>(ceil_div(stream_bytes, kSourceWordBytes), 1, block_words));
  }
};

// The stream that is published. These are called from several threads.
struct Content {
  // One block, less the last one's padding.
  std::function<void(std::uint64_t offset, MutableBytes out)> read;
  // True if this stretch is known to be zeros, without reading it. May be null.
  std::function<bool(std::uint64_t offset, std::size_t size)> is_hole;
};

// Called on the publishing thread, with the bytes hashed so far and in all.
using PublishProgress = std::function<void(std::uint64_t done, std::uint64_t total)>;

// Lays out the table. Throws Error past the limits.
Geometry choose_geometry(FileTable& table, const PublishOptions& options);

// Spreads the hashing over the workers, and waits for it. Sets the table's offsets and marks.
EncodedManifest publish(FileTable& table, const Content& content, const PublishOptions& options,
                        Backend& backend, WorkerPool& workers, const PublishProgress& progress = {});

}  // namespace freshet::manifest
