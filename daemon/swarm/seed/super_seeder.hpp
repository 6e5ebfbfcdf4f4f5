#pragma once

#include <map>

#include "daemon/swarm/runs.hpp"
#include "daemon/swarm/seed/credit_graph.hpp"
#include "daemon/swarm/send/sender.hpp"

namespace freshet::swarm {

// Spends a seed's uplink on what the swarm lacks. The seed announces nothing at first, and offers each block
// to one neighbour. A peer that was offered a block may have died or kept it, so the seed then offers once
// more what nobody holds, and next what only one holds. Only then does it announce its holdings.
class SuperSeeder {
 public:
  SuperSeeder(State& state, Sender& sender);

  void add_peer(PeerId peer);
  void remove_peer(PeerId peer);
  void on_credits(PeerId from, std::span<const protocol::Credit> credits);

  void make_offers();
  [[nodiscard]] bool is_done() const { return is_done_; }
  [[nodiscard]] Instant deadline() const { return is_done_ ? kNever : sender_.offer_flow().deadline(); }

 private:
  enum class Pass { kFirst, kUnheld, kHeldOnce };

  // The counts fade with each offer that we make.
  struct Record {
    double offered = 0;
    double uploaded = 0;    // To other peers, on their word.
    double uncredited = 0;  // Offers since anybody last credited it.
    double gained = 0;      // From anybody, on its own word.
    std::uint64_t most_held = 0;
    Instant last_offer{};
    double may_credit = 0;  // How many more of its credits we believe.
  };

  // The generation that is being handed out.
  struct Batch {
    Generation generation;
    BlockMask blocks;            // Yet to be offered,
    std::size_t packets;         // or as combinations, so many.
    std::size_t next_block = 0;  // In order, for long writes. Two seeds start at different ones.
  };

  void start_pass(Pass pass);
  [[nodiscard]] bool zone_uploads_unseen() const;
  void read_credits();
  [[nodiscard]] double load_of(PeerId peer, ZoneId downstream) const;
  [[nodiscard]] std::vector<PeerId> list_takers() const;
  [[nodiscard]] std::optional<Generation> next_generation(std::uint32_t end);
  [[nodiscard]] const RunSizer& runs() const { return sender_.offer_flow().runs(); }
  [[nodiscard]] std::size_t run_for(PeerId peer) const;
  void drop_what_has_spread(Batch& batch) const;
  [[nodiscard]] bool lacks_some(PeerId peer, const Batch& batch) const;
  void offer(PeerId peer, Batch& batch);
  void offer_run(PeerId peer, Batch& batch);

  State& state_;
  Sender& sender_;
  PeerMap<Record> records_;
  CreditGraph credits_;
  std::uint64_t offers_made_ = 0;
  Pass pass_ = Pass::kFirst;
  std::map<Generation, BlockMask> offered_twice_;  // In the pass for unheld blocks.
  Stripes stripes_{state_.geometry.generations()};
  GenerationSet pending_;
  std::optional<Batch> batch_;
  bool is_done_ = false;
};

}  // namespace freshet::swarm
