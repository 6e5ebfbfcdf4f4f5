// Who may use the workbench: only a page that was opened by the address that `serve` printed.
#pragma once

#include "daemon/web/http.hpp"

namespace freshet::lab {

inline constexpr std::size_t kMaxFileBytes = std::size_t{64} << 20;
// With room for a job's settings, and for what a cipher or a compressor adds to a file.
inline constexpr std::size_t kMaxUploadBytes = kMaxFileBytes + (std::size_t{1} << 20);

bool is_loopback_name(std::string_view host);

// The token is the first step of every path. A cookie would also go to every other port of this host.
std::optional<web::Response> find_refusal(const web::Request& request, std::string_view token);

// Of a request that was not refused: what follows "/TOKEN/", without a query.
std::string_view path_below_token(const web::Request& request, std::string_view token);

}  // namespace freshet::lab
