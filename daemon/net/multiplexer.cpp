#include "daemon/net/multiplexer.hpp"

#include "daemon/base/overloaded.hpp"

namespace freshet::net {
namespace {

using protocol::Role;

// Bounds the answers that thousands of shares can draw at once.
constexpr std::size_t kMaxOpening = 128;
// Without a stream. It is longer than a share waits between two dials.
constexpr Duration kLingerTime = std::chrono::seconds(2);

constexpr const char* kNotServed = "it does not serve this link, or not to this node";

}  // namespace

class Multiplexer::Stream final : public Connection {
 public:
  Stream(std::shared_ptr<Multiplexer> owner, StreamId id)
      : owner_(std::move(owner)), id_(id), info_(owner_->peer_) {
    // In this order, so that two nodes that are connected twice gather all their shares on one connection.
    store_le(std::ranges::copy(owner_->session_, info_.session_tag.data()).out, raw(id));
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() override { close(); }

  [[nodiscard]] const PeerInfo& info() const override { return info_; }

  void start(PeerId given_peer, Handler& given_handler) override {
    peer = given_peer;
    handler = &given_handler;
  }

  void set_payload_handler(std::shared_ptr<PayloadHandler> payloads) override {
    if (handler != nullptr) owner_->scheduler_->set_stream(id_, std::move(payloads));
  }

  void send_control(const protocol::Control& message) override {
    if (handler != nullptr) owner_->control_->send(id_, protocol::encode_control(message));
  }

  void send_bulk(const std::function<protocol::Control()>& make) override {
    if (handler == nullptr) return;
    owner_->control_->send_when_idle([weak = owner_->streams_.at(id_), make] {
      if (const auto self = weak.lock(); self && self->handler != nullptr) self->send_control(make());
    });
  }

  [[nodiscard]] bool loads_blocks() const override { return true; }

  void send_packets(std::vector<OutgoingPacket> packets) override {
    if (handler != nullptr) owner_->scheduler_->push(Clock::now(), id_, std::move(packets));
  }

  void close() override {
    handler = nullptr;
    if (!owner_->streams_.contains(id_)) return;
    owner_->remove_stream(id_);
    owner_->send(protocol::CloseStream{id_});
  }

  void fail(const std::string& reason) {
    Handler* told = handler;
    close();
    if (told != nullptr) told->on_closed(peer, reason);
  }

  PeerId peer{};
  Handler* handler = nullptr;  // Null before the start and after the close.

 private:
  std::shared_ptr<Multiplexer> owner_;
  StreamId id_;
  PeerInfo info_;
};

// A peer that breaks the protocol loses that stream, and the whole connection if it has no other.
template <class News>
void Multiplexer::tell(StreamId id, News news) {
  const auto found = streams_.find(id);
  const std::shared_ptr<Stream> stream = found == streams_.end() ? nullptr : found->second.lock();
  if (!stream || stream->handler == nullptr) return;
  try {
    news(*stream);
  } catch (const InvalidData& error) {
    stream->fail(error.what());
    if (streams_.empty() && opening_.empty()) control_->abort(error.what());
  }
}

class Multiplexer::Events final : public DataEvents {
 public:
  Events(EventLoop& loop, std::weak_ptr<Multiplexer> owner) : loop_(loop), owner_(std::move(owner)) {}

  void on_sent(StreamId id, std::vector<Sent> packets) override {
    post([id, packets = std::move(packets)](Multiplexer& owner) {
      std::size_t bytes = 0;
      for (const Sent& sent : packets) {
        bytes += sent.payload_bytes;
        owner.tell(id, [&](Stream& stream) {
          sent.returned ? stream.handler->on_packet_returned(stream.peer, sent.request, *sent.returned)
                        : stream.handler->on_packet_sent(stream.peer, sent.request, sent.payload_bytes);
        });
      }
      owner.paths_->on_traffic(bytes);
    });
  }

  void on_received(StreamId id, std::size_t bytes, std::function<void()> task) override {
    post([id, bytes, task = std::move(task)](Multiplexer& owner) {
      owner.tell(id, [&](Stream& /*stream*/) { task(); });
      owner.paths_->on_traffic(bytes);
    });
  }

  void on_invalid(StreamId id, std::string reason) override {
    post([id, reason = std::move(reason)](Multiplexer& owner) {
      owner.tell(id, [&](Stream& /*stream*/) { throw InvalidData(reason); });
    });
  }

  // A peer that exits closes all its connections at once, and its last messages may still be unread.
  void on_failed(std::string reason) override {
    post([reason = std::move(reason)](Multiplexer& owner) {
      if (owner.data_failure_) return;
      owner.data_failure_ = reason;
      owner.timer_.wake_by(Clock::now() + kLastMessageTime);
    });
  }

  void on_fault(std::exception_ptr fault) override {
    loop_.post([fault = std::move(fault)] { std::rethrow_exception(fault); });
  }

 private:
  static constexpr Duration kLastMessageTime = std::chrono::milliseconds(50);

  template <class Work>
  void post(Work work) {
    loop_.post([weak = owner_, work = std::move(work)] {
      if (const auto owner = weak.lock(); owner && !owner->is_ending()) work(*owner);
    });
  }

  EventLoop& loop_;
  std::weak_ptr<Multiplexer> owner_;
};

Multiplexer::Multiplexer(LocalNode& node, std::shared_ptr<ControlSocket> control, Role role)
    : node_(node),
      control_(std::move(control)),
      role_(role),
      exporter_(exporter_of(control_->tls)),
      process_key_(process_key_of(SSL_get0_peer_certificate(control_->tls.native_handle()))),
      session_(protocol::session_id(exporter_)),
      remote_(from_asio(control_->tls.next_layer().remote_endpoint())),
      last_own_stream_(role == Role::kDialer ? 1 : 0),
      verdict_(node.loop.context(), kNever),
      timer_(node.loop, [this] { on_timer(); }) {
  if (role == Role::kDialer) send(node.hello({}));
}

void Multiplexer::send(const protocol::Signal& signal) {
  control_->send(protocol::kSignalStream, protocol::encode_signal(signal));
}

Task<> Multiplexer::authenticate() {
  for (;;) {
    const std::optional<protocol::Frame> frame = control_->take_frame(protocol::kMaxSignalBytes);
    if (!frame) {
      co_await control_->read();
      continue;
    }
    validate(frame->stream == protocol::kSignalStream, "it proved no link that is served here");
    const protocol::Signal signal = protocol::decode_signal(frame->body);
    const auto* open = std::get_if<protocol::OpenStream>(&signal);
    const auto* accept = std::get_if<protocol::AcceptStream>(&signal);
    validate(open == nullptr || role_ == Role::kListener, "it opened a stream before its greeting");
    const bool is_proof =
        (open != nullptr && proved_service(*open) != nullptr) || (accept != nullptr && is_proved(*accept));
    if (is_proof) co_await identify();
    on_signal(signal);
    if (is_proof) co_return;
  }
}

void Multiplexer::on_hello(protocol::Hello hello) {
  validate(!hello_, "it greeted twice");
  if (hello.version != protocol::kWireVersion) {
    const std::string cause = fmt::format(
        "it speaks protocol version {} and this node version {}, so {} must be upgraded", hello.version,
        protocol::kWireVersion, hello.version < protocol::kWireVersion ? "it" : "this node");
    node_.warn_of_version(remote_, cause);
    failure_cause_ = DialFailure::Cause::kOtherVersion;
    throw InvalidData(cause);
  }
  peer_ = {{node_id_of({hello.modulus, hello.exponent}), hello.instance},
           remote_,
           {},
           hello.advertised,
           hello.zone,
           hello.host};
  peer_.listener.port = hello.listen_port;
  hello_ = std::move(hello);
}

bool Multiplexer::is_allowed() const {
  return node_.options.allowed.empty() || std::ranges::count(node_.options.allowed, peer_.name.node) > 0;
}

// A node that is not allowed gets the same refusal as one that asks for an unknown share.
const LocalNode::Service* Multiplexer::proved_service(const protocol::OpenStream& open) const {
  const auto found = node_.services.find(open.tag);
  if (!hello_ || !is_allowed() || found == node_.services.end()) return nullptr;
  const Digest proof = protocol::link_proof(exporter_, found->second.ticket, protocol::opposite(role_));
  return constant_time_equal(open.proof, proof) ? &found->second : nullptr;
}

// False for a stream that we have given up on.
bool Multiplexer::is_proved(const protocol::AcceptStream& accept) const {
  const auto found = opening_.find(accept.stream);
  if (found == opening_.end()) return false;
  const Digest proof = protocol::link_proof(exporter_, found->second.ticket, protocol::opposite(role_));
  validate(hello_ && constant_time_equal(accept.proof, proof), "it does not know this link");
  return true;
}

// After the proof of a link, so that a stranger cannot keep the workers or the GPU busy.
Task<> Multiplexer::identify() {
  if (!is_allowed()) failure_cause_ = DialFailure::Cause::kNotAllowedHere;
  validate(is_allowed(), "its node ID is not among those of --allow");
  const auto is_valid = std::make_shared<std::optional<bool>>();
  node_.verify(read_signature(SSL_get0_peer_certificate(control_->tls.native_handle()),
                              {hello_->modulus, hello_->exponent}),
               [weak = weak_from_this(), is_valid](bool verdict) {
                 *is_valid = verdict;
                 if (const auto self = weak.lock()) self->verdict_.cancel();
               });
  if (!*is_valid) co_await wait_for(verdict_);
  validate(is_valid->value_or(false), "its certificate is not signed by its key");
  validate(!is_ending(), "it was aborted");
  paths_ = std::make_shared<DataPaths>(node_, control_->tls, role_, scheduler_,
                                       std::make_shared<Events>(node_.loop, weak_from_this()));
  if (role_ == Role::kDialer) {
    paths_->dial(hello_->other_addresses);
  } else {
    send(node_.hello(from_asio(control_->tls.next_layer().local_endpoint())));
  }
  note_activity();
}

Task<> Multiplexer::serve() {
  for (;;) {
    while (const std::optional<protocol::Frame> frame = control_->take_frame(protocol::kMaxControlBytes)) {
      validate(!is_ending(), "it was aborted");
      if (frame->stream == protocol::kSignalStream) {
        on_signal(protocol::decode_signal(frame->body));
        continue;
      }
      tell(frame->stream, [&](Stream& stream) {
        stream.handler->on_control(stream.peer, protocol::decode_control(frame->body));
      });
    }
    co_await control_->read();
  }
}

void Multiplexer::on_signal(const protocol::Signal& signal) {
  std::visit(Overloaded{[](std::monostate) {}, [this](const protocol::Hello& hello) { on_hello(hello); },
                        [this](const protocol::OpenStream& open) { on_open(open); },
                        [this](const protocol::AcceptStream& accept) { on_accept(accept); },
                        [this](protocol::CloseStream close) { on_close(close.stream); }},
             signal);
}

// The dialer's streams are odd and the listener's even. Both rise, so a late record never meets a new stream.
void Multiplexer::on_open(const protocol::OpenStream& open) {
  validate(raw(open.stream) > last_peer_stream_ && raw(open.stream) % 2 != last_own_stream_ % 2,
           "a stream's number is out of order");
  last_peer_stream_ = raw(open.stream);
  const LocalNode::Service* service = proved_service(open);
  if (service == nullptr) return send(protocol::CloseStream{open.stream});
  send(protocol::AcceptStream{open.stream, protocol::link_proof(exporter_, service->ticket, role_)});
  service->on_connection(add_stream(open.stream));
}

void Multiplexer::on_accept(const protocol::AcceptStream& accept) {
  if (!is_proved(accept)) return;
  const Transport::OnDialed on_dialed = take_opening(accept.stream);
  on_dialed(add_stream(accept.stream), {});
}

void Multiplexer::on_close(StreamId id) {
  if (opening_.contains(id)) return take_opening(id)(nullptr, {DialFailure::Cause::kNotServed, kNotServed});
  const auto found = streams_.find(id);
  if (found == streams_.end()) return;
  const std::shared_ptr<Stream> stream = found->second.lock();
  remove_stream(id);
  stream->fail("it closed the connection");
}

void Multiplexer::open(Dial dial) {
  if (opening_.empty()) note_activity();
  waiting_dials_.push_back(std::move(dial));
  send_opens();
}

void Multiplexer::send_opens() {
  for (; !waiting_dials_.empty() && opening_.size() < kMaxOpening; waiting_dials_.pop_front()) {
    if (last_own_stream_ >= UINT32_MAX - 2) return control_->abort("its stream numbers are used up");
    const StreamId id{last_own_stream_ += 2};
    const manifest::Ticket& ticket =
        opening_.emplace(id, std::move(waiting_dials_.front())).first->second.ticket;
    send(protocol::OpenStream{id, protocol::link_proof(exporter_, ticket, role_),
                              protocol::share_tag(ticket, process_key_)});
  }
}

Transport::OnDialed Multiplexer::take_opening(StreamId id) {
  Transport::OnDialed on_dialed = std::move(opening_.extract(id).mapped().on_dialed);
  note_activity();
  send_opens();
  return on_dialed;
}

void Multiplexer::fail_dials(const DialFailure& failure) {
  std::deque<Dial> failed = std::exchange(waiting_dials_, {});
  for (auto& [id, dial] : std::exchange(opening_, {})) {
    send(protocol::CloseStream{id});
    failed.push_back(std::move(dial));
  }
  for (const Dial& dial : failed) dial.on_dialed(nullptr, failure);
}

ConnectionRef Multiplexer::add_stream(StreamId id) {
  const auto stream = std::make_shared<Stream>(shared_from_this(), id);
  streams_.emplace(id, stream);
  scheduler_->set_stream(id, nullptr);
  control_->set_stream_count(streams_.size());
  return stream;
}

void Multiplexer::remove_stream(StreamId id) {
  streams_.erase(id);
  scheduler_->remove_stream(id);
  control_->set_stream_count(streams_.size());
  if (streams_.empty() && opening_.empty()) note_activity();
}

void Multiplexer::note_activity() {
  last_activity_ = Clock::now();
  if (!is_ending()) timer_.wake_by(last_activity_ + kLingerTime);
}

void Multiplexer::on_timer() {
  if (data_failure_) return control_->abort(*data_failure_);
  if (is_ending() || (opening_.empty() && !streams_.empty())) return;
  const Instant due = last_activity_ + (opening_.empty() ? kLingerTime : kHandshakeTime);
  if (Clock::now() < due) return timer_.wake_by(due);
  if (opening_.empty()) return control_->abort("it has no share in common with this node");
  note_activity();
  fail_dials({DialFailure::Cause::kHandshakeTimeout, "it did not answer in time"});
}

bool Multiplexer::end_if_unused() {
  if (is_ending() || !streams_.empty() || !opening_.empty()) return false;
  control_->abort("another node needs its place");
  return true;
}

void Multiplexer::end(const std::string& reason, std::optional<DialFailure::Cause> cause) {
  control_->abort(reason);
  if (paths_) paths_->close();
  while (!streams_.empty()) streams_.begin()->second.lock()->fail(reason);
  fail_dials({cause.value_or(failure_cause_), reason});
}

}  // namespace freshet::net
