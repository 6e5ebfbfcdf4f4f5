#include "daemon/control/socket.hpp"

#include <cerrno>

#include <sys/socket.h>
#include <unistd.h>

#include "daemon/base/text.hpp"
#include "daemon/base/unix_socket.hpp"

namespace freshet::control {
namespace {

[[noreturn]] void throw_cut_off() {
  throw Error("the daemon stopped before it answered; start it again, and see `freshet list`");
}

Bytes receive(const File& connection, std::size_t size) {
  Bytes bytes(size);
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = recv(connection.descriptor(), &bytes[done], size - done, 0);
    if (count == 0 || (count < 0 && errno != EINTR)) throw_cut_off();
    done += std::max<ssize_t>(count, 0);
  }
  return bytes;
}

}  // namespace

File listen_in(const Path& state_folder) {
  File socket = make_unix_socket(socket_path(state_folder), SOCK_NONBLOCK);
  unlink(socket.path().c_str());
  // The name takes the socket's mode, so there is no moment at which others could open it.
  set_permissions(socket, S_IRUSR | S_IWUSR);
  if (const int cause = bind_unix_socket(socket); cause != 0)
    throw_file_error("create", socket.path(), cause);
  if (listen(socket.descriptor(), SOMAXCONN) != 0) throw_file_error("listen on", socket.path(), errno);
  return socket;
}

std::optional<File> connect_to(const Path& state_folder) {
  File socket = make_unix_socket(socket_path(state_folder));
  const int cause = connect_unix_socket(socket);
  if (cause == 0) return socket;
  if (cause == ENOENT || cause == ECONNREFUSED) return std::nullopt;
  if (cause != EACCES) throw_file_error("open", socket.path(), cause);
  throw Error(
      fmt::format("only its owner may control the daemon of {}; run this with sudo, or start a `freshet "
                  "daemon` of your own",
                  state_folder.native()));
}

proto::Reply ask(const File& connection, proto::Request request) {
  request.set_version(kControlVersion);
  const Bytes message = frame(request);
  if (message.size() > kMaxRequestBytes)
    throw Error("the request is over 64 KiB; check the link and the paths");
  for (ByteView rest = message; !rest.empty();) {
    const ssize_t count = send(connection.descriptor(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) throw_cut_off();
    rest = rest.subspan(std::max<ssize_t>(count, 0));
  }
  const auto length = load_le<std::uint32_t>(receive(connection, kLengthBytes).data());
  auto reply = parse<proto::Reply>(receive(connection, length),
                                   "the daemon's answer cannot be read; use the same version for both");
  if (!reply.error().empty()) throw Error(reply.error());
  return reply;
}

}  // namespace freshet::control
