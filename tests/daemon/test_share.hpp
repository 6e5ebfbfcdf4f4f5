// A share whose content is in memory.
#pragma once

#include "core/backend/cpu_backend.hpp"
#include "core/util/random.hpp"
#include "daemon/manifest/publish.hpp"
#include "tools/lab/sim/memory_stream.hpp"

namespace freshet::test {

inline manifest::EncodedManifest publish_bytes(ByteView content, const manifest::PublishOptions& options) {
  CpuBackend backend;
  WorkerPool workers(2);
  const auto read = [&](std::uint64_t offset, MutableBytes out) {
    std::ranges::copy(content.subspan(offset, out.size()), out.begin());
  };
  manifest::FileTable table{{.mode = 0644, .size = content.size()}};
  return manifest::publish(table, {read}, options, backend, workers);
}

inline manifest::PublishOptions small_blocks(std::uint32_t words, std::uint32_t blocks) {
  return {.block_words = words, .generation_blocks = blocks};
}

using lab::MemoryStream;

}  // namespace freshet::test
