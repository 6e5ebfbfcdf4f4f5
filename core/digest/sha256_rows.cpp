#include "core/digest/sha256_rows.hpp"

#include "core/digest/sha256_compress.hpp"
#include "core/util/bytes.hpp"

namespace freshet {
namespace {

void load_piece(const std::uint8_t* piece, std::uint32_t* words) {
  for (std::size_t i = 0; i < 8; ++i) words[i] = __builtin_bswap32(load_le<std::uint32_t>(piece + 4 * i));
}

void compress_row_portable(const CompressionRow& row, std::uint8_t* out) {
  for (std::size_t lane = 0; lane < row.lanes; ++lane) {
    sha256_core::State chain{};
    std::uint32_t block[16];
    load_piece(row.chain[lane], chain.word);
    load_piece(row.block_front[lane], block);
    load_piece(row.block_back[lane], block + 8);
    for (const std::uint32_t word : sha256_core::compress(chain, block).word) {
      store_le(out, __builtin_bswap32(word));
      out += sizeof word;
    }
  }
}

}  // namespace

CompressRow pick_compress_row([[maybe_unused]] Isa isa) {
#ifdef __x86_64__
  if (isa >= Isa::kAvx512Bw) return detail::compress_row_in_lanes<16>;
  if (isa == Isa::kAvx2)
    return cpu_has_sha_ni() ? detail::compress_row_sha_ni : detail::compress_row_in_lanes<8>;
#endif
  return compress_row_portable;
}

}  // namespace freshet
