#include <gtest/gtest.h>

#include "core/digest/sha256.hpp"
#include "daemon/protocol/session_keys.hpp"
#include "tests/daemon/protocol/examples.hpp"
#include "tests/support/generation.hpp"

namespace freshet::test {
namespace {

using namespace protocol;

TEST(Wire, TheLargestUpdateFitsAMessage) {
  Rng rng(1);
  Update update;
  update.declines.assign(kMaxOpenRequests, OfferId{~0U});
  update.rejects.assign(kMaxOpenRequests, RequestId{~0U});
  update.requests.assign(kMaxOpenRequests, {RequestId{~0U}, Generation{~0U}, SourceBlock{255}});
  update.holdings.assign(kMaxHoldingsPerUpdate, {Generation{~0U}, 256, ~BlockMask{}, true});
  update.offers.assign(kMaxOpenRequests, {OfferId{~0U}, Generation{~0U},
                                          tricky_scalars(kMaxOfferedCoefficients / kMaxOpenRequests, rng)});
  const Bytes bytes = encode_control(update);
  EXPECT_LE(bytes.size(), kMaxControlBytes);
  EXPECT_TRUE(decode_control(bytes) == Control(update));
}

TEST(Wire, EachListIsTakenUpToItsLimitAndNoFurther) {
  const auto expect_limit = [](std::size_t limit, std::string_view reason,
                               Control (*message_of)(std::size_t)) {
    EXPECT_TRUE(decode_control(encode_control(message_of(limit))) == message_of(limit)) << reason;
    try {
      decode_control(encode_control(message_of(limit + 1)));
      ADD_FAILURE() << "it was taken, though " << reason;
    } catch (const InvalidData& error) {
      EXPECT_EQ(error.what(), reason);
    }
  };
  const char* packets = "an update names too many packets";
  const char* holdings = "an update has too many holdings";
  expect_limit(2048, packets,
               [](std::size_t n) -> Control { return Update{.offers = std::vector<Offer>(n)}; });
  expect_limit(2048, packets,
               [](std::size_t n) -> Control { return Update{.requests = std::vector<Request>(n)}; });
  expect_limit(2048, packets,
               [](std::size_t n) -> Control { return Update{.declines = std::vector<OfferId>(n)}; });
  expect_limit(2048, packets,
               [](std::size_t n) -> Control { return Update{.rejects = std::vector<RequestId>(n)}; });
  expect_limit(8192, holdings,
               [](std::size_t n) -> Control { return Update{.holdings = std::vector<Holding>(n)}; });
  expect_limit(4096, holdings,
               [](std::size_t n) -> Control { return Update{.whole_runs = std::vector<protocol::Run>(n)}; });
  expect_limit(64, "an update's credits are malformed",
               [](std::size_t n) -> Control { return Update{.credits = std::vector<Credit>(n)}; });
  expect_limit(256, "a vector is malformed",
               [](std::size_t n) -> Control { return Update{.offers = {{.vector = Coefficients(n)}}}; });
  expect_limit(64, "a list of peers is too long", [](std::size_t n) -> Control { return PeerList(n); });
  expect_limit(64, "a list of changed files is too long",
               [](std::size_t n) -> Control { return ChangedFiles{std::vector<std::uint32_t>(n)}; });
}

TEST(Wire, DamagedMessagesAreRefusedOrMeanSomethingWellFormed) {
  Rng rng(2);
  int refused = 0;
  for (const Control& message : example_messages()) {
    for (int round = 0; round < 3000; ++round) {
      Bytes bytes = encode_control(message);
      for (std::size_t n = 1 + rng.below(3); n > 0; --n)
        bytes[rng.below(bytes.size())] = rng.next<std::uint8_t>();
      try {
        const Control parsed = decode_control(bytes);
        ASSERT_TRUE(decode_control(encode_control(parsed)) == parsed);
      } catch (const InvalidData&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 0);
}

TEST(Wire, AnyRequestsSurviveBeingPackedIntoRuns) {
  Rng rng(3);
  for (int round = 0; round < 500; ++round) {
    Update update;
    std::uint32_t id = ~0U - 20;
    for (std::size_t left = rng.below(40); left > 0; --left) {
      id += rng.chance(0.9) ? 1 : 2;
      Request& request = update.requests.emplace_back(
          Request{RequestId{id}, Generation{rng.chance(0.9) ? 0U : 1U}, OfferId{id}});
      if (rng.chance(0.9))
        request.packet = SourceBlock{static_cast<std::uint32_t>(rng.below(kMaxGenerationBlocks))};
    }
    ASSERT_TRUE(decode_control(encode_control(update)) == Control(update)) << round;
  }
}

TEST(Wire, AZonesNameIsShortAndPrintable) {
  EXPECT_EQ(std::get<Hello>(decode_signal(encode_signal(Hello{.zone = std::string(63, 'a')}))).zone.size(),
            63U);
  for (const std::string& name :
       {std::string(64, 'a'), std::string("a b"), std::string("\x1b[2J"), std::string("\xff")})
    EXPECT_THROW(decode_signal(encode_signal(Hello{.zone = name})), InvalidData);
}

TEST(Wire, AMessageFromANewerVersionIsIgnored) {
  EXPECT_TRUE(std::holds_alternative<std::monostate>(decode_control(from_hex("f80101"))));
}

Exporter session(std::uint8_t number) {
  return [number](std::string_view label, ByteView context) {
    return sha256_of_parts({{&number, 1}, bytes_of(label), context});
  };
}

TEST(SessionKeys, AProofIsBoundToSessionRoleAndTicket) {
  const manifest::Ticket ticket{{1}, {2}};
  const std::set<Digest> proofs{
      link_proof(session(1), ticket, Role::kDialer), link_proof(session(2), ticket, Role::kDialer),
      link_proof(session(1), ticket, Role::kListener), link_proof(session(1), {{3}, {2}}, Role::kDialer),
      link_proof(session(1), {{1}, {3}}, Role::kDialer)};
  EXPECT_EQ(proofs.size(), 5U);
}

TEST(SessionKeys, KeysChangeWithDirectionConnectionAndEpochAndNoncesNeverRepeat) {
  const RecordHeader header{10, StreamId{3}, RequestId{1}};
  RecordKeys sender(session(1), Role::kDialer, 0);
  const RecordSeal first = sender.next_seal(header);
  const RecordSeal second = sender.next_seal(header);
  EXPECT_NE(first.nonce, second.nonce);
  EXPECT_NE(RecordKeys(session(1), Role::kListener, 0).next_seal(header).key, first.key);
  EXPECT_NE(RecordKeys(session(1), Role::kDialer, 1).next_seal(header).key, first.key);
  RecordKeys later(session(1), Role::kDialer, 0, kRecordsPerEpoch - 1);
  EXPECT_EQ(later.next_seal(header).key, first.key);
  EXPECT_NE(later.next_seal(header).key, first.key);
  const RecordSeal received =
      RecordKeys(session(1), Role::kDialer, 0, 1).next_seal(RecordHeader::decode(second.header));
  EXPECT_TRUE(received.key == second.key && received.nonce == second.nonce &&
              received.header == second.header);
}

TEST(SessionKeys, NoBitOfADataGreetingCanBeChangedAndItCannotBeSentBack) {
  const DataGreeting greeting = DataGreeting::make(session(1), Role::kDialer, 2, false);
  EXPECT_TRUE(DataGreeting::decode(greeting.encode()).is_authentic(session(1), Role::kDialer));
  EXPECT_FALSE(greeting.is_authentic(session(1), Role::kListener));
  EXPECT_FALSE(greeting.is_authentic(session(2), Role::kDialer));
  for (std::size_t bit = 0; bit < 8 * sizeof(DataGreeting::Encoded); ++bit) {
    DataGreeting::Encoded bytes = greeting.encode();
    bytes.at(bit / 8) ^= static_cast<std::uint8_t>(1U << bit % 8);
    EXPECT_THROW(validate(DataGreeting::decode(bytes).is_authentic(session(1), Role::kDialer), "forged"),
                 InvalidData)
        << bit;
  }
}

}  // namespace
}  // namespace freshet::test
