// LZW on the CPU.
#include <numeric>

#include "tools/research/compress/cpu_codecs.hpp"
#include "tools/research/compress/cpu_moves.hpp"
#include "tools/research/compress/lzw_format.hpp"

namespace freshet::compress {
namespace {

// Roomy, since a collision costs a core a mispredicted branch.
constexpr std::uint32_t kDictionarySlots = 32768;

// Every string of the dictionary is in the output already, so it is copied from there.
struct LzwString {
  const std::uint8_t* start;
  std::size_t length;
};

constexpr auto kEveryByte = [] {
  std::array<std::uint8_t, kByteCodes + kStrideBytes> bytes{};
  std::iota(bytes.begin(), bytes.begin() + kByteCodes, std::uint8_t{0});
  return bytes;
}();

}  // namespace

std::size_t encode_lzw(ByteView plain, std::uint8_t* stored) {
  LzwEncoder<kDictionarySlots> encoder(plain.data(), static_cast<std::uint32_t>(plain.size()), stored);
  while (!encoder.is_done()) {
    std::array<std::uint32_t, kDictionarySlots> dictionary{};
    encoder.encode_segment(dictionary.data());
  }
  return encoder.finish();
}

bool decode_lzw(ByteView stored, MutableBytes plain) {
  std::array<LzwString, kByteCodes + kSegmentCodes> strings;
  for (std::size_t byte = 0; byte < kByteCodes; ++byte) strings[byte] = {&kEveryByte[byte], 1};
  std::size_t position = 0;
  std::size_t at = 0;
  for (std::uint32_t number = 0;; number = number + 1 == kSegmentCodes ? 0 : number + 1) {
    const std::uint32_t width = lzw_width(number);
    if (position + width > 8 * stored.size()) return at == plain.size();
    const std::size_t code = peek_bits(stored, position) & ((1U << width) - 1);
    position += width;
    if (code >= kByteCodes + number) return false;
    const auto [from, length] = strings[code];
    if (length > plain.size() - at) return false;
    // The last byte of the newest string is the first one of this copy, so it goes apart.
    std::uint8_t* to = &plain[at];
    copy_within(plain.size() - at, to, from, length - 1);
    to[length - 1] = from[length - 1];
    strings[kByteCodes + number] = {to, length + 1};
    at += length;
  }
}

}  // namespace freshet::compress
