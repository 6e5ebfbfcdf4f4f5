#include "core/coding/combine.hpp"

#include <sodium.h>

#include "core/coding/combine_lanes.hpp"

namespace freshet {
namespace {

std::vector<bool> combine_portable(std::span<const WordView> inputs, const Matrix& weights,
                                   std::span<const MutableBytes> outputs) {
  const std::size_t words = inputs.front().size();
  std::vector<bool> fitted(outputs.size(), true);
  for (std::size_t word = 0; word < words; ++word) {
    for (std::size_t r = 0; r < outputs.size(); ++r) {
      ProductSum sum;
      for (std::size_t j = 0; j < inputs.size(); ++j) sum.add(weights.row(r)[j], inputs[j][word]);
      const std::size_t stride = outputs[r].size() / words;
      if (!store_word(sum.reduce(), &outputs[r][word * stride], stride)) fitted[r] = false;
    }
  }
  return fitted;
}

Combined dispatch(std::span<const WordView> inputs, const Matrix& weights,
                  std::span<const MutableBytes> outputs, [[maybe_unused]] Isa isa) {
  require(!inputs.empty() && weights.columns() == inputs.size() && weights.rows() == outputs.size(),
          "one weight for each input and output");
  const std::size_t words = inputs.front().size();
  for (const WordView& input : inputs) require(input.size() == words, "inputs are equally long");
  for (const MutableBytes& output : outputs) word_bytes(output.size(), words);
#ifdef __x86_64__
  if (inputs.size() <= kMostLaneInputs) {
    if (isa == Isa::kAvx512) return CombineKernels<Isa::kAvx512>::combine(inputs, weights, outputs);
    if (isa >= Isa::kAvx2) return CombineKernels<Isa::kAvx2>::combine(inputs, weights, outputs);
  }
#endif
  return {combine_portable(inputs, weights, outputs)};
}

// Not inlined, so that its frame lies where the caller wipes.
[[gnu::noinline]] Scalar dot_product(const WordView& a, const WordView& b, [[maybe_unused]] Isa isa) {
#ifdef __x86_64__
  if (isa == Isa::kAvx512) return CombineKernels<Isa::kAvx512>::dot_product(a, b);
  if (isa >= Isa::kAvx2) return CombineKernels<Isa::kAvx2>::dot_product(a, b);
#endif
  ProductSum sum;
  for (std::size_t k = 0; k < a.size(); ++k) sum.add(a[k], b[k]);
  return sum.reduce();
}

}  // namespace

std::vector<bool> combine(std::span<const WordView> inputs, const Matrix& weights,
                          std::span<const MutableBytes> outputs, Isa isa) {
  if (outputs.empty()) return {};
  return dispatch(inputs, weights, outputs, isa).fitted;
}

bool combine_unchecked(std::span<const WordView> inputs, std::span<const Scalar> weights, MutableBytes output,
                       Isa isa) {
  Matrix row;
  row.append_row(weights);
  return dispatch(inputs, row, {&output, 1}, isa).inputs_below_2_252 ||
         std::ranges::all_of(inputs, &WordView::is_canonical);
}

Scalar secret_dot_product(std::span<const Scalar> secrets, const WordView& words, Isa isa) {
  constexpr std::size_t kKernelStackBytes = std::size_t{32} << 10;  // The widest has 20 KiB of limbs there.
  require(secrets.size() == words.size(), "one word a secret");
  const ByteView bytes(reinterpret_cast<const std::uint8_t*>(secrets.data()), secrets.size_bytes());
  const Scalar sum = dot_product(WordView(bytes, secrets.size()), words, isa);
  sodium_stackzero(kKernelStackBytes);
  return sum;
}

}  // namespace freshet
