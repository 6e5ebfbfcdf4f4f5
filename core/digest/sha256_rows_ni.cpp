// SHA-256's rounds form one chain of dependent instructions. Interleaving two lanes fills the gaps, and
// two lanes' state and schedule are what sixteen registers hold.
#include "core/digest/sha256_rows.hpp"

#ifdef __x86_64__

#include <immintrin.h>

#include "core/digest/sha256_compress.hpp"

#define FRESHET_SHA_NI __attribute__((target("sha,sse4.1")))

namespace freshet::detail {
namespace {

alignas(16) constexpr sha256_core::RoundConstants kRound = sha256_core::round_constants();

FRESHET_SHA_NI inline __m128i load(const void* from) {
  return _mm_loadu_si128(static_cast<const __m128i*>(from));
}

FRESHET_SHA_NI inline __m128i swap_each_word(__m128i bytes) {
  return _mm_shuffle_epi8(bytes, _mm_set_epi64x(0x0c0d0e0f08090a0b, 0x0405060700010203));
}

FRESHET_SHA_NI inline __m128i swap_each_half(__m128i bytes) {
  return _mm_shuffle_epi8(bytes, _mm_set_epi64x(0x08090a0b0c0d0e0f, 0x0001020304050607));
}

// The state as the instructions want it, with the first-named word on top.
struct Chain {
  __m128i abef;
  __m128i cdgh;
};

FRESHET_SHA_NI inline Chain load_chain(const std::uint8_t* piece) {
  const __m128i abcd = swap_each_half(load(piece));
  const __m128i efgh = swap_each_half(load(piece + 16));
  return {_mm_unpacklo_epi64(efgh, abcd), _mm_unpackhi_epi64(efgh, abcd)};
}

FRESHET_SHA_NI inline void store_chain(const Chain& chain, std::uint8_t* piece) {
  auto* halves = reinterpret_cast<__m128i*>(piece);
  _mm_storeu_si128(halves, swap_each_half(_mm_unpackhi_epi64(chain.abef, chain.cdgh)));
  _mm_storeu_si128(halves + 1, swap_each_half(_mm_unpacklo_epi64(chain.abef, chain.cdgh)));
}

// Rounds 4 * step to 4 * step + 3. `schedule` holds the last sixteen message words.
FRESHET_SHA_NI inline void four_rounds(Chain& chain, __m128i (&schedule)[4], std::size_t step) {
  __m128i& words = schedule[step % 4];
  if (step >= 4) {
    const __m128i latest = schedule[(step + 3) % 4];
    const __m128i partial = _mm_add_epi32(_mm_sha256msg1_epu32(words, schedule[(step + 1) % 4]),
                                          _mm_alignr_epi8(latest, schedule[(step + 2) % 4], 4));
    words = _mm_sha256msg2_epu32(partial, latest);
  }
  const __m128i keyed = _mm_add_epi32(words, load(&kRound.word[4 * step]));
  chain.cdgh = _mm_sha256rnds2_epu32(chain.cdgh, chain.abef, keyed);
  chain.abef = _mm_sha256rnds2_epu32(chain.abef, chain.cdgh, _mm_shuffle_epi32(keyed, 0x0e));
}

template <std::size_t Ways>
FRESHET_SHA_NI inline void compress_lanes(const CompressionRow& row, std::size_t first, std::uint8_t* out) {
  Chain start[Ways];
  Chain chain[Ways];
  __m128i schedule[Ways][4];
  FRESHET_UNROLL
  for (std::size_t way = 0; way < Ways; ++way) {
    chain[way] = start[way] = load_chain(row.chain[first + way]);
    schedule[way][0] = swap_each_word(load(row.block_front[first + way]));
    schedule[way][1] = swap_each_word(load(row.block_front[first + way] + 16));
    schedule[way][2] = swap_each_word(load(row.block_back[first + way]));
    schedule[way][3] = swap_each_word(load(row.block_back[first + way] + 16));
  }
  FRESHET_UNROLL
  for (std::size_t step = 0; step < 16; ++step) {
    FRESHET_UNROLL
    for (std::size_t way = 0; way < Ways; ++way) four_rounds(chain[way], schedule[way], step);
  }
  FRESHET_UNROLL
  for (std::size_t way = 0; way < Ways; ++way) {
    store_chain(
        {_mm_add_epi32(chain[way].abef, start[way].abef), _mm_add_epi32(chain[way].cdgh, start[way].cdgh)},
        out + (first + way) * kPieceBytes);
  }
}

FRESHET_SHA_NI void compress_in_pairs(const CompressionRow& row, std::uint8_t* out) {
  std::size_t lane = 0;
  for (; lane + 2 <= row.lanes; lane += 2) compress_lanes<2>(row, lane, out);
  if (lane < row.lanes) compress_lanes<1>(row, lane, out);
}

}  // namespace

void compress_row_sha_ni(const CompressionRow& row, std::uint8_t* out) { compress_in_pairs(row, out); }

}  // namespace freshet::detail

#endif
