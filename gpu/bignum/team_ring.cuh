// Montgomery arithmetic on numbers too long for one thread's registers. A team of neighbouring threads holds
// a number, a slice each. The team's size is a run-time value, so one kernel serves every length of modulus.
// All threads of a warp make each call together.
#pragma once

#include "core/bignum/montgomery.hpp"
#include "gpu/bignum/slice.hpp"
#include "gpu/device/launch.cuh"

namespace freshet::gpu {

// If `size` does not divide the warp, the last threads form a short team whose results mean nothing.
class Team {
 public:
  __device__ explicit Team(int size)
      : size_(size), rank_(threadIdx.x % kWarpThreads % size), first_(threadIdx.x % kWarpThreads - rank_) {}

  __device__ int size() const { return size_; }
  __device__ int rank() const { return rank_; }

  __device__ std::uint32_t from_rank(std::uint32_t value, int rank) const {
    return __shfl_sync(kWholeWarp, value, first_ + rank);
  }

  // The last thread hears from the first.
  __device__ std::uint32_t from_above(std::uint32_t value) const {
    return from_rank(value, rank_ + 1 < size_ ? rank_ + 1 : 0);
  }

  // The first thread hears zero.
  __device__ std::uint32_t from_below(std::uint32_t value) const {
    const std::uint32_t heard = __shfl_up_sync(kWholeWarp, value, 1);
    return rank_ == 0 ? 0 : heard;
  }

  struct Carries {
    std::uint32_t into_slice;
    std::uint32_t out_of_team;
  };

  // Each slice either makes a carry (or borrow), would pass one on, or does neither. With a bit for each
  // slice, one addition ripples them all.
  __device__ Carries ripple(bool makes, bool passes) const {
    const unsigned makers = __ballot_sync(kWholeWarp, makes) >> first_;
    const unsigned passers = __ballot_sync(kWholeWarp, passes) >> first_;
    const unsigned receivers = ((makers << 1) + passers) ^ passers;
    return {receivers >> rank_ & 1, receivers >> size_ & 1};
  }

  static constexpr unsigned kWholeWarp = 0xffffffff;

 private:
  int size_;
  int rank_;
  int first_;
};

// A Ring of exponentiation.hpp, with R = 2^(kSliceBits * team size). Each team has its own odd modulus.
class TeamRing {
 public:
  using Element = Slice;

  __device__ TeamRing(Team team, const Slice& modulus)
      : team_(team), modulus_(modulus), negated_inverse_(negated_limb_inverse(modulus[0])) {}

  // a or b is below the modulus.
  __device__ __forceinline__ Slice product(const Slice& a, const Slice& b) const {
    Sum sum;
    FRESHET_NO_UNROLL
    for (int owner = 0; owner < team_.size(); ++owner) {
      FRESHET_UNROLL
      for (int row = 0; row < kSliceLimbs; ++row) {
        sum.add_row(a, team_.from_rank(b[row], owner));
        reduce_row(sum);
      }
    }
    return reduced(sum.total());
  }

  // Of two limbs, the one that lies lower in its own slice brings their product, doubled, in its row. So all
  // threads skip the same multiply-adds: nearly half of a * a.
  __device__ __forceinline__ Slice square(const Slice& a) const {
    Sum sum;
    FRESHET_NO_UNROLL
    for (int owner = 0; owner < team_.size(); ++owner) {
      FRESHET_UNROLL
      for (int row = 0; row < kSliceLimbs; ++row) {
        const std::uint32_t limb = team_.from_rank(a[row], owner);
        sum.add_square_row(a, row, limb);
        reduce_row(sum);
        sum.add_at_top(Sum::square_row_overflow(a, row, limb));
      }
    }
    return reduced(sum.total());
  }

  __device__ __forceinline__ Slice doubled(const Slice& a) const {
    return reduced(shifted_left(resized<kSliceLimbs + 1>(a), 1));
  }

  // 2^exponent, which is at most the modulus.
  __device__ __forceinline__ Slice small_power_of_two(int exponent) const {
    Limbs<kSliceLimbs + 1> power = {};
    FRESHET_UNROLL
    for (int i = 0; i < kSliceLimbs; ++i) {
      if (team_.rank() * kSliceLimbs + i == exponent / kLimbBits) power[i] = 1U << exponent % kLimbBits;
    }
    return reduced(power);
  }

  static __device__ bool anyone(bool condition) { return __any_sync(Team::kWholeWarp, condition); }

 private:
  using Sum = MontgomerySum<kSliceLimbs>;

  // Carries stay in their slice until the product ends. The limb that the first thread drops is zero.
  __device__ __forceinline__ void reduce_row(Sum& sum) const {
    const std::uint32_t quotient = team_.from_rank(sum.lowest_limb() * negated_inverse_, 0);
    sum.add_at_top(team_.from_above(sum.reduce_row(modulus_, quotient)));
  }

  // Of a number below twice the modulus, whose slices each overflow by a limb into the next.
  __device__ __forceinline__ Slice reduced(const Limbs<kSliceLimbs + 1>& loose) const {
    Slice sum = {resized<kSliceLimbs>(loose)};
    const bool carry = add_with_carry(sum, {team_.from_below(loose[kSliceLimbs])}) != 0;
    const Team::Carries carries = team_.ripple(carry, is_filled_with(sum, UINT32_MAX));
    add_with_carry(sum, {carries.into_slice});
    const std::uint32_t top = team_.from_rank(loose[kSliceLimbs], team_.size() - 1) + carries.out_of_team;

    Slice difference = sum;
    const bool borrow = subtract_with_borrow(difference, modulus_) != 0;
    const Team::Carries borrows = team_.ripple(borrow, is_filled_with(difference, 0));
    subtract_with_borrow(difference, {borrows.into_slice});
    assign_if(borrows.out_of_team == top, sum, difference);
    return sum;
  }

  static __device__ __forceinline__ bool is_filled_with(const Slice& slice, std::uint32_t limb) {
    std::uint32_t difference = 0;
    FRESHET_UNROLL
    for (int i = 0; i < kSliceLimbs; ++i) difference |= slice[i] ^ limb;
    return difference == 0;
  }

  Team team_;
  Slice modulus_;
  std::uint32_t negated_inverse_;  // Only the first thread's is used.
};

}  // namespace freshet::gpu
