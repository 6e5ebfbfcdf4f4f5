// The sockets of one session, shared by the handshake and the connection that follows it. This header
// brings in Asio, so only those two include it.
#pragma once

#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "daemon/net/connection.hpp"
#include "daemon/net/uplink.hpp"
#include "daemon/protocol/session_keys.hpp"

namespace freshet::net {

namespace asio = boost::asio;

using Socket = asio::ip::tcp::socket;
template <class Result = void>
using Task = asio::awaitable<Result>;

// A message is its length in four little-endian bytes, then itself.
inline constexpr std::size_t kLengthBytes = 4;

inline std::size_t message_length(const std::uint8_t* prefix, std::size_t limit) {
  const auto length = load_le<std::uint32_t>(prefix);
  validate(length <= limit, "a message is too long");
  return length;
}

struct Sockets {
  Sockets(asio::io_context& context, asio::ssl::context& tls) : control(context, tls), data(context) {}

  // Valid after the TLS handshake, for as long as these sockets are.
  protocol::Exporter exporter() {
    return [session = control.native_handle()](std::string_view label, ByteView context) {
      Digest bytes{};
      require(SSL_export_keying_material(session, bytes.data(), bytes.size(), label.data(), label.size(),
                                         context.data(), context.size(), 1) == 1,
              "the TLS exporter failed");
      return bytes;
    };
  }

  Task<> read_message(Bytes& message, std::size_t limit) {
    std::array<std::uint8_t, kLengthBytes> prefix{};
    co_await asio::async_read(control, asio::buffer(prefix), asio::use_awaitable);
    message.resize(message_length(prefix.data(), limit));
    co_await asio::async_read(control, asio::buffer(message), asio::use_awaitable);
  }

  void close() {
    boost::system::error_code ignored;
    std::ignore = control.next_layer().close(ignored);
    std::ignore = data.close(ignored);
  }

  asio::ssl::stream<Socket> control;
  Socket data;
};

inline void append_message(Bytes& stream, ByteView message) {
  append(stream, std::bit_cast<std::array<std::uint8_t, 4>>(static_cast<std::uint32_t>(message.size())));
  append(stream, message);
}

// Why a peer's connection failed, in words. A failure that no peer can cause is thrown on.
std::string describe_failure(const std::exception_ptr& failure);

// All of a node's connections share `uplink`.
ConnectionRef make_connection(std::shared_ptr<Sockets> sockets, const PeerInfo& peer, protocol::Role our_role,
                              std::shared_ptr<Uplink> uplink);

}  // namespace freshet::net
