#pragma once

#include "daemon/hub/byte_range.hpp"
#include "daemon/hub/client_connection.hpp"
#include "daemon/hub/hub.hpp"

namespace freshet::hub {

// Serves the hub's routes over HTTP, with a thread for each client.
class Mirror {
 public:
  // `hosts` are as for the live page. Throws Error if it cannot listen.
  Mirror(Hub& hub, const Endpoint& listen, std::vector<std::string> hosts);
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;
  ~Mirror();

  [[nodiscard]] const Endpoint& listener() const { return listener_; }
  [[nodiscard]] std::uint64_t bytes_served() const { return bytes_served_; }

 private:
  void accept_clients();
  void serve(ClientConnection& client);
  void answer(ClientConnection& client, const ClientRequest& request, Headers& headers);
  void send_file(ClientConnection& client, const ClientRequest& request, const WantedFile& wanted,
                 Headers headers);
  Blob::Progress await_start(ClientConnection& client, const Blob& blob, const ByteRange& range);
  void send_while_it_arrives(ClientConnection& client, Blob& blob, std::uint32_t attempt,
                             const ByteRange& range);

  Hub& hub_;
  Endpoint listener_;
  std::vector<std::string> hosts_;
  File socket_;
  std::size_t max_clients_;
  std::atomic<std::size_t> clients_ = 0;
  std::atomic<std::uint64_t> bytes_served_ = 0;
  std::stop_source stop_;
  BlockingPool threads_;
  std::jthread acceptor_;
};

}  // namespace freshet::hub
