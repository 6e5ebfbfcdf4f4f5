#include "core/hash/batch_check.hpp"

#include <map>
#include <numeric>

#include "core/backend/cpu_backend.hpp"

namespace freshet {
namespace {

using Indices = std::span<const std::size_t>;

struct WeightedVector {
  Scalar weight;  // Below 2^128.
  const Scalar* vector;
};

// The sum of weight * vector[block]. A sender's coefficients fit one limb, and those are summed in registers.
ProductSum exponent_of(std::span<const WeightedVector> terms, std::size_t block) {
  const auto is_short = [](const Scalar& value) {
    return (value.limb[1] | value.limb[2] | value.limb[3]) == 0;
  };
  Column low;
  Column high;
  bool all_short = true;
  for (const auto& [weight, vector] : terms) {
    const bool fits = is_short(vector[block]);
    const std::uint64_t coefficient = fits ? vector[block].limb[0] : 0;
    all_short &= fits;
    low.add(wide_product(weight.limb[0], coefficient));
    high.add(wide_product(weight.limb[1], coefficient));
  }
  high.add(Uint128{low.high} << 64 | low.middle);
  ProductSum sum = ProductSum::from_limbs({low.low, high.low, high.middle, high.high});
  for (const auto& [weight, vector] : terms.first(all_short ? 0 : terms.size())) {
    if (!is_short(vector[block])) sum.add(weight, vector[block]);
  }
  return sum;
}

class Checker {
 public:
  Checker(Backend& backend, const HashKey& key, std::span<const UncheckedPacket> packets, Rng& rng)
      : backend_(backend),
        key_(key),
        packets_(packets),
        rng_(rng),
        verdicts_(packets.size(), Verdict::kGood) {}

  std::vector<Verdict> check_as_batch() && {
    std::vector<std::size_t> by_sender(packets_.size());
    std::iota(by_sender.begin(), by_sender.end(), 0);
    std::ranges::stable_sort(by_sender, {}, [this](std::size_t i) { return packets_[i].sender; });
    isolate(by_sender);
    return std::move(verdicts_);
  }

  std::vector<Verdict> check_each() && {
    std::vector<std::size_t> in_range;
    Payloads payloads;
    for (std::size_t i = 0; i < packets_.size(); ++i) {
      if (WordView(packets_[i].payload->bytes(), key_.words()).is_canonical()) {
        in_range.push_back(i);
        payloads.push_back(packets_[i].payload);
      } else {
        verdicts_[i] = Verdict::kBad;
      }
    }
    const Bytes hashes = backend_.hash(key_, payloads);
    const std::size_t size = key_.group().element_bytes();
    for (std::size_t n = 0; n < in_range.size(); ++n) {
      const UncheckedPacket& packet = packets_[in_range[n]];
      const Bytes expected = key_.group().vartime_multi_exp(packet.block_hashes, packet.vector);
      const bool matches = std::ranges::equal(ByteView(hashes).subspan(n * size, size), expected);
      if (!matches && fails_on_cpu(in_range[n])) verdicts_[in_range[n]] = Verdict::kBad;
    }
    return std::move(verdicts_);
  }

 private:
  // Fresh weights each time: a sender that could predict them could make two errors cancel.
  HashEquation fold(Indices indices) {
    // By the address of their block hashes, and the number of those.
    std::map<std::pair<const std::uint8_t*, std::size_t>, std::vector<WeightedVector>> generations;
    HashEquation equation;
    equation.payloads.reserve(indices.size());
    equation.weights.reserve(indices.size());
    for (const std::size_t i : indices) {
      const UncheckedPacket& packet = packets_[i];
      const Scalar weight{{rng_.next(), rng_.next(), 0, 0}};
      equation.payloads.push_back(packet.payload);
      equation.weights.push_back(weight);
      generations[{packet.block_hashes.data(), packet.vector.size()}].push_back(
          {weight, packet.vector.data()});
    }
    const std::size_t size = key_.group().element_bytes();
    for (const auto& [generation, terms] : generations) {
      const auto [hashes, blocks] = generation;
      for (std::size_t block = 0; block < blocks; ++block) {
        const ProductSum exponent = exponent_of(terms, block);
        if (exponent.is_empty()) continue;  // Decoding its hash would be most of its cost.
        append(equation.bases, ByteView(hashes + block * size, size));
        equation.exponents.push_back(exponent.reduce());
      }
    }
    return equation;
  }

  bool passes(Indices indices) { return backend_.holds(key_, fold(indices)); }
  bool fails_on_cpu(std::size_t index) { return !CpuBackend().holds(key_, fold({&index, 1})); }

  // `indices` is sorted by sender.
  void isolate(Indices indices) {
    if (indices.empty() || passes(indices)) return;
    std::vector<std::size_t> sender_starts;
    for (std::size_t n = 0; n < indices.size(); ++n) {
      if (n == 0 || packets_[indices[n]].sender != packets_[indices[n - 1]].sender)
        sender_starts.push_back(n);
    }
    if (sender_starts.size() == 1) {
      convict(indices);
      return;
    }
    const std::size_t middle = sender_starts[sender_starts.size() / 2];
    isolate(indices.first(middle));
    isolate(indices.subspan(middle));
  }

  // One sender's packets have failed together. Finds one that fails alone, in log n checks.
  void convict(Indices indices) {
    Indices suspects = indices;
    while (suspects.size() > 1) {
      const Indices half = suspects.first(suspects.size() / 2);
      suspects = passes(half) ? suspects.subspan(half.size()) : half;
    }
    if (fails_on_cpu(suspects.front())) {
      for (const std::size_t i : indices) verdicts_[i] = Verdict::kDropped;
      verdicts_[suspects.front()] = Verdict::kBad;
      return;
    }
    // The backend erred, so none of its answers about this sender stands.
    for (const std::size_t i : indices) verdicts_[i] = fails_on_cpu(i) ? Verdict::kBad : Verdict::kGood;
  }

  Backend& backend_;
  const HashKey& key_;
  std::span<const UncheckedPacket> packets_;
  Rng& rng_;
  std::vector<Verdict> verdicts_;
};

}  // namespace

std::vector<Verdict> check_packets(Backend& backend, const HashKey& key,
                                   std::span<const UncheckedPacket> packets, VerifyMode mode, Rng& rng) {
  for (const UncheckedPacket& packet : packets) {
    require(packet.block_hashes.size() == packet.vector.size() * key.group().element_bytes(),
            "one coefficient a block hash");
  }
  Checker checker(backend, key, packets, rng);
  return mode == VerifyMode::kBatch ? std::move(checker).check_as_batch() : std::move(checker).check_each();
}

}  // namespace freshet
