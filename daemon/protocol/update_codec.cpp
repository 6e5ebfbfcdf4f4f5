#include "daemon/protocol/update_codec.hpp"

#include "daemon/base/block_mask.hpp"
#include "daemon/base/overloaded.hpp"
#include "daemon/base/proto_bytes.hpp"
#include "proto/wire.pb.h"

namespace freshet::protocol {
namespace {

using Numbers = google::protobuf::RepeatedField<std::uint32_t>;

constexpr std::size_t kMaxHoldingItems = 8192;
constexpr const char* kTooManyPackets = "an update names too many packets";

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

VectorSeed to_seed(const std::string& bytes) {
  return to_array<sizeof(VectorSeed)>(bytes_of(bytes), "a seed has the wrong length");
}

template <class Id>
void write_ids(const std::vector<Id>& ids, Numbers& wire) {
  for (const Id id : ids) wire.Add(raw(id));
}

template <class Id>
std::vector<Id> read_ids(const Numbers& wire) {
  validate(static_cast<std::size_t>(wire.size()) <= kMaxOpenRequests, kTooManyPackets);
  std::vector<Id> ids;
  for (const std::uint32_t id : wire) ids.push_back(Id{id});
  return ids;
}

void write_runs(const std::vector<Run>& runs, Numbers& wire) {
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

void write_state(const PeerState& state, proto::PeerState& wire) {
  wire.set_ready_generations(state.ready_generations);
  wire.set_is_complete(state.is_complete);
  wire.set_is_origin(state.is_origin);
  wire.set_codes_only(state.codes_only);
  wire.set_imports(state.imports);
  wire.set_wants_confirmations(state.wants_confirmations);
  wire.set_is_selective(state.is_selective);
}

PeerState read_state(const proto::PeerState& wire) {
  return {wire.ready_generations(), wire.is_complete(),         wire.is_origin(),   wire.codes_only(),
          wire.imports(),           wire.wants_confirmations(), wire.is_selective()};
}

void write_offer(const Offer& offer, proto::Offer& wire) {
  wire.set_id(raw(offer.id));
  wire.set_generation(raw(offer.generation));
  std::visit(Overloaded{[&](SourceBlock block) { wire.set_source_block(block.within); },
                        [&](const VectorSeed& seed) { wire.set_seed(proto_field(seed)); },
                        [&](const Coefficients& vector) { wire.set_coefficients(pack(vector)); }},
             offer.vector);
}

OfferedVector read_vector(const proto::Offer& wire) {
  if (wire.has_source_block()) return SourceBlock{wire.source_block()};
  if (wire.has_seed()) return to_seed(wire.seed());
  return unpack_vector(bytes_of(wire.coefficients()));
}

// Requests for rising source blocks of one generation, with consecutive IDs, share one entry.
void write_requests(const std::vector<Request>& requests, proto::Update& wire) {
  for (auto next = requests.begin(); next != requests.end();) {
    const Request& first = *next;
    proto::PacketRequest& entry = *wire.add_requests();
    entry.set_id(raw(first.id));
    entry.set_generation(raw(first.generation));
    BlockMask run;
    for (std::uint32_t id = raw(first.id); next != requests.end(); ++next, ++id) {
      const auto* block = std::get_if<SourceBlock>(&next->packet);
      if (block == nullptr || raw(next->id) != id || next->generation != first.generation ||
          (run >> block->within).any())
        break;
      run.set(block->within);
    }
    std::visit(Overloaded{[&](SourceBlock) { entry.set_source_blocks(pack(run)); },
                          [&](const VectorSeed& seed) { entry.set_seed(proto_field(seed)); },
                          [&](OfferId offer) { entry.set_offer(raw(offer)); }},
               first.packet);
    if (run.none()) ++next;
  }
}

std::vector<Request> read_requests(const proto::Update& wire) {
  std::vector<Request> requests;
  for (const proto::PacketRequest& entry : wire.requests()) {
    const Generation generation{entry.generation()};
    std::uint32_t id = entry.id();
    if (entry.has_offer()) requests.push_back({RequestId{id}, generation, OfferId{entry.offer()}});
    if (entry.has_seed()) requests.push_back({RequestId{id}, generation, to_seed(entry.seed())});
    for_each_block(unpack_mask(bytes_of(entry.source_blocks())), [&](std::size_t block) {
      requests.push_back({RequestId{id++}, generation, SourceBlock{static_cast<std::uint32_t>(block)}});
    });
    validate(requests.size() <= kMaxOpenRequests, kTooManyPackets);
  }
  return requests;
}

}  // namespace

void write_update(const Update& update, proto::Update& wire) {
  if (update.state) write_state(*update.state, *wire.mutable_state());
  write_ids(update.rejects, *wire.mutable_rejects());
  write_runs(update.whole_runs, *wire.mutable_whole_runs());
  for (const Holding& holding : update.holdings) {
    proto::Holding& entry = *wire.add_holdings();
    entry.set_generation(raw(holding.generation));
    entry.set_rank(holding.rank);
    entry.set_sources(pack(holding.sources));
    entry.set_sources_only(holding.sources_only);
  }
  write_ids(update.declines, *wire.mutable_declines());
  write_requests(update.requests, wire);
  for (const Offer& offer : update.offers) write_offer(offer, *wire.add_offers());
  for (const Credit& credit : update.credits) {
    wire.add_credits(credit.tag);
    wire.add_credits(credit.packets);
  }
  write_ids(update.stored_offers, *wire.mutable_stored_offers());
  write_runs(update.stored_runs, *wire.mutable_stored_runs());
}

Update read_update(const proto::Update& wire) {
  validate(static_cast<std::size_t>(wire.offers_size()) <= kMaxOpenRequests, kTooManyPackets);
  validate(
      static_cast<std::size_t>(wire.holdings_size()) + wire.whole_runs_size() + wire.stored_runs_size() <=
          kMaxHoldingItems,
      "an update has too many holdings");
  validate(static_cast<std::size_t>(wire.credits_size()) <= 2 * kMaxCredits && wire.credits_size() % 2 == 0,
           "an update's credits are malformed");
  Update update{.rejects = read_ids<RequestId>(wire.rejects()),
                .whole_runs = read_runs(wire.whole_runs()),
                .declines = read_ids<OfferId>(wire.declines()),
                .requests = read_requests(wire),
                .stored_offers = read_ids<OfferId>(wire.stored_offers()),
                .stored_runs = read_runs(wire.stored_runs())};
  if (wire.has_state()) update.state = read_state(wire.state());
  for (const proto::Holding& holding : wire.holdings()) {
    update.holdings.push_back({Generation{holding.generation()}, holding.rank(),
                               unpack_mask(bytes_of(holding.sources())), holding.sources_only()});
  }
  for (const proto::Offer& offer : wire.offers())
    update.offers.push_back({OfferId{offer.id()}, Generation{offer.generation()}, read_vector(offer)});
  for (int i = 0; i < wire.credits_size(); i += 2)
    update.credits.push_back({wire.credits(i), wire.credits(i + 1)});
  return update;
}

}  // namespace freshet::protocol
