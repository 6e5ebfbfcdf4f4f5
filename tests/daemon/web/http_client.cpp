#include "tests/daemon/web/http_client.hpp"

#include <array>
#include <cerrno>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/util/error.hpp"
#include "daemon/base/text.hpp"

namespace freshet::test {

HttpReply HttpReply::parse(const std::string& text) {
  constexpr std::string_view kVersion = "HTTP/1.1 ";
  const std::size_t end = text.find("\r\n\r\n");
  if (!text.starts_with(kVersion) || end == std::string::npos) return {};
  return {std::stoi(text.substr(kVersion.size(), 3)), text.substr(0, end + 2), text.substr(end + 4)};
}

HttpClient::HttpClient() : descriptor_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const timeval stall_timeout{.tv_sec = 60};
  require(setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &stall_timeout, sizeof stall_timeout) == 0,
          "a socket opens");
}

HttpClient::~HttpClient() { close(descriptor_); }

void HttpClient::connect(std::uint16_t port) const {
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  require(::connect(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0,
          "the server listens");
}

void HttpClient::send(std::string_view text) const {
  // A server that has closed shows in what is read.
  ::send(descriptor_, text.data(), text.size(), MSG_NOSIGNAL);
}

void HttpClient::send_get(std::string_view path) const {
  send(fmt::format("GET {} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", path));
}

std::string HttpClient::read_to_end() const {
  std::string text;
  std::array<char, 4096> piece{};
  ssize_t count = 0;
  while ((count = read(descriptor_, piece.data(), piece.size())) > 0) text.append(piece.data(), count);
  require(count == 0 || errno == ECONNRESET, "the server closes the connection");
  return text;
}

HttpReply http_get(std::uint16_t port, std::string_view path) {
  const HttpClient client(port);
  client.send_get(path);
  return client.reply();
}

}  // namespace freshet::test
