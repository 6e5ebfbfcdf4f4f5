#include "daemon/net/data_paths.hpp"

#include "daemon/base/log.hpp"
#include "daemon/net/connection_count.hpp"

namespace freshet::net {
namespace {

constexpr Duration kRateSampleTime = std::chrono::milliseconds(10);

// On the control connection's path, that one notices a failure. A receiver that is slow to read is no
// failure.
constexpr std::chrono::seconds kDeadDataTime{30};

}  // namespace

DataPaths::DataPaths(LocalNode& node, TlsSocket& control, protocol::Role role,
                     std::shared_ptr<RecordScheduler> scheduler, std::shared_ptr<DataEvents> events)
    : node_(node),
      exporter_(exporter_of(control)),
      role_(role),
      scheduler_(std::move(scheduler)),
      events_(std::move(events)),
      paths_{from_asio(role == protocol::Role::kDialer ? control.next_layer().remote_endpoint()
                                                       : control.next_layer().local_endpoint())} {}

void DataPaths::dial(std::span<const Endpoint> other_addresses) {
  for (const Endpoint& address : other_addresses) {
    if (address.is_shareable() && !address.is_loopback() && !paths_.front().is_loopback() &&
        std::ranges::count(paths_, address) == 0)
      paths_.push_back(address);
  }
  for (std::size_t path = 0; path < paths_.size() && (path == 0 || node_.has_room_for_data_connection());
       ++path)
    open(path);
}

void DataPaths::on_traffic(std::size_t bytes) {
  if (role_ != protocol::Role::kDialer) return;
  sample_bytes_ += bytes;
  const Duration time = Clock::now() - sample_start_;
  if (time < kRateSampleTime) return;
  sample_start_ += time;
  const double rate = static_cast<double>(std::exchange(sample_bytes_, 0)) / to_seconds(time);
  const Duration before = std::exchange(processor_time_before_, processor_time());
  const std::size_t carrying = std::max<std::size_t>(1, connections_.size());
  const double busy_share =
      to_seconds(processor_time_before_ - before) / to_seconds(time) / static_cast<double>(carrying);
  const DataThreads& threads = node_.data_threads;
  // Half, since the neighbours' processes and the kernel's work may share the cores.
  const std::size_t spare =
      threads.count() / 2 - std::min<std::size_t>(threads.count() / 2, threads.connections());
  const auto wanted =
      std::min<std::size_t>(threads.count(), data_connections_for(rate, carrying, busy_share, spare));
  const std::size_t path = scheduler_->take_busiest_path();
  while (used_indices_.count() + 1 < wanted + paths_.size() && !used_indices_.all() &&
         node_.has_room_for_data_connection())
    open(path);
}

Duration DataPaths::processor_time() const {
  Duration sum{};
  for (const DataThreads::Handle& connection : connections_) sum += DataThreads::processor_time(connection);
  return sum;
}

// Only the first is needed. The others may fail, as on a network that the two nodes do not share.
void DataPaths::open(std::size_t path) {
  const auto index = static_cast<std::uint8_t>(used_indices_.count());
  used_indices_.set(index);
  const auto socket = std::make_shared<Socket>(node_.loop.context());
  const auto deadline = std::make_shared<asio::steady_timer>(node_.loop.context(), kHandshakeTime);
  deadline->async_wait([socket](boost::system::error_code /*cancelled*/) { close_quietly(*socket); });
  asio::co_spawn(node_.loop.context(), greet(socket, path, index),
                 [self = shared_from_this(), deadline, path, index](const std::exception_ptr& failure) {
                   deadline->cancel();
                   if (!failure) return;
                   const std::string cause = describe_failure(failure);
                   log::debug("no data connection to {}: {}", self->paths_[path].text(), cause);
                   if (index == 0) self->events_->on_failed(cause);
                 });
}

// Another machine may have the same address on a network of its own, so the listener must prove itself too.
Task<> DataPaths::greet(std::shared_ptr<Socket> socket, std::size_t path, std::uint8_t index) {
  co_await connect_to(*socket, paths_[path], node_.listener);
  if (is_closed_) co_return;
  const protocol::DataGreeting ours = own_greeting(*socket, index);
  protocol::DataGreeting::Encoded bytes = ours.encode();
  co_await asio::async_write(*socket, asio::buffer(bytes), use_awaitable);
  co_await asio::async_read(*socket, asio::buffer(bytes), use_awaitable);
  if (is_closed_) co_return;
  const auto theirs = protocol::DataGreeting::decode(bytes);
  validate(theirs.index == index && theirs.is_authentic(exporter_, protocol::Role::kListener),
           "another node answered");
  start(*socket, path, index, ours.is_preferred || theirs.is_preferred);
}

void DataPaths::accept(const protocol::DataGreeting& greeting, Socket socket) {
  validate(role_ == protocol::Role::kListener && !used_indices_[greeting.index] &&
               greeting.is_authentic(exporter_, protocol::Role::kDialer),
           "its token is unknown or spent");
  validate(greeting.index == 0 || node_.has_room_for_data_connection(), "too many data connections are open");
  used_indices_.set(greeting.index);
  const Endpoint local = from_asio(socket.local_endpoint());
  const auto path = static_cast<std::size_t>(std::ranges::find(paths_, local) - paths_.begin());
  if (path == paths_.size()) paths_.push_back(local);
  const protocol::DataGreeting ours = own_greeting(socket, greeting.index);
  socket.non_blocking(true);
  asio::write(socket, asio::buffer(ours.encode()));  // A new socket has room for it.
  start(socket, path, greeting.index, ours.is_preferred || greeting.is_preferred);
}

protocol::DataGreeting DataPaths::own_greeting(const Socket& socket, std::uint8_t index) const {
  return protocol::DataGreeting::make(
      exporter_, role_, index,
      node_.prefers(from_asio(socket.local_endpoint()), from_asio(socket.remote_endpoint())));
}

void DataPaths::start(Socket& socket, std::size_t path, std::uint8_t index, bool is_preferred) {
  socket.non_blocking(true);
  set_dead_after(socket.native_handle(), path == 0 ? kDeadDataTime : kDeadPathTime);
  DataConnection::Setup setup{std::make_shared<File>(socket.release(), "a data connection"),
                              {exporter_, role_, index},
                              {exporter_, protocol::opposite(role_), index},
                              path,
                              is_preferred,
                              scheduler_,
                              events_};
  connections_.push_back(node_.data_threads.start(std::move(setup)));
  processor_time_before_ += DataThreads::processor_time(connections_.back());
}

void DataPaths::close() {
  is_closed_ = true;
  for (const DataThreads::Handle& connection : std::exchange(connections_, {}))
    node_.data_threads.close(connection);
}

}  // namespace freshet::net
