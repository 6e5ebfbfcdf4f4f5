#include "daemon/net/data_connection.hpp"

#include <cerrno>
#include <ranges>
#include <system_error>
#include <utility>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "daemon/base/log.hpp"
#include "daemon/net/socket_option.hpp"

namespace freshet::net {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxRecordsPerBatch = 64;
constexpr std::size_t kMaxBatchesPerTurn = 8;  // The thread's other sockets wait meanwhile.

// A batch takes about a millisecond. One that takes far longer has waited for its disk, and has held up the
// other shares on this thread. It may only have waited for a core, so the disk's rest is in proportion.
constexpr Duration kSlowBatchTime = 50ms;
constexpr int kRestPerSlowTime = 10;
constexpr Duration kMaxRest = 5s;

// Zero if the socket is not ready.
std::size_t bytes_moved(ssize_t result) {
  validate(result != 0, "it closed the connection");
  if (result > 0) return static_cast<std::size_t>(result);
  if (errno == EAGAIN || errno == EINTR) return 0;
  throw InvalidData(std::generic_category().message(errno));
}

template <class Work>
auto using_disk(RecordScheduler::Stream& stream, Work work) {
  const Instant start = Clock::now();
  auto result = work(start >= stream.slow_until.load());
  if (const Instant end = Clock::now(); end - start > kSlowBatchTime)
    stream.slow_until = end + std::min(kRestPerSlowTime * (end - start), kMaxRest);
  return result;
}

// Null where a block was not loaded.
Payloads payloads_of(RecordScheduler::Stream& stream, std::span<const OutgoingPacket> packets) {
  std::vector<BlockIndex> blocks;
  for (const OutgoingPacket& packet : packets) {
    if (const auto* block = std::get_if<BlockIndex>(&packet.content)) blocks.push_back(*block);
  }
  const Payloads loaded = using_disk(stream, [&](bool may_use_disk) {
    return may_use_disk && !blocks.empty() ? stream.handler->load(blocks) : Payloads(blocks.size());
  });
  Payloads payloads;
  auto next = loaded.begin();
  for (const OutgoingPacket& packet : packets) {
    const auto* given = std::get_if<PayloadRef>(&packet.content);
    payloads.push_back(given != nullptr ? *given : *next++);
  }
  return payloads;
}

}  // namespace

void set_dead_after(int socket, std::chrono::seconds time) {
  const auto third = static_cast<int>(time.count() / 3);
  try_set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  try_set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, third);
  try_set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, third);
  try_set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, static_cast<int>(time / 1ms));
}

DataConnection::DataConnection(EventLoop& loop, Backend& backend, Uplink& uplink, Setup setup)
    : loop_(loop),
      backend_(backend),
      uplink_(uplink),
      setup_(std::move(setup)),
      batch_bytes_(backend.record_batch_bytes()),
      readiness_(loop, descriptor()),
      delayed_acks_(descriptor()),
      send_limit_(descriptor()) {}

DataConnection::~DataConnection() {
  uplink_.forget(*this);
  if (has_started_) setup_.scheduler->remove_carrier(carrier_);
}

void DataConnection::start() {
  carrier_ =
      setup_.scheduler->add_carrier(Clock::now(), {[this] { wake(); }, setup_.path, setup_.is_preferred});
  has_started_ = true;
  wait_until_readable();
}

std::function<void()> DataConnection::later(Step step) {
  return [weak = weak_from_this(), step] {
    const auto self = weak.lock();
    if (!self || self->has_failed_) return;
    try {
      within_memory([&] { (*self.*step)(); });
    } catch (const InvalidData& error) {
      self->has_failed_ = true;
      self->setup_.events->on_failed(error.what());
    } catch (const Error& error) {
      self->has_failed_ = true;
      log::warn("{}", error.what());
      self->setup_.events->on_failed(error.what());
    } catch (...) {
      self->has_failed_ = true;
      self->setup_.events->on_fault(std::current_exception());
    }
  };
}

// While a GPU digests one batch, this thread writes the one before and reads the next. None is left
// unfinished.
void DataConnection::receive() {
  bool has_more = true;
  std::exception_ptr ending;
  const auto noting_failure = [&](auto step) {
    try {
      step();
    } catch (...) {
      if (!ending) ending = std::current_exception();
    }
  };
  std::size_t batches = 0;
  do {
    std::vector<Arrival> batch;
    noting_failure([&] { has_more = read_batch(batch); });
    noting_failure([&] { deliver(batch); });
  } while (unfinished_ && has_more && !ending && ++batches < kMaxBatchesPerTurn);
  finish_delivery();
  if (ending) std::rethrow_exception(ending);
  if (has_more) return loop_.post(later(&DataConnection::receive));
  delayed_acks_.on_drained(body_left_.size());
  wait_until_readable();
}

void DataConnection::wait_until_readable() { readiness_.when_readable(later(&DataConnection::on_readable)); }

void DataConnection::on_readable() {
  if (delayed_acks_.postpones_read(body_left_.size())) return wait_until_readable();
  receive();
}

// False if the socket is empty.
bool DataConnection::read_batch(std::vector<Arrival>& batch) {
  while (batch.size() < kMaxRecordsPerBatch &&
         (batch.empty() ||
          batch.size() * batch.back().record.input->size() < batch_bytes_ - batch_bytes_ / 16)) {
    if (!read_some(batch)) return false;
  }
  return true;
}

// Each read of a record's body also takes as much of the next header as has come. False if the socket is
// empty.
bool DataConnection::read_some(std::vector<Arrival>& batch) {
  std::array<iovec, 2> rooms{
      {{body_left_.data(), body_left_.size()}, {&header_[header_filled_], header_.size() - header_filled_}}};
  msghdr message{.msg_iov = rooms.data(), .msg_iovlen = rooms.size()};
  const std::size_t count = bytes_moved(recvmsg(descriptor(), &message, 0));
  const std::size_t of_body = std::min(count, body_left_.size());
  body_left_ = body_left_.subspan(of_body);
  header_filled_ += count - of_body;
  if (arriving_ && body_left_.empty()) batch.push_back(*std::exchange(arriving_, std::nullopt));
  if (header_filled_ < header_.size()) return false;
  header_filled_ = 0;
  begin_record();
  return true;
}

void DataConnection::begin_record() {
  const auto header = protocol::RecordHeader::decode(header_);
  StreamRef stream = setup_.scheduler->find_stream(header.stream);
  try {
    validate(!stream || stream->handler, "a payload came that was not asked for");
    if (stream) stream->handler->on_record_start(header.request, header.payload_bytes);
  } catch (const InvalidData& error) {
    setup_.events->on_invalid(header.stream, error.what());
    stream.reset();
  }
  PayloadDraft body = backend_.allocate(header.payload_bytes + kRecordTagBytes);
  body_left_ = body.bytes;
  arriving_ = {std::move(stream),
               header.request,
               {setup_.receiving_keys.next_seal(header), std::move(body.payload), true}};
}

void DataConnection::deliver(std::span<Arrival> batch) {
  if (batch.empty()) return;
  std::vector<RecordJob> records(batch.size());
  for (std::size_t i = 0; i < batch.size(); ++i) records[i] = std::move(batch[i].record);
  Payloads payloads = backend_.open(records);
  validate(std::ranges::count(payloads, nullptr) == 0, "a record's tag is wrong");
  for (std::size_t next = 0; next < batch.size();) {
    if (!batch[next].stream) {
      ++next;
      continue;
    }
    const StreamRef& stream = batch[next].stream;
    std::vector<IncomingPacket> packets;
    std::size_t bytes = 0;
    for (; next < batch.size() && batch[next].stream == stream; ++next) {
      bytes += payloads[next]->size();
      packets.push_back({batch[next].request, std::move(payloads[next])});
    }
    setup_.scheduler->on_received(carrier_, bytes);
    // One share's check must not wait for another's disk.
    if (unfinished_ && unfinished_->stream != stream) finish_delivery();
    Delivery delivery{stream, bytes, using_disk(*stream, [&](bool may_use_disk) {
                        return stream->handler->receive(std::move(packets), may_use_disk);
                      })};
    finish_delivery();
    unfinished_ = std::move(delivery);
    if (unfinished_->task.is_ready()) finish_delivery();
  }
}

void DataConnection::finish_delivery() {
  std::optional<Delivery> delivery = std::exchange(unfinished_, std::nullopt);
  if (!delivery) return;
  const auto get_task = [&](bool /*may_use_disk*/) { return std::move(delivery->task).get(); };
  setup_.events->on_received(delivery->stream->id, delivery->bytes, using_disk(*delivery->stream, get_task));
}

void DataConnection::wake() { loop_.post(later(&DataConnection::send)); }

void DataConnection::resume_sending() {
  is_paused_ = false;
  send();
}

// One batch at a time, so that the thread's other sockets get their turns.
void DataConnection::send() {
  if (is_paused_) return;
  if (sealed_.empty()) {
    if (run_sealed_ == run_.packets.size()) {
      setup_.scheduler->on_run_sent(Clock::now(), carrier_, std::exchange(run_bytes_, 0));
      run_ = setup_.scheduler->take(Clock::now(), carrier_);
      run_sealed_ = 0;
      if (run_.packets.empty()) return;
    }
    seal_batch();
  }
  while (!sealed_.empty()) {
    if (!write_some() || (written_ > 0 && send_limit_.is_reached())) return wait_until_writable();
  }
  is_paused_ = true;
  loop_.post(later(&DataConnection::resume_sending));
}

void DataConnection::wait_until_writable() {
  is_paused_ = true;
  delayed_acks_.on_write_blocked(send_limit_.piece_bytes());
  readiness_.when_writable(later(&DataConnection::on_writable));
}

void DataConnection::on_writable() {
  uplink_.on_resuming(Clock::now());
  delayed_acks_.on_writable();
  resume_sending();
}

void DataConnection::seal_batch() {
  const auto packets =
      std::span(run_.packets)
          .subspan(run_sealed_, std::min(packets_per_batch_, run_.packets.size() - run_sealed_));
  run_sealed_ += packets.size();
  const StreamRef stream = setup_.scheduler->find_stream(run_.stream);
  if (!stream) return;
  Payloads payloads = payloads_of(*stream, packets);
  std::vector<RecordJob> records;
  std::vector<RequestId> requests;
  std::vector<DataEvents::Sent> returned;
  for (std::size_t i = 0; i < packets.size(); ++i) {
    if (!payloads[i]) {
      returned.push_back({packets[i].request, 0, std::get<BlockIndex>(packets[i].content)});
      continue;
    }
    const auto size = static_cast<std::uint32_t>(payloads[i]->size());
    records.push_back({setup_.sending_keys.next_seal({size, run_.stream, packets[i].request}),
                       std::move(payloads[i]), true});
    requests.push_back(packets[i].request);
    packets[i].content = {};
    packets_per_batch_ = std::clamp<std::size_t>(batch_bytes_ / std::max(size, 1U), 1, kMaxRecordsPerBatch);
  }
  if (!returned.empty()) setup_.events->on_sent(run_.stream, std::move(returned));
  Payloads bodies = backend_.seal(records);
  for (std::size_t i = 0; i < records.size(); ++i)
    sealed_.push_back({requests[i], records[i].seal.header, std::move(bodies[i])});
}

// False if the socket took less than it was given.
bool DataConnection::write_some() {
  send_limit_.adjust(Clock::now(), uplink_,
                     sealed_.size() + run_.packets.size() - run_sealed_ + setup_.scheduler->waiting());
  const std::size_t piece = send_limit_.next_piece(sealed_.front().size() - written_);
  std::vector<iovec> parts;
  std::size_t to_skip = written_;
  std::size_t given = 0;
  for (const SealedRecord& record : sealed_) {
    for (ByteView part : {ByteView(record.header), record.body->bytes()}) {
      const std::size_t skipped = std::min(to_skip, part.size());
      to_skip -= skipped;
      part = part.subspan(
          skipped, piece == 0 ? part.size() - skipped : std::min(part.size() - skipped, piece - given));
      given += part.size();
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): sendmsg only reads it.
      if (!part.empty()) parts.push_back({const_cast<std::uint8_t*>(part.data()), part.size()});
    }
  }
  const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  const std::size_t count =
      bytes_moved(sendmsg(descriptor(), &message, MSG_NOSIGNAL | (piece > 0 ? MSG_EOR : 0)));
  if (count == 0) return false;
  uplink_.on_written(Clock::now(), *this, count);
  run_bytes_ += count;
  std::vector<DataEvents::Sent> sent;
  for (written_ += count; !sealed_.empty() && written_ >= sealed_.front().size(); sealed_.pop_front()) {
    written_ -= sealed_.front().size();
    sent.push_back({sealed_.front().request, sealed_.front().body->size() - kRecordTagBytes});
  }
  if (!sent.empty()) setup_.events->on_sent(run_.stream, std::move(sent));
  return count == given;
}

}  // namespace freshet::net
