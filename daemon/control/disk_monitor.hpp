#pragma once

#include "daemon/control/share_manager.hpp"
#include "daemon/session/copy_check.hpp"

namespace freshet::control {

// Keeps the states of a daemon's shares true to the disk. A share whose files change or vanish stops
// `seeding`, a copy that has changed is mended, and one whose files or disk come back goes on. For the
// network thread.
class DiskMonitor {
 public:
  DiskMonitor(net::EventLoop& loop, storage::StateFolder state, Shares& shares, ShareManager& manager);
  DiskMonitor(const DiskMonitor&) = delete;
  DiskMonitor& operator=(const DiskMonitor&) = delete;
  ~DiskMonitor() { stop_.request_stop(); }

 private:
  // All that a look needs, since it is taken on another thread.
  struct Subject {
    std::uint64_t number;
    std::uint64_t epoch;
    Path path;
    storage::Follow follow;
    Digest content_id;
    std::shared_ptr<const manifest::Manifest> manifest;
    manifest::FileFilter filter;  // For a manifest that has to be loaded.
    Path symlink;                 // Of a follower that has switched to this content.
  };

  void tick();
  void look_for_disk(const Subject& subject, const proto::StoredShare& record);
  void look_at_status(Subject subject, const Digest& last_read_as, bool is_doubted);
  void read_content(const Subject& subject, const Digest& fingerprint);
  void on_right(HostedShare& share, const storage::Verified& verified);
  void on_wrong(HostedShare& share, const std::string& fault, bool is_gone);
  void save_fingerprint(HostedShare& share, const storage::Verified& verified);
  enum class Restart { kPlain, kWithNewLink, kToMend };
  void restart(const HostedShare& share, Restart kind = Restart::kPlain);
  [[nodiscard]] Duration rest_after(std::uint64_t number, Duration look_time);
  // From any thread. Calls `then` on the loop, unless the share has been started or stopped meanwhile.
  void report(const Subject& subject, Duration rest, std::function<void(HostedShare&)> then);

  net::EventLoop& loop_;
  storage::StateFolder state_;
  Shares& shares_;
  ShareManager& manager_;
  std::map<std::uint64_t, Instant> next_look_;    // By share; kNever during one.
  std::map<std::uint64_t, Duration> look_times_;  // The last of each share.
  Duration all_look_times_{};
  std::stop_source stop_;
  net::LoopTimer timer_;
  WorkerPool reading_{1};  // Apart, so that reading one large share does not leave the others unwatched.
  WorkerPool looking_{1};
};

}  // namespace freshet::control
