#include "daemon/peers/discovery/datagram.hpp"

#include <gtest/gtest.h>

#include "tests/daemon/peers/discovery/endpoints.hpp"

namespace freshet::discovery {
namespace {

const manifest::Ticket kTicket{{1}, {2}};
const protocol::PeerName kName{{{3}}, 0x0807060504030201};
const Sender kPlain{{kName, endpoint("192.0.2.7:7441")}, false};
const Sender kAdvertising{{kName, endpoint("[2001:db8::7]:7441")}, true};
const Endpoint kSource = endpoint("192.0.2.7:0");

const manifest::Secret* our_secret(const Tag& tag) {
  return tag == tag_of(kTicket) ? &kTicket.secret : nullptr;
}

Bytes encode(const Sender& sender, Kind kind = Kind::kQuery) {
  return encode_datagrams(sender, std::vector<Entry>{{tag_of(kTicket), kind}}, our_secret).at(0);
}

bool is_believed(ByteView bytes, const Endpoint& source = kSource) {
  try {
    return !decode_datagram(bytes, source, our_secret).entries.empty();
  } catch (const InvalidData&) {
    return false;
  }
}

// The tag and MACs are from Python's hmac, following docs/discovery.md; the framing is from the wire format.
TEST(Datagram, HasTheDocumentedBytes) {
  const std::string header =
      "46525348"
      "0801"
      "122003" +
      std::string(62, '0') +
      "190102030405060708"
      "20913a";
  const std::string tag = "1210eb58351d042ef7c34e1640c7a3d10c6a";
  EXPECT_EQ(to_hex(encode(kPlain)), header + "32260801" + tag + "1a1084b2d6d27a92a216b51ba3a1d611e905");
  EXPECT_EQ(to_hex(encode(kAdvertising, Kind::kServing)), header + "2a1020010db8000000000000000000000007" +
                                                              "32260803" + tag +
                                                              "1a10f4838f194922392272de6e05c06e7b14");
}

TEST(Datagram, NamesItsSourceOrTheAdvertisedAddress) {
  const Heard heard = decode_datagram(encode(kPlain, Kind::kSeeking), kSource, our_secret);
  EXPECT_EQ(heard.peer, kPlain.peer);
  EXPECT_EQ(heard.entries, (std::vector<Entry>{{tag_of(kTicket), Kind::kSeeking}}));
  EXPECT_EQ(decode_datagram(encode(kAdvertising), kSource, our_secret).peer, kAdvertising.peer);
}

TEST(Datagram, CarriesAZoneThatNobodyElseCanChange) {
  Sender zoned = kPlain;
  zoned.peer.zone = protocol::zone_id("rack-7");
  Bytes bytes = encode(zoned);
  EXPECT_EQ(decode_datagram(bytes, kSource, our_secret).peer, zoned.peer);
  const auto zone = std::ranges::search(bytes, std::bit_cast<std::array<std::uint8_t, 8>>(zoned.peer.zone));
  ASSERT_FALSE(zone.empty());
  zone.front() ^= 1;
  EXPECT_FALSE(is_believed(bytes));
}

TEST(Datagram, ALinkLocalSourceTakesTheReceiversZone) {
  const Bytes bytes = encode({{kName, endpoint("[fe80::7%3]:7441")}, false});
  const Heard heard = decode_datagram(bytes, endpoint("[fe80::7%9]:0"), our_secret);
  EXPECT_EQ(heard.peer.endpoint, endpoint("[fe80::7%9]:7441"));
  EXPECT_EQ(heard.entries.size(), 1U);
}

TEST(Datagram, TheTagDependsOnBothHalvesOfTheTicket) {
  EXPECT_NE(tag_of(kTicket), tag_of({{1}, {9}}));
  EXPECT_NE(tag_of(kTicket), tag_of({{9}, {2}}));
}

TEST(Datagram, ManySharesFitInFew) {
  std::vector<Entry> entries(200);
  for (std::uint8_t i = 0; i < 200; ++i) entries[i] = {{i}, Kind::kServing};
  const SecretOf any = [](const Tag&) { return &kTicket.secret; };
  const Sender longest{{kName, endpoint("[2001:db8::7]:65535")}, true};
  const std::vector<Bytes> datagrams = encode_datagrams(longest, entries, any);
  EXPECT_EQ(datagrams.size(), 8U);
  std::vector<Entry> heard;
  for (const Bytes& datagram : datagrams)
    std::ranges::copy(decode_datagram(datagram, kSource, any).entries, std::back_inserter(heard));
  EXPECT_EQ(heard, entries);
  EXPECT_TRUE(encode_datagrams(longest, {}, any).empty());
}

TEST(Datagram, OneWhoKnowsOnlyTheTagCannotForgeIt) {
  const manifest::Secret guess{9};
  const std::vector<Entry> entries{{tag_of(kTicket), Kind::kServing}};
  EXPECT_FALSE(is_believed(encode_datagrams(kPlain, entries, [&](const Tag&) { return &guess; }).at(0)));
}

TEST(Datagram, ACopyFromElsewhereIsWorthless) {
  EXPECT_TRUE(is_believed(encode(kPlain)));
  EXPECT_FALSE(is_believed(encode(kPlain), endpoint("192.0.2.8:0")));

  Bytes made_advertised = encode(kPlain);
  append(made_advertised, from_hex("2a10"));
  append(made_advertised, kSource.address);
  EXPECT_FALSE(is_believed(made_advertised, endpoint("192.0.2.8:0")));
}

TEST(Datagram, NoBitCanChangeAndNoEndBeCut) {
  for (const Sender& sender : {kPlain, kAdvertising}) {
    const Bytes good = encode(sender);
    for (std::size_t bit = 0; bit < 8 * good.size(); ++bit) {
      Bytes changed = good;
      changed[bit / 8] ^= static_cast<std::uint8_t>(1U << (bit % 8));
      EXPECT_FALSE(is_believed(changed)) << "bit " << bit;
    }
    for (std::size_t size = 0; size < good.size(); ++size)
      EXPECT_FALSE(is_believed(ByteView(good).first(size)));
  }
}

TEST(Datagram, EvenAHolderOfTheLinkCannotNameWhatNobodyCouldDial) {
  for (const char* text : {"127.0.0.1:7441", "[::1]:7441", "0.0.0.0:7441", "[::]:7441", "239.255.74.41:7441",
                           "255.255.255.255:7441", "[ff02::1]:7441", "192.0.2.7:0"}) {
    for (const bool is_advertised : {false, true})
      EXPECT_FALSE(is_believed(encode({{kName, endpoint(text)}, is_advertised}), endpoint(text))) << text;
  }
  const Endpoint link_local = endpoint("[fe80::7%3]:7441");
  EXPECT_FALSE(is_believed(encode({{kName, link_local}, true}), link_local));
}

TEST(Datagram, UnknownFieldsAndKindsAreSkippedWithinTheLimits) {
  const auto padded = [](const std::string& field, std::size_t times) {
    Bytes bytes = encode(kPlain);
    for (std::size_t i = 0; i < times; ++i) append(bytes, from_hex(field));
    return bytes;
  };
  const std::size_t room = (kMaxDatagramBytes - encode(kPlain).size()) / 2;
  EXPECT_TRUE(is_believed(padded("7801", room)));
  EXPECT_FALSE(is_believed(padded("7801", room + 1)));
  EXPECT_TRUE(is_believed(padded("32020809", kMaxEntries - 1)));
  EXPECT_FALSE(is_believed(padded("32020809", kMaxEntries)));
}

}  // namespace
}  // namespace freshet::discovery
