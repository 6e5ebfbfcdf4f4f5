// One step of a multi-limb addition or subtraction. `carry` and `borrow` are 0 or 1.
#pragma once

#include <cstdint>

#include "core/util/portability.hpp"

// GCC keeps the carry in the flags only when it is spelled with its builtin.
#if defined(__x86_64__) && !defined(__CUDACC__)
#define FRESHET_X86_CARRY
#ifdef __clang__
#include <immintrin.h>
#else
#include <x86gprintrin.h>  // A fraction of the above to parse.
#endif
#endif

namespace freshet {

FRESHET_HD std::uint64_t add_carry(std::uint64_t a, std::uint64_t b, std::uint8_t& carry) {
#ifdef FRESHET_X86_CARRY
  unsigned long long sum;
  carry = _addcarry_u64(carry, a, b, &sum);
  return sum;
#else
  const Uint128 sum = Uint128{a} + b + carry;
  carry = static_cast<std::uint8_t>(sum >> 64);
  return static_cast<std::uint64_t>(sum);
#endif
}

FRESHET_HD std::uint64_t sub_borrow(std::uint64_t a, std::uint64_t b, std::uint8_t& borrow) {
#ifdef FRESHET_X86_CARRY
  unsigned long long difference;
  borrow = _subborrow_u64(borrow, a, b, &difference);
  return difference;
#else
  const Uint128 difference = Uint128{a} - b - borrow;
  borrow = static_cast<std::uint8_t>(difference >> 127);
  return static_cast<std::uint64_t>(difference);
#endif
}

FRESHET_HD Uint128 wide_product(std::uint64_t a, std::uint64_t b) { return Uint128{a} * b; }
FRESHET_HD std::uint64_t low_half(Uint128 value) { return static_cast<std::uint64_t>(value); }
FRESHET_HD std::uint64_t high_half(Uint128 value) { return static_cast<std::uint64_t>(value >> 64); }

// One column of a long product: 192 bits, so it holds 2^64 products of limbs.
struct Column {
  std::uint64_t low = 0;
  std::uint64_t middle = 0;
  std::uint64_t high = 0;

  FRESHET_HD void add(Uint128 term) {
#ifdef FRESHET_X86_CARRY
    // Compilers spill these carries to memory, which triples the cost of a product.
    asm("addq %3, %0; adcq %4, %1; adcq $0, %2"
        : "+&r"(low), "+&r"(middle), "+r"(high)
        : "rme"(low_half(term)), "rme"(high_half(term))
        : "cc");
#else
    std::uint8_t carry = 0;
    low = add_carry(low, low_half(term), carry);
    middle = add_carry(middle, high_half(term), carry);
    high += carry;
#endif
  }

  // Returns the finished limb, and leaves its carry as the start of the next column.
  FRESHET_HD std::uint64_t shift_out() {
    const std::uint64_t limb = low;
    *this = {middle, high, 0};
    return limb;
  }
};

}  // namespace freshet
