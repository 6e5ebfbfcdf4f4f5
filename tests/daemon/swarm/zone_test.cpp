// Racks whose trunks are as fast as one peer's link, in virtual time. The seed is in the first.
#include <gtest/gtest.h>

#include "tests/daemon/swarm/test_swarm.hpp"

namespace freshet::test {
namespace {

using namespace std::chrono_literals;

class Racks : public testing::Test {
 protected:
  static constexpr std::size_t kBlocks = 1280;
  static constexpr Duration kTime = 5ms;
  static constexpr std::size_t kRacks = 3;
  static constexpr std::size_t kLastPeer = 12;

  // The time of a packet on every link but the seed's uplink.
  explicit Racks(Duration time = kTime) : link_time(time) {}

  enum class Labels { kRight, kNone, kWrong };

  void build(Labels labels, const std::function<void(TestSwarm::PeerSettings&)>& adjust_last = {}) {
    for (std::size_t i = 0; i <= kLastPeer; ++i) {
      const std::size_t rack = i == 0 ? 0 : (i - 1) / 4;
      TestSwarm::PeerSettings settings{.is_seed = i == 0,
                                       .packet_time = i == 0 ? kTime : link_time,
                                       .receive_time = link_time,
                                       .rack = rack};
      if (labels != Labels::kNone)
        settings.zone = std::to_string(labels == Labels::kRight ? rack : i % kRacks);
      if (i == kLastPeer && adjust_last) adjust_last(settings);
      swarm.add(settings);
    }
    swarm.connect_all();
  }

  // How much longer than one copy it takes.
  Duration delay() {
    EXPECT_TRUE(swarm.run_to_the_end());
    return swarm.elapsed() - kBlocks * kTime;
  }

  double ratio() { return 1 + to_seconds(delay()) / to_seconds(kBlocks * kTime); }

  Duration link_time;
  TestSwarm swarm{Rng(3).bytes(kBlocks * kSourceWordBytes),
                  small_blocks(1, 32),
                  1,
                  {.racks = kRacks, .trunk_time = link_time}};
};

TEST_F(Racks, WithZonesOneCopyEntersEach) {
  build(Labels::kRight);
  EXPECT_LT(ratio(), 1.08);
  for (std::size_t rack = 0; rack < kRacks; ++rack) EXPECT_LT(swarm.copies_into_rack(rack), 1.05) << rack;
}

TEST_F(Racks, WithoutZonesSlowPathsCarryLittle) {
  build(Labels::kNone);
  EXPECT_LT(ratio(), 1.55);
}

TEST_F(Racks, WrongZonesCostLittleMoreThanNone) {
  build(Labels::kWrong);
  EXPECT_LT(ratio(), 1.9);
}

// With room to spare on the links, all delay is the time that it takes to go round.
class FastRacks : public Racks {
 protected:
  FastRacks() : Racks(kTime / 2) {}
};

TEST_F(FastRacks, AZoneGoesRoundAnImporterThatDies) {
  build(Labels::kRight);
  swarm.run_for(2s);
  swarm.freeze(swarm[kLastPeer]);
  swarm.isolate(swarm[kLastPeer]);
  EXPECT_LT(ratio(), 1.03);
}

TEST_F(FastRacks, AZoneGoesRoundAnImporterThatFreezesWithinATimeout) {
  build(Labels::kRight);
  swarm.run_for(2s);
  swarm.freeze(swarm[kLastPeer]);
  EXPECT_LT(delay(), swarm::kMinTimeout * 13 / 10);
}

TEST_F(FastRacks, AZoneGoesRoundAnImporterThatSharesNothingWithinATimeout) {
  build(Labels::kRight, [](TestSwarm::PeerSettings& settings) {
    settings.gives = false;
    settings.tamper = [](const PayloadRef& payload) { return payload; };
  });
  EXPECT_LT(delay(), swarm::kMinTimeout * 13 / 10);
}

TEST_F(FastRacks, AZoneGoesRoundAnImporterThatPromisesAndNeverSendsWithinATimeout) {
  build(Labels::kRight, [](TestSwarm::PeerSettings& settings) {
    settings.tamper = [](const PayloadRef& /*payload*/) { return nullptr; };
  });
  EXPECT_LT(delay(), swarm::kMinTimeout * 13 / 10);
}

TEST(Zones, PeersThatAreEachAloneInTheirsExchangeFreely) {
  constexpr std::size_t kBlocks = 960;
  TestSwarm swarm(Rng(3).bytes(kBlocks * kSourceWordBytes), small_blocks(1, 32), 1);
  for (std::size_t i = 0; i < 9; ++i)
    swarm.add({.is_seed = i == 0, .packet_time = 5ms, .receive_time = 5ms, .zone = std::to_string(i)});
  swarm.connect_all();
  ASSERT_TRUE(swarm.run_to_the_end());
  EXPECT_LT(swarm.elapsed(), kBlocks * 5ms * 105 / 100);
}

// The seed's neighbours are a sample. Here they leave out the one through which its zone feeds most of them.
double share_that_starts_in_the_seeds_zone(std::uint64_t random_seed) {
  constexpr std::size_t kBlocks = 960;
  std::vector<std::string> ring{"a", "b", "c"};
  std::ranges::sort(ring, {}, protocol::zone_id);
  TestSwarm swarm(Rng(3).bytes(kBlocks * kSourceWordBytes), small_blocks(1, 32), random_seed);
  const auto add = [&](std::size_t zone, const std::vector<TestSwarm::Peer*>& neighbours) {
    TestSwarm::Peer& peer = swarm.add({.packet_time = 1ms, .zone = ring.at(zone)});
    for (TestSwarm::Peer* neighbour : neighbours) TestSwarm::connect(peer, *neighbour);
    return &peer;
  };
  TestSwarm::Peer* seed = &swarm.add({.is_seed = true, .packet_time = 5ms, .zone = ring[0]});
  TestSwarm::Peer* mate = add(0, {seed});
  TestSwarm::Peer* other_mate = add(0, {seed, mate});
  TestSwarm::Peer* unseen = add(1, {mate, other_mate});
  add(1, {seed, unseen});
  std::vector<TestSwarm::Peer*> known{seed, unseen};
  for (int i = 0; i < 6; ++i) known.push_back(add(2, known));
  EXPECT_TRUE(swarm.run_to_the_end());
  return static_cast<double>(mate->from_seeds + other_mate->from_seeds) / kBlocks;
}

TEST(Zones, ASeedKeepsToItsZoneThoughItCannotSeeWhereTheBlocksGo) {
  for (std::uint64_t random_seed = 1; random_seed <= 6; ++random_seed)
    EXPECT_GT(share_that_starts_in_the_seeds_zone(random_seed), 0.75) << random_seed;
}

TEST(Zones, BlocksThatOnlyAFrozenDenseMateHoldsAreImportedAfterAll) {
  constexpr std::size_t kBlocks = 32;
  TestSwarm swarm(Rng(3).bytes(kBlocks * kSourceWordBytes), small_blocks(1, kBlocks), 1);
  manifest::BlockSet half(swarm.geometry());
  for (std::size_t block = 0; block < kBlocks / 2; ++block) half.insert(BlockIndex{block});
  TestSwarm::Peer& seed = swarm.add({.is_seed = true, .zone = "far"});
  TestSwarm::Peer& relay = swarm.add({.zone = "far"});
  TestSwarm::Peer& fetcher = swarm.add({.zone = "near"});
  TestSwarm::Peer& mate = swarm.add({.coding = swarm::Coding::kDense,
                                     .zone = "near",
                                     .found = half,
                                     .rewrite = [](protocol::Update& update) { update.offers.clear(); }});
  TestSwarm::connect(seed, relay);
  TestSwarm::connect(mate, fetcher);
  ASSERT_TRUE(swarm.run_until([&] { return relay.finished.has_value(); }));
  swarm.freeze(mate);
  TestSwarm::connect(relay, fetcher);
  ASSERT_TRUE(swarm.run_until([&] { return fetcher.finished.has_value(); }));
  EXPECT_EQ(fetcher.bytes(), seed.bytes());
}

// A host that only finds neighbours. It has no engine, so a crowd of them is quick to simulate.
class Joiner final : public peers::PeerManager::Listener {
 public:
  Joiner(lab::World& world, const std::string& zone, const std::vector<HostPort>& hints)
      : machine(world, world.ports.emplace_back(world.timeline, lab::LinkRates{}), zone),
        neighbours(machine, std::identity{}, {}, hints, *this) {}

  // As if each neighbour in the zone had sent a packet.
  void receive_from(protocol::ZoneId zone) {
    for (const PeerId peer : neighbours.peers()) {
      if (protocol::zone_id(neighbours.connection(peer)->info().zone) == zone)
        neighbours.note_received(peer, 1);
    }
  }

  lab::Machine machine;
  peers::PeerManager neighbours;

 private:
  void on_control(PeerId peer, protocol::Control message) override {
    if (neighbours.connection(peer) == nullptr) return;
    if (const auto* list = std::get_if<protocol::PeerList>(&message)) {
      neighbours.on_peer_list(peer, *list);
    } else {
      neighbours.on_peer_request(peer);
    }
  }
  void on_closed(PeerId peer, const std::string& reason) override { neighbours.drop(peer, reason); }
  void on_packet_sent(PeerId /*peer*/, RequestId /*request*/, std::size_t /*bytes*/) override {}
  void on_packet_returned(PeerId /*peer*/, RequestId /*request*/, BlockIndex /*block*/) override {}
  void on_joined(PeerId /*peer*/) override {}
  void on_left(PeerId /*peer*/, const net::PeerInfo& /*info*/) override {}
  [[nodiscard]] peers::PeerManager::Use use_of(PeerId /*peer*/) const override { return {}; }
  [[nodiscard]] Duration usual_latency() const override { return {}; }
};

// Where a link is missing, blocks wait until they have spread within the zone, and so does the rest of the
// ring.
TEST(Zones, InACrowdEachGatewayFindsAllTheGatewaysUpstream) {
  constexpr std::size_t kZones = 8;
  lab::World world(1, 500us);
  std::deque<Joiner> hosts;
  std::map<protocol::ZoneId, std::map<protocol::PeerName, Joiner*>> ring;
  std::vector<HostPort> hints;
  for (std::size_t i = 0; i < kZones * peers::kMaxNeighbours; ++i) {
    const std::string zone = std::to_string(i % kZones);
    Joiner& host = hosts.emplace_back(world, zone, hints);
    hints = {hosts.front().machine.listener().host_port()};
    auto& gateways = ring[protocol::zone_id(zone)];
    gateways[host.machine.name()] = &host;
    if (gateways.size() > peers::kGateways) gateways.erase(std::prev(gateways.end()));
  }
  const auto upstream_of = [&ring](protocol::ZoneId zone) {
    return std::prev(zone == ring.begin()->first ? ring.end() : ring.find(zone))->first;
  };
  while (world.timeline.now() < lab::Timeline::kStart + 6s) {
    world.timeline.run_until(world.timeline.now() + 100ms);
    for (Joiner& host : hosts) {
      const protocol::ZoneId zone = protocol::zone_id(host.machine.zone());
      host.receive_from(zone);
      if (host.neighbours.zone_role() != protocol::ZoneRole::kMember) host.receive_from(upstream_of(zone));
    }
  }
  std::size_t missing = 0;
  for (const auto& [zone, gateways] : ring) {
    for (const auto& [name, gateway] : gateways) {
      for (const auto& [other, host] : ring.at(upstream_of(zone)))
        missing += gateway->neighbours.is_connected_to(other.node) ? 0 : 1;
    }
  }
  EXPECT_EQ(missing, 0U);
}

TEST(Zones, APeerIsANewcomerOnlyWhileItDialsItsZone) {
  lab::World world(1, 5ms);
  Joiner seed(world, "far", {});
  seed.neighbours.set_seeking(false);
  const std::vector hints{seed.machine.listener().host_port()};
  const auto time_as_newcomer = [&](const Joiner& host) {
    Duration time{};
    for (int step = 0; step < 500; ++step) {
      world.timeline.run_until(world.timeline.now() + 1ms);
      if (host.neighbours.zone_role() == protocol::ZoneRole::kNewcomer) time += 1ms;
    }
    return time;
  };
  const Joiner first(world, "near", hints);
  EXPECT_EQ(time_as_newcomer(first), Duration{});
  const Joiner second(world, "near", hints);
  const Duration time = time_as_newcomer(second);
  EXPECT_GT(time, 30ms);
  EXPECT_LT(time, 60ms);
  EXPECT_EQ(second.neighbours.zone_role(), protocol::ZoneRole::kGateway);
}

// Or liars that came first would be the majority that it believes.
TEST(Neighbours, OfAFullSeedAreAFairSampleWhoeverCameFirst) {
  lab::World world(1, 500us);
  Joiner seed(world, "", {});
  seed.neighbours.set_seeking(false);
  std::deque<Joiner> hosts;
  for (const std::size_t count : {peers::kMaxNeighbours, 2 * peers::kMaxNeighbours}) {
    for (std::size_t i = 0; i < count; ++i)
      hosts.emplace_back(world, "", std::vector{seed.machine.listener().host_port()});
    world.timeline.run_until(world.timeline.now() + 1s);
  }
  const auto first = std::count_if(
      hosts.begin(), hosts.begin() + peers::kMaxNeighbours,
      [&](const Joiner& host) { return seed.neighbours.is_connected_to(host.machine.name().node); });
  EXPECT_EQ(seed.neighbours.peers().size(), peers::kMaxNeighbours);
  EXPECT_NEAR(static_cast<double>(first), peers::kMaxNeighbours / 3.0, 6);
}

}  // namespace
}  // namespace freshet::test
