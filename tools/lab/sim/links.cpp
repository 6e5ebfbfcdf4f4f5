#include "tools/lab/sim/links.hpp"

#include <utility>

#include "daemon/net/session_keys.hpp"

namespace freshet::lab {
namespace {

// What does not fit a real uplink's queue waits in its socket, where it is in no message's way.
constexpr Duration kLongestQueueing = std::chrono::milliseconds(8);
constexpr double kMessageFramingBytes = 4 + 22 + 66;  // Its length, TLS, and the packet's headers.
constexpr double kAcknowledgementShare = 0.006;
constexpr double kLooksRemembered = 32;

class SimulatedEnd final : public net::Connection {
 public:
  SimulatedEnd(Timeline& timeline, Duration delay, std::shared_ptr<Port> port, const net::PeerInfo& far)
      : timeline_(timeline), delay_(delay), port_(std::move(port)), info_(far) {}

  static void join(const std::shared_ptr<SimulatedEnd>& one, const std::shared_ptr<SimulatedEnd>& other) {
    one->self_ = other->far_ = one;
    other->self_ = one->far_ = other;
  }

  [[nodiscard]] const net::PeerInfo& info() const override { return info_; }

  void start(PeerId peer, Handler& handler) override {
    peer_ = peer;
    handler_ = &handler;
  }

  void send_control(const net::Control& message) override {
    const auto far = far_.lock();
    if (handler_ == nullptr || !far) return;
    const Instant now = timeline_.now();
    const double bytes = static_cast<double>(net::encode_control(message).size()) + kMessageFramingBytes;
    const auto cross = [&](Link& link) {
      const Instant start = std::max(now, link.free_at());
      return std::min(start - now, kLongestQueueing) + (link.carry(now, bytes) - start);
    };
    last_message_ = std::max(last_message_, now + cross(port_->up) + delay_ + cross(far->port_->down));
    notify(far_, last_message_, [sent = message](Handler& handler, PeerId peer) mutable {
      handler.on_control(peer, std::move(sent));
    });
  }

  RecordSeal next_seal(OfferId offer, std::size_t payload_bytes) override {
    return {.header = net::RecordHeader{static_cast<std::uint32_t>(payload_bytes), offer}.encode()};
  }

  // The switch passes a packet on as it comes, so one that finds both links free takes the time of the
  // slower.
  void send_record(const RecordSeal& seal, PayloadRef sealed) override {
    const auto far = far_.lock();
    if (handler_ == nullptr || !far) return;
    const Instant now = timeline_.now();
    const OfferId offer = net::RecordHeader::decode(seal.header).offer;
    const double bytes = static_cast<double>(sealed->size() * kBlockScale) * kWireBytesPerByte;
    port_->idle_share += ((port_->up.free_at() < now ? 1 : 0) - port_->idle_share) / kLooksRemembered;
    const Instant first_bit = std::max(now, port_->up.free_at()) + delay_;
    const Instant left = port_->up.carry(now, bytes);
    notify(self_, left, [offer](Handler& handler, PeerId peer) { handler.on_record_sent(peer, offer); });
    timeline_.at(
        first_bit, [this, self = self_.lock(), far, left, bytes, offer, payload = std::move(sealed)] {
          const Instant arrived = std::max(left + delay_, far->port_->down.carry(timeline_.now(), bytes));
          far->port_->up.carry(timeline_.now(), bytes * kAcknowledgementShare);
          port_->down.carry(timeline_.now(), bytes * kAcknowledgementShare);
          notify(far_, arrived, [offer, payload](Handler& handler, PeerId peer) {
            handler.on_record_start(peer, offer, payload->size());
            handler.on_record(peer, offer, {{}, payload});
          });
        });
  }

  void close() override {
    if (std::exchange(is_closed_, true)) return;
    handler_ = nullptr;
    notify(far_, std::max(last_message_, timeline_.now() + delay_),
           [](Handler& /*handler*/, PeerId /*peer*/) { throw InvalidData("it closed the connection"); });
  }

 private:
  template <class Event>
  void notify(const std::weak_ptr<SimulatedEnd>& to, Instant time, Event event) {
    timeline_.at(time, [to, event = std::move(event)]() mutable {
      const auto end = to.lock();
      if (!end || end->handler_ == nullptr) return;
      Handler& handler = *end->handler_;
      try {
        event(handler, end->peer_);
      } catch (const InvalidData& error) {
        end->close();
        handler.on_closed(end->peer_, error.what());
      }
    });
  }

  Timeline& timeline_;
  Duration delay_;
  std::shared_ptr<Port> port_;
  net::PeerInfo info_;
  std::weak_ptr<SimulatedEnd> self_;
  std::weak_ptr<SimulatedEnd> far_;
  PeerId peer_{};
  Handler* handler_ = nullptr;
  bool is_closed_ = false;
  Instant last_message_{};  // When it arrives.
};

}  // namespace

std::pair<net::ConnectionRef, net::ConnectionRef> connect(Timeline& timeline, Duration delay,
                                                          const Terminal& one, const Terminal& other,
                                                          const Digest& session_tag) {
  const auto end_at = [&](const Terminal& near, const Terminal& far) {
    return std::make_shared<SimulatedEnd>(timeline, delay, near.port,
                                          net::PeerInfo{far.name, far.listener, session_tag});
  };
  const auto first = end_at(one, other);
  const auto second = end_at(other, one);
  SimulatedEnd::join(first, second);
  return {first, second};
}

}  // namespace freshet::lab
