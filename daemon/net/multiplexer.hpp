#pragma once

#include "daemon/net/control_socket.hpp"
#include "daemon/net/data_paths.hpp"

namespace freshet::net {

// All that passes between this node and one other, after the TLS handshake. Each share that both have is a
// stream, which either end opens with a proof of its link. For the network thread only.
class Multiplexer : public std::enable_shared_from_this<Multiplexer> {
 public:
  struct Dial {
    manifest::Ticket ticket;
    Transport::OnDialed on_dialed;
  };

  Multiplexer(LocalNode& node, std::shared_ptr<ControlSocket> control, protocol::Role role);

  [[nodiscard]] const Digest& process_key() const { return process_key_; }  // The peer's.
  [[nodiscard]] const protocol::SessionId& session() const { return session_; }
  [[nodiscard]] bool is_ending() const { return control_->abort_reason().has_value(); }

  // Returns once the peer has proved a link and its ID. Until then a listener says nothing but refusals.
  Task<> authenticate();
  Task<> serve();  // Returns only by an exception.
  // After either has thrown. Tells every stream and every dial that waits.
  void end(const std::string& reason, std::optional<DialFailure::Cause> cause = {});

  bool end_if_unused();

  void open(Dial dial);
  void accept_data(const protocol::DataGreeting& greeting, Socket socket) {
    paths_->accept(greeting, std::move(socket));
  }

 private:
  class Stream;
  class Events;

  void on_hello(protocol::Hello hello);
  [[nodiscard]] bool is_allowed() const;
  [[nodiscard]] const LocalNode::Service* proved_service(const protocol::OpenStream& open) const;
  [[nodiscard]] bool is_proved(const protocol::AcceptStream& accept) const;
  Task<> identify();

  void on_signal(const protocol::Signal& signal);
  void on_open(const protocol::OpenStream& open);
  void on_accept(const protocol::AcceptStream& accept);
  void on_close(StreamId id);
  void send(const protocol::Signal& signal);
  void send_opens();
  Transport::OnDialed take_opening(StreamId id);
  void fail_dials(const DialFailure& failure);
  ConnectionRef add_stream(StreamId id);
  void remove_stream(StreamId id);
  template <class News>
  void tell(StreamId id, News news);
  void note_activity();
  void on_timer();

  LocalNode& node_;
  std::shared_ptr<ControlSocket> control_;
  protocol::Role role_;
  protocol::Exporter exporter_;
  Digest process_key_;
  protocol::SessionId session_;
  Endpoint remote_;
  std::optional<protocol::Hello> hello_;
  PeerInfo peer_;
  DialFailure::Cause failure_cause_ = DialFailure::Cause::kBadHandshake;

  std::uint32_t last_own_stream_;
  std::uint32_t last_peer_stream_ = 0;
  std::deque<Dial> waiting_dials_;
  std::map<StreamId, Dial> opening_;
  std::unordered_map<StreamId, std::weak_ptr<Stream>> streams_;
  std::shared_ptr<RecordScheduler> scheduler_ = std::make_shared<RecordScheduler>();
  std::shared_ptr<DataPaths> paths_;  // Once it is authenticated.
  std::optional<std::string> data_failure_;
  Instant last_activity_ = Clock::now();
  asio::steady_timer verdict_;  // Never expires: cancelling it ends a wait.
  LoopTimer timer_;
};

}  // namespace freshet::net
