// The bytes of every stored or transmitted format. A change here breaks links, state folders or
// older peers: add a version instead.
#include <gtest/gtest.h>

#include "core/digest/sha256.hpp"
#include "daemon/base/proto_bytes.hpp"
#include "daemon/manifest/release.hpp"
#include "daemon/protocol/frames.hpp"
#include "daemon/protocol/session_keys.hpp"
#include "daemon/storage/download/part_folder.hpp"
#include "daemon/storage/state/channel_key_file.hpp"
#include "daemon/storage/state/sqlite.hpp"
#include "daemon/storage/state/state_folder.hpp"
#include "proto/control.pb.h"
#include "tests/daemon/first_version.hpp"
#include "tests/daemon/protocol/examples.hpp"
#include "tests/daemon/test_share.hpp"
#include "tools/lab/swarm/child.hpp"

namespace freshet::test {
namespace {

TEST(Golden, FirstManifestVersionOfAFile) {
  Bytes content(200'000);
  for (std::size_t i = 0; i < 130'000; ++i) content[i] = static_cast<std::uint8_t>(i % 251);
  manifest::FileTable table{{.mode = 0644, .size = content.size()}};
  const manifest::EncodedManifest manifest =
      publish_first_version(table, manifest::kDefaultBlockWords, [&](std::uint64_t offset, MutableBytes out) {
        std::ranges::copy(ByteView(content).subspan(offset, out.size()), out.begin());
      });
  EXPECT_EQ(to_hex(manifest.header),
            "080110011801208010282030c09a0c380140014a20f196ef8d4898f2b42498f025ada79eb73518084e5be1a86c7b2019"
            "40b5c867555001");
  EXPECT_EQ(to_hex(manifest.pages.at(0)), "0a09100118a40320c09a0c");
  EXPECT_EQ(to_hex(manifest::Manifest::whole(manifest)->content_id()),
            "ea35a9e69c7a4ea34c68db1e4ac3430e3abbbc7c8f48560dfc0a68356210f5c3");
}

TEST(Golden, FolderPage) {
  using manifest::EntryKind;
  const manifest::FileTable table{{"", EntryKind::kFolder, 0755},
                                  {"a", EntryKind::kFile, 0600, 5},
                                  {"l", EntryKind::kSymlink, 0777, 0, "a"}};
  EXPECT_EQ(to_hex(manifest::encode_file_pages(table).at(0)),
            "0a05100218ed030a0a0a0161100118800320050a0b0a016c100318ff032a0161");
}

TEST(Golden, StickyFolder) {
  const manifest::FileTable table{{"", manifest::EntryKind::kFolder, 01777}};
  const Bytes page = from_hex("0a07100218ff033801");
  EXPECT_EQ(manifest::encode_file_pages(table).at(0), page);
  manifest::Header header{.geometry = {1, 1}};
  header.entries = 1;
  EXPECT_EQ(manifest::decode_file_pages(std::array{ByteView(page)}, header), table);
}

TEST(Golden, FirstManifestVersionWithMarksPaddingAndAPageOfZeros) {
  using manifest::EntryKind;
  manifest::FileTable table{{"", EntryKind::kFolder, 0755},
                            {"a", EntryKind::kFile, 0600, 5},
                            {"b", EntryKind::kFile, 0600, 18'600}};
  const auto read = [](std::uint64_t offset, MutableBytes out) {
    std::ranges::fill(out, 0);
    if (offset == 0) std::ranges::fill(out.first(5), 7);
  };
  const auto manifest = manifest::Manifest::whole(publish_first_version(table, 2, read));
  EXPECT_EQ(manifest->file_table()->at(1).mark[0], 0x7ae5aedcU);
  EXPECT_EQ(manifest->file_table()->at(2).offset, 62U);
  EXPECT_EQ(manifest->header().padding_bytes, 57U);
  EXPECT_EQ(manifest->header().zero_blocks, 300U);
  EXPECT_TRUE(manifest->page(2).body.empty());
  EXPECT_EQ(to_hex(manifest->content_id()),
            "76699cb0674db7dca44aafbe772b0d7b83e00980f43a8e3ca76569bb25647109");
}

// The page of names and the checksums are from Python, following docs/formats.md.
TEST(Golden, ManifestWithTimesHardLinksMarksAndChecksums) {
  using manifest::EntryKind;
  manifest::FileTable table{{"", EntryKind::kFolder, 0755, 0, "", -1},
                            {"a", EntryKind::kFile, 0600, 5},
                            {"b", EntryKind::kFile, 0600, 70, "", 1'700'000'000'123'456'789},
                            {"c", EntryKind::kHardLink, 0600, 0, "b"}};
  const auto read = [](std::uint64_t offset, MutableBytes out) {
    std::ranges::fill(out, 9);
    if (offset == 0) std::ranges::fill(out.first(5), 7);
  };
  CpuBackend backend;
  WorkerPool workers(1);
  const auto manifest = manifest::Manifest::whole(manifest::publish(
      table, {read}, {.generators = manifest::Generators::kPublic, .block_words = 2}, backend, workers));
  EXPECT_EQ(manifest->geometry().stream_bytes, 75U);
  EXPECT_EQ(to_hex(manifest->page(0).body),
            "0a0e100218ed0349ffffffffffffffff0a1c0a0161100118800320054210deef2a31d9ba38de10b9668d7a1596"
            "110a250a01621001188003204642104a195c520212620e345e08dec3d527ab4915cd853dfe9c97170a0b0a0163"
            "10041880032a0162");
  EXPECT_EQ(*manifest->file_table(), table);
  EXPECT_EQ(manifest->rolling_checksum(BlockIndex{0}), 0xcb91caa855d39600U);
  EXPECT_EQ(manifest->rolling_checksum(BlockIndex{1}), 0x9c01519fe5283100U);
  EXPECT_EQ(to_hex(manifest->content_id()),
            "d16406dad74612ac06778bf0ae77a428740d27709c8363e77c45d1904b55cde6");
}

// From Python's hashlib and hmac and the openssl program, following docs/formats.md.
TEST(Golden, ChannelKeyLinkAndRelease) {
  const lab::TemporaryFolder folder;
  const storage::StateFolder state(folder.path());
  write_private_file(
      storage::channel_key_file(state),
      bytes_of("freshet-channel-key-1:010000000000000000000000000000000000000000000000000000000000000001d0"
               "fabd"
               "\n"),
      IfExists::kKeep);
  const manifest::ChannelKey key(storage::load_channel_key(state).value(), "prod");
  const std::string text =
      "freshet:aiy3paojiq4gjbyghlxmjwiyaj6wqansgqbtehheltmgiqdesnd64z2uv6ldebujcmraah2foyvvnapqec"
      "fvzvtffpwdsvpy/prod";
  EXPECT_EQ(manifest::format_link(key.link()), text);
  EXPECT_EQ(manifest::parse_link(text), key.link());
  EXPECT_EQ(to_hex(key.link().ticket.content_id),
            "97280eb85a9a891cccb5574fca1eeb13b877bbfe7bcf7cff04a44d2f889a5e64");
  const manifest::ReleaseFacts facts{"prod", 7, 1'700'000'000'123'456'789,
                                     manifest::release_ticket(key.link(), {2})};
  const Bytes release = from_hex(
      "0131b781c944386487063aeec4d918027d6801b23403321ce45cd86440649347ee070000000000000015cd853d"
      "fe9c971702000000000000000000000000000000000000000000000000000000000000004a47bc0d2a4b83bdfb"
      "ed2ce3e2e86ebc70726f6494fc29a873794b5b4f799ce094ba26fad8ca1b4fd3bed3fe658ff6418362a7edacbc"
      "7f517d1f75daeed875f4bcd456f84a7597c7f86457e5a6ad520fd22a620a");
  EXPECT_EQ(key.sign(facts), release);
  EXPECT_EQ(manifest::Release::verify(release, key.link().channel.value()).facts(), facts);
}

TEST(Golden, StoredChannel) {
  proto::StoredShare share;
  share.mutable_publishing()->set_is_content_only(true);
  share.mutable_publishing()->add_filter()->set_pattern("x");
  share.add_filter()->set_includes(true);
  share.set_repair(proto::StoredShare::REPAIR_SET_ASIDE);
  proto::StoredShare::Channel& channel = *share.mutable_channel();
  channel.set_link("l");
  channel.set_release("r");
  channel.add_peers("p");
  proto::StoredShare::Channel::Source& source = *channel.add_sources();
  source.set_path("s");
  source.set_link("l");
  source.mutable_publishing();
  channel.set_rival_sequence(5);
  channel.set_target("t");
  channel.set_current_sequence(7);
  channel.set_current("c");
  channel.set_previous("p");
  channel.add_retired("r");
  EXPECT_EQ(to_hex(serialize(share)),
            "1a07320312017838017a0208018001028a0123"
            "0a016c1201721a017022080a017312016c1a00280532017438074201634a0170520172");
}

TEST(Golden, StateFolder) {
  const lab::TemporaryFolder folder;
  const storage::StateFolder state(folder.path());
  const auto manifest = manifest::Manifest::whole(publish_bytes(Bytes(100, 1), small_blocks(2, 4)));
  const ByteView id = manifest->content_id();
  const manifest::Secret secret{2};
  const Digest fingerprint{3};
  const Digest other_id{1};
  {
    const storage::Database database(folder / "state.db");
    database.run_script(R"(
      CREATE TABLE manifests (content_id BLOB NOT NULL UNIQUE, header BLOB NOT NULL);
      CREATE TABLE pages (content_id BLOB NOT NULL, number INTEGER NOT NULL, body BLOB NOT NULL,
                          PRIMARY KEY (content_id, number));
      CREATE TABLE seeds (source BLOB PRIMARY KEY, content_id BLOB NOT NULL, secret BLOB NOT NULL,
                          checksum BLOB NOT NULL, fingerprint BLOB NOT NULL);
      CREATE TABLE fetches (target BLOB PRIMARY KEY, content_id BLOB NOT NULL, draft_name BLOB NOT NULL,
                            blocks BLOB NOT NULL, checksum BLOB NOT NULL);
      PRAGMA user_version = 1;)");
    database.run("INSERT INTO manifests VALUES (?, ?)", {id, manifest->header_bytes()});
    for (std::uint32_t page = 0; page < manifest->pages_held(); ++page) {
      database.run("INSERT INTO pages VALUES (?, ?, ?)", {id, std::int64_t{page}, manifest->page(page).body});
    }
    database.run("INSERT INTO seeds VALUES (CAST('/source' AS BLOB), ?, ?, ?, ?)",
                 {id, secret, sha256_of_parts({id, secret}), fingerprint});
    database.run("INSERT INTO fetches VALUES (CAST('/model' AS BLOB), ?, x'64', x'05', ?)",
                 {other_id, from_hex("242c84fb2597fe609689be5393675e2f58f8f78faa27ae6b17113efacf102cbe")});
  }
  const storage::SeedRecord seed = state.load_seed("/source").value();
  EXPECT_EQ(seed.secret, secret);
  EXPECT_EQ(seed.fingerprint, fingerprint);
  const storage::Checkpoint checkpoint = state.load_checkpoint("/model").value();
  EXPECT_EQ(checkpoint.partial_name, "d");
  EXPECT_TRUE(checkpoint.blocks.contains(BlockIndex{2}) && !checkpoint.blocks.contains(BlockIndex{1}));
  EXPECT_EQ(storage::PartFolder::path_for("/model"), "/.freshet-9372c470eeadd5ec.part");
  EXPECT_EQ(storage::PartFolder::path_for("/model", storage::PartFolder::Place::kInside),
            "/model/.freshet-cdb4ee2aea69cc6a.part");

  // The first write takes it to version 2.
  EXPECT_TRUE(state.load_shares().empty());
  EXPECT_EQ(state.save_share({0, manifest->content_id(), {}}), 1U);
  EXPECT_EQ(state.load_seed("/source").value().secret, secret);
  EXPECT_EQ(state.load_checkpoint("/model").value().partial_name, "d");
}

TEST(Golden, StateFolderWithShares) {
  const lab::TemporaryFolder folder;
  const storage::StateFolder state(folder.path());
  const Digest id{1};
  const Bytes body = from_hex("0a022f6112016c1a02180922017228013201663a0b0a016e1201611a0172200540024803");
  storage::Database(state.database_file()).run_script(R"(
      CREATE TABLE shares (number INTEGER PRIMARY KEY AUTOINCREMENT, content_id BLOB NOT NULL, body BLOB NOT NULL,
                           checksum BLOB NOT NULL);
      PRAGMA user_version = 2;)");
  storage::Database(state.database_file())
      .run("INSERT INTO shares VALUES (7, ?, ?, ?)", {id, body, sha256_of_parts({id, body})});
  const storage::ShareRecord record = state.load_shares().at(0);
  EXPECT_EQ(record.number, 7U);

  proto::StoredShare expected;
  expected.set_path("/a");
  expected.set_link("l");
  expected.mutable_publishing()->set_block_words(9);
  expected.set_reuse("r");
  expected.set_is_paused(true);
  expected.set_fingerprint("f");
  proto::Ban& ban = *expected.add_bans();
  ban.set_node("n");
  ban.set_address("a");
  ban.set_reason("r");
  ban.set_unix_seconds(5);
  expected.set_bytes(2);
  expected.set_total_bytes(3);
  EXPECT_EQ(to_hex(record.body), to_hex(serialize(expected)));
}

TEST(Golden, StoredShareWithItsMountAndReceivers) {
  proto::StoredShare share;
  share.mutable_publishing()->set_follows_links(true);
  share.mutable_mount()->set_point("/m");
  share.mutable_mount()->set_source("s");
  share.mutable_mount()->set_root_id("r");
  share.set_names_folder(true);
  proto::StoredShare::Receiver& receiver = *share.add_receivers();
  receiver.set_node("n");
  receiver.set_address("a");
  receiver.set_blocks(2);
  receiver.set_unix_seconds(3);
  receiver.set_has_left(true);
  receiver.set_source("s");
  share.set_receivers_of("l");
  EXPECT_EQ(to_hex(serialize(share)),
            "1a022801520a0a022f6d1201731a01725801620f0a016e1201611802200328013201736a016c");
}

TEST(Golden, Link) {
  const manifest::Link link{
      {{1, 2, 3}, {4, 5, 6}}, "my model.bin", {{"192.0.2.7", 7441}, {"2001:db8::1", 9}}};
  const std::string text =
      "freshet:aeaqeayaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaabafayaaaaaaaaaaaaaaaaaaaaab24ozskfv/"
      "my+20model.bin@192.0.2.7:7441@2001:db8::1:9";
  EXPECT_EQ(manifest::format_link(link), text);
  EXPECT_EQ(manifest::parse_link(text), link);
}

TEST(Golden, ControlMessages) {
  // NOLINTBEGIN(bugprone-suspicious-missing-comma): the long ones are wrapped.
  const std::vector<std::string> expected{
      "0a82010a0c0809100118012001280130011201031a020002220a080210031a02010120012a01063208080710011a0201023207"
      "080910011a01043216080a10042210030000000000000000000000000000003206080b100428053a0218003a16080110042210"
      "010200000000000000000000000000003a0d080210042a0703030201000000",
      "1003",
      "1800",
      "220808011201aa1a01bb",
      "2a00",
      "324b0a490a2007000000000000000000000000000000000000000000000000000000000000001108000000000000001a102001"
      "000000000000000000000000000020913a290600000000000000",
      "3a050a0301ac02",
      "4200",
      "4a3c0a3a0a20070000000000000000000000000000000000000000000000000000000000000012102001"
      "000000000000000000000000000018913a20ac02",
      "0a0e420581848c20054a010752020302",
      "42020803",
      "4a4d0a4b0a20" + std::string(64, '0') + "1210" + std::string(32, '0') +
          "2a016832120801110200000000000000180320042a0170",
      "5201aa",
      "5a01bb",
      "0a040a023801",
      "621a0a1003" + std::string(30, '0') + "102d180120012801",
      "6a0e0801100918082007280632020504",
      "4a3a0a380a20" + std::string(64, '0') + "1210" + std::string(32, '0') + "3890a10f"};
  // NOLINTEND(bugprone-suspicious-missing-comma)
  const std::vector<protocol::Control> messages = example_messages();
  for (std::size_t i = 0; i < messages.size(); ++i) {
    EXPECT_EQ(to_hex(protocol::encode_control(messages[i])), expected.at(i));
    EXPECT_TRUE(protocol::decode_control(from_hex(expected.at(i))) == messages[i]) << i;
  }
  const std::string proof = "122009" + std::string(62, '0');
  const std::vector<std::pair<protocol::Signal, std::string>> signals{
      {protocol::Hello{protocol::kWireVersion, 8, 7441}, "0a0e080219080000000000000020913a"},
      {protocol::Hello{
           protocol::kWireVersion, 8, 7441, Endpoint{{0x20, 0x01}, 9}, "r7", {0xaa}, {3}, {{{0x30}, 6}}},
       "0a42080219080000000000000020913a2a102001000000000000000000000000000030093a0272374201aa4a0103"
       "52140a10300000000000000000000000000000001006"},
      {protocol::OpenStream{StreamId{3}, {9}, {7}}, "12360803" + proof + "1a1007" + std::string(30, '0')},
      {protocol::AcceptStream{StreamId{3}, {9}}, "1a240803" + proof},
      {protocol::CloseStream{StreamId{3}}, "2003"}};
  for (const auto& [signal, bytes] : signals) {
    EXPECT_EQ(to_hex(protocol::encode_signal(signal)), bytes);
    EXPECT_TRUE(protocol::decode_signal(from_hex(bytes)) == signal) << bytes;
  }
  Bytes frame;
  protocol::append_frame(frame, StreamId{3}, bytes_of("ab"));
  EXPECT_EQ(to_hex(frame), "02000000030000006162");
  EXPECT_EQ(raw(protocol::zone_id("abc")), 0xeacf018fbf1678baU);
}

TEST(Golden, ProofTokenAndRecord) {
  const protocol::Exporter exporter = [](std::string_view label, ByteView context) {
    return sha256_of_parts({bytes_of(label), context});
  };
  // From Python's hashlib and hmac, following docs/protocol.md.
  EXPECT_EQ(to_hex(protocol::link_proof(exporter, {{1}, {2}}, protocol::Role::kListener)),
            "7851618ea82a4a98129c1a05f67cff3336ccef1db50fb592217f0f3545851e22");
  EXPECT_EQ(to_hex(protocol::share_tag({{1}, {2}}, {3})), "cbe7ac384d9190723b676211cd951854");
  EXPECT_EQ(to_hex(protocol::DataGreeting::make(exporter, protocol::Role::kListener, 5, true).encode()),
            "46524553484554327cc95973343aed91b386842c854f32f40501"
            "2392706f359c99eb6cb16a1eeec48e4283361e7115407bc1bc762de23ce82625");
  const RecordSeal seal = protocol::RecordKeys(exporter, protocol::Role::kListener, 5, (1 << 18) + 5)
                              .next_seal({3, StreamId{9}, RequestId{7}});
  EXPECT_EQ(to_hex(seal.key), "e6f84135e75bbf1eb24bb0623b122b4310380737f88f29db24293261bca87dee");
  EXPECT_EQ(to_hex(seal.nonce), "050004000000000000000000");
  EXPECT_EQ(to_hex(seal.header), "03000000090000000700000000000000");
}

}  // namespace
}  // namespace freshet::test
