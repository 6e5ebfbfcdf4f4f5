#include "tools/lab/sim/links.hpp"

#include <utility>

#include "daemon/protocol/session_keys.hpp"

namespace freshet::lab {
namespace {

// What does not fit a real uplink's queue waits in its socket, where it is in no message's way.
constexpr Duration kMaxQueueing = std::chrono::milliseconds(8);
constexpr double kMessageFramingBytes = 4 + 22 + 66;  // Its length, TLS, and the packet's headers.
constexpr double kAcknowledgementShare = 0.006;
constexpr double kLooksRemembered = 32;

class SimulatedEnd final : public net::Connection {
 public:
  SimulatedEnd(Duration delay, Port& port, const Terminal& far, const Digest& session_tag)
      : delay_(delay), port_(port), far_site_(far.port->site), info_{far.name, far.listener, session_tag} {}

  static void join(const std::shared_ptr<SimulatedEnd>& one, const std::shared_ptr<SimulatedEnd>& other) {
    one->self_ = other->far_ = one;
    other->self_ = one->far_ = other;
  }

  [[nodiscard]] const net::PeerInfo& info() const override { return info_; }

  void start(PeerId peer, Handler& handler) override {
    peer_ = peer;
    handler_ = &handler;
  }

  void send_control(const protocol::Control& message) override {
    if (handler_ == nullptr) return;
    const double bytes = static_cast<double>(protocol::encode_control(message).size()) + kMessageFramingBytes;
    last_sent_ = std::max(last_sent_, cross(port_.up, bytes) + delay_);
    at_far_end(last_sent_, [bytes, sent = message](SimulatedEnd& far) mutable {
      far.last_received_ = std::max(far.last_received_, far.cross(far.port_.down, bytes));
      far.notify(far.last_received_, [came = std::move(sent)](Handler& handler, PeerId peer) mutable {
        handler.on_control(peer, std::move(came));
      });
    });
  }

  RecordSeal next_seal(OfferId offer, std::size_t payload_bytes) override {
    return {.header = protocol::RecordHeader{static_cast<std::uint32_t>(payload_bytes), offer}.encode()};
  }

  // The switch passes a packet on as it comes, so one that finds both links free takes the time of the
  // slower.
  void send_record(const RecordSeal& seal, PayloadRef sealed) override {
    if (handler_ == nullptr) return;
    const OfferId offer = protocol::RecordHeader::decode(seal.header).offer;
    const double bytes = static_cast<double>(sealed->size() * kBlockScale) * kWireBytesPerByte;
    port_.idle_share += ((port_.up.free_at() < now() ? 1 : 0) - port_.idle_share) / kLooksRemembered;
    const Instant first_bit = std::max(now(), port_.up.free_at()) + delay_;
    const Instant left = port_.up.carry(now(), bytes);
    port_.down.carry(now(), bytes * kAcknowledgementShare);
    notify(left, [offer, size = sealed->size()](Handler& handler, PeerId peer) {
      handler.on_record_sent(peer, offer, size);
    });
    at_far_end(first_bit,
               [last_bit = left + delay_, bytes, offer, payload = std::move(sealed)](SimulatedEnd& far) {
                 far.port_.up.carry(far.now(), bytes * kAcknowledgementShare);
                 far.notify(std::max(last_bit, far.port_.down.carry(far.now(), bytes)),
                            [offer, payload](Handler& handler, PeerId peer) {
                              handler.on_record_start(peer, offer, payload->size());
                              handler.on_record(peer, offer, {{}, payload});
                            });
               });
  }

  void close() override {
    if (std::exchange(is_closed_, true)) return;
    handler_ = nullptr;
    at_far_end(std::max(last_sent_, now() + delay_), [](SimulatedEnd& far) {
      far.notify(far.last_received_, [](Handler& /*handler*/, PeerId /*peer*/) {
        throw InvalidData("it closed the connection");
      });
    });
  }

 private:
  [[nodiscard]] Instant now() const { return port_.site.now(); }

  // When a message that comes to this link now has passed it.
  Instant cross(Link& link, double bytes) const {
    const Instant start = std::max(now(), link.free_at());
    return std::min(start, now() + kMaxQueueing) + (link.carry(now(), bytes) - start);
  }

  template <class Arrival>
  void at_far_end(Instant time, Arrival arrival) {
    port_.site.send(far_site_, time, [far = far_, arrival = std::move(arrival)]() mutable {
      if (const auto end = far.lock()) arrival(*end);
    });
  }

  template <class News>
  void notify(Instant time, News news) {
    port_.site.at(time, [self = self_, news = std::move(news)]() mutable {
      const auto end = self.lock();
      if (!end || end->handler_ == nullptr) return;
      Handler& handler = *end->handler_;
      try {
        news(handler, end->peer_);
      } catch (const InvalidData& error) {
        end->close();
        handler.on_closed(end->peer_, error.what());
      }
    });
  }

  Duration delay_;
  Port& port_;
  const Timeline::Site& far_site_;
  net::PeerInfo info_;
  std::weak_ptr<SimulatedEnd> self_;
  std::weak_ptr<SimulatedEnd> far_;
  PeerId peer_{};
  Handler* handler_ = nullptr;
  bool is_closed_ = false;
  Instant last_sent_{};  // These two keep messages in order.
  Instant last_received_{};
};

}  // namespace

std::pair<net::ConnectionRef, net::ConnectionRef> connect(Duration delay, const Terminal& one,
                                                          const Terminal& other, const Digest& session_tag) {
  const auto first = std::make_shared<SimulatedEnd>(delay, *one.port, other, session_tag);
  const auto second = std::make_shared<SimulatedEnd>(delay, *other.port, one, session_tag);
  SimulatedEnd::join(first, second);
  return {first, second};
}

}  // namespace freshet::lab
