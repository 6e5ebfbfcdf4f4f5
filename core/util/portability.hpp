// Spellings that let one header serve the host compiler and nvcc.
#pragma once

#include <bit>

#ifdef __CUDACC__
#define FRESHET_HD __host__ __device__ __forceinline__
#else
#define FRESHET_HD inline __attribute__((always_inline))
#endif

// Fully unrolls the next loop, so that arrays of limbs stay in registers.
#if defined(__CUDA_ARCH__) || defined(__clang__)
#define FRESHET_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define FRESHET_UNROLL
#else
#define FRESHET_UNROLL _Pragma("GCC unroll 64")
#endif

// Keeps the next loop rolled in a kernel, where its body is hundreds of instructions.
#ifdef __CUDA_ARCH__
#define FRESHET_NO_UNROLL _Pragma("unroll 1")
#else
#define FRESHET_NO_UNROLL
#endif

namespace freshet {

using Uint128 = unsigned __int128;

static_assert(std::endian::native == std::endian::little, "words are read from payloads in place");

}  // namespace freshet
