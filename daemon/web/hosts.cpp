#include "daemon/web/hosts.hpp"

#include <algorithm>

#include <arpa/inet.h>

namespace freshet::web {
namespace {

std::string_view without_port(std::string_view host) {
  const std::size_t last = host.find_last_not_of("0123456789");
  return last != std::string_view::npos && host[last] == ':' ? host.substr(0, last) : host;
}

std::string canonical(std::string_view host) {
  std::string name(without_port(host));
  if (name.ends_with('.')) name.pop_back();
  for (char& c : name) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return name;
}

bool is_address(const std::string& host) {
  if (host.find('\0') != std::string::npos) return false;
  in6_addr parsed{};
  if (host.starts_with('[') && host.ends_with(']'))
    return inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &parsed) == 1;
  return inet_pton(AF_INET, host.c_str(), &parsed) == 1;
}

}  // namespace

bool is_allowed_host(std::string_view header, std::span<const std::string> names) {
  const std::string host = canonical(header);
  if (host.empty()) return false;
  return host == "localhost" || is_address(host) ||
         std::ranges::any_of(names, [&](const std::string& name) { return canonical(name) == host; });
}

}  // namespace freshet::web
