#pragma once

#include <map>

#include "daemon/swarm/inventory.hpp"

namespace freshet::swarm {

// The accepted offers of one neighbour, until their payloads have come, and the trust it has earned.
class Promises {
 public:
  struct Promise {
    PacketId packet{};
    Generation generation{};
    PacketVector vector;
    Instant made{};
    OfferKind kind = OfferKind::kPlain;
    bool claimed = false;   // It holds a place in the inventory. If not, its payload competes for one.
    bool lapsed = false;    // It is no longer waited for, but a late payload is no offence.
    bool arriving = false;  // Its record has begun.

    [[nodiscard]] bool is_coded() const { return !std::holds_alternative<SourceBlock>(vector); }
  };

  [[nodiscard]] bool is_stranger() const { return good_packets_ < kGoodPacketsForTrust; }
  [[nodiscard]] bool has_kept_one() const { return good_packets_ > 0; }  // Since it last broke one.
  [[nodiscard]] bool is_empty() const { return live_since_.empty(); }
  [[nodiscard]] bool has_room(Instant now, std::size_t most) const;
  [[nodiscard]] bool awaits_verdicts(std::size_t most) const { return unsettled_ >= allowance(most); }
  // False for an ID in use, and for a sender that has let far too many promises lapse.
  [[nodiscard]] bool can_take(OfferId offer) const {
    return !promises_.contains(offer) && promises_.size() < 2 * kMaxOpenOffers;
  }

  void add(OfferId offer, Promise promise);
  Promise* find(OfferId offer);
  [[nodiscard]] const Promise* find(OfferId offer) const;
  Promise retract(Instant now, OfferId offer);
  // The payload has come. It uses up allowance until on_settled.
  Promise fulfil(Instant now, OfferId offer);
  void on_settled(bool good);

  // Returns the promises as they were before they lapsed; `all` does not wait for their time. Lapsing and
  // retracting both cost the peer its trust.
  std::vector<Promise> lapse(Instant now, bool all);
  [[nodiscard]] Instant deadline(Instant now) const;

 private:
  static constexpr std::size_t kGoodPacketsForTrust = 4;

  [[nodiscard]] std::size_t allowance(std::size_t most) const;
  [[nodiscard]] Instant expiry() const;
  void end_life(const Promise& promise);

  std::map<OfferId, Promise> promises_;
  std::vector<Instant> live_since_;  // When each promise that has not lapsed was made, the oldest first.
  std::size_t unsettled_ = 0;
  std::size_t good_packets_ = 0;
  std::size_t retractions_in_a_row_ = 0;
  Instant last_payload_{};
  Instant benched_until_{};
};

}  // namespace freshet::swarm
