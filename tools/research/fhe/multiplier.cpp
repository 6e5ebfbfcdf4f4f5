#include "tools/research/fhe/multiplier.hpp"

#include "core/util/error.hpp"

namespace freshet::fhe {
namespace {

// A coefficient of the longest product is a sum of 2^20 terms below 2^32, far below p.
unsigned points_for(unsigned product_words) {
  require(product_words != 0 && product_words <= 2 * LongProduct::kMaxWords, "a product's size is in range");
  return std::max(kTilePoints, std::bit_ceil(product_words * kDigitsPerWord));
}

}  // namespace

Multiplier::Multiplier(Machine& machine, unsigned product_words, unsigned batch)
    : machine_(machine),
      workspace_(machine.allocate_rows(batch, points_for(product_words))),
      inverse_points_(field::power(points(), field::kPrime - 2)),
      unsettled_{machine.allocate_rows(batch, product_words),
                 machine.allocate<Carry>(std::size_t{batch} * product_words)},
      coarse_(make_stage(kLogTilePoints, kTileLogRadix)),
      fine_(make_stage(kLogTilePoints - kTileLogRadix, kTileLogRadix)) {
  // A single tile gets a pass too, of radix 1, which reads the digits.
  auto log_span = static_cast<unsigned>(std::countr_zero(points()));
  do {
    outer_.push_back(make_stage(log_span, std::min(kMaxLogRadix, log_span - kLogTilePoints)));
    log_span = outer_.back().log_columns();
  } while (log_span > kLogTilePoints);
}

Stage Multiplier::make_stage(unsigned log_span, unsigned log_radix) {
  const unsigned span = 1U << log_span;
  const Stage stage{log_span, log_radix, machine_.allocate<Word>(span)};
  machine_.launch({span}, FillTwiddles{stage, field::root_of_unity(log_span)});
  return stage;
}

void Multiplier::split_into_tiles(Rows numbers, Rows spectra, unsigned count) {
  for (const Stage& stage : outer_) {
    machine_.launch({points() >> stage.log_radix, count},
                    OuterPass<Direction::kForward>{stage, spectra, numbers});
    numbers = {};
  }
}

void Multiplier::run_tiles(TilePass pass, unsigned count) {
  pass.coarse_twiddles = coarse_.twiddles;
  pass.fine_twiddles = fine_.twiddles;
  machine_.launch({points() >> kTileLogRadix, count}, pass);
}

Sums Multiplier::join_tiles(unsigned count) {
  for (std::size_t left = outer_.size(); left != 0; --left) {
    const Stage& stage = outer_[left - 1];
    machine_.launch({points() >> stage.log_radix, count}, OuterPass<Direction::kBack>{stage, workspace_});
  }
  return {.convolution = workspace_, .inverse_points = inverse_points_};
}

void Multiplier::transform(Rows numbers, Rows spectra, unsigned count) {
  split_into_tiles(numbers, spectra, count);
  run_tiles({.points = spectra, .forward = true}, count);
}

Sums Multiplier::multiply(Rows numbers, Rows spectra, unsigned count) {
  split_into_tiles(numbers, workspace_, count);
  run_tiles({.points = workspace_, .factors = spectra, .forward = true, .back = true}, count);
  return join_tiles(count);
}

Sums Multiplier::transform_back(unsigned count) {
  run_tiles({.points = workspace_, .back = true}, count);
  return join_tiles(count);
}

Unsettled Multiplier::start_carries(const Sums& sums, unsigned words, unsigned count) {
  require(words <= unsettled_.partial.words, "a sum is no longer than a product");
  Unsettled numbers = unsettled_;
  numbers.partial.words = words;
  machine_.launch({words, count}, StartCarries{sums, numbers});
  return numbers;
}

void Multiplier::settle(const Sums& sums, Rows out, unsigned count) {
  machine_.launch({out.words, count}, FinishCarries{start_carries(sums, out.words, count), out});
}

LongProduct::LongProduct(Machine& machine, unsigned words)
    : machine_(machine),
      words_(words),
      multiplier_(machine, 2 * words, 1),
      operands_(machine.allocate_pinned(std::size_t{2} * words)),
      product_(machine.allocate_pinned(operands_.size())),
      operands_on_gpu_(machine.allocate_rows(2, words)),
      product_on_gpu_(machine.allocate_rows(1, 2 * words)),
      left_spectrum_(multiplier_.allocate_spectra(1)) {}

void LongProduct::queue_product(Rows out) {
  multiplier_.transform(operands_on_gpu_, left_spectrum_, 1);
  multiplier_.settle(multiplier_.multiply(operands_on_gpu_.from(1), left_spectrum_, 1), out, 1);
}

std::span<const Word> LongProduct::multiply() {
  machine_.copy(operands_on_gpu_.data, operands_.data(), operands_.size());
  queue_product({.data = product_.data(), .words = 2 * words_});
  machine_.wait();
  return product_;
}

void LongProduct::repeat_on_gpu() {
  queue_product(product_on_gpu_);
  machine_.wait();
}

std::span<const Word> LongProduct::fetch() {
  machine_.copy(product_.data(), product_on_gpu_.data, product_.size());
  machine_.wait();
  return product_;
}

}  // namespace freshet::fhe
