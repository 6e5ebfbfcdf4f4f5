#pragma once

#include <list>

#include "daemon/control/socket.hpp"
#include "daemon/net/event_loop.hpp"

namespace freshet::control {

// The daemon's end of the control socket. For the network thread only.
class Server {
 public:
  using Answer = std::function<void(const proto::Reply&)>;  // Once, on the loop.
  using Handler = std::function<void(const proto::Request&, Answer)>;

  // The caller holds the state folder's lock. Throws Error.
  Server(net::EventLoop& loop, const Path& state_folder, Handler handler);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

 private:
  struct Client;

  void accept_one();
  void admit(File socket);
  void read(Client& client);
  void write(Client& client);
  void answer(Client& client, const proto::Reply& reply);
  void close(Client& client);

  net::EventLoop& loop_;
  Handler handler_;
  File listener_;
  net::Readiness readiness_;
  net::LoopTimer retry_;
  std::list<std::shared_ptr<Client>> clients_;  // Oldest first.
};

proto::Reply error_reply(const std::string& message);

}  // namespace freshet::control
