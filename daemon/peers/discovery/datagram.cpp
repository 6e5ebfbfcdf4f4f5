#include "daemon/peers/discovery/datagram.hpp"

#include "core/digest/sha256.hpp"
#include "daemon/base/proto_bytes.hpp"
#include "proto/discovery.pb.h"

namespace freshet::discovery {
namespace {

constexpr std::string_view kMagic = "FRSH";
constexpr std::uint32_t kVersion = 1;

using Mac = std::array<std::uint8_t, 16>;

Mac short_hmac(const manifest::Secret& secret, std::string_view label,
               std::initializer_list<ByteView> parts) {
  Bytes message(label.begin(), label.end());
  for (const ByteView part : parts) append(message, part);
  return load_le<Mac>(hmac_sha256(secret, message).data());
}

// It covers the address even where that is the datagram's source, or a copy sent from elsewhere would hold.
Mac mac_of(const manifest::Secret& secret, const Sender& sender, const Entry& entry) {
  const auto& [name, endpoint, zone] = sender.peer;
  std::array<std::uint8_t, 12> numbers{raw(entry.kind), static_cast<std::uint8_t>(sender.is_advertised)};
  store_le(&numbers[2], endpoint.port);
  store_le(&numbers[4], name.instance);
  std::array<std::uint8_t, sizeof zone> zone_bytes{};
  store_le(zone_bytes.data(), raw(zone));
  const ByteView zone_if_any = ByteView(zone_bytes).first(raw(zone) == 0 ? 0 : sizeof zone);
  return short_hmac(secret, "freshet-discovery-v1-mac",
                    {entry.tag, numbers, name.node.bytes, endpoint.address, zone_if_any});
}

Bytes encode_datagram(const Sender& sender, std::span<const Entry> entries, const SecretOf& secret_of) {
  proto::Beacon wire;
  wire.set_version(kVersion);
  wire.set_node(proto_field(sender.peer.name.node.bytes));
  wire.set_instance(sender.peer.name.instance);
  wire.set_port(sender.peer.endpoint.port);
  wire.set_zone(raw(sender.peer.zone));
  if (sender.is_advertised) wire.set_advertised(proto_field(sender.peer.endpoint.address));
  for (const Entry& entry : entries) {
    const manifest::Secret* secret = secret_of(entry.tag);
    require(secret != nullptr, "only our own shares are announced");
    proto::BeaconEntry& added = *wire.add_entries();
    added.set_kind(static_cast<proto::BeaconEntry::Kind>(entry.kind));
    added.set_tag(proto_field(entry.tag));
    added.set_mac(proto_field(mac_of(*secret, sender, entry)));
  }
  Bytes bytes(kMagic.begin(), kMagic.end());
  append(bytes, serialize(wire));
  require(bytes.size() <= kMaxDatagramBytes, "a datagram's entries fit it");
  return bytes;
}

Sender read_sender(const proto::Beacon& wire, Endpoint endpoint) {
  validate(wire.port() <= 0xffff, "a port is out of range");
  const bool is_advertised = !wire.advertised().empty();
  if (is_advertised)
    endpoint = {to_array<16>(bytes_of(wire.advertised()), "an address has the wrong length")};
  endpoint.port = static_cast<std::uint16_t>(wire.port());
  validate(may_advertise(endpoint) || (endpoint.is_link_local() && endpoint.zone != 0 && endpoint.port != 0),
           "the sender's address cannot be dialled");
  const NodeId node{to_array<32>(bytes_of(wire.node()), "a node ID has the wrong length")};
  return {{{node, wire.instance()}, endpoint, protocol::ZoneId{wire.zone()}}, is_advertised};
}

}  // namespace

Tag tag_of(const manifest::Ticket& ticket) {
  return short_hmac(ticket.secret, "freshet-discovery-v1-tag", {ticket.content_id});
}

bool may_advertise(const Endpoint& endpoint) { return endpoint.is_shareable() && !endpoint.is_loopback(); }

std::vector<Bytes> encode_datagrams(const Sender& sender, std::span<const Entry> entries,
                                    const SecretOf& secret_of) {
  std::vector<Bytes> datagrams;
  for (std::size_t first = 0; first < entries.size(); first += kMaxEntries) {
    const std::size_t count = std::min(kMaxEntries, entries.size() - first);
    datagrams.push_back(encode_datagram(sender, entries.subspan(first, count), secret_of));
  }
  return datagrams;
}

Heard decode_datagram(ByteView bytes, const Endpoint& source, const SecretOf& secret_of) {
  validate(bytes.size() <= kMaxDatagramBytes, "it is too long");
  validate(text_of(bytes).starts_with(kMagic), "it is not Freshet's");
  const auto wire = parse<proto::Beacon>(bytes.subspan(kMagic.size()), "it cannot be read");
  validate(wire.version() == kVersion, "it is of another version");
  validate(static_cast<std::size_t>(wire.entries_size()) <= kMaxEntries, "it has too many entries");

  const Sender sender = read_sender(wire, source);
  Heard heard{sender.peer};
  for (const proto::BeaconEntry& item : wire.entries()) {
    if (item.kind() < proto::BeaconEntry::QUERY || item.kind() > proto::BeaconEntry::SERVING) continue;
    const Entry entry{to_array<16>(bytes_of(item.tag()), "a tag has the wrong length"),
                      static_cast<Kind>(item.kind())};
    const Mac mac = to_array<16>(bytes_of(item.mac()), "a MAC has the wrong length");
    const manifest::Secret* secret = secret_of(entry.tag);
    if (secret != nullptr && constant_time_equal(mac, mac_of(*secret, sender, entry)))
      heard.entries.push_back(entry);
  }
  return heard;
}

}  // namespace freshet::discovery
