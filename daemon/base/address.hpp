#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace freshet {

// A name or address with a port, as people type it.
struct HostPort {
  std::string host;
  std::uint16_t port = 0;

  // "host:port", "[v6]:port" or "v6:port": the last colon starts the port.
  static std::optional<HostPort> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  friend bool operator==(const HostPort&, const HostPort&) = default;
};

struct Endpoint {
  std::array<std::uint8_t, 16> address{};  // IPv6; IPv4 is mapped into it.
  std::uint16_t port = 0;
  std::uint32_t zone = 0;  // The interface of a link-local IPv6 address.

  [[nodiscard]] bool is_v4() const;
  [[nodiscard]] bool is_loopback() const;
  [[nodiscard]] bool is_wildcard() const;
  // Names one host the same way from anywhere: no wildcard, multicast or link-local IPv6 address.
  [[nodiscard]] bool is_shareable() const;
  [[nodiscard]] HostPort host_port() const;
  [[nodiscard]] std::string text() const { return host_port().text(); }
  friend auto operator<=>(const Endpoint&, const Endpoint&) = default;
};

enum class Lookup { kLocalOnly, kAnyName };  // The first takes addresses and "localhost", and asks no server.

// Every address of the host. Blocks; throws Error with the cause.
std::vector<Endpoint> resolve(const HostPort& name, Lookup lookup);

// Where other machines may reach a listener: its own address or, for a wildcard, those of the interfaces.
std::vector<Endpoint> reachable_endpoints(const Endpoint& listener);

}  // namespace freshet
