// Batches of arithmetic modulo one long number d of k words, on a Machine.
//
// With B = 2^64 and x < B^(2k+1), the estimate floor(floor(x / B^(k-2)) * floor(B^(2k+2) / d) / B^(k+4))
// loses under 1 / B to each inner floor, so it is the quotient or one less.
#pragma once

#include "tools/research/fhe/integers.hpp"
#include "tools/research/fhe/multiplier.hpp"

namespace freshet::fhe {

class Barrett {
 public:
  Barrett(Machine& machine, const Integer& modulus, unsigned batch)
      : machine_(machine),
        words_(static_cast<unsigned>(words_of(modulus).size())),
        batch_(batch),
        multiplier_(machine, 2 * words_ + 6, batch),
        staging_(machine.allocate_pinned(std::size_t{batch} * (words_ + 3))),
        dividends_(machine.allocate_rows(batch, 2 * words_ + 1)),
        scaled_(machine.allocate_rows(batch, 2 * words_ + 6)),
        near_remainders_(machine.allocate_rows(batch, words_ + 1)),
        corrections_(machine.allocate_rows(batch, 1)) {
    require(words_ >= 2 && is_odd(modulus), "the modulus is odd and long");
    const Integers constants{power_of_two(std::size_t{kWordBits} * (2 * words_ + 2)) / modulus,
                             power_of_two(std::size_t{kWordBits} * (words_ + 1)) - modulus};
    const Rows numbers = machine.allocate_rows(2, words_ + 3);
    const Rows spectra = multiplier_.allocate_spectra(2);
    for (unsigned i = 0; i < 2; ++i) upload({&constants[i], 1}, numbers.from(i));
    multiplier_.transform(numbers, spectra, 2);
    reciprocal_spectrum_ = spectra.repeating(0);
    complement_spectrum_ = spectra.repeating(1);
    complement_ = numbers.repeating(1);
  }

  [[nodiscard]] unsigned words() const { return words_; }
  [[nodiscard]] unsigned batch() const { return batch_; }
  Multiplier& multiplier() { return multiplier_; }
  Rows allocate_residues(unsigned count) { return machine_.allocate_rows(count, words_); }

  // These two take up to a batch of adjacent rows, and wait.
  void upload(std::span<const Integer> values, Rows to) {
    require(values.size() * to.words <= staging_.size(), "an upload fits a batch");
    for (std::size_t i = 0; i < values.size(); ++i)
      to_words(values[i], staging_.subspan(i * to.words, to.words));
    machine_.copy(to.data, staging_.data(), values.size() * to.words);
    machine_.wait();
  }

  Integers download(Rows from, unsigned count) {
    require(std::size_t{count} * from.words <= staging_.size(), "a download fits a batch");
    machine_.copy(staging_.data(), from.data, std::size_t{count} * from.words);
    machine_.wait();
    Integers values;
    for (std::size_t i = 0; i < count; ++i)
      values.push_back(from_words(staging_.subspan(i * from.words, from.words)));
    return values;
  }

  // `out` may be an operand.
  void reduce(const Sums& sums, Rows out, unsigned count) {
    multiplier_.settle(sums, dividends_, count);
    estimate_quotients(dividends_, count);
    correct(out, count);
  }

  void add(Rows left, Rows right, Rows out, unsigned count) {
    multiplier_.settle({.first = left, .second = right}, near_remainders_, count);
    correct(out, count);
  }

  void divide(Rows dividends, Rows quotients, unsigned count) {
    const Rows estimates = estimate_quotients(dividends, count);
    correct(near_remainders_, count);
    multiplier_.settle({.first = estimates, .second = corrections_}, quotients, count);
  }

 private:
  // Also leaves what remains of each dividend, which is below 2d and so needs only its low k + 1 words.
  Rows estimate_quotients(Rows dividends, unsigned count) {
    multiplier_.settle(multiplier_.multiply(dividends.above(words_ - 2), reciprocal_spectrum_, count),
                       scaled_, count);
    const Rows estimates = scaled_.above(words_ + 4);
    Sums rest = multiplier_.multiply(estimates, complement_spectrum_, count);
    rest.first = dividends;
    multiplier_.settle(rest, near_remainders_, count);
    return estimates;
  }

  void correct(Rows out, unsigned count) {
    const Unsettled trial =
        multiplier_.start_carries({.first = near_remainders_, .second = complement_}, words_ + 2, count);
    machine_.launch({out.words, count}, ChooseRemainder{near_remainders_, trial, out, corrections_});
  }

  Machine& machine_;
  unsigned words_;
  unsigned batch_;
  Multiplier multiplier_;
  std::span<Word> staging_;
  Rows dividends_;
  Rows scaled_;
  Rows near_remainders_;
  Rows corrections_;
  Rows reciprocal_spectrum_;
  Rows complement_;  // B^(k+1) - d: adding it subtracts d.
  Rows complement_spectrum_;
};

}  // namespace freshet::fhe
