#pragma once

#include <bitset>

#include "daemon/net/local_node.hpp"
#include "daemon/net/sockets.hpp"

namespace freshet::net {

// Opens and accepts the data connections to one node: one on each network that the two share, and more where
// one thread could not carry the rate. For the network thread only.
class DataPaths : public std::enable_shared_from_this<DataPaths> {
 public:
  // The control socket outlives the call to close.
  DataPaths(LocalNode& node, TlsSocket& control, protocol::Role role,
            std::shared_ptr<RecordScheduler> scheduler, std::shared_ptr<DataEvents> events);

  void dial(std::span<const Endpoint> other_addresses);  // For the dialer.
  void accept(const protocol::DataGreeting& greeting,
              Socket socket);  // For the listener. Throws InvalidData.
  void on_traffic(std::size_t bytes);
  void close();

 private:
  [[nodiscard]] Duration processor_time() const;
  void open(std::size_t path);
  Task<> greet(std::shared_ptr<Socket> socket, std::size_t path, std::uint8_t index);
  [[nodiscard]] protocol::DataGreeting own_greeting(const Socket& socket, std::uint8_t index) const;
  void start(Socket& socket, std::size_t path, std::uint8_t index, bool is_preferred);

  LocalNode& node_;
  protocol::Exporter exporter_;
  protocol::Role role_;
  std::shared_ptr<RecordScheduler> scheduler_;
  std::shared_ptr<DataEvents> events_;
  // Each path's address at the listener's end. The first is that of the control connection.
  std::vector<Endpoint> paths_;
  std::bitset<protocol::kMaxDataConnections> used_indices_;
  std::vector<DataThreads::Handle> connections_;
  Instant sample_start_ = Clock::now();
  std::size_t sample_bytes_ = 0;
  Duration processor_time_before_{};  // Of its threads, when the sample began.
  bool is_closed_ = false;
};

}  // namespace freshet::net
