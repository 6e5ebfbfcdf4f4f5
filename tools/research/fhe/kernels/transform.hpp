// The number-theoretic transform, in place. Passes over global memory split a row into tiles, which finish
// in shared memory. A spectrum's order is scrambled, which pointwise arithmetic does not mind. The way back
// is the transpose, with the same roots: it leaves N times coefficient i at position -i mod N.
#pragma once

#include "tools/research/fhe/kernels/block.hpp"

namespace freshet::fhe {

inline constexpr unsigned kDigitBits = 16;
inline constexpr unsigned kDigitsPerWord = kWordBits / kDigitBits;
inline constexpr unsigned kMaxLogRadix = 5;
inline constexpr unsigned kTileLogRadix = 4;
inline constexpr unsigned kLogTilePoints = 3 * kTileLogRadix;
inline constexpr unsigned kTilePoints = 1U << kLogTilePoints;

// The points that one thread transforms in registers. The root of order 2h is 2^(96 / h).
template <unsigned LogRadix>
struct PointGroup {
  static constexpr unsigned kRadix = 1U << LogRadix;
  Word point[kRadix];

  template <class Visit>
  FRESHET_HD void each(Visit visit) {
    FRESHET_UNROLL_ON_CARD
    for (unsigned slot = 0; slot < kRadix; ++slot) visit(point[slot], slot);
  }

  // Decimation in frequency: the result is in bit-reversed order.
  FRESHET_HD void split() {
    FRESHET_UNROLL_ON_CARD
    for (unsigned level = 0; level != LogRadix; ++level) {
      const unsigned half = kRadix / 2 >> level;
      FRESHET_UNROLL_ON_CARD
      for (unsigned low = 0; low < kRadix; ++low) {
        if ((low & half) != 0) continue;
        const Word difference = field::subtract(point[low], point[low | half]);
        point[low] = field::add(point[low], point[low | half]);
        point[low | half] = field::shift(difference, 96 / half * (low % half));
      }
    }
  }

  FRESHET_HD void join() {
    FRESHET_UNROLL_ON_CARD
    for (unsigned level = 0; level != LogRadix; ++level) {
      const unsigned half = 1U << level;
      FRESHET_UNROLL_ON_CARD
      for (unsigned low = 0; low < kRadix; ++low) {
        if ((low & half) != 0) continue;
        const Word turned = field::shift(point[low | half], 96 / half * (low % half));
        point[low | half] = field::subtract(point[low], turned);
        point[low] = field::add(point[low], turned);
      }
    }
  }

  // The first slot's twiddle is 1.
  FRESHET_HD void twist(const Word* twiddles, std::size_t stride) {
    each([&](Word& value, unsigned slot) {
      if (slot != 0) value = field::multiply(value, twiddles[slot * stride]);
    });
  }
};

// Cuts spans of 2^log_span points into 2^log_radix parts. A thread takes the same column of each part.
struct Stage {
  unsigned log_span;
  unsigned log_radix;
  Word* twiddles;  // One for each point of a span.

  [[nodiscard]] FRESHET_HD unsigned log_columns() const { return log_span - log_radix; }
  [[nodiscard]] FRESHET_HD unsigned columns() const { return 1U << log_columns(); }
  [[nodiscard]] FRESHET_HD unsigned column(unsigned item) const { return item & (columns() - 1); }
  [[nodiscard]] FRESHET_HD unsigned position(unsigned item, unsigned slot) const {
    return (item >> log_columns() << log_span) + column(item) + (slot << log_columns());
  }

  template <unsigned LogRadix, class Load, class Store>
  FRESHET_HD void split(unsigned item, Load load, Store store) const {
    PointGroup<LogRadix> group;
    group.each([&](Word& value, unsigned slot) { value = load(position(item, slot)); });
    group.split();
    group.twist(twiddles + column(item), columns());
    group.each([&](Word value, unsigned slot) { store(position(item, slot)) = value; });
  }

  template <unsigned LogRadix, class Load, class Store>
  FRESHET_HD void join(unsigned item, Load load, Store store) const {
    PointGroup<LogRadix> group;
    group.each([&](Word& value, unsigned slot) { value = load(position(item, slot)); });
    group.twist(twiddles + column(item), columns());
    group.join();
    group.each([&](Word value, unsigned slot) { store(position(item, slot)) = value; });
  }
};

struct FillTwiddles {
  using Shared = NoSharedMemory;

  Stage stage;
  Word root;  // Of the span's order.

  FRESHET_HD void run(Block block, Shared& /*shared*/) const {
    block.each_item([&](unsigned item) {
      const unsigned slot = item >> stage.log_columns();
      unsigned frequency = 0;
      for (unsigned bit = 0; bit < stage.log_radix; ++bit) frequency = frequency << 1 | (slot >> bit & 1);
      stage.twiddles[item] = field::power(root, Word{frequency} * stage.column(item));
    });
  }
};

enum class Direction { kForward, kBack };

// One stage over global memory.
template <Direction Way>
struct OuterPass {
  using Shared = NoSharedMemory;

  Stage stage;
  Rows points;
  Rows numbers;  // The first forward pass reads their digits in place of `points`.

  template <unsigned LogRadix = kMaxLogRadix>
  FRESHET_HD void run_item(unsigned row, unsigned item) const {
    if constexpr (LogRadix > 0) {
      if (stage.log_radix < LogRadix) return run_item<LogRadix - 1>(row, item);
    }
    const auto point = [&](unsigned at) -> Word& { return points[row][at]; };
    if constexpr (Way == Direction::kBack) {
      stage.join<LogRadix>(item, point, point);
    } else {
      const bool first = numbers.data != nullptr;
      const Rows source = first ? numbers : points;
      const auto digit_or_point = [&](unsigned at) {
        const Word word = source.at(row, first ? at / kDigitsPerWord : at);
        return first ? word >> at % kDigitsPerWord * kDigitBits & ((1U << kDigitBits) - 1) : word;
      };
      stage.split<LogRadix>(item, digit_or_point, point);
    }
  }

  FRESHET_HD void run(Block block, Shared& /*shared*/) const {
    block.each_item([&](unsigned item) { run_item(block.row, item); });
  }
};

// The last three stages forward, a pointwise product, and the first three back: each part if asked for.
struct TilePass {
  static constexpr unsigned kRadix = 1U << kTileLogRadix;
  static_assert(kRadix * kBlockThreads == kTilePoints);

  // Padded, so that neighbouring threads use different banks at every stage.
  struct Shared {
    Word padded[kTilePoints + kTilePoints / kRadix];
    FRESHET_HD Word& operator[](unsigned at) { return padded[at + at / kRadix]; }
  };

  Word* coarse_twiddles;
  Word* fine_twiddles;
  Rows points;
  Rows factors;
  bool forward;
  bool back;

  FRESHET_HD void run(Block block, Shared& shared) const {
    const Stage coarse{kLogTilePoints, kTileLogRadix, coarse_twiddles};
    const Stage fine{kLogTilePoints - kTileLogRadix, kTileLogRadix, fine_twiddles};
    const unsigned start = block.index * kTilePoints;
    const auto global = [&](unsigned at) -> Word& { return points[block.row][start + at]; };
    const auto local = [&](unsigned at) -> Word& { return shared[at]; };
    if (forward) {
      block.each_thread([&](unsigned thread) { coarse.split<kTileLogRadix>(thread, global, local); });
      block.each_thread([&](unsigned thread) { fine.split<kTileLogRadix>(thread, local, local); });
    }
    block.each_thread([&](unsigned thread) { run_innermost(block.row, start, thread, shared); });
    if (back) {
      block.each_thread([&](unsigned thread) { fine.join<kTileLogRadix>(thread, local, local); });
      block.each_thread([&](unsigned thread) { coarse.join<kTileLogRadix>(thread, local, global); });
    }
  }

  // This stage has no twiddles. Spectra are stored slot by slot, so that a warp's accesses are adjacent.
  FRESHET_HD void run_innermost(unsigned row, unsigned start, unsigned thread, Shared& shared) const {
    const auto stored = [&](unsigned slot) { return start + slot * kBlockThreads + thread; };
    PointGroup<kTileLogRadix> group;
    if (forward) {
      group.each([&](Word& value, unsigned slot) { value = shared[thread * kRadix + slot]; });
      group.split();
    } else {
      group.each([&](Word& value, unsigned slot) { value = points[row][stored(slot)]; });
    }
    if (factors.data != nullptr) {
      group.each(
          [&](Word& value, unsigned slot) { value = field::multiply(value, factors[row][stored(slot)]); });
    }
    if (back) {
      group.join();
      group.each([&](Word value, unsigned slot) { shared[thread * kRadix + slot] = value; });
    } else {
      group.each([&](Word value, unsigned slot) { points[row][stored(slot)] = value; });
    }
  }
};

}  // namespace freshet::fhe
