#include "daemon/hub/fleet.hpp"

#include <utility>

#include <fcntl.h>

#include "core/digest/sha256.hpp"
#include "daemon/base/proto_bytes.hpp"
#include "daemon/base/text.hpp"

namespace freshet::hub {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMinFleetKeyBytes = 16;
constexpr std::size_t kMaxFleetKeyBytes = 4096;
constexpr Duration kTimeToMeet = 1s;
constexpr Duration kBidLife = 1s;
constexpr Duration kOfferLife = 4s;  // Without news, which comes once a second.
constexpr Duration kQueryLife = 2s;
constexpr Duration kFleetMemory = 1min;  // An offer whose node was only held up can still go on.

// Beyond these, news is ignored, and nodes import for themselves.
constexpr std::size_t kMaxFleetEntries = 8192;
constexpr std::size_t kMaxListingBytes = protocol::kMaxControlBytes - 1024;

proto::FleetMessage message_about(const Digest& key) {
  proto::FleetMessage message;
  message.set_key(proto_field(key));
  return message;
}

}  // namespace

// Editors and secret stores add line ends and byte order marks.
manifest::Ticket read_fleet_key(const Path& file) {
  Bytes bytes(kMaxFleetKeyBytes + 1);
  bytes.resize(File(file, O_RDONLY).read_at(0, bytes));
  std::string_view key = text_of(bytes);
  if (key.starts_with("\xef\xbb\xbf")) key.remove_prefix(3);
  key.remove_prefix(std::min(key.find_first_not_of(" \t\r\n"), key.size()));
  key = key.substr(0, key.find_last_not_of(" \t\r\n") + 1);
  if (key.size() < kMinFleetKeyBytes || bytes.size() > kMaxFleetKeyBytes)
    throw Error(fmt::format(
        "the fleet key {} must have 16 to 4,096 bytes; make one with `openssl rand -hex 32`", file.native()));
  return {hmac_sha256(bytes_of(key), bytes_of("freshet fleet 1")),
          load_le<manifest::Secret>(hmac_sha256(bytes_of(key), bytes_of("freshet fleet secret")).data())};
}

Fleet::Rank Fleet::rank_of(const NodeId& node, const Digest& key, bool is_holder) {
  return {!is_holder, sha256_of_parts({node.bytes, key})};
}

bool Fleet::Offer::is_alive(Instant now) const { return !has_ended && now - heard < kOfferLife; }

Fleet::Fleet(net::Host& host, const manifest::Ticket& ticket, std::span<const HostPort> hints,
             Listener& listener)
    : Gossip(host, ticket, hints),
      host_(host),
      secret_(ticket.secret),
      listener_(listener),
      started_(host.now()) {}

Instant Fleet::ready_at() const { return started_ + kTimeToMeet; }

// No two pieces have the same, whatever content IDs an offer claims.
manifest::Ticket Fleet::ticket_of(const Offer& offer, std::size_t piece) const {
  const std::string name = fmt::format("freshet piece/{}/{}/{}", to_hex(offer.key), offer.id, piece);
  return {offer.pieces.at(piece).content_id,
          load_le<manifest::Secret>(hmac_sha256(secret_, bytes_of(name)).data())};
}

void Fleet::on_joined(PeerId peer) {
  for (const auto& [name, offer] : offers_) {
    if (offer->is_alive(host_.now())) neighbours().send(peer, protocol::FleetMessage{offer->encode(0)});
  }
}

void Fleet::on_message(PeerId peer, protocol::Control message) {
  const auto* wrapped = std::get_if<protocol::FleetMessage>(&message);
  if (wrapped == nullptr) return;
  const auto wire = parse<proto::FleetMessage>(wrapped->bytes, "a message cannot be read");
  const Digest key = to_digest(wire.key());
  if (wire.has_offer()) return on_offer(peer, key, wire.offer());
  if (wire.has_listing()) return pass_listing(key, wire.listing());
  if (wire.has_listing_query()) join_query(key, peer);
  if (!wire.has_bid() || !take_bid(key, wire.bid())) return;
  broadcast(message, peer);
  if (!wire.bid().is_holder()) listener_.on_wanted(key);
}

// Only a bid that beats the best one travels on, so a thousand bids cost each node a few messages.
bool Fleet::take_bid(const Digest& key, const proto::FleetMessage::Bid& bid) {
  const NodeId node{to_digest(bid.node())};
  const Rank rank = rank_of(node, key, bid.is_holder());
  const auto known = bids_.find(key);
  if (known == bids_.end() ? bids_.size() >= kMaxFleetEntries : known->second.nonce == bid.nonce())
    return false;
  if (const Bid* best = best_bid(key); best != nullptr && best->rank <= rank) return false;
  bids_[key] = {node, rank, bid.nonce(), host_.now()};
  return true;
}

void Fleet::bid(const Digest& key, bool is_holder) {
  proto::FleetMessage message = message_about(key);
  message.mutable_bid()->set_node(proto_field(host_.name().node.bytes));
  message.mutable_bid()->set_is_holder(is_holder);
  message.mutable_bid()->set_nonce(host_.make_rng().next());
  if (take_bid(key, message.bid())) broadcast(protocol::FleetMessage{serialize(message)});
}

const Fleet::Bid* Fleet::best_bid(const Digest& key) const {
  const auto known = bids_.find(key);
  return known != bids_.end() && host_.now() - known->second.heard < kBidLife ? &known->second : nullptr;
}

std::vector<Fleet::OfferRef> Fleet::live_offers(const Digest& key) const {
  std::vector<OfferRef> found;
  for (auto place = offers_.lower_bound({key, 0}); place != offers_.end() && place->first.first == key;
       ++place) {
    if (place->second->address && place->second->is_alive(host_.now())) found.push_back(place->second);
  }
  return found;
}

void Fleet::on_offer(PeerId peer, const Digest& key, const proto::FleetMessage::Offer& news) {
  const auto known = offers_.find({key, news.id()});
  const bool is_new = known == offers_.end();
  OfferRef offer = is_new ? nullptr : known->second;
  if (is_new) {
    if (offers_.size() >= kMaxFleetEntries || !starts_offer(news)) return;
    const HostPort sender = neighbours().connection(peer)->info().address().host_port();
    offer = std::make_shared<Offer>(Offer{OfferFacts::read(key, news, sender), host_.now()});
    offers_[{key, news.id()}] = offer;
  } else if (!offer->is_continued_by(news)) {
    return;
  }
  // One that was silent for long was left out of what newcomers were told.
  const std::size_t first_news = offer->is_alive(host_.now()) ? offer->pieces.size() : 0;
  offer->apply(news, pieces_);
  offer->heard = host_.now();
  broadcast(protocol::FleetMessage{offer->encode(first_news)}, peer);
  listener_.on_offer_changed(key);
}

Fleet::OfferRef Fleet::open_offer(const Digest& key, std::uint64_t size, bool is_holder) {
  const auto offer = std::make_shared<Offer>(
      Offer{{key, host_.make_rng().next(), host_.name().node, std::nullopt, is_holder, size}});
  offers_[{key, offer->id}] = offer;
  announce(*offer, 0);
  return offer;
}

void Fleet::add_piece(Offer& own, std::uint64_t end, const Digest& content_id) {
  require(own.pieces.size() < kMaxPiecesInOffer, "a supplier cuts few enough pieces");
  own.pieces.push_back({own.end(), end, content_id});
  ++pieces_;
  announce(own, own.pieces.size() - 1);
}

void Fleet::end_offer(Offer& own) {
  if (std::exchange(own.has_ended, true)) return;
  announce(own, own.pieces.size());
}

void Fleet::announce(Offer& own, std::size_t first_piece) {
  ++own.revision;
  own.heard = host_.now();
  broadcast(protocol::FleetMessage{own.encode(first_piece)});
}

// The answer goes back the way that the query came.
Fleet::Query* Fleet::join_query(const Digest& key, std::optional<PeerId> from) {
  if (queries_.size() >= kMaxFleetEntries && !queries_.contains(key)) return nullptr;
  Query& query = queries_[key];
  if (from) query.peers.insert(*from);
  if (host_.now() - query.asked < kQueryLife) return &query;
  query.asked = host_.now();
  proto::FleetMessage message = message_about(key);
  message.mutable_listing_query();
  broadcast(protocol::FleetMessage{serialize(message)}, from);
  if (from) listener_.on_listing_wanted(key);
  return &query;
}

void Fleet::ask_for_listing(const Digest& key, std::function<void(const std::string&)> on_listing) {
  if (Query* query = join_query(key, std::nullopt)) query->own.push_back(std::move(on_listing));
}

void Fleet::pass_listing(const Digest& key, const std::string& listing) {
  if (listing.size() > kMaxListingBytes) return;
  const auto query = queries_.extract(key);
  if (query.empty()) return;
  proto::FleetMessage message = message_about(key);
  message.set_listing(listing);
  for (const PeerId peer : query.mapped().peers)
    neighbours().send(peer, protocol::FleetMessage{serialize(message)});
  for (const auto& on_listing : query.mapped().own) on_listing(listing);
}

void Fleet::on_tick() {
  const Instant now = host_.now();
  for (const auto& [name, offer] : offers_) {
    if (!offer->address && !offer->has_ended) announce(*offer, offer->pieces.size());
  }
  std::erase_if(offers_, [&](const auto& entry) {
    const bool is_old = now - entry.second->heard > (entry.second->has_ended ? kOfferLife : kFleetMemory);
    if (is_old) pieces_ -= entry.second->pieces.size();
    return is_old;
  });
  std::erase_if(bids_, [&](const auto& entry) { return now - entry.second.heard > kOfferLife; });
  std::erase_if(queries_, [&](const auto& entry) { return now - entry.second.asked > kOfferLife; });
}

}  // namespace freshet::hub
