#include "tools/lab/sim/links.hpp"

#include <utility>

namespace freshet::lab {
namespace {

// What does not fit a real link's queue waits in its socket, where it is in no message's way.
constexpr Duration kMaxQueueing = std::chrono::milliseconds(8);
// On shorter paths net::Uplink keeps send buffers small, so a write ends only as its record is delivered.
constexpr Duration kLongDelay = std::chrono::milliseconds(5);

class SimulatedEnd;

// One direction of a connection. Each hop is touched only at its own site.
struct Route {
  struct Hop {
    Timeline::Site* site;
    Link* link;
    Link* reverse;
    Instant last_message{};  // Keeps messages in order.
  };

  Route(Duration hop_delay, const WireModel& model, Port& from, Port& to) : delay(hop_delay), wire(model) {
    hops.push_back({&from.site, &from.up, &from.down});
    if (from.trunk != to.trunk) {
      hops.push_back({&from.trunk->site, &from.trunk->up, &from.trunk->down});
      hops.push_back({&to.trunk->site, &to.trunk->down, &to.trunk->up});
    }
    hops.push_back({&to.site, &to.down, &to.up});
  }

  Duration delay;
  WireModel wire;
  std::vector<Hop> hops;
  std::weak_ptr<SimulatedEnd> sender;
  std::weak_ptr<SimulatedEnd> receiver;
};
using RouteRef = std::shared_ptr<Route>;

class SimulatedEnd final : public net::Connection {
 public:
  SimulatedEnd(RouteRef route, const Terminal& near, const Terminal& far, const Digest& session_tag)
      : route_(std::move(route)),
        port_(*near.port),
        host_(*near.host),
        info_{far.name, far.listener, session_tag, {}, far.zone} {}

  [[nodiscard]] const net::PeerInfo& info() const override { return info_; }

  void start(PeerId peer, Handler& handler) override {
    peer_ = peer;
    handler_ = &handler;
  }

  void send_control(const protocol::Control& message) override {
    if (handler_ == nullptr) return;
    const WireModel& wire = route_->wire;
    const auto size = static_cast<double>(protocol::encode_control(message).size());
    carry_message(route_, 0, size * wire.per_message_byte + wire.per_message, message);
  }

  void set_payload_handler(std::shared_ptr<net::PayloadHandler> handler) override {
    payloads_ = std::move(handler);
  }

  void send_packets(std::vector<net::OutgoingPacket> packets) override {
    if (handler_ == nullptr) return;
    for (auto& [request, content] : packets) {
      const std::array records{RecordJob{{}, std::get<PayloadRef>(std::move(content))}};
      carry_record(route_, 0, {}, request, host_.backend().seal(records).front());
    }
  }

  void close() override {
    if (std::exchange(is_closed_, true)) return;
    handler_ = nullptr;
    carry_message(route_, 0, 0, std::nullopt);
  }

 private:
  // Without a message, it is the end of the connection.
  static void carry_message(const RouteRef& route, std::size_t index, double bytes,
                            std::optional<protocol::Control> message) {
    Route::Hop& hop = route->hops[index];
    const Instant now = hop.site->now();
    const Instant start = std::max(now, hop.link->free_at());
    hop.last_message = std::max(hop.last_message,
                                std::min(start, now + kMaxQueueing) + (hop.link->carry(now, bytes) - start));
    if (index + 1 < route->hops.size()) {
      return hop.site->send(*route->hops[index + 1].site, hop.last_message + route->delay,
                            [route, index, bytes, sent = std::move(message)]() mutable {
                              carry_message(route, index + 1, bytes, std::move(sent));
                            });
    }
    notify(route->receiver, hop.last_message, [came = std::move(message)](SimulatedEnd& end) mutable {
      validate(came.has_value(), "it closed the connection");
      end.handler_->on_control(end.peer_, std::move(*came));
    });
  }

  // A switch passes a packet on as it comes, so one that finds all links free takes the time of the slowest.
  static void carry_record(const RouteRef& route, std::size_t index, Instant last_bit, RequestId request,
                           PayloadRef payload) {
    const Route::Hop& hop = route->hops[index];
    const Instant now = hop.site->now();
    const std::size_t size = payload->size();
    const double bytes = static_cast<double>(size) * route->wire.per_payload_byte + route->wire.per_record;
    const Instant start = std::max(now, hop.link->free_at());
    const Instant done = std::max(last_bit, hop.link->carry(now, bytes));
    hop.reverse->carry(now, bytes * route->wire.acknowledgement_share);
    const auto report_sent = [route, request, size](Instant time) {
      notify(route->sender, time,
             [request, size](SimulatedEnd& end) { end.handler_->on_packet_sent(end.peer_, request, size); });
    };
    if (index == 0 && route->delay >= kLongDelay) report_sent(done);
    if (index + 1 < route->hops.size()) {
      return hop.site->send(*route->hops[index + 1].site, start + route->delay,
                            [route, index, done, request, sent = std::move(payload)] {
                              carry_record(route, index + 1, done + route->delay, request, sent);
                            });
    }
    if (route->delay < kLongDelay) {
      const Instant sent = std::max(now + route->delay, done - static_cast<int>(index) * route->delay);
      hop.site->send(*route->hops.front().site, sent, [report_sent, sent] { report_sent(sent); });
    }
    notify(route->receiver, done,
           [request, came = std::move(payload)](SimulatedEnd& end) { end.receive({request, came}); });
  }

  void receive(const net::IncomingPacket& packet) {
    validate(payloads_ != nullptr, "a payload came that was not asked for");
    payloads_->on_record_start(packet.request, packet.payload->size());
    host_.run(net::JobKind::kPlain, [this, packet] {
      host_.backend().open(std::array{RecordJob{{}, packet.payload}});
      return [whom = route_->sender, task = payloads_->receive({packet}, true).get()] {
        tell(whom, [&](SimulatedEnd& /*end*/) { task(); });
      };
    });
  }

  // At the end's own site.
  template <class News>
  static void notify(const std::weak_ptr<SimulatedEnd>& whom, Instant time, News news) {
    if (const auto addressee = whom.lock())
      addressee->port_.run_at(time, [whom, news = std::move(news)]() mutable { tell(whom, news); });
  }

  template <class News>
  static void tell(const std::weak_ptr<SimulatedEnd>& whom, News&& news) {
    const auto end = whom.lock();
    if (!end || end->handler_ == nullptr) return;
    Handler& handler = *end->handler_;
    try {
      std::forward<News>(news)(*end);
    } catch (const InvalidData& error) {
      end->close();
      handler.on_closed(end->peer_, error.what());
    }
  }

  RouteRef route_;
  Port& port_;
  net::Host& host_;
  net::PeerInfo info_;
  std::shared_ptr<net::PayloadHandler> payloads_;
  PeerId peer_{};
  Handler* handler_ = nullptr;
  bool is_closed_ = false;
};

}  // namespace

std::pair<net::ConnectionRef, net::ConnectionRef> connect(Duration delay, const WireModel& wire,
                                                          const Terminal& one, const Terminal& other,
                                                          const Digest& session_tag) {
  const auto there = std::make_shared<Route>(delay, wire, *one.port, *other.port);
  const auto back = std::make_shared<Route>(delay, wire, *other.port, *one.port);
  const auto first = std::make_shared<SimulatedEnd>(there, one, other, session_tag);
  const auto second = std::make_shared<SimulatedEnd>(back, other, one, session_tag);
  there->sender = back->receiver = first;
  there->receiver = back->sender = second;
  return {first, second};
}

}  // namespace freshet::lab
