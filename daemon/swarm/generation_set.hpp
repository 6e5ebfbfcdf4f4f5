#pragma once

#include <bit>
#include <optional>
#include <vector>

#include "daemon/base/ids.hpp"

namespace freshet::swarm {

// One bit a generation, walked in rising order.
class GenerationSet {
 public:
  explicit GenerationSet(std::uint32_t generations) : words_(ceil_div(generations, 64)) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool contains(Generation g) const { return (words_[raw(g) / 64] & bit(g)) != 0; }

  void insert(Generation g) {
    size_ += contains(g) ? 0 : 1;
    words_[raw(g) / 64] |= bit(g);
    first_word_ = std::min<std::size_t>(first_word_, raw(g) / 64);
  }

  void erase(Generation g) {
    size_ -= contains(g) ? 1 : 0;
    words_[raw(g) / 64] &= ~bit(g);
    while (size_ > 0 && words_[first_word_] == 0) ++first_word_;
    if (size_ == 0) first_word_ = words_.size();
  }

  // Adds every generation in [first, end), a word at a time.
  void insert_range(std::uint32_t first, std::uint32_t end) {
    for (std::uint32_t at = first; at < end; at = at / 64 * 64 + 64) {
      std::uint64_t bits = ~std::uint64_t{0} << (at % 64);
      if (end / 64 == at / 64) bits &= bit(Generation{end}) - 1;
      size_ += std::popcount(bits & ~words_[at / 64]);
      words_[at / 64] |= bits;
      first_word_ = std::min<std::size_t>(first_word_, at / 64);
    }
  }

  [[nodiscard]] std::optional<Generation> first() const { return first_from(0); }
  [[nodiscard]] std::optional<Generation> after(Generation g) const { return first_from(raw(g) + 1); }
  // The first in [start, end), or else the first of all.
  [[nodiscard]] std::optional<Generation> nearest(Generation start, std::uint32_t end) const {
    const std::optional<Generation> found = first_from(raw(start));
    return found && raw(*found) < end ? found : first();
  }

 private:
  static std::uint64_t bit(Generation g) { return std::uint64_t{1} << (raw(g) % 64); }

  [[nodiscard]] std::optional<Generation> first_from(std::size_t start) const {
    for (std::size_t word = std::max(first_word_, start / 64); word < words_.size(); ++word) {
      const std::uint64_t bits =
          word == start / 64 ? words_[word] >> (start % 64) << (start % 64) : words_[word];
      if (bits != 0) return Generation{static_cast<std::uint32_t>(word * 64 + std::countr_zero(bits))};
    }
    return std::nullopt;
  }

  std::vector<std::uint64_t> words_;
  std::size_t size_ = 0;
  std::size_t first_word_ = words_.size();  // Every word before it is zero.
};

}  // namespace freshet::swarm
