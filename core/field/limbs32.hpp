// Unsigned integers in 32-bit limbs, the width of a GPU's multiplier. On the GPU a carry chain is PTX that
// uses the carry flag; on the host the flag is a variable, so the same arithmetic is tested without a GPU.
#pragma once

#include <cstdint>

#include "core/util/portability.hpp"

namespace freshet {

// Least limb first.
template <int N>
struct Limbs {
  std::uint32_t limb[N];

  FRESHET_HD std::uint32_t& operator[](int index) { return limb[index]; }
  FRESHET_HD const std::uint32_t& operator[](int index) const { return limb[index]; }

  // Limbs 2 * index and the next; zero past the end.
  [[nodiscard]] FRESHET_HD std::uint64_t pair(int index) const {
    const std::uint64_t low = 2 * index < N ? limb[2 * index] : 0;
    const std::uint64_t high = 2 * index + 1 < N ? limb[2 * index + 1] : 0;
    return low | high << 32;
  }

  friend FRESHET_HD bool operator==(const Limbs& a, const Limbs& b) {
    std::uint32_t difference = 0;
    FRESHET_UNROLL
    for (int i = 0; i < N; ++i) difference |= a[i] ^ b[i];
    return difference == 0;
  }
};

// Additions or subtractions, never both, of which each takes the carry of the one before. A thread has one
// flag, so a chain ends before the next begins. Use it in unrolled code, where `started_` folds away.
class CarryChain {
 public:
#ifdef __CUDA_ARCH__
  FRESHET_HD std::uint32_t add(std::uint32_t a, std::uint32_t b) {
    if (continues()) {
      asm volatile("addc.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    } else {
      asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    }
    return a;
  }

  FRESHET_HD std::uint32_t subtract(std::uint32_t a, std::uint32_t b) {
    if (continues()) {
      asm volatile("subc.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    } else {
      asm volatile("sub.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    }
    return a;
  }

  // (high, low) += a * b. The assembler fuses the pair into one wide multiply-add.
  FRESHET_HD void add_product(std::uint32_t& low, std::uint32_t& high, std::uint32_t a, std::uint32_t b) {
    if (continues()) {
      asm volatile("madc.lo.cc.u32 %0, %1, %2, %0;" : "+r"(low) : "r"(a), "r"(b));
    } else {
      asm volatile("mad.lo.cc.u32 %0, %1, %2, %0;" : "+r"(low) : "r"(a), "r"(b));
    }
    asm volatile("madc.hi.cc.u32 %0, %1, %2, %0;" : "+r"(high) : "r"(a), "r"(b));
  }

 private:
  FRESHET_HD bool continues() {
    const bool started = started_;
    started_ = true;
    return started;
  }

  bool started_ = false;
#else
  FRESHET_HD std::uint32_t add(std::uint32_t a, std::uint32_t b) {
    return keep_flag(std::uint64_t{a} + b + flag_);
  }

  FRESHET_HD std::uint32_t subtract(std::uint32_t a, std::uint32_t b) {
    return keep_flag(std::uint64_t{a} - b - flag_);
  }

  FRESHET_HD void add_product(std::uint32_t& low, std::uint32_t& high, std::uint32_t a, std::uint32_t b) {
    const std::uint64_t product = std::uint64_t{a} * b;
    low = add(low, static_cast<std::uint32_t>(product));
    high = add(high, static_cast<std::uint32_t>(product >> 32));
  }

 private:
  FRESHET_HD std::uint32_t keep_flag(std::uint64_t result) {
    flag_ = (result >> 32) & 1;
    return static_cast<std::uint32_t>(result);
  }

  std::uint64_t flag_ = 0;
#endif
};

// (high, low) = a * b
FRESHET_HD void set_product(std::uint32_t& low, std::uint32_t& high, std::uint32_t a, std::uint32_t b) {
#ifdef __CUDA_ARCH__
  asm("{ .reg .u64 wide; mul.wide.u32 wide, %2, %3; mov.b64 {%0, %1}, wide; }"
      : "=r"(low), "=r"(high)
      : "r"(a), "r"(b));
#else
  const std::uint64_t product = std::uint64_t{a} * b;
  low = static_cast<std::uint32_t>(product);
  high = static_cast<std::uint32_t>(product >> 32);
#endif
}

// sum += addend, modulo 2^(32 N).
template <int N, int M>
FRESHET_HD void add_into(Limbs<N>& sum, const Limbs<M>& addend) {
  static_assert(M <= N);
  CarryChain chain;
  FRESHET_UNROLL
  for (int i = 0; i < N; ++i) sum[i] = chain.add(sum[i], i < M ? addend[i] : 0);
}

// A wide multiply-add needs an aligned pair of registers. So products that start at an even limb are summed
// apart from those that start at an odd one: a * b = sums[0] + 2^32 sums[1]. The sums start at zero.
template <int N, int M>
FRESHET_HD void multiply_apart(const Limbs<N>& a, const Limbs<M>& b, Limbs<N + M> (&sums)[2]) {
  static_assert(N % 2 == 0);
  FRESHET_UNROLL
  for (int i = 0; i < N; ++i) set_product(sums[i % 2][i / 2 * 2], sums[i % 2][i / 2 * 2 + 1], a[i], b[0]);
  FRESHET_UNROLL
  for (int row = 1; row < M; ++row) {
    FRESHET_UNROLL
    for (int first = 0; first < 2; ++first) {
      Limbs<N + M>& sum = sums[(row + first) % 2];
      const int at = (row + first) / 2 * 2;
      CarryChain chain;
      FRESHET_UNROLL
      for (int i = 0; i < N; i += 2) chain.add_product(sum[at + i], sum[at + i + 1], a[first + i], b[row]);
      // Only a chain that ends on an earlier product can carry out, and then into a limb still unused.
      if (first == 0) sum[at + N] = chain.add(0, 0);
    }
  }
}

template <int N, int M>
FRESHET_HD Limbs<N + M> multiply(const Limbs<N>& a, const Limbs<M>& b) {
  Limbs<N + M> sums[2] = {};
  multiply_apart(a, b, sums);
  CarryChain chain;
  FRESHET_UNROLL
  for (int i = 1; i < N + M; ++i) sums[0][i] = chain.add(sums[0][i], sums[1][i - 1]);
  return sums[0];
}

}  // namespace freshet
