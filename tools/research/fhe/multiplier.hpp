// Products of long numbers, by transforms of their 16-bit digits.
#pragma once

#include <vector>

#include "tools/research/fhe/machine.hpp"

namespace freshet::fhe {

// Queues batches of up to `batch` rows, and never waits.
class Multiplier {
 public:
  Multiplier(Machine& machine, unsigned product_words, unsigned batch);

  [[nodiscard]] unsigned points() const { return workspace_.words; }
  Rows allocate_spectra(unsigned count) { return machine_.allocate_rows(count, points()); }
  void transform(Rows numbers, Rows spectra, unsigned count);

  // These two leave their result in the workspace, so settle it before the next.
  Sums multiply(Rows numbers, Rows spectra, unsigned count);
  Sums transform_back(unsigned count);  // Of spectra that the caller has put in the workspace.
  [[nodiscard]] Rows workspace() const { return workspace_; }

  // Writes as many low words of each sum as `out` has. It may be one of the addends.
  void settle(const Sums& sums, Rows out, unsigned count);
  Unsettled start_carries(const Sums& sums, unsigned words, unsigned count);

 private:
  Stage make_stage(unsigned log_span, unsigned log_radix);
  void split_into_tiles(Rows numbers, Rows spectra, unsigned count);
  void run_tiles(TilePass pass, unsigned count);
  Sums join_tiles(unsigned count);

  Machine& machine_;
  Rows workspace_;
  Word inverse_points_;
  Unsettled unsettled_;
  Stage coarse_;
  Stage fine_;
  std::vector<Stage> outer_;
};

// One product at a time of two numbers of `words` words, which the caller writes into pinned memory.
class LongProduct {
 public:
  static constexpr unsigned kMaxWords = (1U << 24) / kWordBits;

  LongProduct(Machine& machine, unsigned words);

  [[nodiscard]] std::span<Word> left() const { return operands_.first(words_); }
  [[nodiscard]] std::span<Word> right() const { return operands_.last(words_); }

  // From host memory to host memory. The result is valid until the next call.
  std::span<const Word> multiply();

  // The last product again, without the bus; and its result.
  void repeat_on_gpu();
  std::span<const Word> fetch();

 private:
  void queue_product(Rows out);

  Machine& machine_;
  unsigned words_;
  Multiplier multiplier_;
  std::span<Word> operands_;
  std::span<Word> product_;
  Rows operands_on_gpu_;
  Rows product_on_gpu_;
  Rows left_spectrum_;
};

}  // namespace freshet::fhe
