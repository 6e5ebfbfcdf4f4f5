// Builds the manifest of some content.
#pragma once

#include <functional>

#include "core/backend/backend.hpp"
#include "core/util/worker_pool.hpp"
#include "daemon/share/manifest.hpp"

namespace freshet::share {

struct PublishOptions {
  const Group* group = &ristretto255();
  Generators generators = Generators::kPublisher;
  std::uint32_t block_words = kDefaultBlockWords;
  std::uint32_t generation_blocks = kDefaultGenerationBlocks;
};

// Fills `out` with the stream's bytes from `offset`: one block, less its padding. Called from several
// threads.
using StreamReader = std::function<void(std::uint64_t offset, MutableBytes out)>;

// Called on the publishing thread, with the bytes hashed so far and in all.
using PublishProgress = std::function<void(std::uint64_t done, std::uint64_t total)>;

// Lays out the table. Content smaller than one block gets a smaller block. Throws Error past the limits.
Geometry choose_geometry(FileTable& table, const PublishOptions& options);

// Spreads the hashing over the workers, and waits for it.
EncodedManifest publish(FileTable table, const StreamReader& read, const PublishOptions& options,
                        Backend& backend, WorkerPool& workers, const PublishProgress& progress = {});

}  // namespace freshet::share
