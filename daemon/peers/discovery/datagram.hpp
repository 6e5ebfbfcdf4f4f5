// Discovery's datagrams, to and from their bytes.
#pragma once

#include <functional>

#include "daemon/manifest/link.hpp"
#include "daemon/peers/discovery/entry.hpp"
#include "daemon/protocol/wire.hpp"

namespace freshet::discovery {

inline constexpr std::size_t kMaxDatagramBytes = 1200;  // Within IPv6's least MTU, so never fragmented.
inline constexpr std::size_t kMaxEntries = 28;

Tag tag_of(const manifest::Ticket& ticket);

// Whether other machines could dial it.
bool may_advertise(const Endpoint& endpoint);

struct Sender {
  protocol::ListedPeer peer;
  bool is_advertised = false;  // If not, the datagram must leave from the peer's address.
};

// Null for a share that this node does not have.
using SecretOf = std::function<const manifest::Secret*(const Tag&)>;

// As few datagrams as hold the entries.
std::vector<Bytes> encode_datagrams(const Sender& sender, std::span<const Entry> entries,
                                    const SecretOf& secret_of);

struct Heard {
  protocol::ListedPeer peer;
  std::vector<Entry> entries;  // Only those of our shares whose MACs hold.
};

// Throws InvalidData.
Heard decode_datagram(ByteView bytes, const Endpoint& source, const SecretOf& secret_of);

}  // namespace freshet::discovery
