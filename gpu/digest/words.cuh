// Between bytes in memory and SHA-256's big-endian words.
#pragma once

#include "core/digest/sha256_compress.hpp"
#include "gpu/device/device_span.hpp"

namespace freshet::gpu {

__device__ inline std::uint32_t swap_bytes(std::uint32_t word) { return __byte_perm(word, 0, 0x0123); }

__device__ inline void unpack_quad(const uint4& quad, std::uint32_t* words) {
  words[0] = swap_bytes(quad.x);
  words[1] = swap_bytes(quad.y);
  words[2] = swap_bytes(quad.z);
  words[3] = swap_bytes(quad.w);
}

// 16 * Quads bytes from `offset`, a multiple of 16. Past its end the message reads as zeros.
template <int Quads>
__device__ void read_words(const DeviceSpan& message, std::uint64_t offset, std::uint32_t* words) {
  const auto* quads = reinterpret_cast<const uint4*>(message.data + offset);
  if (offset + 16 * Quads <= message.size) {
#pragma unroll
    for (int i = 0; i < Quads; ++i) unpack_quad(__ldg(quads + i), words + 4 * i);
    return;
  }
  const int left = offset < message.size ? message.size - offset : 0;
#pragma unroll
  for (int i = 0; i < Quads; ++i) unpack_quad(16 * i < left ? __ldg(quads + i) : uint4{}, words + 4 * i);
#pragma unroll
  for (int i = 0; i < 4 * Quads; ++i) words[i] &= ~__funnelshift_rc(~0U, 0, 8 * max(0, left - 4 * i));
}

__device__ inline void put_bit_length(std::uint64_t bytes, std::uint32_t (&block)[16]) {
  block[14] = static_cast<std::uint32_t>(bytes >> 29);
  block[15] = static_cast<std::uint32_t>(bytes << 3);
}

// `digests` is aligned to 16.
__device__ inline void write_digest(const sha256_core::State& state, std::uint8_t* digests, unsigned index) {
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const std::uint32_t* half = state.word + 4 * i;
    reinterpret_cast<uint4*>(digests)[2 * index + i] = {swap_bytes(half[0]), swap_bytes(half[1]),
                                                        swap_bytes(half[2]), swap_bytes(half[3])};
  }
}

}  // namespace freshet::gpu
