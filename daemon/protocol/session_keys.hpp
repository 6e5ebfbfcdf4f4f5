// Everything that is derived from a TLS session: the proof of the link, the data connection's token, and
// the keys and nonces of its records.
#pragma once

#include <functional>

#include "core/cipher/record_cipher.hpp"
#include "core/coding/words.hpp"
#include "daemon/base/ids.hpp"
#include "daemon/manifest/link.hpp"

namespace freshet::protocol {

enum class Role : std::uint8_t { kDialer = 0, kListener = 1 };

inline Role opposite(Role role) { return role == Role::kDialer ? Role::kListener : Role::kDialer; }

// The TLS exporter (RFC 8446, section 7.5), for 32 bytes.
using Exporter = std::function<Digest(std::string_view label, ByteView context)>;

// Shows that `role` knows the ticket. It is worthless in any other session, or sent back the other way.
Digest link_proof(const Exporter& exporter, const manifest::Ticket& ticket, Role role);

// Opens the session's one data connection. It travels in the clear and grants nothing else.
Digest data_token(const Exporter& exporter);

inline constexpr std::size_t kMaxPayloadBytes = kMaxBlockWords * kCodedWordBytes;
inline constexpr std::uint64_t kRecordsPerEpoch = (std::uint64_t{64} << 30) / kMaxPayloadBytes;

struct RecordHeader {
  std::uint32_t payload_bytes = 0;
  RequestId request{};
  std::uint64_t sequence = 0;  // Explicit, so that records may be sealed in parallel and leave in any order.

  using Encoded = std::array<std::uint8_t, kRecordHeaderBytes>;
  [[nodiscard]] Encoded encode() const;
  static RecordHeader decode(const Encoded& bytes);  // Throws InvalidData.
};

// The keys of one direction.
class RecordKeys {
 public:
  RecordKeys(Exporter exporter, Role sender) : exporter_(std::move(exporter)), sender_(sender) {}

  // For the sender: each call uses up a sequence number, and so a nonce.
  RecordSeal next_seal(RequestId request, std::size_t payload_bytes);
  // For the receiver.
  RecordSeal seal_of(const RecordHeader& header);

 private:
  Exporter exporter_;
  Role sender_;
  std::uint64_t next_sequence_ = 0;
  std::optional<std::uint64_t> epoch_;
  RecordKey key_{};
};

}  // namespace freshet::protocol
