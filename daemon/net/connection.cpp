#include <cstring>
#include <deque>
#include <ranges>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <netinet/tcp.h>

#include "daemon/net/send_limit.hpp"
#include "daemon/net/sockets.hpp"

namespace freshet::net {
namespace {

// A peer that asks for more than this without reading it is dropped.
constexpr std::size_t kMaxQueuedControlBytes = 4 * protocol::kMaxControlBytes;

// With little unsent data in the kernel, "written" means "nearly sent", which the send window relies on.
constexpr int kUnsentDataBytes = 64 << 10;

constexpr int kProbeAfterSeconds = 10;
constexpr int kProbeEverySeconds = 5;
constexpr int kDeadAfterMilliseconds = 30'000;

void tune(Socket& socket) {
  const auto set = [&](int level, int option, int value) {
    setsockopt(socket.native_handle(), level, option, &value, sizeof value);  // Each is only an improvement.
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(IPPROTO_TCP, TCP_NOTSENT_LOWAT, kUnsentDataBytes);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, kProbeAfterSeconds);
  set(IPPROTO_TCP, TCP_KEEPINTVL, kProbeEverySeconds);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, kDeadAfterMilliseconds);
}

constexpr std::size_t kRecordsPerWrite = 16;
constexpr std::size_t kControlReadBytes = 4096;
constexpr std::size_t kMaxBytesAwaited = 64 << 10;

class SocketConnection final : public Connection,
                               private Uplink::Sender,
                               public std::enable_shared_from_this<SocketConnection> {
 public:
  SocketConnection(std::shared_ptr<Sockets> sockets, const PeerInfo& peer, protocol::Role our_role,
                   std::shared_ptr<Uplink> uplink)
      : sockets_(std::move(sockets)),
        info_(peer),
        sending_keys_(sockets_->exporter(), our_role),
        receiving_keys_(sockets_->exporter(), protocol::opposite(our_role)),
        uplink_(std::move(uplink)),
        send_limit_(sockets_->data.native_handle()),
        turn_timer_(sockets_->data.get_executor()) {
    tune(sockets_->control.next_layer());
    tune(sockets_->data);
  }

  SocketConnection(const SocketConnection&) = delete;
  SocketConnection& operator=(const SocketConnection&) = delete;
  ~SocketConnection() override { uplink_->forget(*this); }

  [[nodiscard]] const PeerInfo& info() const override { return info_; }

  void start(PeerId peer, Handler& handler) override {
    peer_ = peer;
    handler_ = &handler;
    spawn(&SocketConnection::read_control);
    spawn(&SocketConnection::read_records);
  }

  void send_control(const protocol::Control& message) override {
    if (handler_ == nullptr) return;
    if (control_queue_.size() > kMaxQueuedControlBytes) {
      is_backed_up_ = true;
      sockets_->close();  // The readers then fail and report it.
      return;
    }
    append_message(control_queue_, protocol::encode_control(message));
    if (!std::exchange(writing_control_, true)) spawn(&SocketConnection::write_control);
  }

  RecordSeal next_seal(RequestId request, std::size_t payload_bytes) override {
    return sending_keys_.next_seal(request, payload_bytes);
  }

  void send_record(const RecordSeal& seal, PayloadRef sealed) override {
    if (handler_ == nullptr) return;
    record_queue_.push_back({seal.header, std::move(sealed)});
    if (record_queue_.size() == 1) spawn(&SocketConnection::write_records);
  }

  void close() override {
    handler_ = nullptr;
    sockets_->close();
    uplink_->forget(*this);
  }

 private:
  struct Record {
    protocol::RecordHeader::Encoded header;
    PayloadRef sealed;

    [[nodiscard]] std::size_t size() const { return header.size() + sealed->size(); }
  };

  // Posted, so that the caller returns before the handler can be called. `self` keeps this alive.
  void spawn(Task<> (SocketConnection::*loop)()) {
    asio::post(sockets_->data.get_executor(), [self = shared_from_this(), loop] {
      asio::co_spawn(self->sockets_->data.get_executor(), (*self.*loop)(),
                     [self](const std::exception_ptr& failure) {
                       if (failure) self->fail(describe_failure(failure));
                     });
    });
  }

  void fail(const std::string& reason) {
    Handler* handler = handler_;
    close();
    if (handler != nullptr)
      handler->on_closed(peer_, is_backed_up_ ? "it does not read its messages" : reason);
  }

  Task<> read_control() {
    Bytes buffer(kControlReadBytes);
    for (std::size_t filled = 0; handler_ != nullptr;) {
      filled +=
          co_await sockets_->control.async_read_some(asio::buffer(buffer) + filled, asio::use_awaitable);
      const ByteView rest = handle_messages(ByteView(buffer).first(filled));
      filled = rest.size();
      std::memmove(buffer.data(), rest.data(), filled);
      buffer.resize(std::max(buffer.size(), filled + kControlReadBytes));
    }
  }

  // Returns what is left after the whole messages.
  ByteView handle_messages(ByteView bytes) {
    while (handler_ != nullptr && bytes.size() >= kLengthBytes) {
      const std::size_t length = message_length(bytes.data(), protocol::kMaxControlBytes);
      if (bytes.size() < kLengthBytes + length) break;
      handler_->on_control(peer_, protocol::decode_control(bytes.subspan(kLengthBytes, length)));
      bytes = bytes.subspan(kLengthBytes + length);
    }
    return bytes;
  }

  // On a slow link a record comes in dozens of pieces, and each would wake this thread.
  void wake_only_for(std::size_t bytes) {
    const int wanted = static_cast<int>(std::clamp<std::size_t>(bytes, 1, kMaxBytesAwaited));
    if (std::exchange(bytes_awaited_, wanted) == wanted) return;
    setsockopt(sockets_->data.native_handle(), SOL_SOCKET, SO_RCVLOWAT, &wanted, sizeof wanted);
  }

  Task<> write_control() {
    for (Bytes writing; !control_queue_.empty(); writing.clear()) {
      writing.swap(control_queue_);
      co_await asio::async_write(sockets_->control, asio::buffer(writing), asio::use_awaitable);
    }
    writing_control_ = false;
  }

  // Each read of a record's body also takes as much of the next header as has come.
  Task<> read_records() {
    protocol::RecordHeader::Encoded encoded{};
    for (asio::mutable_buffer header_room = asio::buffer(encoded);;) {
      if (header_room.size() > 0) co_await asio::async_read(sockets_->data, header_room, asio::use_awaitable);
      if (handler_ == nullptr) co_return;
      const protocol::RecordHeader header = protocol::RecordHeader::decode(encoded);
      PayloadDraft sealed = handler_->on_record_start(peer_, header.request, header.payload_bytes);
      header_room = asio::buffer(encoded);
      for (asio::mutable_buffer room(sealed.bytes.data(), sealed.bytes.size()); room.size() > 0;) {
        const std::array<asio::mutable_buffer, 2> rooms{room, header_room};
        const std::size_t count = co_await sockets_->data.async_read_some(rooms, asio::use_awaitable);
        header_room += count - std::min(count, room.size());
        room += count;
        wake_only_for(room.size());
      }
      if (handler_ == nullptr) co_return;
      handler_->on_record(peer_, header.request,
                          {receiving_keys_.seal_of(header), std::move(sealed.payload)});
    }
  }

  void wake() override { turn_timer_.cancel(); }
  [[nodiscard]] bool has_bytes_queued() const override { return send_limit_.has_bytes_queued(); }

  Task<> wait_for_turn() {
    while (handler_ != nullptr && !uplink_->take_turn(Clock::now(), *this)) {
      boost::system::error_code woken;
      turn_timer_.expires_after(Uplink::kStallTime);
      co_await turn_timer_.async_wait(asio::redirect_error(asio::use_awaitable, woken));
    }
  }

  // Lists what to write next, past the `written` bytes of the first record. Returns the flags to send it
  // with.
  int gather(std::size_t written, std::vector<asio::const_buffer>& buffers) {
    send_limit_.adjust(Clock::now(), *uplink_, record_queue_.size());
    const std::size_t piece = send_limit_.next_piece(record_queue_.front().size() - written);
    buffers.clear();
    for (const Record& record : record_queue_ | std::views::take(piece > 0 ? 1 : kRecordsPerWrite)) {
      buffers.emplace_back(record.header.data(), kRecordHeaderBytes);
      buffers.emplace_back(record.sealed->bytes().data(), record.sealed->size());
    }
    buffers[0] += written;
    buffers[1] += written - std::min(written, kRecordHeaderBytes);
    if (piece == 0) return 0;
    buffers[1] = asio::buffer(buffers[1], piece - std::min(piece, buffers[0].size()));
    return MSG_EOR;
  }

  // A record stays in the queue while it is written, so an empty queue means that no writer runs.
  Task<> write_records() {
    std::vector<asio::const_buffer> buffers;
    for (std::size_t written = 0; !record_queue_.empty(); uplink_->end_turn(*this)) {
      co_await wait_for_turn();
      while (handler_ != nullptr && written < record_queue_.front().size()) {
        if (written > 0 && send_limit_.is_reached()) {
          co_await sockets_->data.async_wait(Socket::wait_write, asio::use_awaitable);
          if (handler_ == nullptr) co_return;
          uplink_->on_resuming(Clock::now());
        }
        const int flags = gather(written, buffers);
        const std::size_t count = co_await sockets_->data.async_send(buffers, flags, asio::use_awaitable);
        if (handler_ == nullptr) co_return;
        uplink_->on_written(Clock::now(), *this, count);
        written += count;
      }
      while (handler_ != nullptr && !record_queue_.empty() && written >= record_queue_.front().size()) {
        written -= record_queue_.front().size();
        const protocol::RecordHeader header = protocol::RecordHeader::decode(record_queue_.front().header);
        handler_->on_record_sent(peer_, header.request, header.payload_bytes);
        record_queue_.pop_front();
      }
      if (handler_ == nullptr) co_return;
    }
  }

  std::shared_ptr<Sockets> sockets_;
  PeerInfo info_;
  protocol::RecordKeys sending_keys_;
  protocol::RecordKeys receiving_keys_;
  std::shared_ptr<Uplink> uplink_;
  SendLimit send_limit_;
  asio::steady_timer turn_timer_;
  PeerId peer_{};
  Handler* handler_ = nullptr;  // Null before the start and after the close.
  int bytes_awaited_ = 1;
  Bytes control_queue_;
  bool writing_control_ = false;
  bool is_backed_up_ = false;
  std::deque<Record> record_queue_;
};

}  // namespace

std::string describe_failure(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const InvalidData& error) {
    return error.what();
  } catch (const boost::system::system_error& error) {
    const bool closed =
        error.code() == asio::error::eof || error.code() == asio::ssl::error::stream_truncated;
    return closed ? "it closed the connection" : error.code().message();
  }
}

ConnectionRef make_connection(std::shared_ptr<Sockets> sockets, const PeerInfo& peer, protocol::Role our_role,
                              std::shared_ptr<Uplink> uplink) {
  return std::make_shared<SocketConnection>(std::move(sockets), peer, our_role, std::move(uplink));
}

}  // namespace freshet::net
