// Opening a TCP port, for peers and for the live page. This header brings in Asio.
#pragma once

#include <tuple>
#include <utility>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>

#include "core/util/error.hpp"
#include "daemon/base/address.hpp"
#include "daemon/base/text.hpp"

namespace freshet::net {

namespace asio = boost::asio;
using asio::ip::tcp;

inline tcp::endpoint to_asio(const Endpoint& endpoint) {
  const asio::ip::address_v6 address(endpoint.address, endpoint.zone);
  if (endpoint.is_v4()) return {asio::ip::make_address_v4(asio::ip::v4_mapped, address), endpoint.port};
  return {address, endpoint.port};
}

inline Endpoint from_asio(const tcp::endpoint& endpoint) {
  const asio::ip::address address = endpoint.address();
  const auto v6 =
      address.is_v4() ? asio::ip::make_address_v6(asio::ip::v4_mapped, address.to_v4()) : address.to_v6();
  return {v6.to_bytes(), endpoint.port(), static_cast<std::uint32_t>(v6.scope_id())};
}

// [::] means every address of the machine, so it becomes 0.0.0.0 where the kernel has no IPv6.
inline boost::system::error_code try_listen(tcp::acceptor& acceptor, tcp::endpoint endpoint) {
  try {
    acceptor.close();
    boost::system::error_code error;
    std::ignore = acceptor.open(endpoint.protocol(), error);
    if (error == asio::error::address_family_not_supported && endpoint.address().is_unspecified()) {
      endpoint = {tcp::v4(), endpoint.port()};
      std::ignore = acceptor.open(endpoint.protocol(), error);
    }
    if (error) return error;
    acceptor.set_option(tcp::acceptor::reuse_address(true));
    if (endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only(false));
    acceptor.bind(endpoint);
    acceptor.listen();
    return {};
  } catch (const boost::system::system_error& error) {
    return error.code();
  }
}

// `flag` is the option that chooses the endpoint.
inline Error listen_failure(const Endpoint& endpoint, boost::system::error_code error,
                            std::string_view flag) {
  const std::string remedy =
      error == asio::error::address_in_use
          ? fmt::format("stop the program that has the port, or choose another with {}", flag)
          : fmt::format("give {} an address of this machine and a port above 1023", flag);
  return Error{fmt::format("cannot listen on {}: {}; {}", endpoint.text(), error.message(), remedy)};
}

}  // namespace freshet::net
