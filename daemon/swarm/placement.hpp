#pragma once

#include <map>
#include <set>

#include "daemon/manifest/manifest.hpp"
#include "daemon/swarm/generation_set.hpp"
#include "daemon/swarm/taker.hpp"

namespace freshet::swarm {

// A seed's account of what the swarm as a whole still lacks, and of who passes on what it is given. Each
// generation starts with a quota of one copy. A packet is placed once a second neighbour holds it. When the
// quota is handed out and the reports stop moving, the generation is reviewed, and whatever is not placed is
// issued again: its takers may have died, or may never give.
class Placement {
 public:
  // Orders takers: the least is given the next packet.
  struct Priority {
    std::size_t unthanked = 0;  // Packets given since a neighbour last thanked it, beyond the first few.
    bool is_sitting = false;    // On about a dozen packets that nobody else has.
    Instant next_placed{};      // When one more would be placed, judging by its record and its own word.

    friend auto operator<=>(const Priority&, const Priority&) = default;
  };

  Placement(const manifest::Manifest& manifest, const Takers& takers)
      : manifest_(manifest), takers_(takers), lacking_(manifest.geometry().generations()) {}

  void add_generations(std::uint32_t first, std::uint32_t end);
  void add_taker(PeerId peer, const NodeId& node) { records_[peer].tag = tag_of(node); }
  void remove_taker(PeerId peer) {
    records_.erase(peer);
    witnesses_.erase(peer);
  }

  [[nodiscard]] const GenerationSet& lacking() const { return lacking_; }
  [[nodiscard]] bool is_reissue(Generation generation) const;
  [[nodiscard]] bool has_issued_everything() const;
  [[nodiscard]] bool is_claimed_in_full(Generation generation) const;
  [[nodiscard]] bool is_spread(Generation generation) const { return unplaced_packets(generation) == 0; }
  [[nodiscard]] Priority priority(PeerId peer) const;

  void on_offered(Instant now, PeerId peer, const Choice& choice);
  void on_refused(PeerId peer, const Choice& choice);
  // Nothing of the generation needs issuing just now; a review will tell whether that was so.
  void waive(Instant now, Generation generation);
  // Some neighbour holds more of the generation than before.
  void on_progress(Instant now, Generation generation);
  // A neighbour's view has changed.
  void on_report(Instant now, PeerId reporter);
  void on_thanks(PeerId reporter, std::span<const std::uint32_t> tags);

  void advance(Instant now);
  [[nodiscard]] Instant deadline() const;

 private:
  struct Handout {
    PeerId taker;
    std::optional<std::size_t> source;
    Instant given;
  };

  struct Account {
    std::size_t quota = 0;
    Instant opened{};
    bool is_reissue = false;
    Duration stall_timeout{};
    Instant review = kNever;  // Set while the quota is spent.
    Instant latest_review = kNever;
    std::vector<Handout> unplaced;
    std::map<PeerId, std::size_t> combinations_given;
  };

  struct Record {
    std::uint32_t tag = 0;
    bool is_fetcher = false;  // One that came claiming everything may only pose as a seed.
    std::size_t given_since_thanks = 0;
    std::size_t unplaced = 0;
    Duration time_to_place{};
    Instant last_given{};
    RecentEvents placed_lately;
  };

  Account& open(Instant now, Generation generation);
  void spend_quota(Instant now, Generation generation, Account& account, std::size_t packets);
  void review(Instant now, Generation generation, Account& account);
  [[nodiscard]] bool awaits_its_turn(Generation generation) const;
  void choose_witnesses();
  void note_placed(Instant now, const Handout& handout);
  void note_kept(PeerId peer, Duration kept_for);
  [[nodiscard]] std::size_t rank_reached_by(std::size_t neighbours, Generation generation) const;
  [[nodiscard]] std::size_t reports_needed() const { return std::min<std::size_t>(2, witnesses_.size()); }
  [[nodiscard]] std::size_t unplaced_packets(Generation generation) const;

  const manifest::Manifest& manifest_;
  const Takers& takers_;
  GenerationSet lacking_;
  std::map<Generation, Account> accounts_;  // Begun, and not yet seen to have spread.
  std::map<PeerId, Record> records_;
  std::set<PeerId> witnesses_;  // Fetchers that keep up with most others.
  Instant witnesses_chosen_{};
};

}  // namespace freshet::swarm
