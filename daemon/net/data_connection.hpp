#pragma once

#include "daemon/base/file.hpp"
#include "daemon/net/delayed_acks.hpp"
#include "daemon/net/event_loop.hpp"
#include "daemon/net/record_scheduler.hpp"
#include "daemon/net/send_limit.hpp"
#include "daemon/protocol/session_keys.hpp"

namespace freshet::net {

// How the data connections to one node tell the network thread what has happened. Thread-safe.
class DataEvents {
 public:
  struct Sent {
    RequestId request;
    std::size_t payload_bytes = 0;
    std::optional<BlockIndex> returned;  // It was not sent, since this block was not loaded.
  };

  virtual ~DataEvents() = default;
  virtual void on_sent(StreamId stream, std::vector<Sent> packets) = 0;
  virtual void on_received(StreamId stream, std::size_t bytes, std::function<void()> task) = 0;
  virtual void on_invalid(StreamId stream, std::string reason) = 0;
  virtual void on_failed(std::string reason) = 0;
  virtual void on_fault(std::exception_ptr fault) = 0;  // A bug.
};

// One TCP connection for records, on its data thread. A batch goes all the way between the socket and the
// disk on that thread, while it is in the core's cache.
class DataConnection final : private Uplink::Sender, public std::enable_shared_from_this<DataConnection> {
 public:
  struct Setup {
    std::shared_ptr<File> socket;  // Non-blocking, and past its greetings.
    protocol::RecordKeys sending_keys;
    protocol::RecordKeys receiving_keys;
    std::size_t path = 0;
    bool is_preferred = false;
    std::shared_ptr<RecordScheduler> scheduler;
    std::shared_ptr<DataEvents> events;
  };

  DataConnection(EventLoop& loop, Backend& backend, Uplink& uplink, Setup setup);
  DataConnection(const DataConnection&) = delete;
  DataConnection& operator=(const DataConnection&) = delete;
  ~DataConnection() override;

  void start();

 private:
  using StreamRef = std::shared_ptr<RecordScheduler::Stream>;
  using Step = void (DataConnection::*)();

  struct Arrival {
    StreamRef stream;  // Null if it has been closed. The record is then authenticated and dropped.
    RequestId request{};
    RecordJob record;
  };

  // Packets that have been handed to their stream.
  struct Delivery {
    StreamRef stream;
    std::size_t bytes;
    Pending<std::function<void()>> task;
  };

  struct SealedRecord {
    RequestId request;
    protocol::RecordHeader::Encoded header;
    PayloadRef body;

    [[nodiscard]] std::size_t size() const { return header.size() + body->size(); }
  };

  std::function<void()> later(Step step);
  [[nodiscard]] int descriptor() const { return setup_.socket->descriptor(); }

  void wait_until_readable();
  void on_readable();
  void receive();
  bool read_some(std::vector<Arrival>& batch);
  void begin_record();
  bool read_batch(std::vector<Arrival>& batch);
  void deliver(std::span<Arrival> batch);
  void finish_delivery();

  void wake();
  [[nodiscard]] bool has_bytes_queued() const override { return send_limit_.has_bytes_queued(); }
  void resume_sending();
  void send();
  void on_writable();
  void seal_batch();
  bool write_some();
  void wait_until_writable();

  EventLoop& loop_;
  Backend& backend_;
  Uplink& uplink_;
  Setup setup_;
  std::size_t batch_bytes_;
  Readiness readiness_;
  RecordScheduler::CarrierRef carrier_;
  bool has_started_ = false;
  bool has_failed_ = false;

  protocol::RecordHeader::Encoded header_{};
  std::size_t header_filled_ = 0;
  std::optional<Arrival> arriving_;
  MutableBytes body_left_;
  DelayedAcks delayed_acks_;
  std::optional<Delivery> unfinished_;  // Only within receive().

  SendLimit send_limit_;
  RecordScheduler::Run run_;
  std::size_t run_sealed_ = 0;  // Of its packets.
  std::size_t run_bytes_ = 0;
  std::size_t packets_per_batch_ = 1;
  std::deque<SealedRecord> sealed_;
  std::size_t written_ = 0;  // Of the first of those.
  bool is_paused_ = false;   // Until a step that is on its way.
};

// The limit after which a peer that acknowledges nothing counts as gone, also while the connection is idle.
void set_dead_after(int socket, std::chrono::seconds time);

}  // namespace freshet::net
