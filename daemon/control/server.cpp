#include "daemon/control/server.hpp"

#include <cerrno>
#include <utility>

#include <sys/socket.h>
#include <unistd.h>

namespace freshet::control {
namespace {

constexpr std::size_t kMaxIdleClients = 64;  // One more ends the oldest.
constexpr Duration kAcceptRetry = std::chrono::milliseconds(100);

// The socket's mode says the same, but some file systems keep no modes.
bool is_owner_or_root(const File& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket.descriptor(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         (peer.uid == 0 || peer.uid == geteuid());
}

}  // namespace

struct Server::Client : std::enable_shared_from_this<Client> {
  Client(net::EventLoop& loop, File accepted)
      : socket(std::move(accepted)), readiness(loop, socket.descriptor()) {}

  File socket;
  net::Readiness readiness;
  Bytes buffer;  // The request, and then the reply.
  std::size_t written = 0;
  bool awaits_us = false;
};

proto::Reply error_reply(const std::string& message) {
  proto::Reply reply;
  reply.set_error(message);
  return reply;
}

Server::Server(net::EventLoop& loop, const Path& state_folder, Handler handler)
    : loop_(loop),
      handler_(std::move(handler)),
      listener_(listen_in(state_folder)),
      readiness_(loop, listener_.descriptor()),
      retry_(loop, [this] { accept_one(); }) {
  retry_.wake_soon();
}

Server::~Server() { unlink(listener_.path().c_str()); }

// One at a time, so that the loop's other work goes on between them.
void Server::accept_one() {
  const int accepted = accept4(listener_.descriptor(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (accepted >= 0) {
    admit(File(accepted, listener_.path()));
    retry_.wake_soon();
  } else if (errno == EAGAIN) {
    readiness_.when_readable([this] { accept_one(); });
  } else {
    retry_.wake_by(Clock::now() + kAcceptRetry);
  }
}

void Server::admit(File socket) {
  if (!is_owner_or_root(socket)) return;
  const auto is_idle = [](const std::shared_ptr<Client>& client) { return !client->awaits_us; };
  if (std::cmp_greater_equal(std::ranges::count_if(clients_, is_idle), kMaxIdleClients))
    clients_.erase(std::ranges::find_if(clients_, is_idle));
  read(*clients_.emplace_back(std::make_shared<Client>(loop_, std::move(socket))));
}

void Server::read(Client& client) {
  Bytes& request = client.buffer;
  const auto wanted = [&] {
    return kLengthBytes +
           (request.size() < kLengthBytes ? 0 : std::size_t{load_le<std::uint32_t>(request.data())});
  };
  while (request.size() < wanted()) {
    if (wanted() > kMaxRequestBytes)
      return answer(client, error_reply("the request is over 64 KiB; send less"));
    std::array<std::uint8_t, 4096> piece{};
    const ssize_t count =
        recv(client.socket.descriptor(), piece.data(), std::min(piece.size(), wanted() - request.size()), 0);
    if (count < 0 && errno == EAGAIN)
      return client.readiness.when_readable([this, &client] { read(client); });
    if (count <= 0) return close(client);
    append(request, ByteView(piece).first(count));
  }
  client.awaits_us = true;
  try {
    handler_(parse<proto::Request>(ByteView(request).subspan(kLengthBytes),
                                   "the request cannot be read; send a Request of control.proto"),
             [this, weak = client.weak_from_this()](const proto::Reply& reply) {
               if (const auto waiting = weak.lock()) answer(*waiting, reply);
             });
  } catch (const Error& error) {
    answer(client, error_reply(error.what()));
  }
}

void Server::answer(Client& client, const proto::Reply& reply) {
  client.awaits_us = false;
  client.buffer = frame(reply);
  write(client);
}

void Server::write(Client& client) {
  while (client.written < client.buffer.size()) {
    const ByteView rest = ByteView(client.buffer).subspan(client.written);
    const ssize_t count = send(client.socket.descriptor(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno == EAGAIN)
      return client.readiness.when_writable([this, &client] { write(client); });
    if (count < 0) break;
    client.written += count;
  }
  close(client);
}

void Server::close(Client& client) { clients_.remove(client.shared_from_this()); }

}  // namespace freshet::control
