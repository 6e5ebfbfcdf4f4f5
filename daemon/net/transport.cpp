#include "daemon/net/transport.hpp"

#include <list>
#include <map>

#include <boost/asio/ssl/context.hpp>

#include "daemon/base/log.hpp"
#include "daemon/net/incoming.hpp"
#include "daemon/net/multiplexer.hpp"

namespace freshet::net {
namespace {

constexpr Duration kAcceptRetry = std::chrono::milliseconds(100);
// After a failure, so that thousands of shares that wait for one node do not each call it.
constexpr Duration kRedialPause = std::chrono::milliseconds(50);
constexpr std::size_t kMaxHandshakes = 256;  // Incoming.
constexpr long kMaxCertificateBytes = 4096;

// A control connection starts with this, and a data connection with its greeting.
constexpr std::uint8_t kTlsHandshakeRecord = 0x16;

asio::ssl::context make_tls_context(const Identity& identity) {
  asio::ssl::context tls(asio::ssl::context::tlsv13);
  SSL_CTX* context = tls.native_handle();
  identity.present_in(context);
  // TLS proves that the peer holds its certificate's key. identify() judges the certificate.
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  SSL_CTX_set_cert_verify_callback(
      context, [](X509_STORE_CTX* /*chain*/, void* /*user*/) { return 1; }, nullptr);
  require(SSL_CTX_set1_sigalgs_list(context, "ECDSA+SHA256") == 1, "OpenSSL lacks ECDSA");
  // OpenSSL 3.0 takes longer over its default list of groups than over both signatures.
  require(SSL_CTX_set1_groups_list(context, "X25519") == 1, "OpenSSL lacks X25519");
  SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_max_cert_list(context, kMaxCertificateBytes);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  return tls;
}

void listen_on(tcp::acceptor& acceptor, const std::optional<Endpoint>& wanted) {
  std::vector<tcp::endpoint> choices{
      {tcp::v6(), kDefaultPort}, {tcp::v4(), kDefaultPort}, {tcp::v6(), 0}, {tcp::v4(), 0}};
  if (wanted) choices = {to_asio(*wanted)};
  boost::system::error_code error;
  for (const tcp::endpoint& choice : choices) {
    error = try_listen(acceptor, choice);
    if (!error) return;
  }
  throw listen_failure(from_asio(choices.back()), error, "--listen");
}

DialFailure::Cause cause_of_connect_error(const boost::system::error_code& error) {
  switch (error.value()) {
    case ECONNREFUSED:
      return DialFailure::Cause::kRefused;
    case ETIMEDOUT:
      return DialFailure::Cause::kConnectTimeout;
    case EHOSTUNREACH:
    case EHOSTDOWN:
      return DialFailure::Cause::kHostUnreachable;
    case EACCES:
    case EPERM:
      return DialFailure::Cause::kProhibited;
    case ENETUNREACH:
    case ENETDOWN:
    case EAFNOSUPPORT:
    case EADDRNOTAVAIL:
    case EINVAL:  // A blackhole route, or a link-local address without a zone.
      return DialFailure::Cause::kNoRoute;
    default:
      return DialFailure::Cause::kLocalError;
  }
}

// Aborts a connection that has not been authenticated in time, unless this is destroyed first.
class HandshakeDeadline {
 public:
  template <class Abortable>
  HandshakeDeadline(asio::io_context& context, const std::shared_ptr<Abortable>& connection)
      : timer_(context, kHandshakeTime) {
    timer_.async_wait([weak = std::weak_ptr(connection),
                       passed = std::weak_ptr(has_passed_)](boost::system::error_code error) {
      const auto late = weak.lock();
      if (error || !late || passed.expired()) return;
      *passed.lock() = true;
      late->abort("it did not answer in time");
    });
  }

  [[nodiscard]] bool has_passed() const { return *has_passed_; }

 private:
  asio::steady_timer timer_;
  std::shared_ptr<bool> has_passed_ = std::make_shared<bool>();
};

// After an abort, the failure itself says only that a socket was closed.
std::string explain(const auto& connection, const std::exception_ptr& failure) {
  const std::string cause = describe_failure(failure);
  return connection.abort_reason().value_or(cause);
}

void rethrow_bug(const std::exception_ptr& failure) {
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

class Transport::State {
 public:
  State(EventLoop& loop, Backend& backend, const Identity& identity, Options options, VerifySignature verify)
      : node(loop, backend, identity, std::move(options), std::move(verify)),
        context_(loop.context()),
        tls_(make_tls_context(identity)),
        process_key_(process_key_of(SSL_CTX_get0_certificate(tls_.native_handle()))),
        acceptor_(context_) {
    listen_on(acceptor_, node.options.listen);
    node.listener = from_asio(acceptor_.local_endpoint());
    asio::co_spawn(context_, accept_all(), rethrow_bug);
  }

  [[nodiscard]] protocol::ShareTag tag_of(const manifest::Ticket& ticket) const {
    return protocol::share_tag(ticket, process_key_);
  }

  void dial(const Endpoint& endpoint, Multiplexer::Dial dial) {
    if (const auto known = by_address_.find(endpoint); known != by_address_.end()) {
      const MultiplexerRef& dialled = known->second;
      const MultiplexerRef usual = find_process(dialled->process_key());
      if (!dialled->is_ending()) return (usual ? usual : dialled)->open(std::move(dial));
    }
    if (!waiting_dials_.contains(endpoint) && !make_room()) {
      return node.loop.post([on_dialed = std::move(dial.on_dialed)] {
        on_dialed(nullptr,
                  {DialFailure::Cause::kLocalError, "too many nodes are connected; raise ulimit -n"});
      });
    }
    const auto [waiting, is_new] = waiting_dials_.try_emplace(endpoint);
    waiting->second.push_back(std::move(dial));
    if (is_new) asio::co_spawn(context_, dial_until_none_wait(endpoint), rethrow_bug);
  }

  [[nodiscard]] bool is_dialled_from(const Endpoint& host) const {
    return std::ranges::any_of(incoming_, [&host](const IncomingRef& incoming) {
      return incoming->remote().address == host.address;
    });
  }

  LocalNode node;

 private:
  using MultiplexerRef = std::shared_ptr<Multiplexer>;
  using ControlRef = std::shared_ptr<ControlSocket>;
  using IncomingRef = std::shared_ptr<Incoming>;

  // A node that has no stream makes way, so whoever has one link cannot keep out the peers of others.
  bool make_room() {
    if (by_session_.size() + waiting_dials_.size() < node.max_nodes) return true;
    for (const auto& [session, multiplexer] : by_session_) {
      if (multiplexer->end_if_unused()) return true;
    }
    warn_once(fmt::format("at most {} nodes can be connected, and others are refused", node.max_nodes));
    return false;
  }

  void warn_once(const std::string& problem) {
    if (!std::exchange(has_warned_of_descriptors_, true))
      log::warn("{}; raise the limit on open files (ulimit -n)", problem);
  }

  // Of two connections to it, both ends take the one with the lower session ID.
  [[nodiscard]] MultiplexerRef find_process(const Digest& process_key) const {
    for (auto found = by_process_.lower_bound({process_key, {}});
         found != by_process_.end() && found->first == process_key; ++found) {
      if (const MultiplexerRef& known = by_session_.at(found->second); !known->is_ending()) return known;
    }
    return nullptr;
  }

  void serve(const MultiplexerRef& multiplexer, const ControlRef& control) {
    by_session_.emplace(multiplexer->session(), multiplexer);
    by_process_.emplace(multiplexer->process_key(), multiplexer->session());
    asio::co_spawn(context_, multiplexer->serve(),
                   [this, multiplexer, control](const std::exception_ptr& failure) {
                     end(multiplexer, explain(*control, failure));
                   });
  }

  void end(const MultiplexerRef& multiplexer, const std::string& reason,
           std::optional<DialFailure::Cause> cause = {}) {
    by_session_.erase(multiplexer->session());
    by_process_.erase({multiplexer->process_key(), multiplexer->session()});
    std::erase_if(by_address_, [&](const auto& entry) { return entry.second == multiplexer; });
    multiplexer->end(reason, cause);
  }

  Task<> dial_until_none_wait(Endpoint endpoint) {
    for (asio::steady_timer pause(context_); !waiting_dials_.at(endpoint).empty();) {
      const std::optional<DialFailure> failure = co_await try_dial(endpoint);
      if (!failure) break;
      for (const Multiplexer::Dial& dial : std::exchange(waiting_dials_.at(endpoint), {}))
        dial.on_dialed(nullptr, *failure);
      pause.expires_after(kRedialPause);
      co_await wait_for(pause);
    }
    waiting_dials_.erase(endpoint);
  }

  // On success, a multiplexer has taken the dials that waited.
  Task<std::optional<DialFailure>> try_dial(Endpoint endpoint) {
    const auto control = std::make_shared<ControlSocket>(context_, tls_);
    const auto deadline = std::make_shared<HandshakeDeadline>(context_, control);
    try {
      co_await connect_to(control->tls.next_layer(), endpoint, node.listener);
    } catch (const boost::system::system_error& error) {
      if (error.code().value() == EMFILE) warn_once("no descriptor is left for a connection");
      if (deadline->has_passed() || error.code().value() == ETIMEDOUT)
        co_return DialFailure{DialFailure::Cause::kConnectTimeout, "the connection timed out"};
      co_return DialFailure{cause_of_connect_error(error.code()), error.code().message()};
    }
    DialFailure::Cause cause = DialFailure::Cause::kBadHandshake;
    MultiplexerRef multiplexer;
    try {
      co_await shake_hands(*control, asio::ssl::stream_base::client, endpoint, cause);
      // The node may have dialled us, or have answered at another of its addresses.
      multiplexer = find_process(process_key_of(SSL_get0_peer_certificate(control->tls.native_handle())));
      if (!multiplexer) multiplexer = start_dialled(control, deadline);
    } catch (...) {
      co_return DialFailure{deadline->has_passed() ? DialFailure::Cause::kHandshakeTimeout : cause,
                            explain(*control, std::current_exception())};
    }
    by_address_[endpoint] = multiplexer;
    for (Multiplexer::Dial& dial : std::exchange(waiting_dials_.at(endpoint), {}))
      multiplexer->open(std::move(dial));
    co_return std::nullopt;
  }

  MultiplexerRef start_dialled(const ControlRef& control,
                               const std::shared_ptr<HandshakeDeadline>& deadline) {
    const auto multiplexer = std::make_shared<Multiplexer>(node, control, protocol::Role::kDialer);
    asio::co_spawn(
        context_, multiplexer->authenticate(),
        [this, multiplexer, control, deadline](const std::exception_ptr& failure) {
          if (!failure) return serve(multiplexer, control);
          end(multiplexer, explain(*control, failure),
              deadline->has_passed() ? std::optional(DialFailure::Cause::kHandshakeTimeout) : std::nullopt);
        });
    return multiplexer;
  }

  Task<> accept_all() {
    for (asio::steady_timer pause(context_);;) {
      Socket socket(context_);
      try {
        co_await acceptor_.async_accept(socket, use_awaitable);
      } catch (const boost::system::system_error& error) {
        if (error.code().value() == EMFILE) warn_once("no descriptor is left for a connection");
        log::debug("cannot accept a connection: {}", error.code().message());
      }
      if (socket.is_open()) {
        admit(std::move(socket));
      } else {
        pause.expires_after(kAcceptRetry);
        co_await wait_for(pause);
      }
    }
  }

  // The oldest of the address that has the most, so that a flood from one machine ends only its own.
  void end_one_handshake() {
    std::map<Endpoint, std::size_t> counts;
    for (const IncomingRef& incoming : incoming_) ++counts[incoming->remote()];
    const auto ended = std::ranges::max_element(
        incoming_, {}, [&](const IncomingRef& incoming) { return counts[incoming->remote()]; });
    (*ended)->abort("too many handshakes are open");
    incoming_.erase(ended);
  }

  void admit(Socket socket) {
    if (incoming_.size() >= kMaxHandshakes) end_one_handshake();
    boost::system::error_code gone;
    const Endpoint remote = from_asio({socket.remote_endpoint(gone).address(), 0});
    const IncomingRef incoming =
        incoming_.emplace_back(std::make_shared<Incoming>(std::move(socket), remote));
    asio::co_spawn(context_, sort_incoming(incoming), [this, incoming](const std::exception_ptr& failure) {
      incoming_.remove(incoming);
      if (!failure) return;
      const std::string reason = explain(*incoming, failure);
      log::debug("turned a connection away: {}", reason);
      incoming->abort(reason);
    });
  }

  Task<> sort_incoming(IncomingRef incoming) {
    const HandshakeDeadline deadline(context_, incoming);
    Socket& socket = incoming->socket();
    socket.set_option(tcp::no_delay(true));
    protocol::DataGreeting::Encoded bytes{};
    co_await socket.async_receive(asio::buffer(bytes, 1), Socket::message_peek, use_awaitable);
    if (bytes[0] == kTlsHandshakeRecord) {
      validate(make_room(), "too many nodes are connected");
      set_dead_after(socket.native_handle(), kDeadPathTime);
      const ControlRef control = incoming->start_tls(context_, tls_);
      DialFailure::Cause unused{};
      co_await shake_hands(*control, asio::ssl::stream_base::server, incoming->remote(), unused);
      const auto multiplexer = std::make_shared<Multiplexer>(node, control, protocol::Role::kListener);
      co_await multiplexer->authenticate();
      serve(multiplexer, control);
      co_return;
    }
    validate(bytes[0] == protocol::DataGreeting::kMagic[0], "it does not speak Freshet's protocol");
    co_await asio::async_read(socket, asio::buffer(bytes), use_awaitable);
    const auto greeting = protocol::DataGreeting::decode(bytes);
    const auto session = by_session_.find(greeting.session);
    validate(session != by_session_.end(), "its token is unknown or spent");
    session->second->accept_data(greeting, std::move(socket));
  }

  // Version 1 has only an RSA certificate, and takes no other. So it fails here, with one of these alerts.
  Task<> shake_hands(ControlSocket& control, asio::ssl::stream_base::handshake_type role, Endpoint peer,
                     DialFailure::Cause& cause) {
    try {
      co_await control.tls.async_handshake(role, use_awaitable);
    } catch (const boost::system::system_error& error) {
      const int alert = ERR_GET_REASON(static_cast<unsigned>(error.code().value())) - SSL_AD_REASON_OFFSET;
      if (alert !=
          (role == asio::ssl::stream_base::client ? SSL_AD_HANDSHAKE_FAILURE : SSL_AD_CERTIFICATE_UNKNOWN))
        throw;
      const char* text =
          "its TLS handshake is that of protocol version 1; if it is Freshet, it must be upgraded";
      node.warn_of_version(peer, text);
      cause = DialFailure::Cause::kOtherVersion;
      throw InvalidData(text);
    }
  }

  asio::io_context& context_;
  asio::ssl::context tls_;
  Digest process_key_;
  tcp::acceptor acceptor_;
  bool has_warned_of_descriptors_ = false;
  std::list<IncomingRef> incoming_;                                   // Oldest first.
  std::map<Endpoint, std::vector<Multiplexer::Dial>> waiting_dials_;  // For a TLS handshake.
  std::map<Endpoint, MultiplexerRef> by_address_;  // Only addresses at which we have reached it ourselves.
  std::map<protocol::SessionId, MultiplexerRef> by_session_;  // These two once it is authenticated.
  std::set<std::pair<Digest, protocol::SessionId>> by_process_;
};

Transport::Transport(EventLoop& loop, Backend& backend, const Identity& identity, Options options,
                     VerifySignature verify)
    : state_(std::make_unique<State>(loop, backend, identity, std::move(options), std::move(verify))) {}

Transport::~Transport() = default;

const Endpoint& Transport::listener() const { return state_->node.listener; }
const protocol::PeerName& Transport::name() const { return state_->node.name; }

void Transport::serve(const manifest::Ticket& ticket, OnConnection on_connection) {
  state_->node.services[state_->tag_of(ticket)] = {ticket, std::move(on_connection)};
}

void Transport::stop_serving(const manifest::Ticket& ticket) {
  state_->node.services.erase(state_->tag_of(ticket));
}

void Transport::prefer(const Endpoint& peer) { state_->node.named_peers.insert(peer); }

bool Transport::is_dialled_from(const Endpoint& host) const { return state_->is_dialled_from(host); }

void Transport::dial(const Endpoint& endpoint, const manifest::Ticket& ticket, OnDialed on_dialed) {
  require(may_dial(endpoint), "a node on loopback dials only loopback");
  state_->dial(endpoint, {ticket, std::move(on_dialed)});
}

}  // namespace freshet::net
