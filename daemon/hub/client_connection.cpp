#include "daemon/hub/client_connection.hpp"

#include <sstream>

#include <boost/asio/io_context.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/write.hpp>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/sendfile.h>

#include "daemon/base/ids.hpp"
#include "daemon/net/listen.hpp"

namespace freshet::hub {
namespace {

namespace http = boost::beast::http;

constexpr std::uint32_t kMaxHeadBytes = 16 << 10;
constexpr std::chrono::seconds kRequestTime(10);
constexpr timeval kSendTime{120, 0};

ClientRequest summarise(const http::request_parser<http::empty_body>& parser) {
  const auto& head = parser.get();
  ClientRequest request{std::string(head.method_string()), std::string(head.target())};
  for (const auto& field : head) {
    if (field.name() == http::field::host) request.hosts.emplace_back(field.value());
  }
  constexpr std::string_view kBearer = "bearer ";
  const std::string authorization(head[http::field::authorization]);
  if (boost::beast::iequals(authorization.substr(0, kBearer.size()), kBearer))
    request.token = authorization.substr(kBearer.size());
  request.range = head[http::field::range];
  const std::string site(head["Sec-Fetch-Site"]);
  request.is_from_web_page = head.count(http::field::origin) > 0 || (!site.empty() && site != "none");
  request.keeps_alive = head.keep_alive() && parser.is_done();  // No body is read.
  return request;
}

}  // namespace

ClientConnection::ClientConnection(File socket) : socket_(std::move(socket)) {
  const int on = 1;
  setsockopt(socket_.descriptor(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(socket_.descriptor(), SOL_SOCKET, SO_SNDTIMEO, &kSendTime, sizeof kSendTime);
}

ClientRequest ClientConnection::read_request() {
  http::request_parser<http::empty_body> parser;
  parser.header_limit(kMaxHeadBytes);
  parser.body_limit(UINT64_MAX);
  for (const Instant deadline = Clock::now() + kRequestTime;;) {
    boost::system::error_code error = http::error::need_more;
    if (!input_.empty()) input_.erase(0, parser.put(boost::asio::buffer(input_), error));
    if (!error && parser.is_header_done()) return summarise(parser);
    pollfd readable{socket_.descriptor(), POLLIN, 0};
    const auto wait = static_cast<int>((deadline - Clock::now()) / std::chrono::milliseconds(1));
    std::array<char, 4096> bytes{};
    if ((error && error != http::error::need_more) || wait <= 0 || poll(&readable, 1, wait) == 0)
      throw Gone();
    const ssize_t count = recv(socket_.descriptor(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN)) throw Gone();
    input_.append(bytes.data(), std::max<ssize_t>(count, 0));
  }
}

void ClientConnection::send_head(int status, const Headers& headers, std::uint64_t content_length) {
  http::response<http::empty_body> head;
  head.result(static_cast<unsigned>(status));
  for (const auto& [name, value] : headers) {
    // Some values are the origin's words.
    std::string text = value;
    std::ranges::replace_if(text, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
    head.set(name, text);
  }
  head.set("X-Content-Type-Options", "nosniff");
  head.content_length(content_length);
  std::ostringstream text;
  text << head.base();
  send(text.view());
}

void ClientConnection::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::send(socket_.descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) throw Gone();
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

void ClientConnection::send_file(const File& file, std::uint64_t offset, std::uint64_t end) {
  for (auto position = static_cast<off_t>(offset); std::cmp_less(position, end);) {
    const ssize_t count = sendfile(socket_.descriptor(), file.descriptor(), &position, end - position);
    if (count == 0 || (count < 0 && errno != EINTR)) abort();
  }
}

void ClientConnection::throw_if_gone() const {
  pollfd hung_up{socket_.descriptor(), POLLRDHUP, 0};
  if (poll(&hung_up, 1, 0) > 0) throw Gone();
}

void ClientConnection::abort() {
  const linger at_once{1, 0};
  setsockopt(socket_.descriptor(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  throw Gone();
}

void ClientConnection::interrupt() const { shutdown(socket_.descriptor(), SHUT_RDWR); }

File listen_for_clients(Endpoint& endpoint) {
  boost::asio::io_context context;
  net::tcp::acceptor acceptor(context);
  if (const boost::system::error_code error = net::try_listen(acceptor, net::to_asio(endpoint)))
    throw net::listen_failure(endpoint, error, "--hub-mirror");
  endpoint = net::from_asio(acceptor.local_endpoint());
  File socket(acceptor.release(), endpoint.text());
  fcntl(socket.descriptor(), F_SETFD, FD_CLOEXEC);
  return socket;
}

}  // namespace freshet::hub
