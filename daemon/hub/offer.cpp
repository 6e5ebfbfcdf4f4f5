#include "daemon/hub/offer.hpp"

#include "daemon/base/proto_bytes.hpp"

namespace freshet::hub {
namespace {

// Beyond this, news is ignored, and nodes import for themselves.
constexpr std::size_t kMaxPieces = 1 << 20;

}  // namespace

OfferFacts OfferFacts::read(const Digest& key, const proto::FleetMessage::Offer& news,
                            const HostPort& sender) {
  const std::optional<HostPort> address = news.address().empty() ? sender : HostPort::parse(news.address());
  validate(address.has_value(), "an offer's address is malformed");
  return {key, news.id(), {to_digest(news.node())}, address, news.is_holder(), news.size()};
}

// A neighbour sends all of an offer first, and then what it adds, in order. So only we can have made a gap.
bool OfferFacts::is_continued_by(const proto::FleetMessage::Offer& news) const {
  return address && !has_ended && news.revision() > revision && news.first_piece() <= pieces.size();
}

void OfferFacts::apply(const proto::FleetMessage::Offer& news, std::size_t& pieces_held) {
  for (auto i = static_cast<int>(pieces.size() - news.first_piece());
       i < news.pieces_size() && pieces_held < kMaxPieces; ++i) {
    const proto::FleetMessage::Piece& piece = news.pieces(i);
    validate(pieces.size() < kMaxPiecesInOffer && piece.end() > end() && piece.end() <= size,
             "a piece does not fit its offer");
    pieces.push_back({end(), piece.end(), to_digest(piece.content_id())});
    ++pieces_held;
  }
  revision = news.revision();
  has_ended = news.has_ended();
}

Bytes OfferFacts::encode(std::size_t first_piece) const {
  proto::FleetMessage message;
  message.set_key(proto_field(key));
  proto::FleetMessage::Offer& wire = *message.mutable_offer();
  wire.set_id(id);
  wire.set_node(proto_field(node.bytes));
  if (address) wire.set_address(address->text());
  wire.set_is_holder(is_holder);
  wire.set_size(size);
  wire.set_revision(revision);
  wire.set_has_ended(has_ended);
  wire.set_first_piece(static_cast<std::uint32_t>(first_piece));
  for (const Piece& piece : std::span(pieces).subspan(first_piece)) {
    proto::FleetMessage::Piece& entry = *wire.add_pieces();
    entry.set_end(piece.end);
    entry.set_content_id(proto_field(piece.content_id));
  }
  return serialize(message);
}

}  // namespace freshet::hub
