// Pippenger's bucket method, for any group. Variable time.
//
// `Ops` supplies the types Element and Base (an element in the form that is cheapest to multiply in),
// identity(), multiply(Element, Element), multiply(Element, Base), square(Element) and
// to_bases(span<Element>). Where kCheapInverse is true it also has divide(Element, Base); digits are
// then signed, which halves the buckets. A first operand is moved in, so that its memory can be reused.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/field/scalar.hpp"
#include "core/util/bytes.hpp"

namespace freshet::multi_exp {

inline constexpr unsigned kExponentBits = 253;

// How exponents are cut into digits.
template <class Ops>
struct Windows {
  unsigned width;
  unsigned count;

  // A signed top digit needs one spare bit.
  static Windows of(unsigned exponent_bits, unsigned width) {
    return {width, (exponent_bits + (Ops::kCheapInverse ? 1 : 0) + width - 1) / width};
  }

  // `cost` counts group operations.
  template <class Cost>
  static Windows cheapest(unsigned exponent_bits, Cost cost) {
    Windows best = of(exponent_bits, 1);
    for (unsigned width = 2; width <= 16; ++width) {
      if (const Windows next = of(exponent_bits, width); cost(next) < cost(best)) best = next;
    }
    return best;
  }

  [[nodiscard]] std::size_t buckets() const {
    return Ops::kCheapInverse ? std::size_t{1} << (width - 1) : (std::size_t{1} << width) - 1;
  }

  // Signed digits are Booth's: each borrows its own top bit and repays its lower neighbour's.
  [[nodiscard]] int digit(const Scalar& exponent, unsigned window) const {
    // One load has the digit, above its neighbour's top bit.
    const unsigned below = std::max(window * width, 1U) - 1;
    const unsigned byte = std::min(below / 8, 24U);
    const auto loaded = load_le<std::uint64_t>(reinterpret_cast<const std::uint8_t*>(exponent.limb) + byte);
    const std::uint64_t bits = window == 0 ? loaded << 1 : loaded >> (below - 8 * byte);
    const auto plain = static_cast<int>(bits >> 1 & ((1U << width) - 1));
    if constexpr (!Ops::kCheapInverse) return plain;
    return plain + static_cast<int>(bits & 1) - ((plain >> (width - 1)) << width);
  }
};

template <class Ops>
class Buckets {
 public:
  using Element = typename Ops::Element;

  Buckets(const Ops& ops, std::size_t count) : ops_(ops), buckets_(count) {}

  void insert(const typename Ops::Base& base, int digit) {
    if (digit == 0) return;
    std::optional<Element>& bucket = buckets_[std::abs(digit) - 1];
    if (!bucket) bucket = ops_.identity();
    if constexpr (Ops::kCheapInverse) {
      if (digit < 0) {
        *bucket = ops_.divide(*bucket, base);
        return;
      }
    }
    *bucket = ops_.multiply(std::move(*bucket), base);
  }

  // Multiplies `total` by each bucket to the power of its digit, and empties them.
  void drain_into(Element& total) {
    std::optional<Element> running;
    for (auto bucket = buckets_.rbegin(); bucket != buckets_.rend(); ++bucket) {
      if (*bucket) running = running ? ops_.multiply(std::move(*running), **bucket) : std::move(**bucket);
      if (running) total = ops_.multiply(std::move(total), *running);
      bucket->reset();
    }
  }

 private:
  const Ops& ops_;
  std::vector<std::optional<Element>> buckets_;
};

template <class Ops>
typename Ops::Element variable_base(const Ops& ops, std::span<const typename Ops::Base> bases,
                                    std::span<const Scalar> exponents) {
  require(bases.size() == exponents.size(), "one exponent a base");
  unsigned bits = 0;
  for (const Scalar& exponent : exponents) bits = std::max(bits, exponent.bit_width());
  const auto windows = Windows<Ops>::cheapest(
      bits, [&](const Windows<Ops>& w) { return w.count * (bases.size() + 2 * w.buckets()); });

  Buckets<Ops> buckets(ops, windows.buckets());
  typename Ops::Element total = ops.identity();
  for (unsigned window = windows.count; window-- > 0;) {
    for (unsigned i = 0; i < windows.width; ++i) total = ops.square(std::move(total));
    for (std::size_t i = 0; i < bases.size(); ++i) {
      buckets.insert(bases[i], windows.digit(exponents[i], window));
    }
    buckets.drain_into(total);
  }
  return total;
}

// Keeps each base raised to every window's weight, so that all windows share one set of buckets and
// nothing is squared.
template <class Ops>
class FixedBaseTable {
 public:
  using Element = typename Ops::Element;

  FixedBaseTable(const Ops& ops, std::span<const Element> bases)
      : ops_(ops), windows_(Windows<Ops>::cheapest(kExponentBits, [&](const Windows<Ops>& w) {
          return w.count * bases.size() + 3 * w.buckets();
        })) {
    shifted_.reserve(bases.size() * windows_.count);
    std::vector<Element> row(bases.begin(), bases.end());
    for (unsigned window = 0; window < windows_.count; ++window) {
      for (Element& element : row) {
        for (unsigned i = 0; window > 0 && i < windows_.width; ++i) element = ops.square(std::move(element));
      }
      const auto normalised = ops.to_bases(row);
      shifted_.insert(shifted_.end(), normalised.begin(), normalised.end());
    }
  }

  [[nodiscard]] Element power(std::span<const Scalar> exponents) const {
    require(exponents.size() * windows_.count == shifted_.size(), "one exponent a base");
    Buckets<Ops> buckets(ops_, windows_.buckets());
    auto base = shifted_.begin();
    for (unsigned window = 0; window < windows_.count; ++window) {
      for (const Scalar& exponent : exponents) buckets.insert(*base++, windows_.digit(exponent, window));
    }
    Element total = ops_.identity();
    buckets.drain_into(total);
    return total;
  }

 private:
  Ops ops_;
  Windows<Ops> windows_;
  std::vector<typename Ops::Base> shifted_;  // [window][base]
};

}  // namespace freshet::multi_exp
