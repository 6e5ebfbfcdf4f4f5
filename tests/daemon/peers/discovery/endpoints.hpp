#pragma once

#include "daemon/base/address.hpp"

namespace freshet::discovery {

inline Endpoint endpoint(std::string_view text) {
  return resolve(HostPort::parse(text).value(), Lookup::kLocalOnly).at(0);
}

}  // namespace freshet::discovery
