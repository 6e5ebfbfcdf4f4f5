#include "daemon/net/transport.hpp"

#include <list>
#include <map>
#include <utility>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>

#include "core/digest/sha256.hpp"
#include "core/util/random.hpp"
#include "daemon/base/log.hpp"
#include "daemon/net/listen.hpp"
#include "daemon/net/sockets.hpp"

namespace freshet::net {
namespace {

using namespace std::chrono_literals;
using asio::use_awaitable;

constexpr Duration kHandshakeTimeout = 10s;
constexpr Duration kAcceptRetry = 100ms;
constexpr std::size_t kMaxHandshakes = 256;  // Incoming.
constexpr long kMaxCertificateBytes = 4096;

// A control connection starts with a TLS handshake record; a data connection with this, then its token.
constexpr std::uint8_t kTlsHandshakeRecord = 0x16;
constexpr std::string_view kDataMagic = "FRESHET1";
using DataGreeting = std::array<std::uint8_t, kDataMagic.size() + sizeof(Digest)>;

DataGreeting data_greeting(const Digest& token) {
  DataGreeting greeting{};
  std::ranges::copy(token, std::ranges::copy(kDataMagic, greeting.begin()).out);
  return greeting;
}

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

// Sockets that have not yet become a connection. They are closed when their time is up.
struct Handshake : std::enable_shared_from_this<Handshake> {
  Handshake(asio::io_context& context, asio::ssl::context& tls)
      : sockets(std::make_shared<Sockets>(context, tls)),
        deadline(context, kHandshakeTimeout),
        wake(context, kNever) {}

  void abort(const char* reason) {
    abort_reason = reason;
    if (sockets) sockets->close();
    wake.cancel();
  }

  Task<> sleep() {
    boost::system::error_code cancelled;
    if (abort_reason == nullptr) co_await wake.async_wait(asio::redirect_error(use_awaitable, cancelled));
    throw_if_aborted();
  }

  void throw_if_aborted() const { validate(abort_reason == nullptr, abort_reason); }

  // After an abort, the failure itself says only that a socket was closed.
  [[nodiscard]] std::string explain(const std::exception_ptr& failure) const {
    const std::string cause = describe_failure(failure);
    return abort_reason != nullptr ? abort_reason : cause;
  }

  // Only its deadline aborts a handshake that is outgoing.
  [[nodiscard]] DialFailure explain_dial(const std::exception_ptr& failure) const {
    std::string text = explain(failure);
    if (abort_reason == nullptr) return {dial_cause, std::move(text)};
    if (is_connecting) return {DialFailure::Cause::kConnectTimeout, "the connection timed out"};
    return {DialFailure::Cause::kHandshakeTimeout, std::move(text)};
  }

  std::shared_ptr<Sockets> sockets;  // Null once they are a connection's.
  asio::ip::address remote;
  asio::steady_timer deadline;
  asio::steady_timer wake;  // Never expires: cancelling it ends a sleep.
  std::optional<bool> signature_is_valid;
  std::optional<DataGreeting> awaited;
  const char* abort_reason = nullptr;
  bool is_connecting = false;
  DialFailure::Cause dial_cause = DialFailure::Cause::kBadHandshake;  // Unless a step knows better.
};

}  // namespace

class Transport::State {
 public:
  State(asio::io_context& context, const Identity& identity, Options options, VerifySignature verify)
      : name{identity.id(), Rng::from_entropy().next()},
        options_(std::move(options)),
        public_key_(identity.public_key()),
        context_(context),
        tls_(make_tls_context(identity)),
        acceptor_(context),
        verify_(std::move(verify)) {
    listen_on(acceptor_, options_.listen);
    listener = from_asio(acceptor_.local_endpoint());
    asio::co_spawn(context_, accept_all(), [](const std::exception_ptr& failure) {
      if (failure) std::rethrow_exception(failure);
    });
  }

  void dial(const Endpoint& endpoint, const manifest::Ticket& ticket, OnDialed on_dialed) {
    const auto handshake = begin_handshake();
    asio::co_spawn(
        context_, greet_as_dialer(*handshake, endpoint, ticket),
        [handshake, on_dialed = std::move(on_dialed)](const std::exception_ptr& failure, ConnectionRef made) {
          on_dialed(std::move(made), failure ? handshake->explain_dial(failure) : DialFailure{});
        });
  }

  protocol::PeerName name;
  Endpoint listener;
  std::shared_ptr<Uplink> uplink = std::make_shared<Uplink>();
  std::vector<std::pair<manifest::Ticket, OnConnection>> services;

 private:
  std::shared_ptr<Handshake> begin_handshake() {
    auto handshake = std::make_shared<Handshake>(context_, tls_);
    handshake->deadline.async_wait([weak = std::weak_ptr(handshake)](boost::system::error_code error) {
      if (const auto late = weak.lock(); late && !error) late->abort("it did not answer in time");
    });
    return handshake;
  }

  Task<> accept_all() {
    for (asio::steady_timer pause(context_);;) {
      Socket socket(context_);
      try {
        co_await acceptor_.async_accept(socket, use_awaitable);
      } catch (const boost::system::system_error& error) {
        log::debug("cannot accept a connection: {}", error.code().message());
      }
      if (socket.is_open()) {
        admit(std::move(socket));
      } else {
        pause.expires_after(kAcceptRetry);
        co_await pause.async_wait(use_awaitable);
      }
    }
  }

  // The oldest of the address that has the most, so that a flood from one machine ends only its own.
  void end_one_handshake() {
    std::map<asio::ip::address, std::size_t> counts;
    for (const auto& handshake : incoming_) ++counts[handshake->remote];
    const auto ended = std::ranges::max_element(
        incoming_, {}, [&](const auto& handshake) { return counts[handshake->remote]; });
    (*ended)->abort("too many handshakes are open");
    incoming_.erase(ended);
  }

  void admit(Socket socket) {
    if (incoming_.size() >= kMaxHandshakes) end_one_handshake();
    const auto handshake = incoming_.emplace_back(begin_handshake());
    boost::system::error_code gone;
    handshake->remote = socket.remote_endpoint(gone).address();
    handshake->sockets->control.next_layer() = std::move(socket);
    asio::co_spawn(context_, sort_incoming(*handshake), [this, handshake](const std::exception_ptr& failure) {
      incoming_.remove(handshake);
      if (failure) log::debug("turned a connection away: {}", handshake->explain(failure));
    });
  }

  Task<> sort_incoming(Handshake& handshake) {
    Socket& socket = handshake.sockets->control.next_layer();
    socket.set_option(tcp::no_delay(true));
    DataGreeting greeting{};
    co_await socket.async_receive(asio::buffer(greeting, 1), Socket::message_peek, use_awaitable);
    if (greeting[0] == kTlsHandshakeRecord) {
      co_await greet_as_listener(handshake);
      co_return;
    }
    validate(greeting[0] == kDataMagic[0], "it does not speak Freshet's protocol");
    co_await asio::async_read(socket, asio::buffer(greeting), use_awaitable);
    const auto session = std::ranges::find_if(incoming_, [&](const std::shared_ptr<Handshake>& other) {
      return other->awaited && constant_time_equal(*other->awaited, greeting);
    });
    validate(session != incoming_.end(), "its token is unknown or spent");
    (*session)->awaited.reset();
    (*session)->sockets->data = std::move(socket);
    (*session)->wake.cancel();
  }

  // Says nothing until the dialer has proved a link, and nothing at all if it cannot.
  Task<> greet_as_listener(Handshake& handshake) {
    Sockets& sockets = *handshake.sockets;
    co_await shake_hands(handshake, asio::ssl::stream_base::server);
    Bytes message;
    co_await sockets.read_message(message, protocol::kMaxHelloBytes);
    const protocol::Hello hello = protocol::decode_hello(message);
    const protocol::Exporter exporter = sockets.exporter();
    const auto is_proved = [&](const auto& service) {
      return constant_time_equal(hello.proof,
                                 protocol::link_proof(exporter, service.first, protocol::Role::kDialer));
    };
    auto service = std::ranges::find_if(services, is_proved);
    validate(service != services.end(), "it proved no link that is served here");
    const manifest::Ticket ticket = service->first;
    const PeerInfo peer = co_await identify(handshake, hello);

    handshake.awaited = data_greeting(protocol::data_token(exporter));
    message = hello_message(exporter, ticket, protocol::Role::kListener);
    co_await asio::async_write(sockets.control, asio::buffer(message), use_awaitable);
    if (handshake.awaited) co_await handshake.sleep();
    handshake.throw_if_aborted();
    service = std::ranges::find_if(services, is_proved);
    if (service != services.end())
      service->second(make_connection(std::move(handshake.sockets), peer, protocol::Role::kListener, uplink));
  }

  Task<ConnectionRef> greet_as_dialer(Handshake& handshake, Endpoint endpoint, manifest::Ticket ticket) {
    Sockets& sockets = *handshake.sockets;
    co_await connect(handshake, sockets.control.next_layer(), endpoint);
    co_await shake_hands(handshake, asio::ssl::stream_base::client);
    const protocol::Exporter exporter = sockets.exporter();
    Bytes message = hello_message(exporter, ticket, protocol::Role::kDialer);
    co_await asio::async_write(sockets.control, asio::buffer(message), use_awaitable);
    try {
      co_await sockets.read_message(message, protocol::kMaxHelloBytes);
    } catch (const boost::system::system_error&) {
      handshake.dial_cause = DialFailure::Cause::kNotServed;
      throw InvalidData("it does not serve this link, or not to this node");
    }
    const protocol::Hello hello = protocol::decode_hello(message);
    validate(
        constant_time_equal(hello.proof, protocol::link_proof(exporter, ticket, protocol::Role::kListener)),
        "it does not know this link");
    const PeerInfo peer = co_await identify(handshake, hello);

    handshake.throw_if_aborted();
    co_await connect(handshake, sockets.data, endpoint);
    const DataGreeting greeting = data_greeting(protocol::data_token(exporter));
    co_await asio::async_write(sockets.data, asio::buffer(greeting), use_awaitable);
    co_return make_connection(std::move(handshake.sockets), peer, protocol::Role::kDialer, uplink);
  }

  // From the address that we listen on, which is where the peer will tell others to find us.
  Task<> connect(Handshake& handshake, Socket& socket, Endpoint endpoint) const {
    const tcp::endpoint remote = to_asio(endpoint);
    handshake.remote = remote.address();
    handshake.is_connecting = true;
    try {
      socket.open(remote.protocol());
      socket.set_option(tcp::no_delay(true));
      if (!listener.is_wildcard() && listener.is_v4() == endpoint.is_v4() &&
          listener.is_loopback() == endpoint.is_loopback()) {
        socket.bind({to_asio(listener).address(), 0});
      }
      co_await socket.async_connect(remote, use_awaitable);
    } catch (const boost::system::system_error& error) {
      handshake.dial_cause = cause_of_connect_error(error.code());
      throw;
    }
    handshake.is_connecting = false;
  }

  [[nodiscard]] Bytes hello_message(const protocol::Exporter& exporter, const manifest::Ticket& ticket,
                                    protocol::Role role) const {
    Bytes message;
    append_message(
        message, protocol::encode_hello({protocol::kWireVersion, protocol::link_proof(exporter, ticket, role),
                                         name.instance, listener.port, options_.advertised, options_.zone,
                                         public_key_.modulus, public_key_.exponent}));
    return message;
  }

  // Version 1 has only an RSA certificate, and takes no other. So it fails here, with one of these alerts.
  Task<> shake_hands(Handshake& handshake, asio::ssl::stream_base::handshake_type role) {
    try {
      co_await handshake.sockets->control.async_handshake(role, use_awaitable);
    } catch (const boost::system::system_error& error) {
      const int alert = ERR_GET_REASON(static_cast<unsigned>(error.code().value())) - SSL_AD_REASON_OFFSET;
      if (alert ==
          (role == asio::ssl::stream_base::client ? SSL_AD_HANDSHAKE_FAILURE : SSL_AD_CERTIFICATE_UNKNOWN))
        refuse_version(
            handshake,
            "its TLS handshake is that of protocol version 1; if it is Freshet, it must be upgraded");
      throw;
    }
  }

  // One warning is enough to tell of a fleet that is half upgraded.
  [[noreturn]] void refuse_version(Handshake& handshake, const std::string& cause) {
    if (!std::exchange(has_warned_of_version_, true)) {
      log::warn("cannot talk to the peer at {}: {}", from_asio({handshake.remote, 0}).host_port().host,
                cause);
    }
    handshake.dial_cause = DialFailure::Cause::kOtherVersion;
    throw InvalidData(cause);
  }

  // After the proof of the link, so that a stranger cannot keep the workers or the GPU busy.
  Task<PeerInfo> identify(Handshake& handshake, protocol::Hello hello) {
    Sockets& sockets = *handshake.sockets;
    if (hello.version != protocol::kWireVersion) {
      refuse_version(
          handshake,
          fmt::format("it speaks protocol version {} and this node version {}, so {} must be upgraded",
                      hello.version, protocol::kWireVersion,
                      hello.version < protocol::kWireVersion ? "it" : "this node"));
    }
    RsaPublicKey key{std::move(hello.modulus), std::move(hello.exponent)};
    const NodeId node = node_id_of(key);
    if (!options_.allowed.empty() && std::ranges::count(options_.allowed, node) == 0) {
      handshake.dial_cause = DialFailure::Cause::kNotAllowedHere;
      throw InvalidData("its node ID is not among those of --allow");
    }
    PeerInfo peer{{node, hello.instance},
                  from_asio(sockets.control.next_layer().remote_endpoint()),
                  protocol::data_token(sockets.exporter()),
                  hello.advertised,
                  hello.zone};
    peer.listener.port = hello.listen_port;
    verify_(read_signature(SSL_get0_peer_certificate(sockets.control.native_handle()), std::move(key)),
            [weak = handshake.weak_from_this()](bool valid) {
              if (const auto waiting = weak.lock()) {
                waiting->signature_is_valid = valid;
                waiting->wake.cancel();
              }
            });
    if (!handshake.signature_is_valid) co_await handshake.sleep();
    validate(handshake.signature_is_valid.value_or(false), "its certificate is not signed by its key");
    co_return peer;
  }

  Options options_;
  RsaPublicKey public_key_;
  asio::io_context& context_;
  asio::ssl::context tls_;
  tcp::acceptor acceptor_;
  VerifySignature verify_;
  std::list<std::shared_ptr<Handshake>> incoming_;  // Oldest first.
  bool has_warned_of_version_ = false;
};

Transport::Transport(EventLoop& loop, const Identity& identity, Options options, VerifySignature verify)
    : state_(std::make_unique<State>(loop.context(), identity, std::move(options), std::move(verify))) {}

Transport::~Transport() = default;

const Endpoint& Transport::listener() const { return state_->listener; }
const protocol::PeerName& Transport::name() const { return state_->name; }

void Transport::serve(const manifest::Ticket& ticket, OnConnection on_connection) {
  state_->services.emplace_back(ticket, std::move(on_connection));
}

void Transport::stop_serving(const manifest::Ticket& ticket) {
  std::erase_if(state_->services, [&](const auto& service) { return service.first == ticket; });
}

void Transport::dial(const Endpoint& endpoint, const manifest::Ticket& ticket, OnDialed on_dialed) {
  require(may_dial(endpoint), "a node on loopback dials only loopback");
  state_->dial(endpoint, ticket, std::move(on_dialed));
}

}  // namespace freshet::net
