#include "daemon/storage/state/machine_folders.hpp"

#include <future>
#include <set>

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/file.h>
#include <sys/socket.h>

#include "daemon/base/unix_socket.hpp"
#include "daemon/storage/state/state_folder.hpp"
#include "tests/support/trees.hpp"
#include "tools/lab/swarm/child.hpp"

namespace freshet::test {
namespace {

using storage::MachineFacts;

class MachineFolders : public testing::Test {
 protected:
  [[nodiscard]] Path claim(const MachineFacts& machine) const {
    return storage::claim_machine_folder(root, machine);
  }

  lab::TemporaryFolder folder;
  const Path root = folder.path();
  const MachineFacts first{"id", "node1", "boot1", "aa bb"};
};

TEST(MachineFacts, TellARenamedMachineFromAClone) {
  struct Case {
    const char* name;
    MachineFacts before;
    MachineFacts after;
    bool is_same;
  };
  const std::vector<Case> cases{
      {"another machine", {"id1", "a", "boot1", "aa"}, {"id2", "b", "boot2", "bb"}, false},
      {"a clone", {"id", "a", "boot1", "aa"}, {"id", "b", "boot2", "bb"}, false},
      {"a clone that kept its name", {"id", "a", "boot1", "aa"}, {"id", "a", "boot2", "bb"}, false},
      {"a clone with no card in sight", {"id", "a", "boot1"}, {"id", "b", "boot2"}, false},
      {"containers on two hosts", {"", "a", "boot1"}, {"", "b", "boot2"}, false},
      {"a system container on the host",
       {"id1", "a", "boot", "aa", true},
       {"id2", "a", "boot", "aa", true},
       false},
      {"the file server and its client", {"id", "a", "boot1", "", true}, {"id", "b", "boot2"}, false},
      {"renamed", {"id", "a", "boot"}, {"id", "b", "boot"}, true},
      {"renamed and restarted", {"id", "a", "boot1", "aa"}, {"id", "b", "boot2", "aa"}, true},
      {"a card added", {"id", "a", "boot1", "bb"}, {"id", "a", "boot2", "aa bb"}, true},
      {"diskless and restarted", {"id1", "a", "boot1", "aa"}, {"id2", "a", "boot2", "aa"}, true},
      {"a new container on the host", {"", "a", "boot"}, {"", "b", "boot"}, true},
      {"a new container on a local volume", {"", "a", "boot1", "", true}, {"", "b", "boot2", "", true}, true},
      {"a named container that moved", {"", "a", "boot1"}, {"", "a", "boot2"}, true}};
  for (const auto& [name, before, after, is_same] : cases) {
    EXPECT_EQ(before.is_same_machine(after), is_same) << name;
    EXPECT_EQ(after.is_same_machine(before), is_same) << name;
    EXPECT_EQ(MachineFacts::parse(before.format()), before) << name;
  }
}

TEST(MachineFacts, HaveAPinnedFormat) {
  const MachineFacts facts{"id", "node1", "boot1", "aa bb", true};
  const std::string stored = R"({"event":"machine","version":1,"machine_id":"id","host_name":"node1",)"
                             R"("boot_id":"boot1","mac_addresses":"aa bb","disk":"local"})"
                             "\n";
  EXPECT_EQ(facts.format(), stored);
  EXPECT_EQ(MachineFacts::parse(stored), facts);
}

TEST_F(MachineFolders, ExactlyOneOfManyThatStartTogetherGetsTheRoot) {
  std::vector<std::future<Path>> claims;
  for (const char* name : {"a", "b", "c", "../d", "a", "b", "c", "../d"})
    claims.push_back(std::async(std::launch::async, [this, name] { return claim({"id", name, name}); }));
  std::multiset<Path> claimed;
  for (std::future<Path>& one : claims) claimed.insert(one.get());
  EXPECT_EQ(claimed.count(root), 2U);
  for (const Path& path : claimed) {
    EXPECT_EQ(claimed.count(path), 2U);
    EXPECT_TRUE(std::filesystem::equivalent(storage::StateFolder(path).secrets_path(), root));
  }
}

TEST_F(MachineFolders, AFolderFollowsItsMachineThroughOneChangeAfterAnother) {
  ASSERT_EQ(claim({"other", "other", "other"}), root);
  const Path own = claim(first);
  EXPECT_NE(own, root);
  EXPECT_EQ(claim({"id", "renamed", "boot2", "bb cc"}), own);
  EXPECT_EQ(claim({"id", "container", "boot2"}), own);
  EXPECT_EQ(claim({"id", "again", "boot3", "cc"}), own);
}

TEST_F(MachineFolders, AnOlderDaemonKeepsTheRootForItsOwnMachine) {
  const File lock(root / "daemon.lock", O_RDWR | O_CREAT, 0600);
  ASSERT_EQ(flock(lock.descriptor(), LOCK_EX), 0);
  const File socket = make_unix_socket(root / "control.sock");
  ASSERT_EQ(bind_unix_socket(socket), 0);
  // Until it listens it refuses, as the socket of another machine does.
  EXPECT_NE(claim({"other", "other", "other"}), root);
  ASSERT_EQ(listen(socket.descriptor(), 1), 0);
  EXPECT_EQ(claim(first), root);
}

TEST_F(MachineFolders, ADaemonThatCrashedDoesNot) {
  put_file(root / "daemon.lock", {});
  ASSERT_EQ(bind_unix_socket(make_unix_socket(root / "control.sock")), 0);
  EXPECT_FALSE(storage::find_machine_folder(root, first));
  EXPECT_EQ(claim(first), root);
}

TEST_F(MachineFolders, ADamagedRecordGivesNobodyANewIdentity) {
  ASSERT_EQ(claim(first), root);
  put_file(root / "machine.json", {});
  EXPECT_THROW(std::ignore = claim(first), Error);
}

}  // namespace
}  // namespace freshet::test
