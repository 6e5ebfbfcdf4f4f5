#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/util/bytes.hpp"

struct sockaddr;  // NOLINT(readability-identifier-naming)

namespace freshet {

// A name or address with a port, as people type it.
struct HostPort {
  std::string host;
  std::uint16_t port = 0;

  // "host:port", "[v6]:port" or "v6:port": the last colon starts the port.
  static std::optional<HostPort> parse(std::string_view text);
  // The same, or a host alone. An IPv6 address that can be read both ways is refused, unless it ends in the
  // default port.
  static std::optional<HostPort> parse(std::string_view text, std::uint16_t default_port);
  // For such an address: "<text> is ambiguous; write <one> or <the other>".
  static std::optional<std::string> find_ambiguity(std::string_view text, std::uint16_t default_port);
  [[nodiscard]] std::string text() const;
  friend bool operator==(const HostPort&, const HostPort&) = default;
};

struct Endpoint {
  std::array<std::uint8_t, 16> address{};  // IPv6; IPv4 is mapped into it.
  std::uint16_t port = 0;
  std::uint32_t zone = 0;  // The interface of a link-local IPv6 address.

  // From 4 or 16 bytes. The interface becomes the zone, if the address needs one.
  static Endpoint from_address(ByteView address, std::uint16_t port, std::uint32_t interface = 0);
  static std::optional<Endpoint> from_socket(const sockaddr* address, std::uint16_t port);

  [[nodiscard]] bool is_v4() const;
  [[nodiscard]] bool is_loopback() const;
  [[nodiscard]] bool is_wildcard() const;
  [[nodiscard]] bool is_link_local() const;  // IPv6 only.
  // Names one host the same way from anywhere: no wildcard, multicast or link-local IPv6 address.
  [[nodiscard]] bool is_shareable() const;
  [[nodiscard]] HostPort host_port() const;  // Without the zone, which means nothing elsewhere.
  [[nodiscard]] std::string text() const;    // With it: "[fe80::1%eth0]:7441".
  friend auto operator<=>(const Endpoint&, const Endpoint&) = default;
};

enum class Lookup { kLocalOnly, kAnyName };  // The first takes addresses and "localhost", and asks no server.

// Every address of the host. Blocks; throws Error with the cause.
std::vector<Endpoint> resolve(const HostPort& name, Lookup lookup);

}  // namespace freshet
