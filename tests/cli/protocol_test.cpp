// A running peer meets one that breaks the protocol.
#include <csignal>

#include "core/digest/sha256.hpp"
#include "core/util/random.hpp"
#include "tests/cli/processes.hpp"
#include "tests/cli/raw_peer.hpp"
#include "tests/daemon/test_share.hpp"

namespace freshet::test {
namespace {

class Protocol : public Processes {
 protected:
  Bytes content = Rng(1).bytes(62);
  Seed seed = start_seed(write_file("source", content), {"--no-times", "-vv"});
  std::uint16_t port = seed.address().port;
  manifest::Ticket ticket = manifest::parse_link(seed.link).ticket;
  net::Identity identity = net::Identity::load_or_create(state_of(2) + "/identity.pem");

  void expect_seed_still_serves() {
    EXPECT_EQ(fetch(seed.link, "copy").status, 0);
    EXPECT_TRUE(holds("copy", content));
  }

  static bool comes_to_log(lab::Child& child, std::string_view text) {
    for (const Instant deadline = Clock::now() + kTimeout; Clock::now() < deadline;) {
      const bool ended = child.wait(std::chrono::milliseconds(2)).has_value();
      if (child.standard_error().find(text) != std::string::npos) return true;
      if (ended) break;
    }
    return false;
  }

  void expect_seed_logs(std::string_view reason) {
    EXPECT_TRUE(comes_to_log(*seed.process, reason)) << seed.process->standard_error();
  }

  // Puts a fetcher with no peers on the seed's port.
  std::unique_ptr<lab::Child> lone_fetcher() {
    seed.process.reset();
    auto fetcher = start_fetch(manifest::format_link({ticket}), "copy", {"--listen", seed.address().text()});
    await_event(*fetcher, "progress");
    return fetcher;
  }

  // Serves the true manifest, and announces the only block.
  void announce_block(RawPeer& peer, bool serve_manifest) {
    const auto manifest =
        manifest::Manifest::whole(publish_bytes(content, {.generators = manifest::Generators::kPublic}));
    ASSERT_TRUE(peer.greet(ticket));
    peer.send(protocol::PartsHeld{3});
    for (std::uint32_t part = 0; serve_manifest && part < 3; ++part) {
      peer.await<protocol::PartRequest>([&](protocol::PartRequest request) { return request.index == part; });
      peer.send(part == 0
                    ? protocol::Part{0, manifest->header_bytes()}
                    : protocol::Part{part, manifest->page(part - 1).body, manifest->page(part - 1).proof});
    }
    peer.send(protocol::Update{.whole_runs = {{Generation{0}, 1}}});
    peer.await<protocol::Update>([](const protocol::Update& update) { return !update.requests.empty(); });
  }
};

TEST_F(Protocol, AStrangerIsToldNothing) {
  RawPeer knows_only_the_id(port, identity);
  EXPECT_FALSE(knows_only_the_id.greet({ticket.content_id, {}}));
  EXPECT_FALSE(knows_only_the_id.open(StreamId{5}, ticket, {ticket.content_id, {}})) << "the tag is no proof";
  EXPECT_FALSE(knows_only_the_id.was_greeted);

  RawPeer skips_the_proof(port, identity);
  skips_the_proof.send(protocol::PartRequest{0});
  EXPECT_FALSE(skips_the_proof.receive());

  for (const std::string& opening :
       {std::string("GET / HTTP/1.1\r\n\r\n"), "FRESHET2" + std::string(50, '\1')}) {
    const RawSocket socket(port);
    socket.send(bytes_of(opening));
    EXPECT_TRUE(socket.is_closed_in_silence());
  }
  expect_seed_still_serves();
}

TEST_F(Protocol, APeerOfAnotherVersionIsNamedAsTheOneToUpgrade) {
  RawPeer older(port, identity);
  EXPECT_FALSE(older.greet(ticket, 0, 1));
  expect_seed_logs(
      "warning: cannot talk to the peer at 127.0.0.1: it speaks protocol version 1 and this node version 2, "
      "so it must be upgraded");
  RawPeer newer(port, identity);
  EXPECT_FALSE(newer.greet(ticket, 0, 3));
  expect_seed_logs("so this node must be upgraded");
  expect_seed_still_serves();
}

TEST_F(Protocol, ACertificateWithAFalseSignatureIsRefused) {
  OpensslPtr<X509, X509_free> forged;
  RawPeer peer(port, identity, [&](SSL_CTX* context) {
    forged.reset(X509_dup(SSL_CTX_get0_certificate(context)));
    const ASN1_BIT_STRING* signature = nullptr;
    X509_get0_signature(&signature, nullptr, forged.get());
    signature->data[100] ^= 1;
    ASSERT_EQ(SSL_CTX_use_certificate(context, forged.get()), 1);
  });
  EXPECT_FALSE(peer.greet(ticket));
}

TEST_F(Protocol, APeerCannotClaimAnothersId) {
  RawPeer peer(port, identity);
  peer.claimed_key = net::Identity::load_or_create(state_of(3) + "/identity.pem").public_key();
  EXPECT_FALSE(peer.greet(ticket));
  expect_seed_logs("its certificate is not signed by its key");
}

TEST_F(Protocol, ATlsHandshakeOfVersion1IsNamedAsSuch) {
  // That version refuses any certificate but one for an RSA key.
  EXPECT_ANY_THROW(RawPeer(port, identity, [](SSL_CTX* context) {
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    SSL_CTX_set_cert_verify_callback(
        context, [](X509_STORE_CTX* /*chain*/, void* /*user*/) { return 0; }, nullptr);
  }));
  expect_seed_logs("protocol version 1; if it is Freshet, it must be upgraded");
}

TEST(NodeId, IsTheDigestOfAnRsa3072KeyAsOpenSslEncodesIt) {
  const auto by_openssl = [](const RsaPublicKey& numbers) {
    // SEQUENCE { INTEGER modulus, INTEGER exponent }, with lengths and zeros to spare.
    Bytes der{0x30, 0x82, 0, 0};
    for (const Bytes& number : {numbers.modulus, numbers.exponent}) {
      const std::size_t size = number.size() + 1;
      append(der,
             Bytes{0x02, 0x82, static_cast<std::uint8_t>(size >> 8), static_cast<std::uint8_t>(size), 0});
      append(der, number);
    }
    store_le(&der[2], __builtin_bswap16(static_cast<std::uint16_t>(der.size() - 4)));
    const std::uint8_t* cursor = der.data();
    const OpensslPtr<EVP_PKEY, EVP_PKEY_free> key(
        d2i_PublicKey(EVP_PKEY_RSA, nullptr, &cursor, std::ssize(der)));
    Bytes encoded(i2d_PUBKEY(key.get(), nullptr));
    std::uint8_t* end = encoded.data();
    i2d_PUBKEY(key.get(), &end);
    return NodeId{sha256(encoded)};
  };
  const Bytes modulus(384, 0xff);
  for (const Bytes& exponent : {Bytes{3}, Bytes{1, 0, 1}, Bytes{0x81}, Bytes(8, 0xff)})
    EXPECT_EQ(net::node_id_of({modulus, exponent}), by_openssl({modulus, exponent}));
  for (const RsaPublicKey& key : std::vector<RsaPublicKey>{{modulus, Bytes(9, 0xff)},
                                                           {modulus, {0, 3}},
                                                           {modulus, {}},
                                                           {Bytes(256, 0xff), {3}},
                                                           {Bytes(512, 0xff), {3}},
                                                           {Bytes(384, 0x7f), {3}},
                                                           {}})
    EXPECT_THROW(net::node_id_of(key), InvalidData);
}

TEST_F(Protocol, ADataTokenWorksOnce) {
  RawPeer peer(port, identity);
  ASSERT_TRUE(peer.greet(ticket));
  ASSERT_TRUE(peer.receive());
  const RawSocket second(port);
  second.send(peer.data_greeting());
  EXPECT_TRUE(second.is_closed_in_silence());
}

TEST_F(Protocol, AMalformedMessageEndsThatConnectionOnly) {
  RawPeer bystander(port, identity);
  ASSERT_TRUE(bystander.greet(ticket));
  const std::vector<std::function<void(RawPeer&)>> offences{
      [](RawPeer& peer) { peer.send_bytes(Bytes(4, 0xff)); },
      [](RawPeer& peer) { peer.send_framed(Bytes(9, 0xff)); },
      [](RawPeer& peer) { peer.send(protocol::PartRequest{~0U}); },
      [](RawPeer& peer) { peer.send(protocol::Part{}); },
      [](RawPeer& peer) { peer.send(protocol::Update{.holdings = {{Generation{~0U}}}}); },
      [](RawPeer& peer) { peer.data().send(Bytes(kRecordHeaderBytes, 0xff)); },
      [](RawPeer& peer) { peer.send_record(RequestId{0}, Bytes(62), false); }};
  for (const auto& offend : offences) {
    RawPeer peer(port, identity);
    ASSERT_TRUE(peer.greet(ticket));
    peer.send(protocol::PartsHeld{1});
    offend(peer);
    EXPECT_TRUE(peer.is_dropped());
    EXPECT_TRUE(peer.data().is_closed_in_silence());
  }
  bystander.send(protocol::PartRequest{0});
  bystander.await<protocol::Part>([](const protocol::Part& part) { return part.index == 0; });
  expect_seed_still_serves();
}

TEST_F(Protocol, OneProvedLinkOpensNoOther) {
  RawPeer peer(port, identity);
  ASSERT_TRUE(peer.greet(ticket));
  EXPECT_FALSE(peer.open(StreamId{5}, ticket, {ticket.content_id, {}}));
  EXPECT_FALSE(peer.open(StreamId{7}, {{1}, {2}}, {{1}, {2}}));
  peer.send(protocol::PartRequest{0});
  peer.await<protocol::Part>([](const protocol::Part& part) { return part.index == 0; });
}

TEST_F(Protocol, AStreamsNumberIsNeverUsedAgain) {
  for (const StreamId stream : {RawPeer::kStream, StreamId{1}, StreamId{4}, protocol::kSignalStream}) {
    RawPeer peer(port, identity);
    ASSERT_TRUE(peer.greet(ticket));
    EXPECT_FALSE(peer.open(stream, ticket, ticket));
    EXPECT_TRUE(peer.data().is_closed_in_silence());
  }
}

TEST_F(Protocol, ARecordOfAClosedStreamIsSkipped) {
  const auto fetcher = lone_fetcher();
  RawPeer peer(port, identity);
  announce_block(peer, true);
  peer.send_record(RequestId{0}, Bytes(1000, 1), false, StreamId{1});
  peer.send_record(RequestId{0}, content, false);
  EXPECT_EQ(finish(*fetcher).status, 0);
  EXPECT_TRUE(holds("copy", content));
}

TEST_F(Protocol, ARecordThatIsSkippedMustStillBeAuthentic) {
  RawPeer peer(port, identity);
  ASSERT_TRUE(peer.greet(ticket));
  peer.send_record(RequestId{0}, content, true, StreamId{1});
  expect_seed_logs("left: a record's tag is wrong");
}

TEST_F(Protocol, IdleConnectionsDoNotLockOthersOut) {
  std::deque<RawSocket> idle;
  for (int i = 0; i < 400; ++i) idle.emplace_back(port);
  expect_seed_logs("too many handshakes are open");
  EXPECT_TRUE(idle.front().is_closed_in_silence());
  expect_seed_still_serves();
}

TEST_F(Protocol, BothEndsGiveUpOnAHandshakeThatStalls) {
  const RawSocket mute(port);
  const Seed frozen = start_seed(folder / "source", {}, 3);
  frozen.process->signal(SIGSTOP);
  const auto fetcher = start_fetch(frozen.link, "copy", {"-vv"});
  EXPECT_TRUE(mute.is_closed_in_silence());
  expect_seed_logs("it did not answer in time");
  EXPECT_TRUE(comes_to_log(*fetcher, "it did not answer in time"));
}

Bytes length_prefix(std::size_t length) {
  Bytes prefix(4);
  store_le(prefix.data(), static_cast<std::uint32_t>(length));
  return prefix;
}

TEST_F(Protocol, WhatIsTooLongIsRefusedBeforeItsBodyComes) {
  RawPeer greeting(port, identity);
  greeting.send_bytes(length_prefix(protocol::kMaxSignalBytes + 1));
  expect_seed_logs("turned a connection away: a message is too long");

  RawPeer control(port, identity);
  ASSERT_TRUE(control.greet(ticket));
  control.send_bytes(length_prefix(protocol::kMaxControlBytes + 1));
  expect_seed_logs("left: a message is too long");

  RawPeer record(port, identity);
  ASSERT_TRUE(record.greet(ticket));
  record.data().send(protocol::RecordHeader{protocol::kMaxPayloadBytes + 1}.encode());
  expect_seed_logs("left: a record is too long");
}

TEST_F(Protocol, TheLongestMessageIsTaken) {
  // Field 31, which no version has, and a length that makes the whole 2^20 bytes.
  Bytes message = from_hex("fa01fbff3f");
  message.resize(protocol::kMaxControlBytes);
  RawPeer peer(port, identity);
  ASSERT_TRUE(peer.greet(ticket));
  peer.send_framed(message);
  peer.send(protocol::PartRequest{0});
  peer.await<protocol::Part>([](const protocol::Part& part) { return part.index == 0; });
}

TEST_F(Protocol, ALongChainOfCertificatesIsRefused) {
  RawPeer peer(port, identity, [](SSL_CTX* context) {
    for (int i = 0; i < 8; ++i) SSL_CTX_add1_chain_cert(context, SSL_CTX_get0_certificate(context));
  });
  EXPECT_FALSE(peer.greet(ticket));
  expect_seed_logs("excessive message size");
}

TEST_F(Protocol, APeerThatAsksWithoutReadingIsDropped) {
  // These make each list of peers a hundred times longer than the request for it.
  std::deque<RawPeer> listed;
  for (int i = 0; i < 16; ++i) ASSERT_TRUE(listed.emplace_back(port, identity).greet(ticket, port));
  const Bytes request = protocol::encode_control(protocol::PeerRequest{});
  Bytes requests;
  for (int i = 0; i < 30'000; ++i) {
    protocol::append_frame(requests, RawPeer::kStream, request);
  }
  RawPeer deaf(port, identity);
  ASSERT_TRUE(deaf.greet(ticket));
  deaf.send_bytes(requests);
  expect_seed_logs("it does not read its messages");
}

TEST_F(Protocol, APeerPastTheLastPlaceIsToldOfOthersAndLetGo) {
  std::deque<RawPeer> neighbours;
  for (int i = 0; i < 41; ++i) ASSERT_TRUE(neighbours.emplace_back(port, identity).greet(ticket, port));
  RawPeer& last = neighbours.back();
  last.await<protocol::PeerList>([](const protocol::PeerList& peers) { return !peers.empty(); });
  // On a slow machine the first has been idle for long enough to give up its place.
  const bool took_a_place = last.receive().has_value();
  EXPECT_TRUE((took_a_place ? neighbours.front() : last).is_dropped());
}

TEST_F(Protocol, MuteHoldersOfTheLinkDoNotKeepEveryPlace) {
  std::deque<RawPeer> mute;
  for (int i = 0; i < 40; ++i) ASSERT_TRUE(mute.emplace_back(port, identity).greet(ticket));
  expect_seed_still_serves();
}

TEST_F(Protocol, ABadTagDisconnectsButDoesNotBan) {
  const auto fetcher = lone_fetcher();
  RawPeer first(port, identity);
  announce_block(first, true);
  first.send_record(RequestId{0}, content, true);
  EXPECT_TRUE(first.is_dropped());

  RawPeer second(port, identity);
  announce_block(second, false);
  second.send_record(RequestId{0}, content, false);
  const Outcome outcome = finish(*fetcher);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(outcome.events("peer_banned").empty());
  EXPECT_TRUE(holds("copy", content));
}

TEST_F(Protocol, AFalseBlockBansItsNodeForGood) {
  const auto fetcher = lone_fetcher();
  RawPeer liar(port, identity);
  announce_block(liar, true);
  liar.send_record(RequestId{0}, Bytes(62, 1), false);
  EXPECT_EQ(await_event(*fetcher, "peer_banned").text("peer"), identity.id().hex());

  RawPeer again(port, identity);
  ASSERT_TRUE(again.greet(ticket));
  EXPECT_FALSE(again.receive());
}

TEST_F(Protocol, AFalseHeaderBansItsNode) {
  const auto fetcher = lone_fetcher();
  RawPeer liar(port, identity);
  ASSERT_TRUE(liar.greet(ticket));
  liar.send(protocol::PartsHeld{1});
  liar.await<protocol::PartRequest>([](protocol::PartRequest) { return true; });
  liar.send(protocol::Part{0, {1, 2, 3}});
  EXPECT_EQ(await_event(*fetcher, "peer_banned").text("peer"), identity.id().hex());
}

}  // namespace
}  // namespace freshet::test
