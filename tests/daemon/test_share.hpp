// A share whose content is in memory.
#pragma once

#include "core/backend/cpu_backend.hpp"
#include "core/util/random.hpp"
#include "daemon/share/publish.hpp"
#include "daemon/store/stream.hpp"

namespace freshet::test {

inline share::EncodedManifest publish_bytes(ByteView content, const share::PublishOptions& options) {
  CpuBackend backend;
  WorkerPool workers(2);
  const auto read = [&](std::uint64_t offset, MutableBytes out) {
    std::ranges::copy(content.subspan(offset, out.size()), out.begin());
  };
  share::FileTable table{{.mode = 0644, .size = content.size()}};
  return share::publish(table, {read}, options, backend, workers);
}

inline share::PublishOptions small_blocks(std::uint32_t words, std::uint32_t blocks) {
  return {.block_words = words, .generation_blocks = blocks};
}

struct MemoryStream final : store::Stream {
  explicit MemoryStream(Bytes content) : bytes(std::move(content)) {}

  [[nodiscard]] const Path& path() const override { return name; }
  [[nodiscard]] bool read(std::uint64_t offset, MutableBytes out) const override {
    std::ranges::copy(ByteView(bytes).subspan(offset, out.size()), out.begin());
    return true;
  }
  void write(std::uint64_t offset, std::span<const ByteView> pieces) override {
    std::uint8_t* to = &bytes.at(offset);
    for (const ByteView piece : pieces) to = std::ranges::copy(piece, to).out;
  }
  void on_changed(std::uint64_t /*offset*/, std::size_t /*size*/) override {}

  Bytes bytes;
  Path name = std::filesystem::temp_directory_path() / "in-memory";
};

}  // namespace freshet::test
