#include "daemon/peers/zone_links.hpp"

#include <gtest/gtest.h>

namespace freshet::test {
namespace {

using peers::ListedPeer;
using PeerSet = std::vector<ListedPeer>;

ListedPeer peer_in(std::uint64_t zone, std::uint8_t rank) {
  return {{{{rank}}}, {{}, rank}, protocol::ZoneId{zone}};
}

PeerSet peers_in(std::uint64_t zone, std::initializer_list<std::uint8_t> ranks) {
  PeerSet all;
  for (const std::uint8_t rank : ranks) all.push_back(peer_in(zone, rank));
  return all;
}

PeerSet operator+(PeerSet first, const PeerSet& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

TEST(ZoneLinks, APeerIsAGatewayUntilFourOfItsOwnZoneAreAhead) {
  const PeerSet others = peers_in(7, {1, 2, 3, 4}) + peers_in(5, {60, 70});
  EXPECT_TRUE(peers::is_gateway(peer_in(5, 50), others + peers_in(5, {10, 20, 30})));
  EXPECT_FALSE(peers::is_gateway(peer_in(5, 50), others + peers_in(5, {10, 20, 30, 40})));
}

TEST(ZoneLinks, AGatewayDialsItsFellowsAndTheNearestZoneUpstreamAroundTheRing) {
  const PeerSet known =
      peers_in(5, {10, 60}) + peers_in(6, {1}) + peers_in(9, {5, 6, 7}) + peers_in(4, {90, 80});
  EXPECT_EQ(peers::gateway_links(peer_in(5, 50), peers_in(4, {70}), known),
            peers_in(5, {10, 60}) + peers_in(4, {80, 90}) + peers_in(9, {5}));
}

TEST(ZoneLinks, ANewFirstGatewayDialsTheOthersAndTheOneThatItDisplaces) {
  const PeerSet neighbours = peers_in(4, {1, 2, 3, 4}) + peers_in(5, {20, 90});
  EXPECT_EQ(peers::gateway_links(peer_in(5, 1), neighbours, peers_in(5, {50, 40, 30, 10})),
            peers_in(5, {10, 30, 40}));
}

TEST(ZoneLinks, OthersStayInTheirZoneAndOneZoneNeedsNoGateways) {
  const PeerSet mates = peers_in(5, {10, 20, 30, 35, 40});
  EXPECT_EQ(peers::gateway_links(peer_in(5, 50), {}, mates + peers_in(4, {1})),
            peers_in(5, {40, 35, 30, 20}));
  EXPECT_TRUE(peers::gateway_links(peer_in(5, 50), {}, mates).empty());
}

TEST(ZoneLinks, AListStartsWithWhatAGatewayNeeds) {
  Rng rng(1);
  const PeerSet known =
      peers_in(8, {1, 2}) + peers_in(5, {9, 8, 7, 6, 5, 4}) + peers_in(4, {14, 13, 12, 11, 10});
  PeerSet listed = peers::choose_listed(known, protocol::ZoneId{5}, 9, rng);
  ASSERT_EQ(listed.size(), 9U);
  EXPECT_EQ(listed.back().zone, protocol::ZoneId{5});
  listed.pop_back();
  EXPECT_EQ(listed, peers_in(4, {10, 11, 12, 13}) + peers_in(5, {4, 5, 6, 7}));
}

}  // namespace
}  // namespace freshet::test
