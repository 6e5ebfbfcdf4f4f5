#pragma once

#include <map>
#include <thread>

#include "daemon/net/data_connection.hpp"

namespace freshet::net {

// The threads that own a node's data connections. Each lasts for as long as it has one. For the network
// thread only.
class DataThreads {
  struct Thread {
    Thread();
    Thread(const Thread&) = delete;
    Thread& operator=(const Thread&) = delete;
    ~Thread() { loop.stop(); }

    EventLoop loop;
    std::map<std::uint64_t, std::shared_ptr<DataConnection>> connections;  // For this thread only.
    std::size_t load = 0;
    std::jthread thread;
  };

 public:
  struct Handle {
    std::list<Thread>::iterator thread;
    std::uint64_t connection;
  };

  DataThreads(EventLoop& network_loop, Backend& backend, unsigned count)
      : network_loop_(network_loop), backend_(backend), count_(count) {}

  [[nodiscard]] unsigned count() const { return count_; }
  [[nodiscard]] std::size_t connections() const { return connections_open_; }

  Handle start(DataConnection::Setup setup);
  void close(Handle handle);
  // Of the thread that has this connection, for all of its work.
  [[nodiscard]] static Duration processor_time(Handle handle);

 private:
  EventLoop& network_loop_;
  Backend& backend_;
  unsigned count_;
  Uplink uplink_;
  std::size_t connections_open_ = 0;
  std::uint64_t connections_started_ = 0;
  std::list<Thread> threads_;
  std::list<Thread> ending_;
};

}  // namespace freshet::net
