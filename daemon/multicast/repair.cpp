#include "daemon/multicast/repair.hpp"

#include "core/coding/coder.hpp"
#include "core/coding/combine.hpp"

namespace freshet::multicast {
namespace {

Coefficients repair_vector(const Layout& layout, const Batch& batch, std::size_t index) {
  VectorSeed seed{};
  store_le(seed.data(), batch.number);
  seed[sizeof batch.number] = static_cast<std::uint8_t>(index);
  return expand_vector_seed(seed, layout.slices_in(batch));
}

// Slices as inputs of a combination. Short ones are copied, and padded with zeros.
class SliceViews {
 public:
  explicit SliceViews(const Layout& layout) : layout_(layout) {}

  void add(const Payload& block, std::size_t slice) {
    ByteView bytes = block.bytes().subspan(layout_.offset_of(slice), layout_.bytes_in(slice));
    if (bytes.size() < layout_.full_slice_bytes()) {
      Bytes& copy = padded_.emplace_back(layout_.full_slice_bytes());
      std::ranges::copy(bytes, copy.begin());
      bytes = copy;
    }
    views_.emplace_back(bytes, layout_.slice_words);
  }

  // One coded slice for each row, end to end.
  [[nodiscard]] Bytes combined(const Matrix& weights, std::size_t rows) const {
    Bytes sums(rows * layout_.repair_bytes());
    if (!views_.empty()) combine(views_, weights, split(sums, layout_.repair_bytes()));
    return sums;
  }

  static std::vector<MutableBytes> split(MutableBytes bytes, std::size_t size) {
    std::vector<MutableBytes> parts;
    for (; !bytes.empty(); bytes = bytes.subspan(size)) parts.push_back(bytes.first(size));
    return parts;
  }

 private:
  const Layout& layout_;
  std::vector<Bytes> padded_;
  std::vector<WordView> views_;
};

// The weights of the repairs, with the columns of the slices that came apart from those of the lost ones.
std::pair<Matrix, Matrix> split_weights(const Layout& layout, const PartialBatch& partial) {
  Matrix of_held;
  Matrix of_lost;
  for (const auto& [index, repair] : partial.repairs) {
    const Coefficients vector = repair_vector(layout, partial.batch, index);
    std::array<Coefficients, 2> parts;
    for (std::size_t slice = 0; slice < vector.size(); ++slice)
      parts.at(partial.missing[slice] ? 1 : 0).push_back(vector[slice]);
    of_held.append_row(parts[0]);
    of_lost.append_row(parts[1]);
  }
  return {std::move(of_held), std::move(of_lost)};
}

// Each repair less its terms from the slices that came, end to end.
Bytes remainders(const Layout& layout, const PartialBatch& partial, const Matrix& weights_of_held) {
  SliceViews held(layout);
  for (std::size_t slice = 0; slice < layout.slices_in(partial.batch); ++slice) {
    if (!partial.missing[slice]) held.add(*partial.blocks[layout.block_of(slice)].payload, slice);
  }
  Bytes sums = held.combined(weights_of_held, partial.repairs.size());
  const WordView known(sums, sums.size() / kCodedWordBytes);
  std::size_t at = 0;
  for (const auto& [index, repair] : partial.repairs) {
    const WordView words(repair, layout.slice_words);
    for (std::size_t word = 0; word < words.size(); ++word, ++at)
      store_word(words[word] - known[at], &sums[at * kCodedWordBytes], kCodedWordBytes);
  }
  return sums;
}

}  // namespace

Bytes make_repairs(const Layout& layout, const Batch& batch, const Payloads& blocks, std::size_t first_index,
                   std::size_t count) {
  SliceViews slices(layout);
  for (std::size_t slice = 0; slice < layout.slices_in(batch); ++slice)
    slices.add(*blocks[layout.block_of(slice)], slice);
  Matrix weights;
  for (std::size_t i = 0; i < count; ++i) weights.append_row(repair_vector(layout, batch, first_index + i));
  return slices.combined(weights, count);
}

bool PartialBatch::is_whole(const Layout& layout, std::size_t block) const {
  const std::size_t slices = layout.slices_per_block();
  return (missing >> (block * slices) << (kMaxIndices - slices)).none();
}

bool PartialBatch::lacks_any(const Layout& layout, const std::function<bool(BlockIndex)>& is_wanted) const {
  for (std::size_t block = 0; block < batch.blocks; ++block) {
    if (!is_whole(layout, block) && is_wanted(batch.block(block))) return true;
  }
  return false;
}

std::vector<Block> apply_repairs(const Layout& layout, const PartialBatch& partial) {
  require(partial.missing.any() && partial.repairs.size() == partial.missing.count(), "one repair a loss");
  auto [of_held, of_lost] = split_weights(layout, partial);
  const std::optional<Matrix> solution = invert(std::move(of_lost));
  if (!solution) return {};

  Bytes sums = remainders(layout, partial, of_held);
  std::vector<WordView> inputs;
  for (const MutableBytes sum : SliceViews::split(sums, layout.repair_bytes()))
    inputs.emplace_back(sum, layout.slice_words);
  Bytes recovered(inputs.size() * layout.full_slice_bytes());
  const std::vector<MutableBytes> slices = SliceViews::split(recovered, layout.full_slice_bytes());
  validate(std::ranges::count(combine(inputs, *solution, slices), false) == 0, "a repair is false");

  std::vector<Block> mended;
  auto next = slices.begin();
  for (std::size_t slice = 0; slice < layout.slices_in(partial.batch); ++slice) {
    if (!partial.missing[slice]) continue;
    const BlockIndex index = partial.batch.block(layout.block_of(slice));
    const PayloadDraft& block = partial.blocks[layout.block_of(slice)];
    std::ranges::copy(next++->first(layout.bytes_in(slice)), &block.bytes[layout.offset_of(slice)]);
    if (mended.empty() || mended.back().index != index) mended.push_back({index, block.payload});
  }
  return mended;
}

}  // namespace freshet::multicast
