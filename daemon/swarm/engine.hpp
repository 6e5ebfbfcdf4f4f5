#pragma once

#include "daemon/swarm/durability/confirmations.hpp"
#include "daemon/swarm/durability/durability_planner.hpp"
#include "daemon/swarm/receive/receiver.hpp"
#include "daemon/swarm/seed/super_seeder.hpp"
#include "daemon/swarm/send/coded_relay.hpp"

namespace freshet::swarm {

// One peer's part in the swarm of one share. It has no socket, clock, thread or file: the same seed and
// events give the same actions. Report events with on_*, then call poll, and call it again by deadline().
// Time never runs backwards. Events of a peer that has been removed or banned are ignored.
class Engine {
 public:
  // The manifest outlives the engine, and may still be gaining pages.
  Engine(const manifest::Manifest& manifest, const Config& config, const Rng& rng,
         const Counters& so_far = {});
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() = default;

  // Packets of this many generations can now be checked and stored. The `found` blocks are in the store
  // already.
  void on_ready(std::uint32_t generations, const manifest::BlockSet& found = {});
  // The store has let go of this whole generation.
  void on_dropped(Generation generation);
  // Of a generation that is ready.
  void restore(StoredPacket packet) { verifier_.restore(std::move(packet)); }

  // Once for each PeerId. The node must not be banned.
  void add_peer(Instant now, PeerId peer, const NodeId& node, ZoneId zone = {}, bool shares_host = false,
                const Endpoint& address = {});
  void remove_peer(Instant now, PeerId peer);

  // These two throw InvalidData for what no honest peer does; the caller then removes that peer. The second
  // comes before each on_payload.
  void on_update(Instant now, PeerId peer, Update update);
  void on_record_start(PeerId peer, RequestId request, std::size_t payload_bytes);

  // The block that an open request is for, unless it is for a combination. The driver may verify and store it
  // unasked, and pass on whether it matched its digest. If it has also folded it, the payload is null.
  [[nodiscard]] std::optional<BlockIndex> awaited_block(PeerId peer, RequestId request) const;
  void on_payload(Instant now, PeerId peer, RequestId request, PayloadRef payload,
                  std::optional<bool> digest_matched = {});

  // A block from a multicast group. It takes the way of a requested one, but a false one bans nobody.
  [[nodiscard]] bool can_take_group_block(BlockIndex block) const {
    return raw(state_.geometry.generation_of(block)) < inventory().ready() && verifier_.has_room();
  }
  void on_group_block(Instant now, BlockIndex block, PayloadRef payload);
  // While a group fills a listener's downlink, it asks neighbours for nothing. While one fills a seed's
  // uplink, it offers nothing, and serves only neighbours that are shown what it holds.
  void hold_requests(bool is_held) { receiver_.set_held(is_held); }
  void hold_offers(bool is_held) { are_offers_held_ = is_held; }
  void show_holdings_to(PeerId peer) { show_holdings(state_.neighbours.at(peer)); }
  // Its further requests are rejected, which makes it forget what it was shown.
  void hide_holdings_from(PeerId peer) { state_.neighbours.at(peer).is_shown = false; }
  [[nodiscard]] bool awaits_offers(PeerId peer) const {
    const Neighbour* neighbour = state_.neighbours.find(peer);
    return neighbour != nullptr && neighbour->takes_offers() && neighbour->state.ready_generations > 0;
  }
  [[nodiscard]] bool lacks(BlockIndex block) const;
  [[nodiscard]] BlockMask lacked_by(PeerId peer, Generation generation) const;
  bool neighbour_has_over(std::uint64_t blocks) { return receiver_.picker().neighbour_has_over(blocks); }

  // Whether this peer is one of those that import for its zone.
  void set_zone_role(protocol::ZoneRole role) { receiver_.picker().zones().set_role(role); }
  // In place of those of the config.
  void set_budgets(std::size_t receive_bytes, std::size_t send_bytes) {
    verifier_.set_budget(receive_bytes);
    sender_.set_budget(send_bytes);
  }

  // The results of actions.
  void on_transmitted(Instant now, PeerId peer, RequestId request);
  void on_unreadable(Instant now, PeerId peer, RequestId request, Generation generation,
                     const BlockMask& changed);
  void on_stored(Instant now, PacketId packet, bool digest_matched);
  void on_checked(Instant now, std::span<const Checked> results);
  void on_decoded(Instant now, Generation generation, bool digests_matched);
  void on_synced(Instant now);
  void on_committed() { state_.config.awaits_commit = false; }

  [[nodiscard]] std::vector<Action> poll(Instant now);
  [[nodiscard]] Instant deadline() const;

  [[nodiscard]] const Counters& counters() const { return state_.counters; }
  [[nodiscard]] const Inventory& inventory() const { return state_.inventory; }
  [[nodiscard]] Duration usual_latency() const { return receiver_.usual_latency(); }
  // Of the busier direction's runs. Zero while they are single packets.
  [[nodiscard]] Duration run_time() const {
    return std::ranges::max(receiver_.runs(), sender_.runs(), {}, &RunSizer::length).time();
  }
  [[nodiscard]] std::optional<Safety> safety() const {
    return durability_ ? std::optional(durability_->safety()) : std::nullopt;
  }
  [[nodiscard]] bool is_keeper() const { return confirmations_.was_asked(); }
  [[nodiscard]] bool owes_confirmation(PeerId peer) const {
    return confirmations_.owes(peer, inventory().whole());
  }
  [[nodiscard]] bool has_peer(PeerId peer) const { return state_.neighbours.contains(peer); }
  [[nodiscard]] bool peer_is_slow(PeerId peer) const { return has_peer(peer) && receiver_.is_slow(peer); }
  [[nodiscard]] bool peer_is_complete(PeerId peer) const {
    return has_peer(peer) && state_.neighbours.at(peer).state.is_complete;
  }
  [[nodiscard]] bool peer_holds_everything(PeerId peer) const {
    return peer_is_complete(peer) && !state_.neighbours.at(peer).is_selective;
  }
  [[nodiscard]] bool has_downloader() const {
    return std::ranges::any_of(state_.neighbours, [](const auto& entry) {
      return !entry.second.state.is_complete && entry.second.state.ready_generations > 0;
    });
  }
  [[nodiscard]] std::uint64_t blocks_held_by(PeerId peer) const {
    return peer_is_complete(peer) ? state_.geometry.blocks() : state_.neighbours.at(peer).holdings.blocks();
  }

 private:
  [[nodiscard]] bool announces() const {
    return !durability_ && !are_offers_held_ && (!seeder_ || seeder_->is_done());
  }
  void show_holdings(Neighbour& neighbour) const;
  void on_state(PeerId peer, const PeerState& state);
  [[nodiscard]] PeerState own_state() const;
  void ban(const NodeId& node, const Endpoint& address);
  [[nodiscard]] bool can_ask_for(const Neighbour& neighbour, const Gain& gain, bool is_whole) const;
  // Appends the neighbours that could ask for it.
  void announce(const Gain& gain, std::vector<PeerId>& interested);
  void prompt_requests(std::vector<PeerId> interested);
  void make_offers();

  State state_;
  Verifier verifier_{state_};
  Receiver receiver_{state_, verifier_};
  Sender sender_{state_};
  CodedRelay relay_{state_, sender_};
  std::optional<SuperSeeder> seeder_;            // A seed has this,
  std::optional<DurabilityPlanner> durability_;  // or this if it is to leave.
  Confirmations confirmations_;
  bool are_offers_held_ = false;
  bool has_started_ = false;
  bool has_finished_ = false;
};

}  // namespace freshet::swarm
