#include "daemon/manifest/rolling_checksum.hpp"

#include <gtest/gtest.h>

#include "core/util/random.hpp"

namespace freshet::test {
namespace {

std::uint64_t checksum_by_definition(ByteView block) {
  std::uint64_t sum = 0;
  for (; block.size() >= 8; block = block.subspan(8)) {
    const auto word = load_le<std::uint64_t>(block.data());
    sum = (sum + (word ^ word >> 32)) * 0x9e3779b97f4a7c15;
  }
  return sum;
}

TEST(RollingChecksum, EqualsItsDefinitionAtEveryOffset) {
  for (std::size_t words = 1; words <= 40; ++words) {
    const std::size_t block_bytes = 31 * words;
    const Bytes bytes = Rng(words).bytes(2 * block_bytes + words);
    std::size_t offsets = 0;
    const auto found =
        manifest::RollingChecksum(block_bytes).find(bytes, [&](std::uint64_t sum, std::size_t offset) {
          EXPECT_EQ(offset, offsets++);
          return sum != checksum_by_definition(ByteView(bytes).subspan(offset, block_bytes));
        });
    EXPECT_EQ(found, std::nullopt) << words;
    EXPECT_EQ(offsets, bytes.size() - block_bytes + 1);
  }
}

}  // namespace
}  // namespace freshet::test
