#include "daemon/peers/address_book.hpp"

#include <gtest/gtest.h>

namespace freshet::test {
namespace {

using namespace std::chrono_literals;

const protocol::PeerName kOurselves{{{1}}, 1};
const protocol::PeerName kOther{{{2}}, 2};
const net::DialFailure kRefusal{net::DialFailure::Cause::kRefused, "refused"};
const Endpoint kLinkLocal{{0xfe, 0x80}, 1, 2};

Endpoint endpoint(int port) { return {{0x20, 0x01}, static_cast<std::uint16_t>(port)}; }

class Addresses : public testing::Test {
 protected:
  [[nodiscard]] peers::AddressBook::Appetite appetite() const {
    return {.rumours = 10'000,
            .known_hints = true,
            .is_unwanted = [](const protocol::PeerName& name) { return name == kOurselves; },
            .is_dialling_us = [this](const Endpoint& address) { return callers.contains(address); }};
  }

  std::vector<Endpoint> due() { return book.take_due(now, appetite(), rng); }

  // What a peer could choose from. None is dialled.
  std::vector<Endpoint> candidates() {
    std::vector<Endpoint> found;
    peers::AddressBook::Appetite looking = appetite();
    looking.choose = [&found](const protocol::PeerList& listed, const protocol::PeerList& /*dialing*/) {
      std::ranges::transform(listed, std::back_inserter(found), &protocol::ListedPeer::endpoint);
      return protocol::PeerList{};
    };
    book.take_due(now, looking, rng);
    return found;
  }

  peers::AddressBook book;
  std::set<Endpoint> callers;
  Instant now = Instant{} + 1h;
  Rng rng{1};
};

TEST_F(Addresses, OneLiarCannotFillTheBook) {
  for (int port = 1; port <= 5000; ++port) book.add_rumour(now, PeerId{1}, {kOurselves, endpoint(port)});
  book.add_rumour(now, PeerId{2}, {kOther, endpoint(9999)});
  EXPECT_EQ(due(), std::vector{endpoint(9999)});
}

TEST_F(Addresses, AFalseNameHidesNoAddress) {
  book.add_rumour(now, PeerId{1}, {kOurselves, endpoint(1)});
  book.add_rumour(now, PeerId{2}, {kOther, endpoint(1)});
  EXPECT_EQ(due(), std::vector{endpoint(1)});
}

TEST_F(Addresses, AFalseSightingHidesNoHint) {
  book.set_hints({endpoint(1)});
  book.add_sighting(now, endpoint(1), kOurselves);
  EXPECT_EQ(due(), std::vector{endpoint(1)});
}

TEST_F(Addresses, AHintIsTriedForEverAndARumourIsNot) {
  book.set_hints({endpoint(1)});
  book.add_rumour(now, PeerId{1}, {kOther, endpoint(2)});
  std::map<int, int> attempts;
  for (int round = 0; round < 10; ++round, now += 2s) {
    for (const Endpoint& tried : due()) {
      ++attempts[tried.port];
      book.on_failed(now, tried, kRefusal);
    }
    EXPECT_TRUE(due().empty()) << "no pause after a failure";
  }
  EXPECT_EQ(attempts, (std::map<int, int>{{1, 10}, {2, 3}}));
  EXPECT_EQ(book.failures(), (std::vector<net::DialFailure>{{kRefusal.cause, "[2001::]:1 (refused)"}}));
}

TEST_F(Addresses, APeerThatIsSightedTwiceIsDialledOnceUnlessThatHangs) {
  EXPECT_TRUE(book.add_sighting(now, endpoint(1), kOther));
  EXPECT_TRUE(book.add_sighting(now, endpoint(2), kOther));
  EXPECT_FALSE(book.add_sighting(now, endpoint(2), kOther));
  EXPECT_EQ(due().size(), 1U);
  EXPECT_TRUE(due().empty());
  now += 1s;
  EXPECT_EQ(due().size(), 1U);
}

TEST_F(Addresses, ASightingThatDoesNotAnswerIsReportedBeforeItsDialEnds) {
  book.add_sighting(now, endpoint(1), kOther);
  ASSERT_EQ(due().size(), 1U);
  EXPECT_EQ(book.failures().at(0).cause, net::DialFailure::Cause::kNoAnswerYet);
}

TEST_F(Addresses, ALinkLocalAddressIsTheLastResort) {
  const auto one_due = [this] {
    return book.take_due(now, {1, true, [](const protocol::PeerName&) { return false; }}, rng);
  };
  for (int round = 0; round < 10; ++round) {
    book = {};
    book.add_sighting(now, kLinkLocal, kOther);
    EXPECT_TRUE(one_due().empty());
    book.add_sighting(now, endpoint(1), kOther);
    now += 1s;
    ASSERT_EQ(one_due(), std::vector{endpoint(1)});
    book.on_failed(now, endpoint(1), {net::DialFailure::Cause::kNoRoute, "no route"});
    EXPECT_EQ(one_due(), std::vector{kLinkLocal});
  }
}

TEST_F(Addresses, ALinkLocalAddressWaitsForOneThatWasARumourBeforeItWasSighted) {
  book.add_rumour(now, PeerId{1}, {kOther, endpoint(1)});
  book.add_sighting(now, endpoint(1), kOther);
  book.add_sighting(now, kLinkLocal, kOther);
  now += 5s;
  EXPECT_EQ(candidates(), std::vector{endpoint(1)});
}

TEST_F(Addresses, RumoursHoldBackALinkLocalAddressOnlyForAWhile) {
  book.add_sighting(now, kLinkLocal, kOther);
  book.add_rumour(now, PeerId{1}, {kOther, endpoint(1)});
  now += 200ms;
  EXPECT_EQ(candidates(), std::vector{endpoint(1)});
  now += 1s;
  EXPECT_EQ(candidates(), (std::vector{endpoint(1), kLinkLocal}));
}

TEST_F(Addresses, SightingsDoNotLetALiarAddMoreRumours) {
  for (int port = 1; port <= 5000; ++port) {
    book.add_rumour(now, PeerId{1}, {kOurselves, endpoint(port)});
    book.add_sighting(now, endpoint(port), kOurselves);
  }
  book.add_rumour(now, PeerId{2}, {kOther, endpoint(9999)});
  EXPECT_EQ(due(), std::vector{endpoint(9999)});
}

TEST_F(Addresses, APeerThatIsDiallingUsIsGivenOneChanceToGetThrough) {
  book.add_rumour(now, PeerId{1}, {kOther, endpoint(1)});
  book.add_rumour(now, PeerId{1}, {kOther, endpoint(2)});
  callers = {endpoint(1)};
  EXPECT_EQ(due(), std::vector{endpoint(2)});
  now += 50ms;
  EXPECT_TRUE(due().empty());
  now += 50ms;
  EXPECT_EQ(due(), std::vector{endpoint(1)});
}

TEST_F(Addresses, NeitherAHintNorLoopbackWaitsForACaller) {
  const Endpoint loopback = resolve({"127.0.0.1", 2}, Lookup::kLocalOnly).at(0);
  book.set_hints({endpoint(1)});
  book.add_rumour(now, PeerId{1}, {kOther, loopback});
  callers = {endpoint(1), loopback};
  EXPECT_EQ(due(), (std::vector{endpoint(1), loopback}));
}

TEST_F(Addresses, ASightingCutsShortTheRestOfAHintThatFailed) {
  book.set_hints({endpoint(1)});
  for (int round = 0; round < 8; ++round) {
    now += 2s;
    book.on_failed(now, due().at(0), kRefusal);
  }
  now += 200ms;
  EXPECT_TRUE(due().empty());
  book.add_sighting(now, endpoint(1), kOther);
  EXPECT_EQ(due(), std::vector{endpoint(1)});
}

TEST_F(Addresses, StaleHintsCrowdNobodyOutAndAreTriedEverLessByAPeerThatNeedsNone) {
  std::set<Endpoint> hints;
  for (int port = 1; port <= 16; ++port) hints.insert(endpoint(port));
  book.set_hints(hints);
  for (const Endpoint& tried : due()) {
    EXPECT_LE(book.promising_dials(), 2U);
    book.on_failed(now, tried, kRefusal);
  }
  book.set_hints({endpoint(1)});
  int attempts = 0;
  for (int second = 0; second < 3600; ++second, now += 1s) {
    for (const Endpoint& tried :
         book.take_due(now, {0, true, [](const protocol::PeerName&) { return false; }, true}, rng)) {
      ++attempts;
      book.on_failed(now, tried, kRefusal);
    }
  }
  EXPECT_TRUE(attempts > 60 && attempts < 150) << attempts;
}

}  // namespace
}  // namespace freshet::test
