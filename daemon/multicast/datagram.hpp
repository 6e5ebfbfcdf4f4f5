// The bytes that go to a group. docs/protocol.md gives the format.
#pragma once

#include "core/cipher/record_cipher.hpp"
#include "daemon/manifest/link.hpp"
#include "daemon/multicast/layout.hpp"
#include "daemon/protocol/wire.hpp"

namespace freshet::multicast {

inline constexpr std::uint16_t kPort = 7442;
inline constexpr std::size_t kDatagramOverheadBytes = 32;

struct Datagram {
  std::uint64_t sequence = 0;  // From 1, and below 2^48. It is the nonce.
  Batch batch;                 // Without blocks it is a probe, which only shows that the group is heard.
  std::size_t index = 0;       // A slice, or from the batch's number of slices on, a repair.
  ByteView body;
};

// The longest slices whose repairs fit one packet. Jumbo frames are not used, since a receiver may lack them.
std::size_t slice_words_for(const manifest::Geometry& geometry, std::size_t mtu, bool is_v6);

// Of local scope, whatever the stream says.
Endpoint group_address(const manifest::Ticket& ticket, const protocol::GroupStream& stream);

// Seals and opens the datagrams of one stream. Not thread-safe.
class DatagramCipher {
 public:
  DatagramCipher(const manifest::Ticket& ticket, const protocol::GroupStream& stream);

  // No sequence number may be sealed twice.
  void seal_onto(Bytes& out, const Datagram& datagram);
  // In place. Empty unless a holder of the link sealed it.
  std::optional<Datagram> open(MutableBytes bytes);

 private:
  [[nodiscard]] RecordKey key_of(std::uint64_t epoch) const;

  Digest secret_;
  std::uint64_t epoch_ = 0;
  RecordKey key_ = key_of(epoch_);
};

// Throws InvalidData for what no honest sender seals.
void validate_datagram(const Layout& layout, const Datagram& datagram);

}  // namespace freshet::multicast
