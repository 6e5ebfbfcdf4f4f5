#pragma once

#include "core/bignum/integer.hpp"

namespace freshet::gpu {

// Long enough for multiply-adds to outweigh shuffles, short enough for 16 warps' registers.
inline constexpr int kSliceLimbs = 16;
inline constexpr int kSliceBits = kSliceLimbs * kLimbBits;

// One thread's part of a long number. Aligned, so that it moves 16 bytes at a time.
struct alignas(16) Slice : Limbs<kSliceLimbs> {};

}  // namespace freshet::gpu
