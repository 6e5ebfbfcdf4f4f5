#pragma once

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

namespace freshet {

// As `top -H` shows it. At most 15 characters.
void name_this_thread(const char* name);

// The cores that this process may run on, or its cgroup's quota if that is less.
unsigned available_cores();
// In whole cores: the least of any cgroup that is listed as in /proc/self/cgroup, or is above one that is.
std::optional<unsigned> cgroup_cpu_quota(std::istream& memberships, const std::filesystem::path& root);

// The soft limit, `ulimit -n`.
std::size_t descriptor_limit();

// Call it before any thread starts. Once there are threads, the one that makes the kernel's table of
// descriptors grow sleeps for tens of milliseconds. That would be the network thread, just as a transfer
// starts.
void grow_descriptor_table();

// For tasks that may wait long for a disk. Each gets a thread at once, up to the limit, and idle threads end.
// Destruction waits for running tasks and drops the rest.
class BlockingPool {
 public:
  explicit BlockingPool(std::size_t max_threads) : max_threads_(max_threads) {}

  // The task must not throw.
  void post(std::function<void()> task);

 private:
  struct Thread {
    bool has_ended = false;
    std::jthread thread;
  };

  void work(const std::stop_token& stop, bool& has_ended);

  std::size_t max_threads_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<std::function<void()>> tasks_;
  std::size_t idle_ = 0;
  std::list<Thread> threads_;  // Last, so that they are joined first.
};

}  // namespace freshet
