#include "core/hash/batch_check.hpp"

#include <map>
#include <numeric>

#include "core/backend/cpu_backend.hpp"

namespace freshet {
namespace {

using Indices = std::span<const std::size_t>;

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
    struct Exponents {
      ByteView block_hashes;
      std::vector<ProductSum> sums;
    };
    std::map<std::pair<const std::uint8_t*, std::size_t>, Exponents> generations;
    HashEquation equation;
    for (const std::size_t i : indices) {
      const UncheckedPacket& packet = packets_[i];
      const Scalar weight{{rng_.next(), rng_.next(), 0, 0}};
      equation.payloads.push_back(packet.payload);
      equation.weights.push_back(weight);
      Exponents& exponents = generations[{packet.block_hashes.data(), packet.vector.size()}];
      exponents.block_hashes = packet.block_hashes;
      exponents.sums.resize(packet.vector.size());
      for (std::size_t b = 0; b < packet.vector.size(); ++b)
        exponents.sums[b].vartime_add(weight, packet.vector[b]);
    }
    const std::size_t size = key_.group().element_bytes();
    for (const auto& [address, exponents] : generations) {
      for (std::size_t b = 0; b < exponents.sums.size(); ++b) {
        if (exponents.sums[b].is_empty()) continue;  // Decoding its hash would be most of its cost.
        append(equation.bases, exponents.block_hashes.subspan(b * size, size));
        equation.exponents.push_back(exponents.sums[b].reduce());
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
