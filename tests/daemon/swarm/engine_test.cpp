// One fetching engine, told things by hand.
#include "daemon/swarm/engine.hpp"

#include <gtest/gtest.h>

#include "daemon/swarm/part_requests.hpp"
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

  // Empty while the answer is held back.
  std::optional<bool> offer(PeerId from, OfferedVector vector) {
    engine.on_update(now, from, {.offers = {{OfferId{offers++}, Generation{0}, std::move(vector)}}});
    Update reply = told(from);
    if (reply.answers.empty()) {
      now += 400ms;  // A refusal may wait for company.
      reply = told(from);
    }
    return reply.answers.empty() ? std::nullopt : std::optional(reply.answers.front().accepted);
  }

  Update told(PeerId peer) {
    Update last;
    for (Action& action : engine.poll(now)) {
      if (auto* send = std::get_if<Send>(&action); send != nullptr && send->peer == peer) last = send->update;
    }
    return last;
  }

  void expect_refused(Update update) {
    EXPECT_THROW(engine.on_update(now, kFirst, std::move(update)), InvalidData);
  }

  // Two generations, of which the first is ready.
  std::shared_ptr<manifest::Manifest> manifest = manifest::Manifest::whole(
      publish_bytes(Rng(1).bytes(2 * kEngineBlocks * 62), small_blocks(2, kEngineBlocks)));
  Engine engine{*manifest, {}, Rng(2)};
  Instant now{};
  std::uint32_t offers = 0;
};

TEST_F(FetchingEngine, JudgesAnOfferAgainstWhatItAcceptedFromOthers) {
  EXPECT_EQ(offer(kFirst, vector_of({1, 2})), true);
  EXPECT_EQ(offer(kSecond, vector_of({3, 6})), false);
  EXPECT_EQ(offer(kSecond, SourceBlock{0}), true);
  EXPECT_EQ(offer(kFirst, SourceBlock{1}), false);
}

TEST_F(FetchingEngine, GivesANewPeerASmallAllowanceEvenOfFirstCopies) {
  Update update;
  for (std::uint32_t block = 0; block < kEngineBlocks; ++block) {
    update.offers.push_back({OfferId{block}, Generation{0}, SourceBlock{block}, OfferKind::kFirstCopy});
  }
  engine.on_update(now, kFirst, update);
  EXPECT_EQ(told(kFirst).answers.size(), 4U);
  EXPECT_EQ(offer(kSecond, SourceBlock{4}), true);
}

TEST_F(FetchingEngine, TakesFromEachNeighbourWhatOthersDoNotOffer) {
  const auto offer_of = [](std::uint32_t block) {
    return Offer{OfferId{block}, Generation{0}, SourceBlock{block}};
  };
  engine.on_update(now, kFirst, {.offers = {offer_of(0), offer_of(1), offer_of(2), offer_of(3)}});
  engine.on_update(now, kSecond, {.offers = {offer_of(0), offer_of(1)}});
  const std::vector<Answer> answers = told(kFirst).answers;
  ASSERT_GE(answers.size(), 2U);
  EXPECT_EQ(answers[0], (Answer{OfferId{2}, true}));
  EXPECT_EQ(answers[1], (Answer{OfferId{3}, true}));
}

TEST_F(FetchingEngine, ReopensAGenerationWhenAPromiseLapses) {
  ASSERT_EQ(offer(kFirst, SourceBlock{0}), true);
  ASSERT_EQ(offer(kSecond, SourceBlock{0}), false);
  now += 5s;
  EXPECT_EQ(told(kSecond).claims, (std::vector<Claim>{{.reopened = true}}));
  EXPECT_EQ(offer(kSecond, SourceBlock{0}), true);
}

TEST_F(FetchingEngine, LetsNoStrangerHoldAPlaceWherePromisesKeepBreaking) {
  for (int round = 0; round < 2; ++round) {
    const OfferId id{offers};
    ASSERT_EQ(offer(kFirst, SourceBlock{0}), true);
    ASSERT_EQ(offer(kSecond, SourceBlock{0}), false);
    engine.on_update(now, kFirst, {.retractions = {id}});
  }
  EXPECT_EQ(offer(kFirst, SourceBlock{0}), true);
  EXPECT_EQ(offer(kSecond, SourceBlock{0}), true) << "the third promise kept an honest offer out";

  // The first payload to come takes the place.
  for (const auto& [peer, id] : {std::pair{kSecond, OfferId{5}}, {kFirst, OfferId{4}}}) {
    engine.on_record_start(peer, id, 62);
    engine.on_payload(now, peer, id, copy_to_payload(Bytes(62)));
  }
  EXPECT_EQ(engine.counters().packets_useless, 1U);
  EXPECT_EQ(offer(kFirst, SourceBlock{0}), false);
}

TEST_F(FetchingEngine, BenchesAPeerThatKeepsRetracting) {
  for (std::uint32_t block = 0; block < 4; ++block) {
    const OfferId id{offers};
    ASSERT_EQ(offer(kFirst, SourceBlock{block}), true);
    engine.on_update(now, kFirst, {.retractions = {id}});
  }
  EXPECT_EQ(offer(kFirst, SourceBlock{4}), std::nullopt);
  EXPECT_EQ(offer(kSecond, SourceBlock{4}), true);
}

TEST_F(FetchingEngine, AsksForEveryOfferAgainWhenItHasStalled) {
  EXPECT_FALSE(told(kFirst).reopen_all);
  now = engine.deadline();
  EXPECT_TRUE(told(kFirst).reopen_all);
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
  expect_refused({.offers = std::vector<Offer>(kMaxOpenOffers + 1)});
}

TEST_F(FetchingEngine, RefusesMalformedClaimsAndAnswers) {
  expect_refused({.answers = {{OfferId{7}, true}}});
  expect_refused({.retractions = {OfferId{7}}});
  expect_refused({.claims = {{Generation{2}}}});
  expect_refused({.claims = {{Generation{0}, kEngineBlocks + 1}}});
  expect_refused({.claims = {{Generation{0}, 1, BlockMask{1} << kEngineBlocks}}});
  expect_refused({.claims = {{.rank = 1, .awaited = 2}}});
  expect_refused({.full_runs = {{Generation{1}, ~0U}}});
  expect_refused({.ready_generations = 3});
}

TEST_F(FetchingEngine, TakesOnlyTheAcceptedPayloadAndOnlyOnce) {
  ASSERT_EQ(offer(kFirst, SourceBlock{0}), true);
  EXPECT_THROW(engine.on_record_start(kFirst, OfferId{1}, 62), InvalidData);
  EXPECT_THROW(engine.on_record_start(kSecond, OfferId{0}, 62), InvalidData);
  EXPECT_THROW(engine.on_record_start(kFirst, OfferId{0}, 64), InvalidData);
  EXPECT_NO_THROW(engine.on_record_start(kFirst, OfferId{0}, 62));
  EXPECT_THROW(engine.on_record_start(kFirst, OfferId{0}, 62), InvalidData);
}

TEST_F(FetchingEngine, RacesALatePromiseOnceEverythingIsPromised) {
  const auto one_block =
      manifest::Manifest::whole(publish_bytes(Rng(1).bytes(62), small_blocks(2, kEngineBlocks)));
  Engine fetcher(*one_block, {}, Rng(3));
  Engine seed(*one_block, {.holds_everything = true}, Rng(4));
  fetcher.on_ready(1);
  seed.on_ready(1);
  fetcher.add_peer(now, kFirst, {{1}});
  fetcher.add_peer(now, kSecond, {{2}});
  seed.add_peer(now, kFirst, {{3}});
  const auto pass_on = [&](Engine& from, PeerId to_peer, Engine& to, PeerId from_peer) {
    Update last;
    for (Action& action : from.poll(now)) {
      if (auto* send = std::get_if<Send>(&action); send != nullptr && send->peer == to_peer) {
        to.on_update(now, from_peer, last = send->update);
      }
    }
    return last;
  };
  fetcher.on_update(now, kFirst, {.offers = {{OfferId{0}, Generation{0}, SourceBlock{0}}}});
  pass_on(fetcher, kSecond, seed, kFirst);
  EXPECT_TRUE(pass_on(seed, kFirst, fetcher, kSecond).offers.empty());

  now += 300ms;
  pass_on(fetcher, kSecond, seed, kFirst);
  const std::vector<Offer> offered = pass_on(seed, kFirst, fetcher, kSecond).offers;
  ASSERT_EQ(offered.size(), 1U);
  EXPECT_TRUE(std::holds_alternative<VectorSeed>(offered.front().vector)) << "a combination closes the gap";
  EXPECT_EQ(pass_on(fetcher, kSecond, seed, kFirst).answers,
            (std::vector<Answer>{{offered.front().id, true}}));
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

TEST(Flow, APathThatDripsDeliveriesCannotFillTheWindow) {
  Flow flow(3);
  flow.add_path(kFirst);
  flow.add_path(kSecond);
  Instant now{};
  for (int packet = 0; packet < 100; ++packet) flow.on_started(now, kFirst);
  for (int drip = 0; drip < 20; ++drip) {
    flow.on_delivered(now += 10ms, kFirst);
    flow.advance(now);
    EXPECT_FALSE(flow.is_late(kFirst));
    EXPECT_FALSE(flow.has_room_on(kFirst));
    EXPECT_TRUE(flow.has_room());
  }
}

TEST(RateLimit, BytesThatPassedUnaskedPutOffOthersForASecondAtMost) {
  RateLimit limit({}, 1000);
  EXPECT_EQ(limit.allows_at({}, 500), Instant{} + 500ms);
  limit.charge({}, 1'000'000);
  EXPECT_EQ(limit.allows_at({}, 500), Instant{} + 1500ms);
}

TEST(PartRequests, AsksAnotherPeerWhenOneStaysMute) {
  PartRequests requests(Rng(1));
  requests.on_announcement(kFirst, 1);
  ASSERT_EQ(requests.poll({}, true).size(), 1U);
  requests.on_announcement(kSecond, 1);
  EXPECT_TRUE(requests.poll({}, true).empty());
  EXPECT_THROW(requests.is_wanted(kSecond, 0), InvalidData);

  const auto retried = requests.poll(requests.deadline({}), true);
  ASSERT_EQ(retried.size(), 1U);
  EXPECT_EQ(retried.front().peer, kSecond);
  EXPECT_TRUE(requests.is_wanted(kSecond, 0));
  requests.on_authentic(0);
  EXPECT_FALSE(requests.is_wanted(kFirst, 0));
}

TEST(PartRequests, AsksASeedForLaterPartsOnlyAfterAWhile) {
  PartRequests requests(Rng(1));
  requests.on_announcement(kFirst, 3);
  requests.spare(kFirst);
  ASSERT_EQ(requests.poll({}, true).size(), 1U);
  requests.on_authentic(0);
  requests.set_counts(1, 3);
  const Instant now = Instant{} + 10ms;
  EXPECT_TRUE(requests.poll(now, true).empty());

  requests.on_announcement(kSecond, 2);
  const auto of_a_peer = requests.poll(now, true);
  ASSERT_EQ(of_a_peer.size(), 1U);
  EXPECT_EQ(of_a_peer.front().peer, kSecond);
  const auto of_the_seed = requests.poll(requests.deadline(now), true);
  ASSERT_EQ(of_the_seed.size(), 1U);
  EXPECT_EQ(of_the_seed.front().part, 2U);
}

}  // namespace
}  // namespace freshet::test
