// What the kernels are written in. A kernel is a struct of arguments whose run() does one thread block's
// work. It compiles for the host too, where the tests run it without a GPU.
#pragma once

#include <cstddef>

#include "tools/research/fhe/kernels/field.hpp"

// As FRESHET_UNROLL, but the host is spared compiling hundreds of butterflies.
#ifdef __CUDA_ARCH__
#define FRESHET_UNROLL_ON_CARD _Pragma("unroll")
#else
#define FRESHET_UNROLL_ON_CARD
#endif

namespace freshet::fhe {

inline constexpr unsigned kBlockThreads = 256;
inline constexpr unsigned kWordBits = 64;

struct Block {
  unsigned index;  // Within its row.
  unsigned row;

  // Calls step(thread) on every thread, and returns when all have finished.
  template <class Step>
  FRESHET_HD void each_thread(Step step) const {
#ifdef __CUDA_ARCH__
    step(threadIdx.x);
    __syncthreads();
#else
    for (unsigned thread = 0; thread < kBlockThreads; ++thread) step(thread);
#endif
  }

  // The same, with threads counted from the start of the row.
  template <class Step>
  FRESHET_HD void each_item(Step step) const {
    each_thread([&](unsigned thread) { step(index * kBlockThreads + thread); });
  }
};

struct NoSharedMemory {};

// A view of a batch: each row is a number, low word first, or a spectrum. The empty view reads as zeros.
struct Rows {
  Word* data = nullptr;
  std::size_t stride = 0;
  unsigned words = 0;

  [[nodiscard]] FRESHET_HD Word* operator[](unsigned row) const { return data + row * stride; }
  [[nodiscard]] FRESHET_HD Word at(unsigned row, unsigned word) const {
    return word < words ? (*this)[row][word] : 0;
  }

  [[nodiscard]] Rows from(unsigned row) const { return {(*this)[row], stride, words}; }
  [[nodiscard]] Rows every(unsigned step) const { return {data, stride * step, words}; }
  [[nodiscard]] Rows repeating(unsigned row) const { return {(*this)[row], 0, words}; }
  // Each number divided by 2^(64 dropped).
  [[nodiscard]] Rows above(unsigned dropped) const { return {data + dropped, stride, words - dropped}; }
};

}  // namespace freshet::fhe
