#pragma once

#include "daemon/storage/blocks/stream.hpp"

namespace freshet::lab {

struct MemoryStream final : storage::Stream {
  explicit MemoryStream(Bytes content) : bytes(std::move(content)) {}

  [[nodiscard]] Path scratch_folder() const override { return std::filesystem::temp_directory_path(); }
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
};

}  // namespace freshet::lab
