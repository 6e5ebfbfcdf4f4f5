#include "tests/cli/raw_peer.hpp"

#include <cerrno>
#include <csignal>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/util/random.hpp"

namespace freshet::test {

RawSocket::RawSocket(std::uint16_t loopback_port)
    : descriptor_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  std::signal(SIGPIPE, SIG_IGN);
  const timeval stall_timeout{.tv_sec = 30};
  setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &stall_timeout, sizeof stall_timeout);
  const sockaddr_in address{AF_INET, htons(loopback_port), {htonl(INADDR_LOOPBACK)}};
  require(connect(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0,
          "the peer listens");
}

RawSocket::~RawSocket() { close(descriptor_); }

void RawSocket::send(ByteView bytes) const {
  require(write(descriptor_, bytes.data(), bytes.size()) == std::ssize(bytes), "the peer takes the bytes");
}

bool RawSocket::is_closed_in_silence() const {
  char byte = 0;
  const ssize_t count = read(descriptor_, &byte, 1);
  return count == 0 || (count < 0 && errno == ECONNRESET);
}

RawPeer::RawPeer(std::uint16_t loopback_port, const net::Identity& identity,
                 const std::function<void(SSL_CTX*)>& adjust)
    : claimed_key(identity.public_key()),
      port_(loopback_port),
      control_(loopback_port),
      context_(SSL_CTX_new(TLS_client_method())) {
  identity.present_in(context_.get());
  if (adjust) adjust(context_.get());
  tls_.reset(SSL_new(context_.get()));
  SSL_set_fd(tls_.get(), control_.descriptor());
  require(SSL_connect(tls_.get()) == 1 && SSL_version(tls_.get()) == TLS1_3_VERSION,
          "the peer speaks TLS 1.3");
}

protocol::Exporter RawPeer::exporter() const {
  return [this](std::string_view label, ByteView context) {
    Digest bytes{};
    SSL_export_keying_material(tls_.get(), bytes.data(), bytes.size(), label.data(), label.size(),
                               context.data(), context.size(), 1);
    return bytes;
  };
}

protocol::DataGreeting::Encoded RawPeer::data_greeting() const {
  return protocol::DataGreeting::make(exporter(), protocol::Role::kDialer, 0, false).encode();
}

bool RawPeer::greet(const manifest::Ticket& ticket, std::uint16_t listen_port, std::uint32_t version) {
  send_signal(protocol::Hello{
      version, Rng::from_entropy().next(), listen_port, {}, {}, claimed_key.modulus, claimed_key.exponent});
  if (!open(kStream, ticket, ticket)) return false;
  protocol::DataGreeting::Encoded greeting = data_greeting();
  data_.emplace(port_).send(greeting);
  recv(data_->descriptor(), greeting.data(), greeting.size(), MSG_WAITALL);
  return true;
}

bool RawPeer::open(StreamId stream, const manifest::Ticket& ticket, const manifest::Ticket& proved) {
  send_signal(protocol::OpenStream{
      stream, protocol::link_proof(exporter(), proved, protocol::Role::kDialer),
      protocol::share_tag(ticket, net::process_key_of(SSL_get0_peer_certificate(tls_.get())))});
  while (const auto frame = receive_frame()) {
    if (frame->first != protocol::kSignalStream) continue;
    const protocol::Signal signal = protocol::decode_signal(frame->second);
    was_greeted |= std::holds_alternative<protocol::Hello>(signal);
    if (signal == protocol::Signal(protocol::CloseStream{stream})) return false;
    if (std::holds_alternative<protocol::AcceptStream>(signal)) return true;
  }
  return false;
}

void RawPeer::send_bytes(ByteView bytes) {
  SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size()));
}

void RawPeer::send_framed(ByteView message, StreamId stream) {
  Bytes framed;
  protocol::append_frame(framed, stream, message);
  send_bytes(framed);
}

void RawPeer::send_record(RequestId request, ByteView payload, bool spoil_tag, StreamId stream) {
  const RecordSeal seal = protocol::RecordKeys(exporter(), protocol::Role::kDialer, 0, records_sent_++)
                              .next_seal({static_cast<std::uint32_t>(payload.size()), stream, request});
  Bytes record(seal.header.begin(), seal.header.end());
  record.resize(kRecordHeaderBytes + payload.size() + kRecordTagBytes);
  gcm_seal(seal.key, seal.nonce, seal.header, payload, MutableBytes(record).subspan(kRecordHeaderBytes));
  if (spoil_tag) record.back() ^= 1;
  data_->send(record);
}

bool RawPeer::read(MutableBytes out) {
  while (!out.empty()) {
    const int count = SSL_read(tls_.get(), out.data(), static_cast<int>(out.size()));
    timed_out_ = SSL_get_error(tls_.get(), count) == SSL_ERROR_WANT_READ;
    if (count <= 0) return false;
    out = out.subspan(count);
  }
  return true;
}

std::optional<std::pair<StreamId, Bytes>> RawPeer::receive_frame() {
  std::array<std::uint8_t, protocol::kFrameHeaderBytes> header{};
  if (!read(header)) return std::nullopt;
  Bytes body(load_le<std::uint32_t>(header.data()));
  return read(body) ? std::optional(std::pair(load_le<StreamId>(&header[4]), body)) : std::nullopt;
}

std::optional<Bytes> RawPeer::receive() {
  while (const auto frame = receive_frame()) {
    if (frame->first == kStream) return frame->second;
    if (frame->first == protocol::kSignalStream &&
        protocol::decode_signal(frame->second) == protocol::Signal(protocol::CloseStream{kStream}))
      break;
  }
  return std::nullopt;
}

bool RawPeer::is_dropped() {
  constexpr int kMaxMessages = 20;
  for (int i = 0; i < kMaxMessages; ++i) {
    if (!receive()) return !timed_out_;
  }
  return false;
}

}  // namespace freshet::test
