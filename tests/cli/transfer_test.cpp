#include <csignal>

#include "core/digest/sha256.hpp"
#include "core/util/random.hpp"
#include "daemon/base/text.hpp"
#include "daemon/manifest/geometry.hpp"
#include "tests/cli/processes.hpp"
#include "tools/common/progress_bar.hpp"

namespace freshet::test {
namespace {

constexpr std::size_t kBlock = manifest::kDefaultBlockWords * kSourceWordBytes;
constexpr std::size_t kGeneration = manifest::kDefaultGenerationBlocks * kBlock;

class Sizes : public Processes, public testing::WithParamInterface<std::size_t> {};

INSTANTIATE_TEST_SUITE_P(, Sizes,
                         testing::Values(0, 1, 31, kBlock - 1, kBlock, kBlock + 1, kGeneration - 1,
                                         kGeneration, kGeneration + 1),
                         testing::PrintToStringParamName());

TEST_P(Sizes, ComeBackWhole) {
  const Bytes content = Rng(GetParam()).bytes(GetParam());
  const std::string source = write_file("source", content);
  for (const auto& [coding, generators] : {std::pair{"adaptive", "publisher"}, {"dense", "public"}}) {
    const Seed seed = start_seed(source, {"--coding", coding, "--generators", generators});
    const Outcome outcome = fetch(seed.link, coding);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_TRUE(holds(coding, content));

    const JsonLine complete = outcome.events("complete").at(0);
    const auto blocks = static_cast<double>(ceil_div(content.size(), kBlock));
    EXPECT_EQ(complete.number("bytes"), static_cast<double>(content.size()));
    EXPECT_EQ(complete.number("packets_received"), blocks);
    EXPECT_EQ(complete.number("packets_coded"), coding == std::string("dense") ? blocks : 0);
    EXPECT_EQ(complete.text("backend"), "cpu");
    EXPECT_EQ(complete.number("check_cpu"), blocks);
  }
}

using Transfer = Processes;

TEST_F(Transfer, AllOnesAndHolesSurviveDenseCodingWithEachPacketChecked) {
  Bytes content(600'000, 0xff);
  std::fill_n(&content[100'000], 300'000, 0);
  const Seed seed = start_seed(write_file("source", content),
                               {"--coding", "dense", "--block-words", "512", "--generation-blocks", "128"});
  ASSERT_EQ(fetch(seed.link, "copy", {"--verify", "each"}).status, 0);
  EXPECT_TRUE(holds("copy", content));
}

TEST_F(Transfer, BothEndsMayBeLimited) {
  const Bytes content = Rng(5).bytes(1'000'000);
  const Seed seed = start_seed(write_file("source", content), {"--up-limit", "100mbit"});
  ASSERT_EQ(fetch(seed.link, "copy", {"--down-limit", "10MiB/s"}).status, 0);
  EXPECT_TRUE(holds("copy", content));
}

TEST_F(Transfer, ThePapersGroupsWorkInThePapersShape) {
  const Bytes content = Rng(3).bytes(100'000);
  for (const std::string group : {"modp1024", "modp2048"}) {
    const Seed seed = start_seed(
        write_file("source", content),
        {"--group", group, "--coding", "dense", "--block-words", "512", "--generation-blocks", "128"});
    const Outcome outcome = fetch(seed.link, group, {"--verify", "each"});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_TRUE(holds(group, content));
    EXPECT_EQ(outcome.err.find("is weak") != std::string::npos, group == "modp1024") << outcome.err;
  }
}

TEST_F(Transfer, AFetcherServesManifestAndDataOnceTheSeedIsGone) {
  const Bytes content = Rng(1).bytes(3 * kGeneration);
  const Seed seed = start_seed(write_file("source", content));
  const auto mirror = start_fetch(seed.link, "mirror", {"--keep-seeding"});
  await_event(*mirror, "complete");
  seed.process->signal(SIGTERM);
  ASSERT_EQ(finish(*seed.process).status, 0);

  // The mirror keeps dialling the link's address, so the next fetcher is found by taking it.
  ASSERT_EQ(fetch(seed.link, "copy", {"--listen", seed.address().text()}, 2).status, 0);
  EXPECT_TRUE(holds("copy", content));
}

TEST_F(Transfer, PeersLearnOfEachOtherFromTheSeed) {
  const Seed seed = start_seed(write_file("source", Bytes(100, 1)));
  const auto first = start_fetch(seed.link, "first", {"--keep-seeding"});
  await_event(*first, "complete");
  const auto polluter =
      lab::Child(peer_command("freshet-lab", 2, {"pollute", seed.link, "--attack", "random"}));
  int reports = 0;
  while (await_event(*first, "progress").number("peers") < 2) ASSERT_LT(++reports, 100);
}

TEST_F(Transfer, SeedAndFetcherMayShareAStateFolder) {
  const Seed seed = start_seed(write_file("source", Bytes(100, 1)));
  ASSERT_EQ(fetch(seed.link, "copy", {}, 0).status, 0);
  EXPECT_TRUE(holds("copy", Bytes(100, 1)));
}

TEST_F(Transfer, UnchangedContentKeepsItsLinkAndChangedContentDoesNot) {
  const auto time = std::filesystem::file_time_type::clock::now();
  const auto ticket_of = [&](std::uint8_t fill) {
    const std::string source = write_file("source", Bytes(100, fill));
    std::filesystem::last_write_time(source, time);
    return manifest::parse_link(start_seed(source).link).ticket;
  };
  const manifest::Ticket first = ticket_of(1);
  EXPECT_EQ(manifest::parse_link(start_seed(folder / "source").link).ticket, first);
  EXPECT_EQ(ticket_of(1), first) << "rewritten with the same bytes and time";
  EXPECT_NE(ticket_of(2).secret, first.secret);
}

TEST_F(Transfer, WithoutTimesThereIsOneContentIdAnywhere) {
  const auto ticket_of = [&](const std::string& name, int node) {
    return manifest::parse_link(start_seed(write_file(name, Bytes(100, 1)), {"--no-times"}, node).link)
        .ticket;
  };
  const manifest::Ticket one = ticket_of("one", 0);
  const manifest::Ticket other = ticket_of("other", 1);
  EXPECT_EQ(one.content_id, other.content_id);
  EXPECT_NE(one.secret, other.secret);
}

TEST_F(Transfer, ADenseSwarmBansItsPolluterAndNobodyElse) {
  const Bytes content = Rng(2).bytes(15 * kGeneration + 5);
  const Outcome outcome = run("freshet-lab", {"swarm", write_file("source", content), "--coding", "dense",
                                              "--fetchers", "3", "--backend", "cpu", "--json"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const auto peers = outcome.events("peer");
  ASSERT_EQ(peers.size(), 5U);
  double relayed = 0;
  for (std::size_t i = 1; i <= 3; ++i) {
    EXPECT_EQ(peers[i].text("sha256"), to_hex(sha256(content)));
    EXPECT_EQ(peers[i].text("banned"), "polluter1");
    EXPECT_GT(peers[i].number("packets_rejected"), 0);
    relayed += peers[i].number("packets_sent");
  }
  EXPECT_GT(relayed, 0);
}

TEST_F(Transfer, HashPrintsAsSha256sumDoes) {
  std::string message;
  for (int i = 0; i < 128; ++i) message += "abcdefgh";
  const std::string path = write_file("message", bytes_of(message));
  EXPECT_EQ(run("freshet-lab", {"hash", "--parsha256", "-T", "3", "-l", "128", path}).out,
            Arguments{"e554c47b1538c9db5cbff2192d620fd3ae21d04a5ae6fa50150888ccda6cf783  " + path});
  EXPECT_EQ(
      run("freshet-lab", {"hash", write_file("a\nb", {})}).out,
      Arguments{"\\e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855  " + (folder / "a\\nb")});
}

TEST(ProgressBar, ShowsRateTimeLeftAndDetailsWithinTheWidth) {
  EXPECT_EQ(tools::format_progress(50'000'000, 200'000'000, 2e6, "3 peers  1 rejected", 79),
            "[##--------] 25% of 200.0 MB  2.0 MB/s  1:15 left  3 peers  1 rejected");
  EXPECT_EQ(tools::format_progress(0, 5, 0, "0 peers", 26), "0% of 5 B  0 B/s  -:-- lef");
}

}  // namespace
}  // namespace freshet::test
