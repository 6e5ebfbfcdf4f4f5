#include "daemon/base/address.hpp"

#include <charconv>
#include <memory>

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include "core/util/bytes.hpp"
#include "daemon/base/text.hpp"

namespace freshet {
namespace {

constexpr std::array<std::uint8_t, 12> kV4Prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

std::optional<Endpoint> from_sockaddr(const sockaddr* address, std::uint16_t port) {
  Endpoint endpoint{.port = port};
  if (address != nullptr && address->sa_family == AF_INET) {
    std::ranges::copy(kV4Prefix, endpoint.address.begin());
    std::memcpy(&endpoint.address[12], &reinterpret_cast<const sockaddr_in*>(address)->sin_addr, 4);
  } else if (address != nullptr && address->sa_family == AF_INET6) {
    const auto* v6 = reinterpret_cast<const sockaddr_in6*>(address);
    std::memcpy(endpoint.address.data(), &v6->sin6_addr, 16);
    endpoint.zone = v6->sin6_scope_id;
  } else {
    return std::nullopt;
  }
  return endpoint;
}

bool is_host_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
         std::string_view(".-_:%").find(c) != std::string::npos;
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

std::string HostPort::text() const {
  return host.find(':') == std::string::npos ? concat(host, ":", port) : concat("[", host, "]:", port);
}

bool Endpoint::is_v4() const { return std::equal(kV4Prefix.begin(), kV4Prefix.end(), address.begin()); }

bool Endpoint::is_loopback() const {
  return is_v4() ? address[12] == 127 : is_all_zero(ByteView(address).first(15)) && address[15] == 1;
}

bool Endpoint::is_wildcard() const { return is_all_zero(ByteView(address).subspan(is_v4() ? 12 : 0)); }

bool Endpoint::is_shareable() const {
  if (port == 0 || is_wildcard()) return false;
  if (is_v4()) return address[12] < 224;
  return address[0] != 0xff && (address[0] != 0xfe || (address[1] & 0xc0) != 0x80);
}

HostPort Endpoint::host_port() const {
  std::array<char, INET6_ADDRSTRLEN> host{};
  inet_ntop(is_v4() ? AF_INET : AF_INET6, &address[is_v4() ? 12 : 0], host.data(), host.size());
  return {host.data(), port};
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
    if (const auto endpoint = from_sockaddr(entry->ai_addr, name.port)) endpoints.push_back(*endpoint);
  }
  return endpoints;
}

std::vector<Endpoint> reachable_endpoints(const Endpoint& listener) {
  if (!listener.is_wildcard()) return {listener};
  std::vector<Endpoint> endpoints;
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) == 0) {
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
      const auto endpoint = from_sockaddr(entry->ifa_addr, listener.port);
      if (endpoint && (entry->ifa_flags & IFF_RUNNING) != 0 && endpoint->is_shareable() &&
          !endpoint->is_loopback() && (endpoint->is_v4() || !listener.is_v4())) {
        endpoints.push_back(*endpoint);
      }
    }
  }
  std::ranges::stable_partition(endpoints, &Endpoint::is_v4);
  return endpoints.empty() ? resolve({"localhost", listener.port}, Lookup::kLocalOnly) : endpoints;
}

}  // namespace freshet
