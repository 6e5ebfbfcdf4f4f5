// What the parts of a transport share. This header brings in Asio, so only they include it.
#pragma once

#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include "daemon/net/data_connection.hpp"
#include "daemon/net/listen.hpp"
#include "daemon/protocol/session_keys.hpp"

namespace freshet::net {

using Socket = tcp::socket;
using TlsSocket = asio::ssl::stream<Socket>;
template <class Result = void>
using Task = asio::awaitable<Result>;
using asio::use_awaitable;

// A path on which nothing is acknowledged for so long is dead. On a LAN that is four retransmissions.
inline constexpr std::chrono::seconds kDeadPathTime{3};
inline constexpr std::chrono::seconds kHandshakeTime{10};

// Valid after the TLS handshake, for as long as the socket is.
inline protocol::Exporter exporter_of(TlsSocket& socket) {
  return [session = socket.native_handle()](std::string_view label, ByteView context) {
    Digest bytes{};
    require(SSL_export_keying_material(session, bytes.data(), bytes.size(), label.data(), label.size(),
                                       context.data(), context.size(), 1) == 1,
            "the TLS exporter failed");
    return bytes;
  };
}

inline void close_quietly(Socket& socket) {
  boost::system::error_code ignored;
  std::ignore = socket.close(ignored);
}

// Returns early if the timer is cancelled.
inline Task<> wait_for(asio::steady_timer& timer) {
  boost::system::error_code cancelled;
  co_await timer.async_wait(asio::redirect_error(use_awaitable, cancelled));
}

// From the address that we listen on, which is where the peer will tell others to find us.
inline Task<> connect_to(Socket& socket, Endpoint endpoint, Endpoint listener) {
  const tcp::endpoint remote = to_asio(endpoint);
  socket.open(remote.protocol());
  socket.set_option(tcp::no_delay(true));
  set_dead_after(socket.native_handle(), kDeadPathTime);
  if (!listener.is_wildcard() && listener.is_v4() == endpoint.is_v4() &&
      listener.is_loopback() == endpoint.is_loopback())
    socket.bind({to_asio(listener).address(), 0});
  co_await socket.async_connect(remote, use_awaitable);
}

// Why a peer's connection failed, in words. A failure that no peer can cause is thrown on.
inline std::string describe_failure(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const InvalidData& error) {
    return error.what();
  } catch (const boost::system::system_error& error) {
    const bool closed =
        error.code() == asio::error::eof || error.code() == asio::ssl::error::stream_truncated;
    return closed ? "it closed the connection" : error.code().message();
  }
}

}  // namespace freshet::net
