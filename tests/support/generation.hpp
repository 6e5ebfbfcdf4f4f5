// Random material for tests of coding and checking.
#pragma once

#include "core/backend/cpu_backend.hpp"
#include "core/util/random.hpp"

namespace freshet::test {

Scalar random_scalar(Rng& rng);

// 0, 1, q - 1, the widest source word, and values around limb boundaries.
std::vector<Scalar> edge_scalars();

// A third of the values are edge values.
Coefficients tricky_scalars(std::size_t count, Rng& rng);

PayloadRef coded_payload(std::span<const Scalar> words);
PayloadRef with_bit_flipped(const PayloadRef& payload, std::size_t bit);
Bytes contents(const PayloadRef& payload);

struct CodedPacket {
  Coefficients vector;
  PayloadRef payload;
};

// Random source blocks and their hashes.
struct SourceBlocks {
  SourceBlocks(const HashKey& key, std::size_t count, Rng& rng);

  [[nodiscard]] CodedPacket source(std::size_t block) const;
  [[nodiscard]] CodedPacket encode(Coefficients vector) const;

  std::size_t words;
  Payloads blocks;
  Bytes hashes;
};

}  // namespace freshet::test
