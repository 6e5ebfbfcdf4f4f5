#include "tests/support/generation.hpp"

#include "core/coding/subspace.hpp"

namespace freshet::test {

Scalar random_scalar(Rng& rng) { return reduce_wide(rng.bytes(64).data()); }

std::vector<Scalar> edge_scalars() {
  constexpr std::uint64_t kOnes = ~std::uint64_t{0};
  const Scalar one = Scalar::from_u64(1);
  return {{},
          one,
          -one,
          -(one + one),
          {{kOnes, 0, 0, 0}},
          {{kOnes, kOnes, 0, 0}},
          {{0, 0, 1, 0}},
          {{kOnes, kOnes, kOnes, kOnes >> 8}},
          {{kOnes, kOnes, kOnes, kOnes >> 4}},
          {{0, 0, 0, std::uint64_t{1} << 60}}};
}

Coefficients tricky_scalars(std::size_t count, Rng& rng) {
  const std::vector<Scalar> edges = edge_scalars();
  Coefficients values(count);
  for (Scalar& value : values)
    value = rng.below(3) == 0 ? edges[rng.below(edges.size())] : random_scalar(rng);
  return values;
}

PayloadRef coded_payload(std::span<const Scalar> words) {
  return copy_to_payload({reinterpret_cast<const std::uint8_t*>(words.data()), words.size_bytes()});
}

Bytes contents(const PayloadRef& payload) { return {payload->bytes().begin(), payload->bytes().end()}; }

PayloadRef with_bit_flipped(const PayloadRef& payload, std::size_t bit) {
  Bytes bytes = contents(payload);
  bytes.at(bit / 8) ^= static_cast<std::uint8_t>(1U << (bit % 8));
  return copy_to_payload(bytes);
}

SourceBlocks::SourceBlocks(const HashKey& key, std::size_t count, Rng& rng) : words(key.words()) {
  for (std::size_t i = 0; i < count; ++i)
    blocks.push_back(copy_to_payload(rng.bytes(words * kSourceWordBytes)));
  hashes = CpuBackend().hash(key, blocks);
}

CodedPacket SourceBlocks::source(std::size_t block) const {
  return {unit_vector(blocks.size(), block), blocks.at(block)};
}

CodedPacket SourceBlocks::encode(Coefficients vector) const {
  MixJob job{words, blocks, {}};
  job.weights.append_row(vector);
  return {std::move(vector), CpuBackend().mix({&job, 1}).front().front()};
}

}  // namespace freshet::test
