#include "daemon/net/control_socket.hpp"

#include <cstring>

#include <boost/asio/post.hpp>

namespace freshet::net {
namespace {

// A peer that asks for more than this without reading it is dropped.
constexpr std::size_t kMaxQueuedBytes = 4 * protocol::kMaxControlBytes;
constexpr std::size_t kMaxQueuedBytesPerStream = 2048;  // Beyond those.
constexpr std::size_t kBytesPerDeferredMessage = 128;

constexpr std::size_t kTlsRecordBytes = 16 << 10;

}  // namespace

Task<> ControlSocket::read() {
  const std::size_t kept = unread_.size();
  if (kept > 0 && unread_.data() != input_.data()) std::memmove(input_.data(), unread_.data(), kept);
  unread_ = {};
  input_.resize(std::max(input_.size(), kept + kTlsRecordBytes));
  const std::size_t count = co_await tls.async_read_some(asio::buffer(input_) + kept, use_awaitable);
  validate(!abort_reason_, "it was aborted");
  unread_ = ByteView(input_).first(kept + count);
}

void ControlSocket::send(StreamId stream, ByteView body) {
  if (abort_reason_) return;
  protocol::append_frame(queued_, stream, body);
  on_queued();
}

void ControlSocket::send_when_idle(std::function<void()> send_it) {
  if (abort_reason_) return;
  when_idle_.push_back(std::move(send_it));
  on_queued();
}

// The write is posted, so that all that one turn of the loop has to say leaves together.
void ControlSocket::on_queued() {
  if (queued_.size() + when_idle_.size() * kBytesPerDeferredMessage >
      kMaxQueuedBytes + streams_ * kMaxQueuedBytesPerStream)
    return abort("it does not read its messages");
  if (!std::exchange(is_writing_, true))
    asio::post(tls.get_executor(), [self = shared_from_this()] { self->write(); });
}

void ControlSocket::write() {
  while (!when_idle_.empty() && queued_.size() < kTlsRecordBytes) {
    const std::function<void()> send_it = std::move(when_idle_.front());
    when_idle_.pop_front();
    send_it();
  }
  is_writing_ = !queued_.empty() && !abort_reason_;
  if (!is_writing_) return;
  writing_.swap(queued_);
  queued_.clear();
  asio::async_write(tls, asio::buffer(writing_),
                    [self = shared_from_this()](boost::system::error_code error, std::size_t /*count*/) {
                      // The reader still gets what came before the failure, and then fails too.
                      if (!error) self->write();
                    });
}

void ControlSocket::abort(std::string reason) {
  if (!abort_reason_) abort_reason_ = std::move(reason);
  when_idle_.clear();
  close_quietly(tls.next_layer());
}

}  // namespace freshet::net
