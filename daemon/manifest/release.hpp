// A channel is a name whose content changes. A release is its publisher's signed word on what that is now.
#pragma once

#include "daemon/manifest/link.hpp"

namespace freshet::manifest {

inline constexpr std::size_t kMaxChannelNameBytes = 63;

// Letters, digits, '.', '_' and '-', starting with a letter or a digit.
bool is_channel_name(std::string_view name);

struct ReleaseFacts {
  std::string name;
  std::uint64_t sequence = 0;  // From 1. A rollback is old content under a higher number.
  std::int64_t unix_ns = 0;
  Ticket ticket;

  friend bool operator==(const ReleaseFacts&, const ReleaseFacts&) = default;
};

// One that exists has passed its check.
class Release {
 public:
  // Throws InvalidData unless the channel's key signed these bytes for the channel's name.
  static Release verify(Bytes bytes, const ChannelId& channel);

  [[nodiscard]] const ReleaseFacts& facts() const { return facts_; }
  [[nodiscard]] std::uint64_t sequence() const { return facts_.sequence; }
  [[nodiscard]] const Bytes& bytes() const { return bytes_; }

 private:
  Release(ReleaseFacts facts, Bytes bytes) : facts_(std::move(facts)), bytes_(std::move(bytes)) {}

  ReleaseFacts facts_;
  Bytes bytes_;
};

// The signing key and the link of one channel. Both follow from the daemon's key and the name, so a copy of
// that one key restores every channel.
class ChannelKey {
 public:
  ChannelKey(const Digest& daemon_key, std::string_view name);
  ChannelKey(const ChannelKey&) = delete;
  ChannelKey& operator=(const ChannelKey&) = delete;
  ~ChannelKey();

  [[nodiscard]] const Link& link() const { return link_; }  // Without hints.
  [[nodiscard]] Bytes sign(const ReleaseFacts& facts) const;

 private:
  std::array<std::uint8_t, 64> secret_key_{};
  Link link_;
};

// A release's share has a secret of its own, so that two channels can carry the same content side by side.
Ticket release_ticket(const Link& channel, const Digest& content_id);

}  // namespace freshet::manifest
