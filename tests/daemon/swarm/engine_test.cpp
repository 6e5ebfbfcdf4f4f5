// One fetching engine, told things by hand.
#include "daemon/swarm/engine.hpp"

#include <gtest/gtest.h>

#include "tests/daemon/test_share.hpp"

namespace freshet::test {
namespace {

using namespace std::chrono_literals;
using namespace swarm;

constexpr PeerId kFirst{1};
constexpr PeerId kSecond{2};
constexpr std::size_t kEngineBlocks = 8;

Coefficients vector_of(std::initializer_list<std::uint64_t> values) {
  Coefficients vector(kEngineBlocks);
  std::ranges::transform(values, vector.begin(), [](std::uint64_t value) { return Scalar::from_u64(value); });
  return vector;
}

class FetchingEngine : public testing::Test {
 protected:
  FetchingEngine() {
    engine.on_ready(1);
    engine.add_peer(now, kFirst, {{1}});
    engine.add_peer(now, kSecond, {{2}});
  }

  std::map<PeerId, Update> poll() {
    std::map<PeerId, Update> updates;
    for (Action& action : engine.poll(now)) {
      if (auto* send = std::get_if<Send>(&action)) updates[send->peer] = send->update;
    }
    return updates;
  }

  // What the peer is asked for once it has announced these blocks.
  std::vector<Request> announce(PeerId from, BlockMask blocks) {
    engine.on_update(now, from,
                     {.holdings = {{Generation{0}, static_cast<std::uint32_t>(blocks.count()), blocks}}});
    return poll()[from].requests;
  }

  bool takes_offer(PeerId from, OfferedVector vector) {
    engine.on_update(now, from, {.offers = {{OfferId{offers++}, Generation{0}, std::move(vector)}}});
    const Update reply = poll()[from];
    EXPECT_EQ(reply.requests.size() + reply.declines.size(), 1U);
    return !reply.requests.empty();
  }

  void deliver(PeerId from, const Request& request) {
    engine.on_record_start(from, request.id, 62);
    engine.on_payload(now, from, request.id, copy_to_payload(Bytes(62)), true);
  }

  void expect_refused(Update update) {
    EXPECT_THROW(engine.on_update(now, kFirst, std::move(update)), InvalidData);
  }

  // Two generations, of which the first is ready.
  std::shared_ptr<manifest::Manifest> manifest = manifest::Manifest::whole(
      publish_bytes(Rng(1).bytes(2 * kEngineBlocks * 62), small_blocks(2, kEngineBlocks)));
  Engine engine{*manifest, {}, Rng(2)};
  Instant now = Instant{} + 1h;
  std::uint32_t offers = 0;
};

std::uint32_t block_of(const Request& request) { return std::get<SourceBlock>(request.packet).within; }

TEST_F(FetchingEngine, JudgesAnOfferAgainstWhatItHasAskedOfOthers) {
  EXPECT_TRUE(takes_offer(kFirst, vector_of({1, 2})));
  EXPECT_FALSE(takes_offer(kSecond, vector_of({3, 6})));
  EXPECT_TRUE(takes_offer(kSecond, SourceBlock{0}));
  EXPECT_FALSE(takes_offer(kFirst, SourceBlock{1}));
  EXPECT_TRUE(announce(kFirst, 0b11).empty());
}

TEST_F(FetchingEngine, AsksANewPeerForLittleEvenOfFirstCopies) {
  Update update{.state = PeerState{.is_origin = true}};
  for (std::uint32_t block = 0; block < kEngineBlocks; ++block)
    update.offers.push_back({OfferId{block}, Generation{0}, SourceBlock{block}});
  engine.on_update(now, kFirst, update);
  EXPECT_EQ(poll()[kFirst].requests.size(), 4U);
  EXPECT_TRUE(takes_offer(kSecond, SourceBlock{4}));
}

TEST_F(FetchingEngine, AsksEachNeighbourForWhatOthersLack) {
  engine.on_update(now, kSecond, {.holdings = {{Generation{0}, 6, 0b111111}}});
  const std::vector<Request> requests = announce(kFirst, 0b11111111);
  ASSERT_EQ(requests.size(), 2U);
  for (const Request& request : requests) EXPECT_GE(block_of(request), 6U);
}

TEST_F(FetchingEngine, WithAnIdleUplinkTellsThreeNeighboursOfABlockAtOnceAndTheOthersLater) {
  for (std::uint8_t peer = 3; peer <= 6; ++peer) engine.add_peer(now, PeerId{peer}, {{peer}});
  const Request request = announce(kFirst, 0b1).at(0);
  const auto told = [this] {
    return std::ranges::count_if(poll(), [](const auto& entry) { return !entry.second.holdings.empty(); });
  };
  now += 10ms;
  deliver(kFirst, request);
  EXPECT_EQ(told(), 3);
  now += 20ms;
  EXPECT_EQ(told(), 2);
}

TEST_F(FetchingEngine, AsksAnotherAfterATimeoutAndSnubsTheFirstUntilItDelivers) {
  const Request first = announce(kFirst, 0b1).at(0);
  EXPECT_TRUE(announce(kSecond, 0b1).empty());
  now += kMinTimeout;
  EXPECT_EQ(block_of(poll()[kSecond].requests.at(0)), 0U);
  EXPECT_TRUE(announce(kFirst, 0b11).empty());
  deliver(kFirst, first);
  EXPECT_EQ(block_of(poll()[kFirst].requests.at(0)), 1U);
}

TEST_F(FetchingEngine, BelievesOnlyWhatANeighbourSaidLast) {
  const Request request = announce(kFirst, 0b1).at(0);
  engine.on_update(now, kFirst, {.rejects = {request.id}});
  EXPECT_TRUE(poll()[kFirst].requests.empty());
  EXPECT_EQ(engine.blocks_held_by(kFirst), 0U);
  EXPECT_EQ(announce(kFirst, 0b1).size(), 1U);
}

TEST_F(FetchingEngine, LetsNoStrangerHoldAPlaceWhereRequestsKeepFailing) {
  for (int round = 0; round < 2; ++round)
    engine.on_update(now, kFirst, {.rejects = {announce(kFirst, 0b1).at(0).id}});
  const Request of_first = announce(kFirst, 0b1).at(0);
  const std::vector<Request> of_second = announce(kSecond, 0b1);
  ASSERT_FALSE(of_second.empty()) << "the third request kept an honest peer from being asked";

  // The first payload to come takes the place.
  deliver(kSecond, of_second.front());
  deliver(kFirst, of_first);
  EXPECT_EQ(engine.counters().packets_useless, 1U);
  EXPECT_EQ(engine.inventory().blocks_held(), 1U);
}

TEST_F(FetchingEngine, RejectsARequestForWhatItLacks) {
  engine.on_update(now, kFirst,
                   {.requests = {{RequestId{3}, Generation{0}, SourceBlock{0}},
                                 {RequestId{4}, Generation{1}, VectorSeed{}},
                                 {RequestId{5}, Generation{0}, SourceBlock{255}}}});
  EXPECT_EQ(poll()[kFirst].rejects, (std::vector{RequestId{3}, RequestId{4}, RequestId{5}}));
}

TEST_F(FetchingEngine, RefusesMalformedOffers) {
  Coefficients too_large = vector_of({1});
  too_large[3] = Scalar::modulus();
  for (const OfferedVector& vector :
       std::vector<OfferedVector>{SourceBlock{kEngineBlocks}, vector_of({}), too_large,
                                  unit_vector(kEngineBlocks + 1, 0), Coefficients{}}) {
    expect_refused({.offers = {{OfferId{0}, Generation{0}, vector}}});
  }
  expect_refused({.offers = {{OfferId{0}, Generation{1}, SourceBlock{0}}}});
  expect_refused({.offers = std::vector<Offer>(kMaxOpenRequests + 1)});
}

TEST_F(FetchingEngine, RefusesMalformedHoldingsAndAnswers) {
  expect_refused({.declines = {OfferId{7}}});
  expect_refused({.requests = {{RequestId{0}, Generation{0}, OfferId{7}}}});
  expect_refused({.requests = {{RequestId{0}, Generation{2}, SourceBlock{0}}}});
  expect_refused({.rejects = {RequestId{7}}});
  expect_refused({.holdings = {{Generation{2}}}});
  expect_refused({.holdings = {{Generation{0}, kEngineBlocks + 1}}});
  expect_refused({.holdings = {{Generation{0}, 1, BlockMask{1} << kEngineBlocks}}});
  expect_refused({.whole_runs = {{Generation{1}, ~0U}}});
  expect_refused({.state = PeerState{3}});
}

TEST_F(FetchingEngine, TakesOnlyThePayloadThatItAskedForAndOnlyOnce) {
  const RequestId id = announce(kFirst, 0b1).at(0).id;
  EXPECT_THROW(engine.on_record_start(kFirst, RequestId{raw(id) + 1}, 62), InvalidData);
  EXPECT_THROW(engine.on_record_start(kSecond, id, 62), InvalidData);
  EXPECT_THROW(engine.on_record_start(kFirst, id, 64), InvalidData);
  EXPECT_NO_THROW(engine.on_record_start(kFirst, id, 62));
  EXPECT_THROW(engine.on_record_start(kFirst, id, 62), InvalidData);
  expect_refused({.rejects = {id}});
}

TEST(Tail, ALateRequestIsRacedWithACombinationOnceEverythingIsAskedFor) {
  const auto one_block =
      manifest::Manifest::whole(publish_bytes(Rng(1).bytes(62), small_blocks(2, kEngineBlocks)));
  Engine fetcher(*one_block, {}, Rng(3));
  Instant now = Instant{} + 1h;
  fetcher.on_ready(1);
  const auto requests_to = [&](PeerId peer) {
    for (Action& action : fetcher.poll(now)) {
      if (auto* send = std::get_if<Send>(&action); send != nullptr && send->peer == peer)
        return send->update.requests;
    }
    return std::vector<Request>{};
  };
  for (const PeerId peer : {kFirst, kSecond}) {
    fetcher.add_peer(now, peer, {{static_cast<std::uint8_t>(peer)}});
    fetcher.on_update(now, peer, {.whole_runs = {{Generation{0}, 1}}});
    EXPECT_EQ(requests_to(peer).size(), peer == kFirst ? 1U : 0U);
  }
  now += 300ms;
  EXPECT_TRUE(std::holds_alternative<VectorSeed>(requests_to(kSecond).at(0).packet));
}

using protocol::ZoneRole;

TEST(ANewcomer, ImportsNothingUntilItHasMetItsZone) {
  const auto manifest = manifest::Manifest::whole(
      publish_bytes(Rng(1).bytes(kEngineBlocks * 62), small_blocks(2, kEngineBlocks)));
  Engine fetcher(*manifest, {.zone = protocol::zone_id("own")}, Rng(3));
  const Instant now = Instant{} + 1h;
  fetcher.on_ready(1);
  fetcher.add_peer(now, kFirst, {{1}}, protocol::zone_id("other"));
  fetcher.on_update(now, kFirst, {.whole_runs = {{Generation{0}, 1}}});
  const auto asks_as = [&](ZoneRole role) {
    fetcher.set_zone_role(role);
    return std::ranges::any_of(fetcher.poll(now), [](const Action& action) {
      const auto* send = std::get_if<Send>(&action);
      return send != nullptr && !send->update.requests.empty();
    });
  };
  EXPECT_FALSE(asks_as(ZoneRole::kNewcomer));
  EXPECT_TRUE(asks_as(ZoneRole::kGateway));
}

TEST(ZoneMate, ThatClaimsMoreAndNeverOffersItDelaysAnImportOnlyForAWhile) {
  const auto manifest = manifest::Manifest::whole(
      publish_bytes(Rng(1).bytes(kEngineBlocks * 62), small_blocks(2, kEngineBlocks)));
  const ZoneId own = protocol::zone_id("own");
  for (const ZoneRole role : {ZoneRole::kMember, ZoneRole::kGateway, ZoneRole::kNewcomer}) {
    Engine fetcher(*manifest, {.zone = own}, Rng(3));
    Instant now = Instant{} + 1h;
    fetcher.on_ready(1);
    fetcher.set_zone_role(role);
    const PeerState dense{.ready_generations = 1, .codes_only = true};
    fetcher.add_peer(now, kFirst, {{1}}, own);
    fetcher.on_update(now, kFirst, {.state = dense, .holdings = {{Generation{0}, 3}}});
    fetcher.add_peer(now, kSecond, {{2}}, protocol::zone_id("other"));
    fetcher.on_update(now, kSecond, {.state = dense, .whole_runs = {{Generation{0}, 1}}});
    const auto is_import = [](const Action& action) {
      const auto* send = std::get_if<Send>(&action);
      return send != nullptr && send->peer == kSecond && !send->update.requests.empty();
    };
    const Instant start = now;
    while (now < start + 1min && std::ranges::none_of(fetcher.poll(now), is_import)) now = fetcher.deadline();
    EXPECT_EQ(now - start, 5s);
  }
}

TEST(RunSizer, FollowsTheRateAndOutlastsASlowdownByHalf) {
  RunSizer runs;
  Instant now = Instant{} + 1h;
  std::size_t deliveries = 0;
  const auto length_at = [&](Duration packet_time) {
    for (const Instant end = now + 2s; now < end; now += packet_time) runs.advance(now, ++deliveries);
    return runs.length();
  };
  EXPECT_EQ(length_at(5ms), 1U);
  EXPECT_EQ(runs.time(), Duration{});
  EXPECT_EQ(length_at(750us), 16U);
  EXPECT_EQ(runs.time(), 12ms);
  EXPECT_EQ(length_at(1500us), 16U);
  EXPECT_EQ(length_at(2ms), 8U);
  EXPECT_EQ(length_at(300us), 32U);
  EXPECT_FALSE(runs.is_outpaced());
  EXPECT_EQ(length_at(100us), 32U);
  EXPECT_TRUE(runs.is_outpaced());
  EXPECT_EQ(length_at(1s), 1U);
}

TEST(GenerationSet, MatchesAnOrderedSet) {
  constexpr std::uint32_t kCount = 256;
  Rng rng(3);
  GenerationSet set(kCount);
  std::set<Generation> expected;
  for (int step = 0; step < 3000; ++step) {
    const auto first = static_cast<std::uint32_t>(rng.below(kCount));
    if (const std::uint64_t kind = rng.below(200); kind == 0) {
      const auto end = static_cast<std::uint32_t>(first + rng.below(kCount - first + 1));
      set.insert_range(first, end);
      for (std::uint32_t g = first; g < end; ++g) expected.insert(Generation{g});
    } else if (kind < 20) {
      set.insert(Generation{first});
      expected.insert(Generation{first});
    } else {
      const Generation victim = kind % 2 == 0 ? Generation{first} : set.first().value_or(Generation{first});
      set.erase(victim);
      expected.erase(victim);
    }
    std::set<Generation> walked;
    for (auto g = set.first(); g; g = set.after(*g)) walked.insert(*g);
    ASSERT_EQ(walked, expected);
    ASSERT_EQ(set.size(), expected.size());
  }
}

TEST(FlowControl, AWindowGrowsWithDeliveriesAndLatePacketsHoldUpNoOtherPath) {
  FlowControl flow(3, 2);
  flow.add_path(kFirst);
  flow.add_path(kSecond);
  const Instant start = Instant{} + 1h;
  for (int packet = 0; packet < 100; ++packet) flow.on_started(start, kFirst);
  flow.on_delivered(start + 10ms, kFirst, start);
  flow.advance(start + 10ms);
  EXPECT_EQ(flow.window_of(kFirst), 3U);
  EXPECT_FALSE(flow.has_room());

  flow.advance(flow.deadline());
  EXPECT_FALSE(flow.has_room_on(kFirst));
  EXPECT_TRUE(flow.has_room() && flow.has_room_on(kSecond));
}

TEST(FlowControl, AShortQueueCountsDeliveriesByTheLeastRoundTripOfAllPaths) {
  FlowControl flow(1, 1);
  flow.add_path(kFirst);
  flow.add_path(kSecond);
  const Instant start = Instant{} + 1h;
  const auto deliver = [&](PeerId peer, Duration started, Duration ended) {
    flow.on_started(start + started, peer);
    flow.on_delivered(start + ended, peer, start + started);
  };
  deliver(kSecond, 0ms, 100ms);
  deliver(kFirst, 298ms, 300ms);
  deliver(kSecond, 200ms, 300ms);
  flow.on_started(start + 300ms, kSecond);
  const auto is_second = [](PeerId peer) { return peer == kSecond; };
  flow.advance(start + 310ms);
  EXPECT_TRUE(flow.has_short_queue(is_second));

  flow.advance(start + 330ms);
  EXPECT_TRUE(flow.has_room());
  EXPECT_FALSE(flow.has_short_queue(is_second));
  EXPECT_TRUE(flow.has_short_queue(std::not_fn(is_second)));
}

TEST(RateLimit, BytesThatPassedUnaskedPutOffOthersForASecondAtMost) {
  RateLimit limit({}, 1000);
  EXPECT_EQ(limit.allows_at({}, 500), Instant{} + 500ms);
  limit.charge({}, 1'000'000);
  EXPECT_EQ(limit.allows_at({}, 500), Instant{} + 1500ms);
}

}  // namespace
}  // namespace freshet::test
