#include "daemon/manifest/rolling_checksum.hpp"

#include "core/util/cpu_features.hpp"

namespace freshet::manifest {
namespace {

// Horner's rule in four independent chains of one word or a vector of them, which hides the multiplier's
// latency. Takes as much from the front of `bytes` as fills all chains.
template <class Words>
[[gnu::always_inline]] inline std::uint64_t sum_in_chains(ByteView& bytes, std::uint64_t base) {
  Words chains[4] = {};
  constexpr std::size_t kWords = 4 * sizeof(Words) / sizeof base;
  std::uint64_t stride = base;
  for (std::size_t words = 1; words < kWords; words *= 2) stride *= stride;

  const std::size_t whole = bytes.size() / sizeof chains * sizeof chains;
  for (const std::uint8_t *next = bytes.data(), *end = next + whole; next != end;) {
    for (Words& chain : chains) {
      Words words;
      std::memcpy(&words, next, sizeof words);
      chain = chain * stride + (words ^ words >> 32);  // As in word_at.
      next += sizeof words;
    }
  }
  bytes = bytes.subspan(whole);
  std::uint64_t sum = 0;
  for (const std::uint64_t chain : std::bit_cast<std::array<std::uint64_t, kWords>>(chains))
    sum = (sum + chain) * base;
  return sum;
}

#ifdef __x86_64__
[[gnu::target("avx512f,avx512dq")]] std::uint64_t sum_in_vectors(ByteView& bytes, std::uint64_t base) {
  using Words [[gnu::vector_size(64)]] = std::uint64_t;
  return sum_in_chains<Words>(bytes, base);
}
#endif

std::uint64_t sum_of_front(ByteView& bytes, std::uint64_t base) {
#ifdef __x86_64__
  static const bool has_vectors = best_isa() >= Isa::kAvx512Bw;
  if (has_vectors) return sum_in_vectors(bytes, base);
#endif
  return sum_in_chains<std::uint64_t>(bytes, base);
}

}  // namespace

RollingChecksum::RollingChecksum(std::size_t block_bytes) : block_bytes_(block_bytes) {
  for (std::size_t word = 0; word < block_bytes / kWordBytes; ++word) first_weight_ *= kBase;
}

std::uint64_t RollingChecksum::of(ByteView block) {
  std::uint64_t sum = sum_of_front(block, kBase);
  for (; block.size() >= kWordBytes; block = block.subspan(kWordBytes))
    sum = (sum + word_at(block, 0)) * kBase;
  return sum;
}

}  // namespace freshet::manifest
