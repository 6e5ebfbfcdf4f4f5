#include "daemon/protocol/session_keys.hpp"

#include "core/digest/sha256.hpp"

namespace freshet::protocol {

Digest link_proof(const Exporter& exporter, const manifest::Ticket& ticket, Role role) {
  Bytes message{raw(role)};
  append(message, exporter("EXPORTER-freshet-v2-link", {}));
  append(message, ticket.content_id);
  return hmac_sha256(ticket.secret, message);
}

ShareTag share_tag(const manifest::Ticket& ticket, const Digest& process_key) {
  Bytes message;
  for (const ByteView part : {bytes_of("freshet-v2-tag"), ByteView(process_key), ByteView(ticket.content_id)})
    append(message, part);
  return load_le<ShareTag>(hmac_sha256(ticket.secret, message).data());
}

SessionId session_id(const Exporter& exporter) {
  return load_le<SessionId>(exporter("EXPORTER-freshet-v2-session", {}).data());
}

DataGreeting DataGreeting::make(const Exporter& exporter, Role sender, std::uint8_t index,
                                bool is_preferred) {
  const std::array context{raw(sender), index, static_cast<std::uint8_t>(is_preferred)};
  return {session_id(exporter), index, is_preferred, exporter("EXPORTER-freshet-v2-token", context)};
}

bool DataGreeting::is_authentic(const Exporter& exporter, Role sender) const {
  return constant_time_equal(encode(), make(exporter, sender, index, is_preferred).encode());
}

DataGreeting::Encoded DataGreeting::encode() const {
  Encoded bytes{};
  std::uint8_t* next = std::ranges::copy(session, std::ranges::copy(kMagic, bytes.data()).out).out;
  *next++ = index;
  *next++ = is_preferred ? 1 : 0;
  std::ranges::copy(token, next);
  return bytes;
}

DataGreeting DataGreeting::decode(const Encoded& bytes) {
  const std::uint8_t* const numbers = &bytes[kMagic.size() + sizeof(SessionId)];
  validate(text_of(bytes).starts_with(kMagic) && numbers[0] < kMaxDataConnections && numbers[1] <= 1,
           "it does not speak Freshet's protocol");
  return {load_le<SessionId>(&bytes[kMagic.size()]), numbers[0], numbers[1] == 1,
          load_le<Digest>(&numbers[2])};
}

RecordHeader::Encoded RecordHeader::encode() const {
  Encoded bytes{};
  store_le(bytes.data(), payload_bytes);
  store_le(&bytes[4], raw(stream));
  store_le(&bytes[8], raw(request));
  return bytes;
}

RecordHeader RecordHeader::decode(const Encoded& bytes) {
  const RecordHeader header{load_le<std::uint32_t>(bytes.data()), load_le<StreamId>(&bytes[4]),
                            load_le<RequestId>(&bytes[8])};
  validate(header.payload_bytes <= kMaxPayloadBytes, "a record is too long");
  validate(load_le<std::uint32_t>(&bytes[12]) == 0, "a record's header is malformed");
  return header;
}

RecordKeys::RecordKeys(const Exporter& exporter, Role sender, std::uint8_t connection_index,
                       std::uint64_t next_sequence)
    : secret_(exporter("EXPORTER-freshet-v2-record", std::array{raw(sender), connection_index})),
      next_sequence_(next_sequence) {}

RecordSeal RecordKeys::next_seal(const RecordHeader& header) {
  require(header.payload_bytes <= kMaxPayloadBytes, "a payload fits a record");
  const std::uint64_t sequence = next_sequence_++;
  if (const std::uint64_t epoch = sequence / kRecordsPerEpoch; epoch != epoch_) {
    std::array<std::uint8_t, sizeof epoch> context{};
    store_le(context.data(), epoch);
    key_ = hmac_sha256(secret_, context);
    epoch_ = epoch;
  }
  RecordSeal seal{key_, {}, header.encode()};
  store_le(seal.nonce.data(), sequence);
  return seal;
}

}  // namespace freshet::protocol
