#pragma once

#include <vector>

#include "daemon/base/address.hpp"
#include "daemon/base/file.hpp"

namespace freshet::hub {

struct ClientRequest {
  std::string method;
  std::string target;
  std::vector<std::string> hosts;  // One for each Host header.
  std::string token;
  std::string range;
  bool is_from_web_page = false;
  bool keeps_alive = false;
};

using Headers = std::vector<std::pair<std::string, std::string>>;

// One HTTP client of the mirror, on a blocking socket. A call that fails throws Gone.
class ClientConnection {
 public:
  struct Gone : std::exception {};

  explicit ClientConnection(File socket);

  ClientRequest read_request();
  void send_head(int status, const Headers& headers, std::uint64_t content_length);
  void send(std::string_view bytes);
  void send_file(const File& file, std::uint64_t offset, std::uint64_t end);

  void throw_if_gone() const;
  // The connection is reset when it is closed. Some clients take a plain close for the end of the file.
  [[noreturn]] void abort();
  void interrupt() const;  // From any thread.

 private:
  File socket_;
  std::string input_;
};

// Throws Error. Returns the socket, and sets the port if it was 0.
File listen_for_clients(Endpoint& endpoint);

}  // namespace freshet::hub
