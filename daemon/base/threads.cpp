#include "daemon/base/threads.hpp"

#include <fstream>

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/util/cpu_features.hpp"
#include "daemon/base/file.hpp"

namespace freshet {
namespace {

constexpr auto kIdleThreadLife = std::chrono::seconds(5);

// In whole cores. Version 2 has both numbers in one file, and "max" for none; version 1 has -1.
std::optional<unsigned> cpu_quota_at(const Path& cgroup) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(cgroup / "cpu.max") >> quota >> period)) {
    std::ifstream(cgroup / "cpu.cfs_quota_us") >> quota;
    std::ifstream(cgroup / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<unsigned>((quota + period - 1) / period);
}

}  // namespace

void name_this_thread(const char* name) { pthread_setname_np(pthread_self(), name); }

std::optional<unsigned> cgroup_cpu_quota(std::istream& memberships, const Path& root) {
  std::optional<unsigned> least;
  std::string number;
  std::string controllers;
  for (std::string path; getline(getline(getline(memberships, number, ':'), controllers, ':'), path);) {
    for (Path cgroup = Path(path).relative_path();; cgroup = cgroup.parent_path()) {
      if (const std::optional<unsigned> quota = cpu_quota_at(root / controllers / cgroup))
        least = std::min(*quota, least.value_or(*quota));
      if (cgroup.empty()) break;
    }
  }
  return least;
}

unsigned available_cores() {
  std::ifstream memberships("/proc/self/cgroup");
  return std::min(usable_cores(), cgroup_cpu_quota(memberships, "/sys/fs/cgroup").value_or(usable_cores()));
}

std::size_t descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

void grow_descriptor_table() {
  constexpr std::size_t kDescriptors = 1024;  // Only a daemon with many neighbours has more.
  const auto last = static_cast<int>(std::min(kDescriptors, descriptor_limit()) - 1);
  if (const int copy = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, last); copy >= 0) close(copy);
}

void BlockingPool::post(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  threads_.remove_if([](const Thread& thread) { return thread.has_ended; });
  if (tasks_.size() <= idle_ || threads_.size() >= max_threads_) return wake_.notify_one();
  Thread& added = threads_.emplace_back();
  added.thread = std::jthread([this, &added](const std::stop_token& stop) { work(stop, added.has_ended); });
}

void BlockingPool::work(const std::stop_token& stop, bool& has_ended) {
  name_this_thread("disk");
  for (std::unique_lock lock(mutex_);; lock.lock()) {
    ++idle_;
    const bool has_task = wake_.wait_for(lock, stop, kIdleThreadLife, [this] { return !tasks_.empty(); });
    --idle_;
    has_ended = !has_task || stop.stop_requested();
    if (has_ended) return;
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace freshet
