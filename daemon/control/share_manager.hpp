#pragma once

#include "daemon/base/json_line.hpp"
#include "daemon/control/admin_thread.hpp"
#include "daemon/control/hooks.hpp"
#include "daemon/control/shares.hpp"
#include "daemon/session/file_shares.hpp"
#include "daemon/session/node.hpp"

namespace freshet::control {

// Starts and stops a daemon's shares on its node, and keeps their records up with what happens to them.
class ShareManager {
 public:
  using OnEvent = std::function<void(const JsonLine&)>;
  // On the loop: a channel may have a step to take.
  using OnChannelNews = std::function<void(std::uint64_t number)>;

  ShareManager(session::Node& node, storage::StateFolder state, Shares& shares, OnEvent on_event,
               OnChannelNews on_channel_news);
  ShareManager(const ShareManager&) = delete;
  ShareManager& operator=(const ShareManager&) = delete;
  ~ShareManager();  // Once the loop has stopped.

  [[nodiscard]] AdminThread& admin() { return admin_; }
  [[nodiscard]] Hooks& hooks() { return hooks_; }

  // These three are for the admin thread. A share that cannot start is marked as failed, or
  // as waiting for its disk.
  void start(std::uint64_t number);  // It is not running.
  void stop(
      std::uint64_t number);  // Returns once its progress is on disk, and its partial download is unlocked.
  void save(std::uint64_t number);

  void note_channel_news(std::uint64_t number) const { on_channel_news_(number); }

  // From any thread: a change that nobody waits for.
  void later(std::function<void()> change);

  // On the loop, once it is whole and where its users look for it.
  void announce_whole(HostedShare& share);
  void report_failure(const HostedShare& share, const std::string& failure);
  // On the loop. A copy stops. A source serves on what is still right, since a fleet may have the rest.
  void on_content_changed(HostedShare& share, const std::string& fault);

 private:
  // Names one run of one share, for news that may come after it has ended.
  struct RunName {
    std::uint64_t number;
    std::shared_ptr<Run::Hashing> hashing;
  };

  void hash_source(const RunName& name, const proto::StoredShare& record);
  void start_new_seed(const RunName& name, session::ShareSettings settings);
  void start_known_seed(const RunName& name, const proto::StoredShare& record);
  void start_fetch(const RunName& name, const proto::StoredShare& record);
  void record_mount(const RunName& name, const Path& path);

  // On the loop.
  [[nodiscard]] HostedShare* running(const RunName& name);  // Null if that run has ended.
  void join_swarm(const RunName& name, session::ShareSettings settings);
  void save_some_receivers();
  void end_run(HostedShare& share);
  void on_target(const RunName& name, const Path& target);
  void on_disk_missing(const RunName& name);
  void on_complete(const RunName& name);
  void on_hook_ended(const HostedShare& share);
  void on_ban(HostedShare& share, const session::Ban& ban);

  // From any thread.
  void fail_soon(const RunName& name, const std::string& failure);

  session::Node& node_;
  storage::StateFolder state_;
  Shares& shares_;
  OnEvent on_event_;
  OnChannelNews on_channel_news_;
  WorkerPool hashing_workers_;  // Apart from the node's, which packets would then have to wait for.
  WorkerPool sources_{2};       // So that a small source need not wait for a large one.
  net::LoopTimer receivers_timer_;
  std::uint64_t receivers_saved_last_ = 0;
  Hooks hooks_;
  AdminThread admin_;
};

// Throws Error for a name or number that this version does not have.
session::SeedRequest seed_request(const proto::Publishing& publishing);

}  // namespace freshet::control
