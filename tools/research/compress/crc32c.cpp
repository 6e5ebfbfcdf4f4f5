#include "tools/research/compress/crc32c.hpp"

#ifdef __x86_64__
#include <nmmintrin.h>
#endif

#include "tools/research/compress/crc32c_algebra.hpp"

namespace freshet::compress {
namespace {

constexpr auto kByteRemainders = [] {
  std::array<std::uint32_t, 256> remainders{};
  for (std::uint32_t byte = 0; byte < remainders.size(); ++byte) {
    remainders[byte] = crc_multiply(byte, kCrcOne >> 8);
  }
  return remainders;
}();

std::uint32_t divide_bytewise(std::uint32_t remainder, ByteView bytes) {
  for (const std::uint8_t byte : bytes)
    remainder = remainder >> 8 ^ kByteRemainders[(remainder ^ byte) & 255];
  return remainder;
}

#ifdef __x86_64__
constexpr std::size_t kCrcPartBytes = 2048;

constexpr std::uint32_t kCrcPartShift = [] {
  std::uint32_t shift = kCrcWordShift;
  for (std::size_t bytes = 4; bytes < kCrcPartBytes; bytes *= 2) shift = crc_multiply(shift, shift);
  return shift;
}();

// The instruction takes three cycles and starts every cycle, so three parts go side by side.
__attribute__((target("sse4.2"))) std::uint32_t divide_by_instruction(std::uint32_t remainder,
                                                                      ByteView bytes) {
  for (; bytes.size() >= 3 * kCrcPartBytes; bytes = bytes.subspan(3 * kCrcPartBytes)) {
    std::array<std::uint64_t, 3> parts{remainder, 0, 0};
    for (std::size_t at = 0; at < kCrcPartBytes; at += 8) {
      FRESHET_UNROLL
      for (std::size_t i = 0; i < 3; ++i) {
        parts[i] = _mm_crc32_u64(parts[i], load_le<std::uint64_t>(&bytes[i * kCrcPartBytes + at]));
      }
    }
    remainder = static_cast<std::uint32_t>(parts[0]);
    remainder = crc_multiply(remainder, kCrcPartShift) ^ static_cast<std::uint32_t>(parts[1]);
    remainder = crc_multiply(remainder, kCrcPartShift) ^ static_cast<std::uint32_t>(parts[2]);
  }
  for (; bytes.size() >= 8; bytes = bytes.subspan(8)) {
    remainder = static_cast<std::uint32_t>(_mm_crc32_u64(remainder, load_le<std::uint64_t>(bytes.data())));
  }
  return divide_bytewise(remainder, bytes);
}
#endif

}  // namespace

std::uint32_t crc32c(ByteView bytes, std::uint32_t before, [[maybe_unused]] Isa isa) {
#ifdef __x86_64__
  if (isa != Isa::kPortable) return ~divide_by_instruction(~before, bytes);
#endif
  return ~divide_bytewise(~before, bytes);
}

}  // namespace freshet::compress
