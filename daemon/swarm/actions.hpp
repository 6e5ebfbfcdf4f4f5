// What the engine asks of whoever drives it, and the results that it gets back.
#pragma once

#include <optional>
#include <string>

#include "core/hash/batch_check.hpp"
#include "daemon/base/address.hpp"
#include "daemon/base/block_mask.hpp"
#include "daemon/base/checked_payload.hpp"
#include "daemon/protocol/messages.hpp"
#include "daemon/protocol/zone.hpp"

namespace freshet::swarm {

using protocol::Holding;
using protocol::kMaxOpenRequests;
using protocol::Offer;
using protocol::OfferedVector;
using protocol::PeerState;
using protocol::Request;
using protocol::Run;
using protocol::SourceBlock;
using protocol::Update;
using protocol::ZoneId;

// Follows an incoming packet from its request to its verdict.
enum class PacketId : std::uint64_t {};

// Some source blocks of a generation, in rising order, and then some coded packets.
struct Ingredients {
  Generation generation{};
  BlockMask sources;
  std::vector<CheckedRef> coded;

  friend bool operator==(const Ingredients&, const Ingredients&) = default;
};

struct EncodePlan {
  Ingredients ingredients;
  Coefficients weights;  // One an ingredient; none for a source block that goes as it is.

  [[nodiscard]] bool is_coded() const { return !weights.empty(); }
};

struct Send {
  PeerId peer;
  Update update;
};

// Make the packet and send it; then call on_transmitted or on_unreadable.
struct Transmit {
  PeerId peer;
  RequestId request;
  EncodePlan plan;
};

// Store the block if it matches its digest; then call on_stored.
struct VerifyAndStore {
  PacketId packet;
  BlockIndex block;
  PayloadRef payload;
};

// Run the homomorphic check; then call on_checked with one Checked a packet.
struct Check {
  struct Packet {
    PacketId id;
    std::uint64_t sender;
    BlockIndex first_block;  // Which `vector` starts at. A source block has the vector (1).
    Coefficients vector;
    bool is_coded;
    PayloadRef payload;       // Null for a source block that the driver has folded into its running check.
    bool is_deposit = false;  // To be kept where a sync makes it last.
  };
  std::vector<Packet> packets;
};

struct Checked {
  PacketId id;
  Verdict verdict;
  CheckedRef kept;  // For a good coded packet.
};

// Recover the other blocks, and store them if all match their digests; then call on_decoded.
struct Decode {
  Ingredients ingredients;
  Matrix vectors;  // One row an ingredient.
};

// The engine has already forgotten the node's connections; close them.
struct Ban {
  NodeId node;
  Endpoint address;    // Where it was seen. What it advertises could be an innocent host's.
  std::string reason;  // To follow "it".
};

// The digest and the hash of this block disagree. The fetch cannot finish, and no peer is to blame.
struct Fault {
  BlockIndex block;
};

// Make all that is stored outlast a crash; then call on_synced.
struct Sync {};

// Every block is stored and checked.
struct Finish {};

using Action = std::variant<Send, Transmit, VerifyAndStore, Check, Decode, Ban, Fault, Sync, Finish>;

}  // namespace freshet::swarm
