#pragma once

#include <atomic>
#include <future>
#include <map>

#include "daemon/session/channel_session.hpp"
#include "daemon/session/session.hpp"
#include "daemon/storage/scan/source_scan.hpp"
#include "proto/control.pb.h"

namespace freshet::control {

// From a share's start until it is paused, fails or is removed.
struct Run {
  // Shared with the thread that hashes a source.
  struct Hashing {
    std::stop_source stop;
    std::atomic<std::uint64_t> done_bytes = 0;
    std::atomic<std::uint64_t> total_bytes = 0;
  };

  std::shared_ptr<Hashing> hashing = std::make_shared<Hashing>();
  session::Session* session = nullptr;  // Null until it has been prepared.
  Instant started = Clock::now();
  std::optional<Duration> time_taken;  // Once it is whole and in place.
  bool is_rechecking = false;          // Its files have been touched since, and are being read.
  bool takes_new_link = false;         // If they have changed, since the source has been added again.
  std::uint64_t stored_revision = 0;   // Of its progress table.
  std::string fault;                   // Of a source that has changed. What is still right is served.
};

// What a share has beside its content, if it stands for a channel.
struct HostedChannel {
  manifest::Link link;
  std::optional<manifest::Release> release;    // The record's.
  std::optional<manifest::Release> heard;      // From a peer, and not yet acted on.
  session::ChannelSession* session = nullptr;  // Null while it is paused.
  Instant joined{};
  std::string publish_failure;
  bool is_erasing =
      false;  // An old release is being deleted, which moves the change times of the files that it shares.
};

// One of a daemon's shares.
struct HostedShare {
  [[nodiscard]] bool is_origin() const { return record.has_publishing(); }
  [[nodiscard]] bool is_whole() const { return run && run->time_taken && run->fault.empty(); }
  [[nodiscard]] bool was_whole() const { return !record.fingerprint().empty(); }
  [[nodiscard]] bool is_publisher() const { return channel && is_origin(); }
  [[nodiscard]] bool is_follower() const { return channel && !is_origin(); }
  // Its content has yet to be signed as a release, or its target to be switched to it.
  [[nodiscard]] bool awaits_channel() const;
  [[nodiscard]] Path path() const { return record.path(); }  // Of the content.
  [[nodiscard]] Path shown_path() const { return is_follower() ? record.channel().target() : record.path(); }
  [[nodiscard]] std::string name() const {
    return is_publisher() ? channel->link.name : shown_path().filename().native();
  }
  [[nodiscard]] std::string channel_name() const;  // Empty for a plain share.
  [[nodiscard]] std::string title() const;         // "share 3 (model.bin)".
  void set_release(const manifest::Release& release);
  void set_link(const manifest::Link& to);
  void forget_link();  // The next start hashes the source.

  std::uint64_t number = 0;
  proto::StoredShare record;
  std::optional<manifest::Link> link;  // The record's. Empty until a source has been hashed.
  std::optional<HostedChannel> channel;
  std::optional<Run> run;
  std::uint64_t epoch = 0;  // Rises whenever what was seen on disk so far no longer counts.
  std::string failure;
  std::optional<Instant> waits_for_mount_since;
  Instant mend_at = kNever;  // Of a copy that has changed, unless it changes again before then.
  // Of content that was whole: its manifest, if that is at hand, and its fingerprint when it was last read.
  std::shared_ptr<const manifest::Manifest> manifest;
  Digest last_read_as{};
  std::shared_future<void> partial_closed;  // Of its last fetch.
  std::uint64_t hook_round = 0;             // Rises whenever its --on-complete command becomes due.
  bool is_hook_running = false;
  bool is_hook_unsaved = false;  // Its end is not in the state folder yet.
};

// A daemon's shares, and the ways to name one. For the network thread only.
class Shares {
 public:
  HostedShare& add(std::uint64_t number, proto::StoredShare record);
  void erase(std::uint64_t number) { shares_.erase(number); }

  [[nodiscard]] std::map<std::uint64_t, HostedShare>& all() { return shares_; }
  [[nodiscard]] HostedShare& at(std::uint64_t number) { return shares_.at(number); }

  // These are null if there is none.
  [[nodiscard]] HostedShare* find(std::uint64_t number);
  [[nodiscard]] HostedShare* find(const manifest::Ticket& ticket);
  [[nodiscard]] HostedShare* find(
      const Path& path);  // A channel's source does not count: others may have it too.
  [[nodiscard]] HostedShare* find_published(const std::string& channel);

  // Throws Error unless exactly one fits.
  [[nodiscard]] HostedShare& named(const proto::ShareName& name);

 private:
  template <class Predicate>
  HostedShare* find_if(Predicate fits);

  std::map<std::uint64_t, HostedShare> shares_;
};

NodeId node_of(const proto::Ban& ban);
std::optional<Digest> fingerprint_in(const proto::StoredShare& record);
storage::Follow follow_in(const proto::Publishing& publishing);
// These two throw Error for a pattern that is malformed.
manifest::FileFilter to_filter(const google::protobuf::RepeatedPtrField<proto::FilterRule>& rules);
storage::ScanRules scan_rules(const proto::Publishing& publishing);

// Absolute, and spelled one way however it was typed. Its last name need not exist, and stays if it is a
// symlink, as that is what the share is called.
Path settled_path(const Path& path);
// The same, of a path in a request. Throws Error unless it is absolute: the daemon's working folder means
// nothing to a client.
Path absolute_path(const std::string& given);

}  // namespace freshet::control
