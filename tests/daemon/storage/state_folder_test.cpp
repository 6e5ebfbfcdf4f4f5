#include "daemon/storage/state/state_folder.hpp"

#include <thread>

#include <gtest/gtest.h>

#include "daemon/storage/state/sqlite.hpp"
#include "tests/daemon/test_share.hpp"
#include "tests/support/trees.hpp"
#include "tools/lab/swarm/child.hpp"

namespace freshet::test {
namespace {

using namespace storage;

class State : public testing::Test {
 protected:
  static std::shared_ptr<manifest::Manifest> manifest_of(std::uint8_t fill) {
    return manifest::Manifest::whole(publish_bytes(Bytes(100, fill), small_blocks(2, 4)));
  }

  void run(const char* sql) const { Database(state.database_file()).run_script(sql); }

  lab::TemporaryFolder folder;
  StateFolder state{folder / "state"};
  Checkpoint checkpoint{{1}, "draft", manifest::BlockSet(Bytes{5})};
};

TEST_F(State, APathIsTheSameHoweverItIsSpelled) {
  std::filesystem::create_directory_symlink(".", folder / "here");
  state.save_checkpoint(folder / "target", checkpoint);
  EXPECT_EQ(state.load_checkpoint(folder / "here/./target").value().blocks, checkpoint.blocks);
  EXPECT_FALSE(state.load_checkpoint(folder / "other"));
}

TEST_F(State, DamagedRecordsAreIgnored) {
  const SeedRecord record{{1}, {2}, manifest_of(1)};
  for (const char* damage :
       {"UPDATE seeds SET secret = x'00'", "UPDATE pages SET body = x'00' WHERE number = 1",
        "DELETE FROM pages WHERE number = 0", "UPDATE manifests SET header = x''"}) {
    state.save_seed(folder / "source", record);
    ASSERT_EQ(state.load_seed(folder / "source").value().secret, record.secret);
    run(damage);
    EXPECT_FALSE(state.load_seed(folder / "source")) << damage;
  }
  state.save_checkpoint(folder / "target", checkpoint);
  run("UPDATE fetches SET blocks = x'07'");
  EXPECT_FALSE(state.load_checkpoint(folder / "target"));
}

TEST_F(State, AShareKeepsItsManifestAndNoNumberIsUsedTwice) {
  const std::uint64_t first = state.save_share({0, {1}, {2}});
  state.forget_share(first);
  const std::uint64_t second = state.save_share({0, {}, {3}});
  EXPECT_GT(second, first);

  const auto kept = manifest_of(1);
  EXPECT_EQ(state.save_share({second, kept->content_id(), {4}}), second);
  for (std::uint8_t byte = 1; byte < 40; ++byte) state.save_manifest(byte == 1 ? *kept : *manifest_of(byte));
  EXPECT_TRUE(state.load_manifest(kept->content_id()));
  EXPECT_EQ(state.load_shares().at(0).body, Bytes{4});
  run("UPDATE shares SET body = x'05'");
  EXPECT_TRUE(state.load_shares().empty());
}

TEST_F(State, ANewerOrRuinedDatabaseIsRefusedAndLeftAlone) {
  run("PRAGMA user_version = 999");
  EXPECT_THROW(state.save_checkpoint(folder / "target", checkpoint), Error);
  const Bytes ruin = Rng(1).bytes(8192);
  put_file(state.database_file(), ruin);
  EXPECT_THROW(state.save_checkpoint(folder / "target", checkpoint), Error);
  EXPECT_EQ(read_file_if_present(state.database_file()), ruin);
}

TEST_F(State, OnlyManifestsThatNothingNeedsAreDropped) {
  const SeedRecord record{{1}, {2}, manifest_of(1)};
  const auto oldest = manifest_of(2);
  state.save_seed(folder / "source", record);
  state.save_manifest(*oldest);
  for (std::uint8_t fill = 3; fill < 3 + 32; ++fill) {
    ASSERT_TRUE(state.load_manifest(oldest->content_id()));
    state.save_manifest(*manifest_of(fill));
  }
  EXPECT_FALSE(state.load_manifest(oldest->content_id()));
  EXPECT_TRUE(state.load_seed(folder / "source"));
}

TEST_F(State, WritersTakeTurns) {
  const std::array<std::string, 4> names{"a", "b", "c", "d"};
  std::vector<std::jthread> writers;
  writers.reserve(names.size());
  for (const std::string& name : names)
    writers.emplace_back([&] { state.save_checkpoint(folder / name, checkpoint); });
  writers.clear();
  for (const std::string& name : names) EXPECT_TRUE(state.load_checkpoint(folder / name));
}

}  // namespace
}  // namespace freshet::test
