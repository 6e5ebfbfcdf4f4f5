#pragma once

#include <map>
#include <unordered_map>

#include "daemon/swarm/receive/check_queue.hpp"
#include "daemon/swarm/state.hpp"

namespace freshet::swarm {

// Follows each packet from its payload's arrival, through its digest and its check, into the inventory. It
// also bounds how many are claimed and not yet checked, since each of those takes memory.
class Verifier {
 public:
  struct Packet {
    PacketId id{};
    Generation generation{};
    PacketVector vector;
    bool is_drawn = false;
    std::optional<OfferId> deposit;
  };

  // What a batch of verdicts has shown.
  struct Findings {
    std::map<NodeId, Endpoint> polluters;
    std::vector<std::pair<PeerId, OfferId>> deposits;  // Now stored.
  };

  explicit Verifier(State& state);

  void set_budget(std::size_t bytes);
  [[nodiscard]] bool has_room() const {
    return checks_.weight_of(unchecked_, folded_) < max_unchecked_ && decodes_ <= max_decodes_;
  }

  PacketId next_id() { return PacketId{packets_numbered_++}; }
  // False if the packet would add nothing. Otherwise one of the next two must follow.
  bool claim(const Packet& packet);
  void release(Generation generation, PacketId packet);
  void on_payload(PeerId peer, Packet packet, PayloadRef payload, std::optional<bool> digest_matched);

  // Claims it too, if it adds anything.
  void on_group_block(BlockIndex block, PayloadRef payload);

  void on_stored(PacketId packet, bool digest_matched);
  Findings on_checked(std::span<const Checked> results);
  void on_decoded(Generation generation, bool digests_matched);
  void restore(StoredPacket packet);
  // Drops what has come from the node and still waits for its check.
  void reject_waiting(const NodeId& node);

  void start_checks();
  [[nodiscard]] Instant deadline() const { return checks_.deadline(); }

 private:
  struct Arrival {
    PeerId peer;
    NodeId node;
    Endpoint address;  // The sender may have left by the time of its verdict.
    Generation generation;
    std::optional<OfferId> deposit;
    std::optional<std::size_t> source;
    PayloadRef payload;  // Only while its digest is taken.
    bool digest_matched = false;
    bool is_folded = false;
    bool is_from_group = false;  // So it has no peer or node.
  };

  [[nodiscard]] CheckQueue::Priority priority_of(const Arrival& arrival) const;
  void queue_check(PacketId packet, Coefficients vector, PayloadRef payload);
  void apply_verdict(const Checked& result, Findings& findings);
  void credit(PeerId uploader);
  void on_mixable(Generation generation, PeerId from);

  State& state_;
  CheckQueue checks_;
  std::unordered_map<PacketId, Arrival> arrivals_;
  std::size_t max_unchecked_ = 0;
  std::size_t max_decodes_ = 0;
  std::size_t unchecked_ = 0;
  std::size_t folded_ = 0;   // Of those.
  std::size_t storing_ = 0;  // Source blocks that have come, and have yet to meet their digests.
  std::size_t decodes_ = 0;
  std::uint64_t packets_numbered_ = 0;
};

}  // namespace freshet::swarm
