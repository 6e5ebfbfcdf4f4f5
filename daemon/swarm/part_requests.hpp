#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "core/util/random.hpp"
#include "daemon/base/ids.hpp"

namespace freshet::swarm {

// Decides whom to ask for each part of the manifest: the header is part 0, and page i is part i + 1.
// Parts are fetched in order, a few at a time. Like the engine, it does no I/O.
class PartRequests {
 public:
  struct Request {
    PeerId peer;
    std::uint32_t part;
  };

  explicit PartRequests(Rng rng);

  // The peer has this many parts, from the first.
  void on_announcement(PeerId peer, std::uint32_t parts) { holders_[peer].parts = parts; }
  void remove_peer(PeerId peer);

  // After the first few parts, a neighbour that may be a seed is asked only for what no other gets within a
  // while. Its first neighbour does not wait, so that the others find the parts there.
  void set_seed(PeerId peer, bool is_seed) { holders_[peer].may_be_seed = is_seed; }
  void on_knows_no_others(PeerId peer) { holders_[peer].knew_no_others = true; }

  // From the header: how many parts it and the file table are, and how many there are in all. The first page
  // of blocks follows those.
  void set_counts(std::uint32_t first_few, std::uint32_t total) {
    first_few_ = first_few;
    total_ = total;
  }

  // False when another peer was quicker. Throws InvalidData for a part that was not asked of this one.
  bool is_wanted(PeerId peer, std::uint32_t part);
  void on_authentic(std::uint32_t part);

  // The while is longer if nothing waits for the later parts yet.
  [[nodiscard]] std::vector<Request> poll(Instant now, bool has_company, bool is_pressed);
  [[nodiscard]] Instant deadline(Instant now) const;

 private:
  struct Holder {
    std::uint32_t parts = 0;
    std::set<std::uint32_t> asked;
    bool may_be_seed = true;
    bool knew_no_others = false;

    [[nodiscard]] bool is_spared() const { return may_be_seed && !knew_no_others; }
  };

  struct Pending {
    PeerId peer;
    Instant overdue;
  };

  static constexpr int kWholeWait = 1000;

  [[nodiscard]] std::optional<PeerId> best_holder(std::uint32_t part, bool may_ask_seeds) const;
  [[nodiscard]] bool has_waited_for(std::uint32_t part, Instant now) const;

  // At least a quarter, in which the first peer's parts can spread. Random, in case they do not.
  int share_of_wait_;
  Instant started_ = kNever;
  Instant first_few_held_ = kNever;
  Instant first_page_due_ = kNever;
  Instant seeds_spared_until_ = kNever;
  std::map<PeerId, Holder> holders_;
  std::map<std::uint32_t, Pending> pending_;
  std::uint32_t first_few_ = 1;
  std::uint32_t total_ = 1;
  std::uint32_t first_missing_ = 0;
  std::set<std::uint32_t> received_early_;
  Instant sample_start_{};
  std::uint32_t missing_before_ = 0;
  std::uint32_t parts_ahead_;
};

}  // namespace freshet::swarm
