#include "daemon/manifest/rolling_checksum.hpp"

namespace freshet::manifest {

RollingChecksum::RollingChecksum(std::size_t block_bytes) : block_bytes_(block_bytes) {
  for (std::size_t word = 0; word < block_bytes / kWordBytes; ++word) first_weight_ *= kBase;
}

// Horner's rule in four independent chains, which hides the multiplier's latency.
std::uint64_t RollingChecksum::of(ByteView block) {
  constexpr std::uint64_t kStride = kBase * kBase * kBase * kBase;
  std::array<std::uint64_t, 4> chains{};
  std::size_t offset = 0;
  while (offset + sizeof chains <= block.size()) {
    for (std::uint64_t& chain : chains) {
      chain = chain * kStride + word_at(block, offset);
      offset += kWordBytes;
    }
  }
  std::uint64_t sum = 0;
  for (const std::uint64_t chain : chains) sum = (sum + chain) * kBase;
  for (; offset + kWordBytes <= block.size(); offset += kWordBytes)
    sum = (sum + word_at(block, offset)) * kBase;
  return sum;
}

}  // namespace freshet::manifest
