#include "daemon/base/threads.hpp"

#include <fstream>
#include <latch>

#include <gtest/gtest.h>

#include "tools/lab/swarm/child.hpp"

namespace freshet::test {
namespace {

TEST(CpuQuota, IsTheLeastOnTheWayToTheRootInEitherVersion) {
  const lab::TemporaryFolder root;
  const auto put = [&](const std::string& name, const char* text) {
    std::filesystem::create_directories(folder_of(root / name));
    std::ofstream(root / name) << text;
  };
  const auto quota = [&](const char* memberships) {
    std::istringstream lines(memberships);
    return cgroup_cpu_quota(lines, root.path());
  };
  put("pods/cpu.max", "250000 100000\n");
  put("pods/one/cpu.max", "max 100000\n");
  put("pods/two/cpu.max", "25000 100000\n");
  put("cpu,cpuacct/old/cpu.cfs_quota_us", "400000\n");
  put("cpu,cpuacct/old/cpu.cfs_period_us", "100000\n");
  put("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  put("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(quota("0::/pods/one\n"), 3U);
  EXPECT_EQ(quota("0::/pods/two\n"), 1U);
  EXPECT_EQ(quota("5:memory:/old\n4:cpu,cpuacct:/old\n"), 4U);
  EXPECT_EQ(quota("4:cpu,cpuacct:/\n0::/elsewhere\n"), std::nullopt);
  EXPECT_EQ(quota(""), std::nullopt);
}

TEST(BlockingPool, RunsATaskWhileOthersWait) {
  std::latch all_running(21);
  std::atomic<int> finished = 0;
  {
    BlockingPool pool(20);
    for (int i = 0; i < 20; ++i) {
      pool.post([&] {
        all_running.arrive_and_wait();
        ++finished;
      });
    }
    all_running.arrive_and_wait();
  }
  EXPECT_EQ(finished, 20);
}

TEST(DescriptorTable, GrowsWithNoDescriptorLeftOpen) {
  const auto open_descriptors = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
  };
  const std::ptrdiff_t before = open_descriptors();
  grow_descriptor_table();
  EXPECT_EQ(open_descriptors(), before);
  std::ifstream status("/proc/self/status");
  std::size_t slots = 0;
  for (std::string word; status >> word && word != "FDSize:";) continue;
  status >> slots;
  EXPECT_GE(slots, std::min<std::size_t>(1024, descriptor_limit()));
}

}  // namespace
}  // namespace freshet::test
