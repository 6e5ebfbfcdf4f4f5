#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <set>

#include "core/util/adaptive_mutex.hpp"
#include "core/util/random.hpp"
#include "daemon/storage/blocks/block_store.hpp"

namespace freshet::dataplane {

// The homomorphic check of source blocks that have matched their digests. Each is added to a sum under a
// fresh secret weight while it is in the cache, after which its buffer is free. Thread-safe.
class RunningCheck {
 public:
  RunningCheck(Backend& backend, const manifest::Manifest& manifest)
      : backend_(backend), manifest_(manifest) {}

  // Whether each block matches its digest, and so has been added. A test waits until that is known.
  Pending<std::vector<bool>> add_matching(std::span<const storage::Block> blocks);
  // Whether every block that was added before this call has the hash that the manifest gives it.
  bool holds(const HashKey& key);

 private:
  // There is one for each batch that is being added.
  struct Sum {
    bool is_taken = false;  // Under mutex_. The rest is for whoever has taken it.
    Rng secret = Rng::from_entropy();
    std::vector<BlockIndex> blocks;
    Coefficients weights;  // One for each of those.
    PayloadRef folded;
    Payloads unfolded;  // Of the last blocks.
  };
  using Sums = std::list<Sum>;

  struct GiveBack {
    RunningCheck* check;
    void operator()(Sum* sum) const;
  };
  using TakenSum = std::unique_ptr<Sum, GiveBack>;

  TakenSum take_sum();
  [[nodiscard]] FoldJob empty_job() const;
  std::vector<bool> add(Sum& sum, std::span<const storage::Block> blocks, const Coefficients& weights,
                        Folded result);
  [[nodiscard]] HashEquation equation_of(const Sums& sums) const;

  Backend& backend_;
  const manifest::Manifest& manifest_;
  AdaptiveMutex mutex_;
  Sums sums_;
  std::uint64_t tests_started_ = 0;
  std::set<std::uint64_t> tests_running_;
  std::condition_variable_any changed_;
  bool has_failed_ = false;
};

}  // namespace freshet::dataplane
