#include "daemon/multicast/datagram.hpp"

#include "core/digest/sha256.hpp"
#include "daemon/manifest/header.hpp"

namespace freshet::multicast {
namespace {

constexpr std::size_t kSequenceBytes = 6;
constexpr std::size_t kPositionBytes = 10;
static_assert(kSequenceBytes + kPositionBytes + kRecordTagBytes == kDatagramOverheadBytes);
static_assert(manifest::kMaxBlocks <= UINT32_MAX);

// A key seals 2^25 datagrams, which is under the 64 GiB of a data connection's.
constexpr unsigned kEpochBits = 25;
constexpr std::size_t kEthernetMtu = 1500;

Digest derive(std::string_view label, const manifest::Ticket& ticket, const protocol::GroupStream& stream) {
  Bytes message;
  for (const ByteView part : {bytes_of(label), ByteView(ticket.content_id), ByteView(stream.salt)})
    append(message, part);
  message.push_back(stream.slice_words);
  message.push_back(stream.is_v6 ? 6 : 4);
  return hmac_sha256(ticket.secret, message);
}

RecordNonce nonce_of(std::uint64_t sequence) {
  RecordNonce nonce{};
  store_le(nonce.data(), sequence);
  return nonce;
}

}  // namespace

std::size_t slice_words_for(const manifest::Geometry& geometry, std::size_t mtu, bool is_v6) {
  const std::size_t headers = (is_v6 ? 40 : 20) + 8 + kDatagramOverheadBytes;  // IP, UDP and ours.
  return std::min<std::size_t>(geometry.block_words,
                               (std::clamp(mtu, headers, kEthernetMtu) - headers) / kCodedWordBytes);
}

// 239.255.128.0/18 is clear of the addresses that RFC 2365 reserves, and ff12::8000:0/97 is the range that
// RFC 3307 leaves to hosts.
Endpoint group_address(const manifest::Ticket& ticket, const protocol::GroupStream& stream) {
  const Digest bits = derive("freshet-v2-multicast-group", ticket, stream);
  if (!stream.is_v6) {
    const std::array<std::uint8_t, 4> address{239, 255, static_cast<std::uint8_t>(128 + bits[0] % 64),
                                              bits[1]};
    return Endpoint::from_address(address, kPort);
  }
  Endpoint group{{0xff, 0x12}, kPort};
  std::copy_n(bits.begin(), 4, &group.address[12]);
  group.address[12] |= 0x80;
  return group;
}

DatagramCipher::DatagramCipher(const manifest::Ticket& ticket, const protocol::GroupStream& stream)
    : secret_(derive("freshet-v2-multicast-key", ticket, stream)) {}

RecordKey DatagramCipher::key_of(std::uint64_t epoch) const {
  return hmac_sha256(secret_, std::bit_cast<std::array<std::uint8_t, sizeof epoch>>(epoch));
}

void DatagramCipher::seal_onto(Bytes& out, const Datagram& datagram) {
  const auto& [sequence, batch, index, body] = datagram;
  require(sequence >> (8 * kSequenceBytes) == 0, "a sequence number fits its field");
  if (const std::uint64_t epoch = sequence >> kEpochBits; epoch != epoch_) {
    key_ = key_of(epoch);
    epoch_ = epoch;
  }
  const RecordNonce nonce = nonce_of(sequence);
  append(out, ByteView(nonce).first(kSequenceBytes));
  const std::size_t start = out.size();
  out.resize(start + kPositionBytes);
  store_le(&out[start], batch.number);
  store_le(&out[start + 4], static_cast<std::uint32_t>(raw(batch.first)));
  out[start + 8] = static_cast<std::uint8_t>(batch.blocks);
  out[start + 9] = static_cast<std::uint8_t>(index);
  append(out, body);
  out.resize(out.size() + kRecordTagBytes);
  const MutableBytes sealed = MutableBytes(out).subspan(start);
  gcm_seal(key_, nonce, {}, sealed.first(sealed.size() - kRecordTagBytes), sealed);
}

std::optional<Datagram> DatagramCipher::open(MutableBytes bytes) {
  if (bytes.size() < kDatagramOverheadBytes) return std::nullopt;
  std::uint64_t sequence = 0;
  std::memcpy(&sequence, bytes.data(), kSequenceBytes);
  const std::uint64_t epoch = sequence >> kEpochBits;
  const RecordKey key = epoch == epoch_ ? key_ : key_of(epoch);
  const MutableBytes sealed = bytes.subspan(kSequenceBytes);
  const MutableBytes plain = sealed.first(sealed.size() - kRecordTagBytes);
  if (!gcm_open(key, nonce_of(sequence), {}, sealed, plain)) return std::nullopt;
  key_ = key;
  epoch_ = epoch;
  const Batch batch{load_le<std::uint32_t>(plain.data()), BlockIndex{load_le<std::uint32_t>(&plain[4])},
                    plain[8]};
  return Datagram{sequence, batch, plain[9], plain.subspan(kPositionBytes)};
}

void validate_datagram(const Layout& layout, const Datagram& datagram) {
  const auto& [sequence, batch, index, body] = datagram;
  validate(sequence > 0, "a datagram has no sequence number");
  if (batch.blocks == 0) return;
  validate(batch.blocks <= layout.max_batch_blocks() &&
               raw(batch.first) + batch.blocks <= layout.geometry.blocks(),
           "a batch is too long, or past the end");
  if (index < layout.slices_in(batch)) {
    validate(body.size() == layout.bytes_in(index) && index < sequence, "a slice is malformed");
  } else {
    validate(body.size() == layout.repair_bytes() && WordView(body, layout.slice_words).is_canonical(),
             "a repair is malformed");
  }
}

}  // namespace freshet::multicast
