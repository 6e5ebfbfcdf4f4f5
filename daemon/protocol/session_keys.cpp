#include "daemon/protocol/session_keys.hpp"

#include "core/digest/sha256.hpp"

namespace freshet::protocol {

Digest link_proof(const Exporter& exporter, const manifest::Ticket& ticket, Role role) {
  Bytes message{raw(role)};
  append(message, exporter("EXPORTER-freshet-v1-link", {}));
  append(message, ticket.content_id);
  return hmac_sha256(ticket.secret, message);
}

Digest data_token(const Exporter& exporter) { return exporter("EXPORTER-freshet-v1-token", {}); }

RecordHeader::Encoded RecordHeader::encode() const {
  Encoded bytes{};
  store_le(bytes.data(), payload_bytes);
  store_le(&bytes[4], raw(request));
  store_le(&bytes[8], sequence);
  return bytes;
}

RecordHeader RecordHeader::decode(const Encoded& bytes) {
  const RecordHeader header{load_le<std::uint32_t>(bytes.data()), load_le<RequestId>(&bytes[4]),
                            load_le<std::uint64_t>(&bytes[8])};
  validate(header.payload_bytes <= kMaxPayloadBytes, "a record is too long");
  return header;
}

RecordSeal RecordKeys::next_seal(RequestId request, std::size_t payload_bytes) {
  require(payload_bytes <= kMaxPayloadBytes, "a payload fits a record");
  return seal_of({static_cast<std::uint32_t>(payload_bytes), request, next_sequence_++});
}

RecordSeal RecordKeys::seal_of(const RecordHeader& header) {
  if (const std::uint64_t epoch = header.sequence / kRecordsPerEpoch; epoch != epoch_) {
    std::array<std::uint8_t, 9> context{raw(sender_)};
    store_le(&context[1], epoch);
    key_ = exporter_("EXPORTER-freshet-v1-record", context);
    epoch_ = epoch;
  }
  RecordSeal seal{key_, {}, header.encode()};
  store_le(seal.nonce.data(), header.sequence);
  return seal;
}

}  // namespace freshet::protocol
