// The papers' two ways to hash in modp1024. Both give a thread one word, and raise its generator to it.
#pragma once

#include "gpu/hash/modp_kernels.hpp"

namespace freshet::bench {

inline constexpr int kPaperLimbs = 32;
using PaperResidue = modp::Stored<kPaperLimbs>;

// Tsunami's radix is 2^bits. Four bits need the fewest products: about 73 for a source word.
inline constexpr modp::Windows kRadix{4};
inline constexpr unsigned kRadixDigits = 62;

struct WordPowerTask {
  modp::Arithmetic<kPaperLimbs> arithmetic;
  unsigned words;
  PaperResidue* radix_powers;  // [generator][i] is g^(radix^i).
  const gpu::DeviceSpan* blocks;
  unsigned block_count;
  PaperResidue* word_powers;  // [generator][block]
};

void launch_radix_powers(gpu::StreamHandle stream, const PaperResidue* plain_generators,
                         const WordPowerTask& task);

// Square and multiply, from the generators alone.
void launch_binary_powers(gpu::StreamHandle stream, const WordPowerTask& task);

// Tsunami's Algorithm 2, which is Brickell, Gordon, McCurley and Wilson's: no squarings.
void launch_precomputed_powers(gpu::StreamHandle stream, const WordPowerTask& task);

}  // namespace freshet::bench
