#pragma once

#include "daemon/manifest/manifest.hpp"
#include "daemon/storage/blocks/stream.hpp"

namespace freshet::storage {

// All that are not zeros. The manifest is whole.
inline manifest::BlockSet data_blocks(const manifest::Manifest& manifest) {
  manifest::BlockSet blocks(manifest.geometry());
  for (std::uint64_t index = 0; index < manifest.geometry().blocks(); ++index) {
    if (!manifest.is_zero(BlockIndex{index})) blocks.insert(BlockIndex{index});
  }
  return blocks;
}

// A stream that is being fetched to a disk.
class Download : public Stream {
 public:
  // Without the blocks of zeros.
  [[nodiscard]] virtual manifest::BlockSet written() const = 0;

 protected:
  // Writing back as we go leaves a sync little to do.
  static constexpr std::uint64_t kWritebackBytes = std::uint64_t{8} << 20;
};

}  // namespace freshet::storage
