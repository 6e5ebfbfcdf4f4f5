// The control socket. A connection carries one request and its reply, each after its length in four
// little-endian bytes.
#pragma once

#include "daemon/base/file.hpp"
#include "daemon/base/proto_bytes.hpp"
#include "proto/control.pb.h"

namespace freshet::control {

inline constexpr std::uint32_t kControlVersion = 1;
inline constexpr std::size_t kLengthBytes = 4;
inline constexpr std::size_t kMaxRequestBytes = std::size_t{64} << 10;

inline Path socket_path(const Path& state_folder) { return state_folder / "control.sock"; }

template <class Message>
Bytes frame(const Message& message) {
  Bytes bytes(kLengthBytes);
  append(bytes, serialize(message));
  store_le(bytes.data(), static_cast<std::uint32_t>(bytes.size() - kLengthBytes));
  return bytes;
}

// Non-blocking, and for its owner alone. It replaces a socket that was left behind. Throws Error.
File listen_in(const Path& state_folder);

// Blocking. Empty if no daemon listens there; throws Error for any other cause.
std::optional<File> connect_to(const Path& state_folder);

// Blocks until the daemon has done it. Throws the daemon's error, or one of its own.
proto::Reply ask(const File& connection, proto::Request request);

}  // namespace freshet::control
