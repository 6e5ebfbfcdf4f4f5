#pragma once

#include "daemon/control/share_manager.hpp"

namespace freshet::control {

// Keeps a daemon's channels and their shares in step. A publisher signs what has been hashed. A follower
// fetches what it hears of, switches its target, and deletes old releases. Each step is on disk before
// anybody hears of it, and can be repeated after a crash.
class Channels {
 public:
  Channels(session::Node& node, storage::StateFolder state, Shares& shares, ShareManager& manager);
  Channels(const Channels&) = delete;
  Channels& operator=(const Channels&) = delete;
  ~Channels();  // Once the loop has stopped. It stops the admin thread, whose changes use it.

  // On the loop. A publication that was cut short is dropped, since its source may be half written by now.
  static void restore(HostedShare& share);
  void advance_soon(std::uint64_t number);

  // The rest are for the admin thread.
  void advance(std::uint64_t number);  // Takes whichever steps are due. A plain share has none.
  void leave(std::uint64_t number);
  // Throws Error if the key is damaged, or is not the one that the daemon's channels were made with.
  [[nodiscard]] manifest::Link link_of(const std::string& name);
  // Deletes a follower's releases and its symlink. It has been paused.
  void erase_releases(const HostedShare& share);

 private:
  struct Erased {
    Digest content_id;
    Path path;
    bool is_over = false;                                   // It is not to be tried again.
    std::optional<std::pair<Digest, Digest>> fingerprints;  // Of the current release, before and after.
  };

  [[nodiscard]] HostedShare look_at(std::uint64_t number);
  [[nodiscard]] std::unique_ptr<manifest::ChannelKey> key_of(const std::string& name);
  void sign_if_due(const HostedShare& share);
  void return_if_failed(const HostedShare& share);
  void switch_if_due(const HostedShare& share);
  void adopt_if_due(const HostedShare& share);
  void erase_retired(const HostedShare& share);
  void on_erased(std::uint64_t number, const Erased& erased);

  // On the loop.
  void join(HostedShare& share);
  void fail(HostedShare& share, const std::string& failure);
  void remember_peers();
  static std::vector<HostPort> recent_peers(HostedShare& share);

  session::Node& node_;
  storage::StateFolder state_;
  Shares& shares_;
  ShareManager& manager_;
  std::map<std::uint64_t, std::unique_ptr<session::ChannelSession>> sessions_;
  std::map<std::uint64_t, std::stop_source>
      erasing_;  // Shares of which a release is being deleted. For the admin thread.
  net::LoopTimer timer_;
  WorkerPool eraser_{1};
};

// Points a publisher's share at content that it has released before.
void return_to_source(HostedShare& share, const proto::StoredShare::Channel::Source& source);

// The link of a release's share, with hints from the channel's link and from these peers.
manifest::Link link_to_release(const manifest::Link& channel, const manifest::Release& release,
                               std::span<const HostPort> peers);

}  // namespace freshet::control
