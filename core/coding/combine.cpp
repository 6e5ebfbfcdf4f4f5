#include "core/coding/combine.hpp"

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

}  // namespace

std::vector<bool> combine(std::span<const WordView> inputs, const Matrix& weights,
                          std::span<const MutableBytes> outputs, [[maybe_unused]] Isa isa) {
  if (outputs.empty()) return {};
  require(!inputs.empty() && weights.columns() == inputs.size() && weights.rows() == outputs.size(),
          "one weight for each input and output");
  const std::size_t words = inputs.front().size();
  for (const WordView& input : inputs) require(input.size() == words, "inputs are equally long");
  for (const MutableBytes& output : outputs) word_bytes(output.size(), words);
#ifdef __x86_64__
  if (isa != Isa::kPortable) return detail::combine_avx2(inputs, weights, outputs);
#endif
  return combine_portable(inputs, weights, outputs);
}

}  // namespace freshet
