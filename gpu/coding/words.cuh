// Reads and writes the words of a payload, of source or coded width, with aligned accesses only.
#pragma once

#include "core/field/weighted_sum.hpp"
#include "gpu/device/device_span.hpp"

namespace freshet::gpu {

// 32 for a coded payload, 31 for a source block.
__device__ inline unsigned word_stride(const DeviceSpan& payload, unsigned words) {
  return payload.size == 32 * words ? 32 : 31;
}

// Without a branch, for lanes that differ in stride. `data` is aligned. May read five bytes past the word.
__device__ inline Limbs<8> load_word_evenly(const std::uint8_t* data, unsigned stride, unsigned index) {
  const unsigned offset = stride * index;
  const std::uint32_t* aligned = reinterpret_cast<const std::uint32_t*>(data) + offset / 4;
  Limbs<8> word;
#pragma unroll
  for (int i = 0; i < 8; ++i) word[i] = __funnelshift_r(aligned[i], aligned[i + 1], 8 * (offset % 4));
  word[7] &= stride == 32 ? 0xffffffff : 0x00ffffff;
  return word;
}

// `data` is aligned to 16 bytes. May read five bytes past a source word.
__device__ inline Limbs<8> load_word(const std::uint8_t* data, unsigned stride, unsigned index) {
  if (stride != 32) return load_word_evenly(data, 31, index);
  const uint4 low = reinterpret_cast<const uint4*>(data)[2 * index];
  const uint4 high = reinterpret_cast<const uint4*>(data)[2 * index + 1];
  return {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}};
}

// False when that cuts the word short.
__device__ inline bool store_word(std::uint8_t* data, unsigned stride, unsigned index, const Scalar& value) {
  const Limbs<8> word = low_limbs<8>(value);
  if (stride == 32) {
    reinterpret_cast<uint4*>(data)[2 * index] = {word[0], word[1], word[2], word[3]};
    reinterpret_cast<uint4*>(data)[2 * index + 1] = {word[4], word[5], word[6], word[7]};
    return true;
  }
  // 31 bytes are seven aligned limbs and three loose bytes, of which `lead` come first.
  std::uint8_t* start = data + 31 * index;
  const unsigned lead = index % 4;
  auto* aligned = reinterpret_cast<std::uint32_t*>(start + lead);
#pragma unroll
  for (int i = 0; i < 7; ++i) aligned[i] = __funnelshift_r(word[i], word[i + 1], 8 * lead);
#pragma unroll
  for (unsigned i = 0; i < 3; ++i) start[i < lead ? i : 28 + i] = (i < lead ? word[0] : word[7]) >> (8 * i);
  return word[7] >> 24 == 0;
}

}  // namespace freshet::gpu
