// What a node of the fleet says of a file that it supplies, and the messages that say it.
#pragma once

#include "daemon/base/address.hpp"
#include "daemon/base/ids.hpp"
#include "proto/fleet.pb.h"

namespace freshet::hub {

inline constexpr std::size_t kMaxPiecesInOffer = 16'384;  // Such an offer fits one message.

struct OfferFacts {
  struct Piece {
    std::uint64_t start;
    std::uint64_t end;
    Digest content_id;

    friend bool operator==(const Piece&, const Piece&) = default;
  };

  // From the first message about it, which is still to be applied. Throws InvalidData.
  static OfferFacts read(const Digest& key, const proto::FleetMessage::Offer& news, const HostPort& sender);

  [[nodiscard]] std::uint64_t end() const { return pieces.empty() ? 0 : pieces.back().end; }
  // Whether that is a later message about another node's offer, and leaves no gap.
  [[nodiscard]] bool is_continued_by(const proto::FleetMessage::Offer& news) const;
  // `pieces_held` counts those of all offers, which are limited too. Throws InvalidData.
  void apply(const proto::FleetMessage::Offer& news, std::size_t& pieces_held);
  [[nodiscard]] Bytes encode(std::size_t first_piece) const;  // As a FleetMessage.

  friend bool operator==(const OfferFacts&, const OfferFacts&) = default;

  Digest key{};
  std::uint64_t id = 0;
  NodeId node;
  std::optional<HostPort> address;  // Empty for our own.
  bool is_holder = false;
  std::uint64_t size = 0;
  std::uint64_t revision = 0;
  bool has_ended = false;
  std::vector<Piece> pieces;
};

// Whether an offer that is not known yet can be taken from this message.
inline bool starts_offer(const proto::FleetMessage::Offer& news) {
  return news.first_piece() == 0 && !news.has_ended();
}

}  // namespace freshet::hub
