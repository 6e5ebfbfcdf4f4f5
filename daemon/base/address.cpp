#include "daemon/base/address.hpp"

#include <charconv>
#include <memory>

#include <arpa/inet.h>
#include <net/if.h>
#include <netdb.h>

#include "daemon/base/text.hpp"

namespace freshet {
namespace {

constexpr std::array<std::uint8_t, 12> kV4Prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

bool is_host_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
         std::string_view(".-_:%").find(c) != std::string::npos;
}

// With or without a zone.
bool is_ipv6_address(std::string_view text) {
  in6_addr address{};
  return inet_pton(AF_INET6, std::string(text.substr(0, text.find('%'))).c_str(), &address) == 1 &&
         text.find(':', text.find('%')) == std::string_view::npos;
}

}  // namespace

std::optional<HostPort> HostPort::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  HostPort parsed{std::string(host)};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, parsed.port);
  const bool good_host = !host.empty() && host.size() <= 253 && std::ranges::all_of(host, is_host_character);
  if (error != std::errc{} || stop != end || !good_host) return std::nullopt;
  return parsed;
}

std::optional<HostPort> HostPort::parse(std::string_view text, std::uint16_t default_port) {
  if (find_ambiguity(text, default_port)) return std::nullopt;
  std::optional<HostPort> parsed = parse(text);
  const auto is_usable = [&] {
    return parsed && (parsed->host.find(':') == std::string::npos || is_ipv6_address(parsed->host));
  };
  if (is_usable()) return parsed;
  // Digits alone are a port, though the resolver would take them for an address.
  if (text.find_first_not_of("0123456789") == std::string_view::npos) return std::nullopt;
  parsed = parse(fmt::format("{}:{}", text, default_port));
  return is_usable() ? parsed : std::nullopt;
}

std::optional<std::string> HostPort::find_ambiguity(std::string_view text, std::uint16_t default_port) {
  const std::optional<HostPort> split = parse(text);
  if (!split || split->port == default_port || !is_ipv6_address(split->host) || !is_ipv6_address(text))
    return std::nullopt;
  return fmt::format("{} is ambiguous; write [{}] for an address alone or {} for one with a port", text, text,
                     split->text());
}

std::string HostPort::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

Endpoint Endpoint::from_address(ByteView address, std::uint16_t port, std::uint32_t interface) {
  require(address.size() == 4 || address.size() == 16, "an address is IPv4 or IPv6");
  Endpoint endpoint{.port = port};
  std::ranges::copy(kV4Prefix, endpoint.address.begin());
  std::ranges::copy_backward(address, endpoint.address.end());
  if (endpoint.is_link_local()) endpoint.zone = interface;
  return endpoint;
}

std::optional<Endpoint> Endpoint::from_socket(const sockaddr* address, std::uint16_t port) {
  if (address->sa_family == AF_INET) {
    const auto* v4 = reinterpret_cast<const sockaddr_in*>(address);
    return from_address({reinterpret_cast<const std::uint8_t*>(&v4->sin_addr), 4}, port);
  }
  if (address->sa_family != AF_INET6) return std::nullopt;
  const auto* v6 = reinterpret_cast<const sockaddr_in6*>(address);
  return from_address(v6->sin6_addr.s6_addr, port, v6->sin6_scope_id);
}

bool Endpoint::is_v4() const { return std::equal(kV4Prefix.begin(), kV4Prefix.end(), address.begin()); }

bool Endpoint::is_loopback() const {
  return is_v4() ? address[12] == 127 : is_all_zero(ByteView(address).first(15)) && address[15] == 1;
}

bool Endpoint::is_wildcard() const { return is_all_zero(ByteView(address).subspan(is_v4() ? 12 : 0)); }

bool Endpoint::is_link_local() const { return address[0] == 0xfe && (address[1] & 0xc0) == 0x80; }

bool Endpoint::is_shareable() const {
  if (port == 0 || is_wildcard()) return false;
  if (is_v4()) return address[12] < 224;
  return address[0] != 0xff && !is_link_local();
}

HostPort Endpoint::host_port() const {
  std::array<char, INET6_ADDRSTRLEN> host{};
  inet_ntop(is_v4() ? AF_INET : AF_INET6, &address[is_v4() ? 12 : 0], host.data(), host.size());
  return {host.data(), port};
}

std::string Endpoint::text() const {
  HostPort name = host_port();
  if (zone != 0) {
    std::array<char, IF_NAMESIZE> interface{};
    name.host += if_indextoname(zone, interface.data()) ? fmt::format("%{}", interface.data())
                                                        : fmt::format("%{}", zone);
  }
  return name.text();
}

std::vector<Endpoint> resolve(const HostPort& name, Lookup lookup) {
  const bool local = lookup == Lookup::kLocalOnly;
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  wanted.ai_flags = local ? AI_NUMERICHOST : 0;
  addrinfo* first = nullptr;
  const char* host = local && name.host == "localhost" ? "127.0.0.1" : name.host.c_str();
  if (const int error = getaddrinfo(host, nullptr, &wanted, &first); error != 0) {
    throw Error(local ? "not an IP address" : gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  std::vector<Endpoint> endpoints;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    if (const auto endpoint = Endpoint::from_socket(entry->ai_addr, name.port))
      endpoints.push_back(*endpoint);
  }
  return endpoints;
}

}  // namespace freshet
