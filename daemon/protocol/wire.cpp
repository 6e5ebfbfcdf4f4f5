#include "daemon/protocol/wire.hpp"

#include <cmath>

#include "daemon/base/overloaded.hpp"
#include "daemon/base/proto_bytes.hpp"
#include "daemon/protocol/update_codec.hpp"
#include "proto/wire.pb.h"

namespace freshet::protocol {
namespace {

using std::chrono::microseconds;

constexpr double kMillionths = 1e6;
// 35 years, so that sums of such times do not overflow.
constexpr std::uint64_t kMaxMicroseconds = std::uint64_t{1} << 50;

std::uint16_t to_port(std::uint32_t number) {
  validate(number <= 0xffff, "a port is out of range");
  return static_cast<std::uint16_t>(number);
}

Endpoint to_endpoint(const std::string& address, std::uint32_t port) {
  return {to_array<16>(bytes_of(address), "an address has the wrong length"), to_port(port)};
}

NodeId to_node(const std::string& bytes) {
  return {to_array<32>(bytes_of(bytes), "a node ID has the wrong length")};
}

std::string to_host(const std::string& name) {
  validate(is_zone_name(name), "a host name is malformed");
  return name;
}

void write(const PeerList& peers, proto::PeerList& wire) {
  for (const auto& [name, endpoint, zone] : peers) {
    proto::PeerList::Peer& entry = *wire.add_peers();
    entry.set_node(proto_field(name.node.bytes));
    entry.set_instance(name.instance);
    entry.set_address(proto_field(endpoint.address));
    entry.set_port(endpoint.port);
    entry.set_zone(raw(zone));
  }
}

PeerList read(const proto::PeerList& wire) {
  validate(static_cast<std::size_t>(wire.peers_size()) <= kMaxListedPeers, "a list of peers is too long");
  PeerList peers;
  for (const proto::PeerList::Peer& peer : wire.peers()) {
    peers.push_back({{to_node(peer.node()), peer.instance()},
                     to_endpoint(peer.address(), peer.port()),
                     ZoneId{peer.zone()}});
  }
  return peers;
}

void write(const ProgressReport& report, proto::ProgressReport& wire) {
  for (const auto& [node, address, blocks, host, rollout, multicast_loss] : report) {
    proto::ProgressReport::Peer& entry = *wire.add_peers();
    entry.set_node(proto_field(node.bytes));
    entry.set_address(proto_field(address.address));
    entry.set_port(address.port);
    entry.set_blocks(blocks);
    entry.set_host(host);
    if (multicast_loss)
      entry.set_multicast_loss(static_cast<std::uint32_t>(std::lround(*multicast_loss * kMillionths)));
    if (!rollout) continue;
    proto::ProgressReport::Rollout& state = *entry.mutable_rollout();
    state.set_release(rollout->release);
    state.set_content(rollout->content);
    state.set_bytes(rollout->bytes);
    state.set_total_bytes(rollout->total_bytes);
    state.set_problem(rollout->problem.substr(0, kMaxProblemBytes));
  }
}

ProgressReport read(const proto::ProgressReport& wire) {
  validate(static_cast<std::size_t>(wire.peers_size()) <= kMaxReportedPeers, "a report is too long");
  ProgressReport report;
  for (const proto::ProgressReport::Peer& peer : wire.peers()) {
    report.push_back({to_node(peer.node()), to_endpoint(peer.address(), peer.port()), peer.blocks(),
                      to_host(peer.host())});
    if (peer.has_multicast_loss())
      report.back().multicast_loss = std::min(peer.multicast_loss() / kMillionths, 1.0);
    if (!peer.has_rollout()) continue;
    const proto::ProgressReport::Rollout& state = peer.rollout();
    validate(state.problem().size() <= kMaxProblemBytes, "a report is too long");
    report.back().rollout = {state.release(), state.content(), state.bytes(), state.total_bytes(),
                             state.problem()};
  }
  return report;
}

ChangedFiles read(const proto::ChangedFiles& wire) {
  validate(static_cast<std::size_t>(wire.entries_size()) <= kMaxChangedFiles,
           "a list of changed files is too long");
  return {{wire.entries().begin(), wire.entries().end()}};
}

void write(const GroupInvite& invite, proto::GroupInvite& wire) {
  wire.set_salt(proto_field(invite.stream.salt));
  wire.set_slice_words(invite.stream.slice_words);
  wire.set_is_v6(invite.stream.is_v6);
  wire.set_is_sender(invite.is_sender);
  wire.set_is_full(invite.is_full);
}

GroupInvite read(const proto::GroupInvite& wire) {
  validate(wire.slice_words() <= UINT8_MAX, "a slice is too long");
  return {{to_array<sizeof(GroupSalt)>(bytes_of(wire.salt()), "a salt has the wrong length"),
           static_cast<std::uint8_t>(wire.slice_words()), wire.is_v6()},
          wire.is_sender(),
          wire.is_full()};
}

void write(const GroupReport& report, proto::GroupReport& wire) {
  wire.set_is_listening(report.is_listening);
  wire.set_highest_sequence(report.highest_sequence);
  wire.set_received(report.received);
  wire.set_arrival_microseconds(report.arrival / microseconds(1));
  wire.set_age_microseconds(
      static_cast<std::uint32_t>(std::min<std::int64_t>(report.age / microseconds(1), UINT32_MAX)));
  for (const auto& [batch, repairs] : report.needs) {
    wire.add_needs(batch);
    wire.add_needs(repairs);
  }
}

GroupReport read(const proto::GroupReport& wire) {
  validate(wire.needs_size() % 2 == 0 && static_cast<std::size_t>(wire.needs_size()) <= 2 * kMaxRepairNeeds &&
               wire.arrival_microseconds() <= kMaxMicroseconds,
           "a listener's report is malformed");
  GroupReport report{wire.is_listening(), wire.highest_sequence(), wire.received(),
                     microseconds(wire.arrival_microseconds()), microseconds(wire.age_microseconds())};
  for (int i = 0; i < wire.needs_size(); i += 2) report.needs.push_back({wire.needs(i), wire.needs(i + 1)});
  return report;
}

void write(const Part& part, proto::Part& wire) {
  wire.set_index(part.index);
  wire.set_body(proto_field(part.body));
  wire.set_proof(proto_field(part.proof));
}

void write(const Hello& hello, proto::Hello& wire) {
  wire.set_version(hello.version);
  wire.set_instance(hello.instance);
  wire.set_listen_port(hello.listen_port);
  wire.set_zone(hello.zone);
  wire.set_host(hello.host);
  wire.set_modulus(proto_field(hello.modulus));
  wire.set_exponent(proto_field(hello.exponent));
  if (hello.advertised) {
    wire.set_advertised_address(proto_field(hello.advertised->address));
    wire.set_advertised_port(hello.advertised->port);
  }
  for (const Endpoint& endpoint : hello.other_addresses) {
    proto::Address& entry = *wire.add_other_addresses();
    entry.set_address(proto_field(endpoint.address));
    entry.set_port(endpoint.port);
  }
}

Hello read(const proto::Hello& wire) {
  validate(wire.version() >= 1, "the greeting names no version");
  Hello hello{wire.version(), wire.instance(), to_port(wire.listen_port())};
  if (!wire.advertised_address().empty())
    hello.advertised = to_endpoint(wire.advertised_address(), wire.advertised_port());
  validate(is_zone_name(wire.zone()), "the name of its zone is malformed");
  hello.zone = wire.zone();
  hello.host = to_host(wire.host());
  hello.modulus = field_bytes(wire.modulus());
  hello.exponent = field_bytes(wire.exponent());
  validate(static_cast<std::size_t>(wire.other_addresses_size()) <= kMaxOtherAddresses,
           "the greeting has too many addresses");
  for (const proto::Address& other : wire.other_addresses())
    hello.other_addresses.push_back(to_endpoint(other.address(), other.port()));
  return hello;
}

proto::StreamProof& write(StreamId stream, const Digest& proof, proto::StreamProof& wire) {
  wire.set_stream(raw(stream));
  wire.set_proof(proto_field(proof));
  return wire;
}

Digest proof_in(const proto::StreamProof& wire) {
  return to_array<sizeof(Digest)>(bytes_of(wire.proof()), "a proof has the wrong length");
}

}  // namespace

Bytes encode_signal(const Signal& signal) {
  proto::Signal wire;
  std::visit(
      Overloaded{
          [](std::monostate) {}, [&](const Hello& hello) { write(hello, *wire.mutable_hello()); },
          [&](const OpenStream& open) {
            write(open.stream, open.proof, *wire.mutable_open()).set_tag(proto_field(open.tag));
          },
          [&](const AcceptStream& accept) { write(accept.stream, accept.proof, *wire.mutable_accept()); },
          [&](CloseStream close) { wire.set_close(raw(close.stream)); }},
      signal);
  return serialize(wire);
}

Signal decode_signal(ByteView bytes) {
  const auto wire = parse<proto::Signal>(bytes, "a message cannot be read");
  switch (wire.body_case()) {
    case proto::Signal::kHello:
      return read(wire.hello());
    case proto::Signal::kOpen:
      return OpenStream{
          StreamId{wire.open().stream()}, proof_in(wire.open()),
          to_array<sizeof(ShareTag)>(bytes_of(wire.open().tag()), "a tag has the wrong length")};
    case proto::Signal::kAccept:
      return AcceptStream{StreamId{wire.accept().stream()}, proof_in(wire.accept())};
    case proto::Signal::kClose:
      return CloseStream{StreamId{wire.close()}};
    case proto::Signal::BODY_NOT_SET:
      break;
  }
  return {};
}

Bytes encode_control(const Control& message) {
  proto::Control wire;
  std::visit(Overloaded{[](std::monostate) {},
                        [&](const Update& update) { write_update(update, *wire.mutable_update()); },
                        [&](PartsHeld held) { wire.set_parts_held(held.count); },
                        [&](PartRequest request) { wire.set_part_request(request.index); },
                        [&](const Part& part) { write(part, *wire.mutable_part()); },
                        [&](PeerRequest) { wire.mutable_peer_request(); },
                        [&](const PeerList& peers) { write(peers, *wire.mutable_peer_list()); },
                        [&](WatchRequest request) { wire.mutable_watch_request()->set_hops(request.hops); },
                        [&](const FleetMessage& news) { wire.set_fleet(proto_field(news.bytes)); },
                        [&](const SignedRelease& release) { wire.set_release(proto_field(release.bytes)); },
                        [&](const ProgressReport& report) { write(report, *wire.mutable_progress_report()); },
                        [&](const GroupInvite& invite) { write(invite, *wire.mutable_group_invite()); },
                        [&](const GroupReport& report) { write(report, *wire.mutable_group_report()); },
                        [&](const ChangedFiles& files) {
                          wire.mutable_changed_files()->mutable_entries()->Add(files.entries.begin(),
                                                                               files.entries.end());
                        }},
             message);
  return serialize(wire);
}

Control decode_control(ByteView bytes) {
  const auto wire = parse<proto::Control>(bytes, "a message cannot be read");
  switch (wire.body_case()) {
    case proto::Control::kUpdate:
      return read_update(wire.update());
    case proto::Control::kPartsHeld:
      return PartsHeld{wire.parts_held()};
    case proto::Control::kPartRequest:
      return PartRequest{wire.part_request()};
    case proto::Control::kPart:
      return Part{wire.part().index(), field_bytes(wire.part().body()), field_bytes(wire.part().proof())};
    case proto::Control::kPeerRequest:
      return PeerRequest{};
    case proto::Control::kPeerList:
      return read(wire.peer_list());
    case proto::Control::kChangedFiles:
      return read(wire.changed_files());
    case proto::Control::kWatchRequest:
      return WatchRequest{wire.watch_request().hops()};
    case proto::Control::kFleet:
      return FleetMessage{field_bytes(wire.fleet())};
    case proto::Control::kRelease:
      return SignedRelease{field_bytes(wire.release())};
    case proto::Control::kProgressReport:
      return read(wire.progress_report());
    case proto::Control::kGroupInvite:
      return read(wire.group_invite());
    case proto::Control::kGroupReport:
      return read(wire.group_report());
    case proto::Control::BODY_NOT_SET:
      break;
  }
  return {};
}

}  // namespace freshet::protocol
