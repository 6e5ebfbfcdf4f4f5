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

}  // namespace freshet
