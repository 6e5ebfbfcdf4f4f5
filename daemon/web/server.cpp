#include "daemon/web/server.hpp"

#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/span_body.hpp>
#include <boost/beast/http/write.hpp>

#include "daemon/base/log.hpp"
#include "daemon/net/listen.hpp"
#include "daemon/web/routes.hpp"
#include "proto/control.pb.h"

namespace freshet::web {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using namespace std::chrono_literals;
using asio::ip::tcp;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;
using Parser = http::request_parser<http::empty_body>;
template <class Result = void>
using Task = asio::awaitable<Result>;

constexpr std::size_t kMaxClients = 64;
constexpr std::uint32_t kMaxHeaderBytes = 16 << 10;  // Room for the cookies of other services on this host.
constexpr std::size_t kMaxDiscardedBytes = 64 << 10;
constexpr auto kReadTime = 10s;
constexpr auto kWriteTime = 30s;
constexpr auto kStatusLifetime = 250ms;
constexpr auto kStatusTimeout = 3s;
constexpr auto kAcceptRetry = 100ms;

// Names come from strangers. Should one ever be taken for markup, it can still run nothing and load nothing.
constexpr std::array<std::pair<const char*, const char*>, 6> kFixedHeaders{{
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
    {"X-Frame-Options", "DENY"},
}};

auto into(error_code& error) { return asio::redirect_error(asio::use_awaitable, error); }

struct Client : std::enable_shared_from_this<Client> {
  Client(tcp::socket accepted, const char* allowed)
      : allowed_methods(allowed),
        socket(std::move(accepted)),
        deadline(socket.get_executor()),
        status_wait(socket.get_executor()) {}

  void close() {
    error_code ignored;
    std::ignore = socket.close(ignored);
    status_wait.cancel();
  }

  void close_after(Clock::duration time) {
    deadline.expires_after(time);
    deadline.async_wait([weak = weak_from_this()](error_code cancelled) {
      if (const auto client = weak.lock(); client && !cancelled) client->close();
    });
  }

  Task<> send(Response response, bool with_body, bool keep_alive) {
    http::response<http::span_body<const char>> message(response.code, 11);
    message.set(http::field::connection, keep_alive ? "keep-alive" : "close");
    message.set(http::field::content_type, std::string(response.content_type));
    message.set(http::field::allow, allowed_methods);
    message.content_length(response.body->size());
    for (const auto& [name, value] : kFixedHeaders) message.set(name, value);
    if (with_body) message.body() = {response.body->data(), response.body->size()};
    close_after(kWriteTime);
    co_await http::async_write(socket, message, asio::use_awaitable);
  }

  Task<std::string> read_body(std::size_t length) {
    std::string body(length, '\0');
    const std::size_t buffered = asio::buffer_copy(asio::buffer(body), input.data());
    input.consume(buffered);
    if (buffered < length)
      co_await asio::async_read(socket, asio::buffer(body) + buffered, asio::use_awaitable);
    co_return body;
  }

  // Closing with bytes unread would reset the connection, and the client might lose the response.
  Task<> linger() {
    idle_since = Clock::now();
    close_after(kReadTime);
    socket.shutdown(tcp::socket::shutdown_send);
    input.clear();
    for (std::size_t discarded = 0; discarded < kMaxDiscardedBytes;)
      discarded += co_await socket.async_read_some(input.prepare(kMaxHeaderBytes), asio::use_awaitable);
  }

  const char* allowed_methods;
  tcp::socket socket;
  boost::beast::flat_buffer input{kMaxHeaderBytes};
  asio::steady_timer deadline;
  asio::steady_timer status_wait;               // Cancelled when a status comes.
  Clock::time_point idle_since = Clock::now();  // The end of time while it is being answered.
};

Request summarise(const Parser& parser) {
  const auto& message = parser.get();
  Request request{.method = std::string(message.method_string()),
                  .target = std::string(message.target()),
                  .has_body = !parser.is_done(),
                  .is_http_1_0 = message.version() == 10};
  for (const auto& field : message) {
    if (field.name() == http::field::host) request.hosts.emplace_back(field.value());
    if (field.name() == http::field::origin) request.origins.emplace_back(field.value());
  }
  if (!parser.chunked()) request.content_length = parser.content_length().value_or(0);
  return request;
}

// Empty if the client has merely gone.
std::optional<Response> complaint_about(error_code error) {
  if (error == http::error::header_limit || error == http::error::buffer_overflow)
    return Response::line(Code::request_header_fields_too_large,
                          "the request's header is too long; clear this host's cookies");
  const bool is_from_parser = error.category() == make_error_code(http::error::bad_method).category();
  if (!is_from_parser || error == http::error::end_of_stream) return std::nullopt;
  return Response::line(Code::bad_request, "the request is malformed; send plain HTTP/1.1, without TLS");
}

}  // namespace

class Server::State {
 public:
  State(const Options& options, AskStatus ask_status, Site* site)
      : hosts_(options.hosts), ask_status_(std::move(ask_status)), site_(site) {
    if (const error_code error = net::try_listen(acceptor_, net::to_asio(options.listen)))
      throw net::listen_failure(options.listen, error, site == nullptr ? "--http" : "--listen");
    acceptor_.non_blocking(true);
    listener = net::from_asio(acceptor_.local_endpoint());
    inbox_->server = this;
    spawn(accept_all(), [] {});
    thread_ = std::thread([this] { context_.run(); });
  }

  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    context_.stop();
    thread_.join();
    const std::scoped_lock lock(inbox_->mutex);
    inbox_->server = nullptr;
  }

  Endpoint listener;

 private:
  // Outlives the server, for an answer that comes late.
  struct Inbox {
    std::mutex mutex;
    State* server = nullptr;
  };

  // No failure here may end the daemon.
  void spawn(Task<> task, std::function<void()> on_end) {
    asio::co_spawn(context_, std::move(task),
                   [on_end = std::move(on_end)](const std::exception_ptr& failure) {
                     on_end();
                     try {
                       if (failure) std::rethrow_exception(failure);
                     } catch (const boost::system::system_error& error) {
                       log::debug("an HTTP client left: {}", error.code().message());
                     } catch (const std::exception& error) {
                       log::warn("an HTTP request failed: {}", error.what());
                     }
                   });
  }

  Task<> accept_all() {
    asio::steady_timer pause(context_);
    for (;;) {
      // Without descriptors accept() fails even if nobody is calling, which must cost no client its place.
      error_code error;
      co_await acceptor_.async_wait(tcp::acceptor::wait_read, into(error));
      tcp::socket socket(context_);
      std::ignore = acceptor_.accept(socket, error);
      if (!error) {
        admit(std::move(socket));
      } else if (error == asio::error::no_descriptors && !clients_.empty()) {
        drop_longest_idle();
      } else if (error != asio::error::would_block) {
        pause.expires_after(kAcceptRetry);
        co_await pause.async_wait(into(error));
      }
    }
  }

  void admit(tcp::socket socket) {
    if (clients_.size() >= kMaxClients) drop_longest_idle();
    const auto client = clients_.emplace_back(
        std::make_shared<Client>(std::move(socket), site_ == nullptr ? "GET, HEAD" : "GET, POST"));
    spawn(serve(*client), [this, client] { clients_.remove(client); });
  }

  // If none is idle, the oldest goes.
  void drop_longest_idle() {
    const auto idlest = std::ranges::min_element(clients_, {}, &Client::idle_since);
    (*idlest)->close();
    clients_.erase(idlest);
  }

  Task<> serve(Client& client) {
    client.socket.set_option(tcp::no_delay(true));
    for (bool keep_alive = true; keep_alive;) keep_alive = co_await answer_request(client);
    co_await client.linger();
  }

  // True if another may follow.
  Task<bool> answer_request(Client& client) {
    client.idle_since = Clock::now();
    client.close_after(kReadTime);
    Parser parser;
    parser.header_limit(kMaxHeaderBytes);
    parser.body_limit(UINT64_MAX);  // The routes refuse a body in words.
    error_code error;
    co_await http::async_read_header(client.socket, client.input, parser, into(error));
    if (error) {
      if (const auto complaint = complaint_about(error)) co_await client.send(*complaint, true, false);
      co_return false;
    }

    client.idle_since = Clock::time_point::max();
    client.close_after(kWriteTime);
    const Request request = summarise(parser);
    Response response = co_await respond(client, request);
    const bool keep_alive = parser.get().keep_alive() && !request.has_body;
    co_await client.send(std::move(response), request.method != "HEAD", keep_alive);
    co_return keep_alive;
  }

  Task<Response> respond(Client& client, const Request& request) {
    if (site_ != nullptr) {
      if (std::optional<Response> refusal = site_->refuse(request)) co_return std::move(*refusal);
      std::string body = co_await client.read_body(request.content_length.value());
      co_return site_->answer(request, std::move(body));
    }
    auto routed = route(request, hosts_);
    if (const View* view = std::get_if<View>(&routed)) co_return co_await show_status(client, *view);
    co_return std::get<Response>(std::move(routed));
  }

  Task<Response> show_status(Client& client, View view) {
    const Clock::time_point asked = Clock::now();
    if (asked >= snapshot_time_ + kStatusLifetime) {
      ask();
      error_code cancelled;
      client.status_wait.expires_after(kStatusTimeout);
      co_await client.status_wait.async_wait(into(cancelled));
      if (snapshot_time_ < asked) {
        co_return Response::line(Code::service_unavailable,
                                 "the daemon's network thread does not answer; try again, or read its log");
      }
    }
    co_return snapshot_->show(view);
  }

  void ask() {
    if (is_asking_) return;
    ask_status_([inbox = inbox_](proto::Status answer) {
      const auto status = std::make_shared<const proto::Status>(std::move(answer));
      const std::scoped_lock lock(inbox->mutex);
      if (State* server = inbox->server)
        asio::post(server->context_, [server, status] { server->take(status); });
    });
    is_asking_ = true;
  }

  void take(std::shared_ptr<const proto::Status> status) {
    snapshot_.emplace(std::move(status));
    snapshot_time_ = Clock::now();
    is_asking_ = false;
    for (const auto& client : clients_) client->status_wait.cancel();
  }

  asio::io_context context_{1};
  tcp::acceptor acceptor_{context_};
  std::vector<std::string> hosts_;
  AskStatus ask_status_;
  Site* site_;  // If there is one, the two above are not used.
  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  std::list<std::shared_ptr<Client>> clients_;  // Oldest first.
  std::optional<Snapshot> snapshot_;
  Clock::time_point snapshot_time_ = Clock::time_point::min();
  bool is_asking_ = false;
  std::thread thread_;
};

Server::Server(const Options& options, AskStatus ask_status)
    : state_(std::make_unique<State>(options, std::move(ask_status), nullptr)) {}

Server::Server(const Endpoint& listen, Site& site)
    : state_(std::make_unique<State>(Options{listen}, nullptr, &site)) {}

Server::~Server() = default;

const Endpoint& Server::listener() const { return state_->listener; }

}  // namespace freshet::web
