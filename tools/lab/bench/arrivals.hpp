#pragma once

#include <deque>

#include "core/coding/coder.hpp"
#include "core/hash/batch_check.hpp"
#include "core/hash/publisher_key.hpp"
#include "daemon/manifest/geometry.hpp"
#include "tools/lab/bench/run.hpp"

namespace freshet::bench {

// Dense packets in host memory, a whole generation after another, as a fetcher holds them before their check.
// Their key has been used as often as in a long fetch, so it has its tables.
class Arrivals {
 public:
  Arrivals(Run& run, const Group& group, std::size_t count)
      : secret_(group, kWords), key_(group, secret_.generators()) {
    while (packets_.size() < count) add_generation(run);
    const Bytes zeros(kWords * kSourceWordBytes);
    for (std::uint64_t call = 0; call <= FixedBases::kCallsBeforeTable && !run.on_gpu(); ++call)
      std::ignore = key_.hash(WordView(zeros, kWords));
  }

  [[nodiscard]] const HashKey& key() const { return key_; }
  [[nodiscard]] std::span<const UncheckedPacket> packets() const { return packets_; }

 private:
  struct Generation {
    MixJob encoding;
    Bytes hashes;
  };

  void add_generation(Run& run) {
    constexpr std::size_t kSize = manifest::kDefaultGenerationBlocks;
    auto& [job, hashes] = generations_.emplace_back(Generation{{kWords, run.random_blocks(kSize), {}}, {}});
    for (const PayloadRef& block : job.inputs) {
      append(hashes, secret_.hash(WordView(block->bytes(), kWords)));
      job.weights.append_row(mixing_weights(kSize, run.rng()));
    }
    const Payloads coded = run.received(run.backend().mix({&job, 1}).front());
    for (std::size_t i = 0; i < kSize; ++i) packets_.push_back({0, hashes, job.weights.row(i), coded[i]});
  }

  PublisherKey secret_;
  HashKey key_;
  std::deque<Generation> generations_;  // The packets point into these.
  std::vector<UncheckedPacket> packets_;
};

}  // namespace freshet::bench
