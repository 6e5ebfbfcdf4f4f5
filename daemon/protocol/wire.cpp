#include "daemon/protocol/wire.hpp"

#include "daemon/base/overloaded.hpp"
#include "daemon/base/proto_bytes.hpp"
#include "proto/wire.pb.h"

namespace freshet::protocol {
namespace {

constexpr std::size_t kMaxListItems = 8192;

// Recoded coefficients grow by about four bytes a hop, so most vectors need far less than 32 each.
std::string pack(const Coefficients& vector) {
  std::size_t width = 1;
  for (const Scalar& value : vector) width = std::max<std::size_t>(width, ceil_div(value.bit_width(), 8));
  Bytes bytes(1 + width * vector.size());
  bytes[0] = static_cast<std::uint8_t>(width);
  for (std::size_t i = 0; i < vector.size(); ++i) vector[i].to_bytes(&bytes[1 + i * width], width);
  return proto_field(bytes);
}

Coefficients unpack_vector(ByteView bytes) {
  const std::size_t width = bytes.empty() ? 0 : bytes[0];
  validate(width >= 1 && width <= kCodedWordBytes && (bytes.size() - 1) % width == 0 &&
               (bytes.size() - 1) / width <= kMaxGenerationBlocks,
           "a vector is malformed");
  Coefficients vector;
  vector.reserve(bytes.size() / width);
  for (std::size_t at = 1; at < bytes.size(); at += width)
    vector.push_back(Scalar::from_bytes(&bytes[at], width));
  return vector;
}

std::string pack(BlockMask mask) {
  std::string bytes;
  for (; mask.any(); mask >>= 8) bytes += static_cast<char>((mask & BlockMask(0xff)).to_ulong());
  return bytes;
}

BlockMask unpack_mask(ByteView bytes) {
  validate(bytes.size() <= kMaxGenerationBlocks / 8, "a mask of blocks is too long");
  BlockMask mask;
  for (std::size_t i = 0; i < bytes.size(); ++i) mask |= BlockMask(bytes[i]) << (8 * i);
  return mask;
}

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

void write(const Offer& offer, proto::Offer& wire) {
  wire.set_id(raw(offer.id));
  wire.set_generation(raw(offer.generation));
  wire.set_kind(static_cast<proto::Offer::Kind>(offer.kind));
  std::visit(Overloaded{[&](SourceBlock block) { wire.set_source_block(block.within); },
                        [&](const VectorSeed& seed) { wire.set_seed(proto_field(seed)); },
                        [&](const Coefficients& vector) { wire.set_coefficients(pack(vector)); }},
             offer.vector);
}

OfferedVector read_vector(const proto::Offer& wire) {
  if (wire.has_source_block()) return SourceBlock{wire.source_block()};
  if (wire.has_seed())
    return to_array<sizeof(VectorSeed)>(bytes_of(wire.seed()), "a seed has the wrong length");
  return unpack_vector(bytes_of(wire.coefficients()));
}

OfferKind read_kind(const proto::Offer& wire) {
  return proto::Offer::Kind_IsValid(wire.kind()) ? static_cast<OfferKind>(wire.kind()) : OfferKind::kPlain;
}

using Numbers = google::protobuf::RepeatedField<std::uint32_t>;

void write(const std::vector<Run>& runs, Numbers& wire) {
  for (const Run& run : runs) {
    wire.Add(raw(run.first));
    wire.Add(run.count);
  }
}

std::vector<Run> read_runs(const Numbers& wire) {
  validate(wire.size() % 2 == 0, "a run of generations has no length");
  std::vector<Run> runs;
  for (int i = 0; i < wire.size(); i += 2) runs.push_back({Generation{wire[i]}, wire[i + 1]});
  return runs;
}

void write(const Update& update, proto::Update& wire) {
  for (const auto [id, accepted] : update.answers)
    wire.add_answers(std::uint64_t{raw(id)} * 2 + (accepted ? 1 : 0));
  for (const OfferId id : update.retractions) wire.add_retractions(raw(id));
  for (const Claim& claim : update.claims) {
    proto::Claim& entry = *wire.add_claims();
    entry.set_generation(raw(claim.generation));
    entry.set_rank(claim.rank);
    entry.set_sources(pack(claim.sources));
    entry.set_sources_only(claim.sources_only);
    entry.set_reopened(claim.reopened);
    entry.set_awaited(claim.awaited);
    entry.set_awaited_sources(pack(claim.awaited_sources));
  }
  write(update.full_runs, *wire.mutable_full_runs());
  write(update.stored_runs, *wire.mutable_stored_runs());
  for (const OfferId id : update.stored_offers) wire.add_stored_offers(raw(id));
  wire.mutable_thanks()->Add(update.thanks.begin(), update.thanks.end());
  wire.set_wants_confirmations(update.wants_confirmations);
  wire.set_ready_generations(update.ready_generations);
  wire.set_complete(update.complete);
  wire.set_reopen_all(update.reopen_all);
  wire.set_receipts(update.receipts);
  wire.set_upload_milliseconds(static_cast<std::uint32_t>(update.upload_time.count()));
  for (const Offer& offer : update.offers) write(offer, *wire.add_offers());
}

Update read(const proto::Update& wire) {
  for (const int count :
       {wire.answers_size(), wire.retractions_size(), wire.offers_size(), wire.stored_offers_size()}) {
    validate(static_cast<std::size_t>(count) <= kMaxOpenOffers, "an update names too many offers");
  }
  validate(static_cast<std::size_t>(wire.claims_size()) + wire.full_runs_size() + wire.stored_runs_size() <=
               kMaxListItems,
           "an update has too many claims");
  Update update{
      .ready_generations = wire.ready_generations(),
      .complete = wire.complete(),
      .reopen_all = wire.reopen_all(),
      .receipts = wire.receipts(),
      .upload_time = std::min(std::chrono::milliseconds(wire.upload_milliseconds()), kMaxUploadTime)};
  for (const std::uint64_t answer : wire.answers()) {
    validate(answer >> 33 == 0, "an answer is to no open offer");
    update.answers.push_back({OfferId{static_cast<std::uint32_t>(answer / 2)}, answer % 2 == 1});
  }
  for (const std::uint32_t id : wire.retractions()) update.retractions.push_back(OfferId{id});
  for (const proto::Claim& claim : wire.claims()) {
    update.claims.push_back({Generation{claim.generation()}, claim.rank(),
                             unpack_mask(bytes_of(claim.sources())), claim.sources_only(), claim.reopened(),
                             claim.awaited(), unpack_mask(bytes_of(claim.awaited_sources()))});
  }
  update.full_runs = read_runs(wire.full_runs());
  update.stored_runs = read_runs(wire.stored_runs());
  for (const std::uint32_t id : wire.stored_offers()) update.stored_offers.push_back(OfferId{id});
  validate(static_cast<std::size_t>(wire.thanks_size()) <= kMaxThanks, "an update thanks too many");
  update.thanks.assign(wire.thanks().begin(), wire.thanks().end());
  update.wants_confirmations = wire.wants_confirmations();
  for (const proto::Offer& offer : wire.offers()) {
    update.offers.push_back(
        {OfferId{offer.id()}, Generation{offer.generation()}, read_vector(offer), read_kind(offer)});
  }
  return update;
}

void write(const PeerList& peers, proto::PeerList& wire) {
  for (const auto& [name, endpoint] : peers) {
    proto::PeerList::Peer& entry = *wire.add_peers();
    entry.set_node(proto_field(name.node.bytes));
    entry.set_instance(name.instance);
    entry.set_address(proto_field(endpoint.address));
    entry.set_port(endpoint.port);
  }
}

PeerList read(const proto::PeerList& wire) {
  validate(static_cast<std::size_t>(wire.peers_size()) <= kMaxListedPeers, "a list of peers is too long");
  PeerList peers;
  for (const proto::PeerList::Peer& peer : wire.peers()) {
    peers.push_back({{to_node(peer.node()), peer.instance()}, to_endpoint(peer.address(), peer.port())});
  }
  return peers;
}

void write(const ProgressReport& report, proto::ProgressReport& wire) {
  for (const auto& [node, address, blocks] : report) {
    proto::ProgressReport::Peer& entry = *wire.add_peers();
    entry.set_node(proto_field(node.bytes));
    entry.set_address(proto_field(address.address));
    entry.set_port(address.port);
    entry.set_blocks(blocks);
  }
}

ProgressReport read(const proto::ProgressReport& wire) {
  validate(static_cast<std::size_t>(wire.peers_size()) <= kMaxListedPeers, "a list of peers is too long");
  ProgressReport report;
  for (const proto::ProgressReport::Peer& peer : wire.peers())
    report.push_back({to_node(peer.node()), to_endpoint(peer.address(), peer.port()), peer.blocks()});
  return report;
}

ChangedFiles read(const proto::ChangedFiles& wire) {
  validate(static_cast<std::size_t>(wire.entries_size()) <= kMaxChangedFiles,
           "a list of changed files is too long");
  return {{wire.entries().begin(), wire.entries().end()}};
}

void write(const Part& part, proto::Part& wire) {
  wire.set_index(part.index);
  wire.set_body(proto_field(part.body));
  wire.set_proof(proto_field(part.proof));
}

}  // namespace

Bytes encode_hello(const Hello& hello) {
  proto::Hello wire;
  wire.set_version(hello.version);
  wire.set_proof(proto_field(hello.proof));
  wire.set_instance(hello.instance);
  wire.set_listen_port(hello.listen_port);
  if (hello.advertised) {
    wire.set_advertised_address(proto_field(hello.advertised->address));
    wire.set_advertised_port(hello.advertised->port);
  }
  return serialize(wire);
}

Hello decode_hello(ByteView bytes) {
  const auto wire = parse<proto::Hello>(bytes, "the greeting cannot be read");
  validate(wire.version() >= 1, "the greeting names no version");
  Hello hello{wire.version(), to_array<32>(bytes_of(wire.proof()), "the proof has the wrong length"),
              wire.instance(), to_port(wire.listen_port())};
  if (!wire.advertised_address().empty())
    hello.advertised = to_endpoint(wire.advertised_address(), wire.advertised_port());
  return hello;
}

Bytes encode_control(const Control& message) {
  proto::Control wire;
  std::visit(
      Overloaded{[](std::monostate) {}, [&](const Update& update) { write(update, *wire.mutable_update()); },
                 [&](PartsHeld held) { wire.set_parts_held(held.count); },
                 [&](PartRequest request) { wire.set_part_request(request.index); },
                 [&](const Part& part) { write(part, *wire.mutable_part()); },
                 [&](PeerRequest) { wire.mutable_peer_request(); },
                 [&](const PeerList& peers) { write(peers, *wire.mutable_peer_list()); },
                 [&](WatchRequest) { wire.mutable_watch_request(); },
                 [&](const ProgressReport& report) { write(report, *wire.mutable_progress_report()); },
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
      return read(wire.update());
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
      return WatchRequest{};
    case proto::Control::kProgressReport:
      return read(wire.progress_report());
    case proto::Control::BODY_NOT_SET:
      break;
  }
  return {};
}

}  // namespace freshet::protocol
