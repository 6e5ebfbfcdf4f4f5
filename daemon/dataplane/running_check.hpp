#pragma once

#include <condition_variable>
#include <mutex>
#include <set>

#include "core/util/random.hpp"
#include "daemon/storage/blocks/block_store.hpp"

namespace freshet::dataplane {

// The homomorphic check of source blocks that have matched their digests. Each is added to a sum under a
// fresh secret weight while it is in the cache, after which its buffer is free. Thread-safe.
class RunningCheck {
 public:
  RunningCheck(Backend& backend, const manifest::Manifest& manifest)
      : backend_(backend), manifest_(manifest) {}

  void add(std::span<const storage::Block> blocks);
  // Whether every block that was added before this call has the hash that the manifest gives it.
  bool holds(const HashKey& key);

 private:
  // There is one for each thread that adds at the same time.
  struct Sum {
    std::mutex mutex;
    Rng secret = Rng::from_entropy();
    std::vector<BlockIndex> blocks;
    Coefficients weights;  // One for each of those.
    PayloadRef folded;
    Payloads unfolded;  // Of the last blocks.
  };
  using Sums = std::vector<std::shared_ptr<Sum>>;

  [[nodiscard]] HashEquation equation_of(const Sums& sums) const;

  Backend& backend_;
  const manifest::Manifest& manifest_;
  std::mutex mutex_;
  Sums sums_;
  std::uint64_t tests_started_ = 0;
  std::set<std::uint64_t> tests_running_;
  std::condition_variable test_ended_;
  bool has_failed_ = false;
};

}  // namespace freshet::dataplane
