// Everything that is derived from a TLS session: the proof of the link, the data connections' greetings, and
// the keys and nonces of their records.
#pragma once

#include <functional>

#include "core/cipher/record_cipher.hpp"
#include "core/coding/words.hpp"
#include "daemon/base/ids.hpp"
#include "daemon/manifest/link.hpp"
#include "daemon/protocol/wire.hpp"

namespace freshet::protocol {

enum class Role : std::uint8_t { kDialer = 0, kListener = 1 };

inline Role opposite(Role role) { return role == Role::kDialer ? Role::kListener : Role::kDialer; }

// The TLS exporter (RFC 8446, section 7.5), for 32 bytes.
using Exporter = std::function<Digest(std::string_view label, ByteView context)>;

// Shows that `role` knows the ticket. It is worthless in any other session, or sent back the other way.
Digest link_proof(const Exporter& exporter, const manifest::Ticket& ticket, Role role);

// Names a share to the process that has this key, which can so look it up without trying each of its own.
ShareTag share_tag(const manifest::Ticket& ticket, const Digest& process_key);

// The same at both ends. It travels in the clear, and grants nothing.
using SessionId = std::array<std::uint8_t, 16>;
SessionId session_id(const Exporter& exporter);

inline constexpr std::size_t kMaxDataConnections = 32;

// The first bytes of a data connection, in each direction. Its token shows that the sender is in the session.
struct DataGreeting {
  static constexpr std::string_view kMagic = "FRESHET2";

  SessionId session{};
  std::uint8_t index = 0;     // Each is used once in a session.
  bool is_preferred = false;  // The sender's user has named this path.
  Digest token{};

  static DataGreeting make(const Exporter& exporter, Role sender, std::uint8_t index, bool is_preferred);
  [[nodiscard]] bool is_authentic(const Exporter& exporter, Role sender) const;

  using Encoded = std::array<std::uint8_t, kMagic.size() + sizeof(SessionId) + 2 + sizeof(Digest)>;
  [[nodiscard]] Encoded encode() const;
  static DataGreeting decode(const Encoded& bytes);  // Throws InvalidData.
};

inline constexpr std::size_t kMaxPayloadBytes = kMaxBlockWords * kCodedWordBytes;
inline constexpr std::uint64_t kRecordsPerEpoch = (std::uint64_t{64} << 30) / kMaxPayloadBytes;

struct RecordHeader {
  std::uint32_t payload_bytes = 0;
  StreamId stream{};
  RequestId request{};

  using Encoded = std::array<std::uint8_t, kRecordHeaderBytes>;
  [[nodiscard]] Encoded encode() const;
  static RecordHeader decode(const Encoded& bytes);  // Throws InvalidData.
};

// The keys of one direction of one data connection. Both ends count its records, so one that is dropped,
// repeated or moved does not open.
class RecordKeys {
 public:
  RecordKeys(const Exporter& exporter, Role sender, std::uint8_t connection_index,
             std::uint64_t next_sequence = 0);

  // Each call uses up a sequence number, and so a nonce.
  RecordSeal next_seal(const RecordHeader& header);

 private:
  Digest secret_;
  std::uint64_t next_sequence_;
  std::optional<std::uint64_t> epoch_;
  RecordKey key_{};
};

}  // namespace freshet::protocol
