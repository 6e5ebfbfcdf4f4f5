#include "daemon/swarm/receive/zone_imports.hpp"

#include <gtest/gtest.h>

#include "tests/daemon/test_share.hpp"

namespace freshet::test {
namespace {

using namespace std::chrono_literals;

TEST(ZoneImports, LabelsAreIgnoredOnlyOnceAnotherZoneHasBeenQuickerForSeveralPackets) {
  const auto manifest = manifest::Manifest::whole(publish_bytes(Rng(1).bytes(62), small_blocks(2, 1)));
  const swarm::Config config{.zone = protocol::zone_id("here")};
  swarm::State state{config, manifest->geometry(), swarm::Inventory(*manifest, config), Rng(2)};
  swarm::FlowControl flow(1, 1);
  swarm::ZoneImports zones(state, flow);
  const auto add = [&](PeerId peer, std::string_view zone) {
    state.neighbours.add(peer, {{},
                                protocol::zone_id(zone),
                                swarm::PeerHoldings(state.geometry),
                                swarm::Outbox(state.geometry.generations())});
    flow.add_path(peer);
  };
  const auto deliver = [&](PeerId peer, Duration latency) {
    const Instant started = std::exchange(state.now, state.now + latency);
    flow.on_started(started, peer);
    flow.on_delivered(state.now, peer, started);
    ++state.neighbours.at(peer).good_packets;
    zones.refresh();
  };
  constexpr PeerId kMate{1};
  constexpr PeerId kRemote{2};
  add(kMate, "here");
  add(kRemote, "there");

  deliver(kMate, 100ms);
  deliver(kRemote, 10ms);
  EXPECT_TRUE(zones.is_remote(state.neighbours.at(kRemote)));
  for (int packet = 0; packet < 3; ++packet) deliver(kRemote, 10ms);
  EXPECT_FALSE(zones.is_remote(state.neighbours.at(kRemote)));
}

}  // namespace
}  // namespace freshet::test
