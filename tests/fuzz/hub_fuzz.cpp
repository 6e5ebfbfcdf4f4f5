// What the mirror's clients ask, what the origin or a peer lists, and what the fleet offers.
#include <filesystem>

#include "daemon/base/proto_bytes.hpp"
#include "daemon/base/text.hpp"
#include "daemon/hub/byte_range.hpp"
#include "daemon/hub/listing.hpp"
#include "daemon/hub/offer.hpp"
#include "tests/fuzz/input.hpp"
#include "tests/fuzz/target.hpp"

namespace freshet::fuzz {
namespace {

void require_inside(const std::string& path) {
  const std::filesystem::path joined = std::filesystem::path("/root") / path;
  require(joined.lexically_normal().native() == "/root/" + path && path.find('\0') == std::string::npos,
          "a path stays in its folder");
}

void check_revision(const hub::Revision& revision) {
  require_inside(revision.cache_folder() + "/refs/" + revision.name);
  const std::string target = revision.file_path("a b/%2F");
  require(std::ranges::all_of(target, [](char letter) { return letter > ' ' && letter <= '~'; }),
          "a target is safe to send");
}

void fuzz_hub_request(ByteView input) {
  const std::string_view text = text_of(input);
  if (const std::optional<hub::Route> route = hub::Route::parse(text)) {
    check_revision(route->revision);
    if (!route->path.empty()) require_inside(route->path);
  }
  if (const auto revision =
          unless_refused<Error>([&] { return hub::Revision::parse(fmt::format("hf://{}", text)); }))
    check_revision(*revision);
  for (const std::uint64_t size : {std::uint64_t{0}, std::uint64_t{100}, UINT64_MAX})
    require(hub::parse_range(text, size).value_or(hub::ByteRange{}).end <= size,
            "a range ends within its file");
}

std::vector<Bytes> hub_requests() {
  return as_inputs({"/api/models/a/b/tree/refs%2Fpr%2F1/c?recursive=true",
                    "/datasets/a/b/resolve/main/c/d%20e", "/api/models/a", "datasets/a/b@v1", "bytes=8-99",
                    "bytes=-5"});
}

void fuzz_hub_listing(ByteView input) {
  const auto listing = unless_refused<InvalidData>([&] { return hub::Listing::decode(text_of(input)); });
  if (!listing) return;
  require(hub::is_object_id(listing->commit), "a commit is safe in a header and a path");
  require(hub::Listing::decode(listing->encode()) == *listing, "a listing survives storing");
  for (const hub::ListedEntry& entry : listing->entries) {
    require_inside(entry.path);
    require(listing->find(entry.path) == &entry, "every entry is found");
  }
}

std::vector<Bytes> hub_listings() {
  hub::Listing listing =
      hub::Listing::from_info(fmt::format(R"({{"sha":"{:040}","gated":false}})", 1), false);
  listing.entries = {{"a", true, 0, "1"}, {"a/b", false, 7, "2", "3", 134}};
  return as_inputs({listing.encode()});
}

// A node that knows one offer at most.
struct OfferReader {
  void take(ByteView bytes) {
    const auto wire = parse<proto::FleetMessage>(bytes, "a message cannot be read");
    const Digest key = to_digest(wire.key());
    const proto::FleetMessage::Offer& news = wire.offer();
    if (!wire.has_offer() || !(offer ? offer->is_continued_by(news) : hub::starts_offer(news))) return;
    if (!offer) offer = hub::OfferFacts::read(key, news, {"sender", 7441});
    offer->apply(news, pieces_held);
  }

  std::optional<hub::OfferFacts> offer;
  std::size_t pieces_held = 0;
};

void fuzz_fleet(ByteView input) {
  OfferReader node;
  for (const Bytes& message : Input(input).pieces()) {
    unless_refused<InvalidData>([&] {
      node.take(message);
      return true;
    });
  }
  if (!node.offer) return;
  std::uint64_t end = 0;
  for (const hub::OfferFacts::Piece& piece : node.offer->pieces) {
    require(piece.start == end && piece.end > end && piece.end <= node.offer->size,
            "pieces lie end to end within their file");
    end = piece.end;
  }
  require(node.pieces_held == node.offer->pieces.size(), "every piece is counted");
  if (node.offer->has_ended) return;
  OfferReader neighbour;
  neighbour.take(node.offer->encode(0));
  require(neighbour.offer == node.offer, "an offer survives being passed on");
}

std::vector<Bytes> fleet_messages() {
  hub::OfferFacts offer{.id = 1, .address = HostPort{"fd00::1", 7441}, .size = 100, .pieces = {{0, 40, {1}}}};
  const Bytes first = offer.encode(0);
  ++offer.revision;
  offer.pieces.push_back({40, 100, {2}});
  return {with_pieces({}, {first, offer.encode(1)})};
}

}  // namespace

const Target kHubRequest{"hub-request", fuzz_hub_request, hub_requests};
const Target kHubListing{"hub-listing", fuzz_hub_listing, hub_listings};
const Target kFleet{"fleet", fuzz_fleet, fleet_messages};

}  // namespace freshet::fuzz
