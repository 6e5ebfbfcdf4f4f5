// freshet:TICKET[/NAME][@HOST:PORT]... No character in it is special to a shell or to HTML.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/util/bytes.hpp"
#include "daemon/base/address.hpp"

namespace freshet::manifest {

inline constexpr std::size_t kMaxLinkHints = 16;

using Secret = std::array<std::uint8_t, 16>;

// What admits a peer to a swarm.
struct Ticket {
  Digest content_id{};
  Secret secret{};

  friend bool operator==(const Ticket&, const Ticket&) = default;
};

// Whose releases a channel's link accepts.
struct ChannelId {
  std::array<std::uint8_t, 32> key{};      // Ed25519.
  std::array<std::uint8_t, 5> name_tag{};  // Of the channel's name, since the link's own can be edited.

  // Of the swarm in which its releases travel.
  [[nodiscard]] Ticket ticket(const Secret& secret) const;

  friend bool operator==(const ChannelId&, const ChannelId&) = default;
};

struct Link {
  Ticket ticket;
  std::string name;  // One plain name, or empty.
  std::vector<HostPort> hints;
  std::optional<ChannelId> channel;  // Empty for a share.

  friend bool operator==(const Link&, const Link&) = default;
};

std::string format_link(const Link& link);

// It was meant as one, whether or not it parses.
bool looks_like_link(std::string_view text);

// A link's secret may be somewhere in it, so it must not be shown.
bool holds_link(std::string_view text);

// Takes a link as people paste it: wrapped, quoted, with punctuation around it, or with "//" after
// "freshet:". Throws Error, which never quotes the link: a damaged one still gives most of the secret away.
Link parse_link(std::string_view text);

}  // namespace freshet::manifest
