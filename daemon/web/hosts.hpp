#pragma once

#include <span>
#include <string>
#include <string_view>

namespace freshet::web {

// Any web site can point its own name at this machine and so read the page (DNS rebinding), but its
// requests still carry that name. So a Host header must give an IP address, localhost, or one of `names`.
// Ports are ignored, since a tunnel changes them.
bool is_allowed_host(std::string_view header, std::span<const std::string> names);

}  // namespace freshet::web
