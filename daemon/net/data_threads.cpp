#include "daemon/net/data_threads.hpp"

#include <pthread.h>

#include "daemon/base/threads.hpp"

namespace freshet::net {

DataThreads::Thread::Thread()
    : thread([this] {
        name_this_thread("data");
        loop.run();
      }) {}

DataThreads::Handle DataThreads::start(DataConnection::Setup setup) {
  if (threads_.size() < count_) threads_.emplace_back();
  const auto place = std::ranges::min_element(threads_, {}, &Thread::load);
  const Handle handle{place, connections_started_++};
  ++place->load;
  ++connections_open_;
  place->loop.post([this, &thread = *place, handle, setup = std::move(setup)]() mutable {
    const std::shared_ptr<DataEvents> events = setup.events;
    try {
      const auto connection =
          std::make_shared<DataConnection>(thread.loop, backend_, uplink_, std::move(setup));
      thread.connections.emplace(handle.connection, connection);
      connection->start();
    } catch (const std::exception& error) {
      events->on_failed(error.what());  // A thread's first connection needs three more descriptors.
    }
  });
  return handle;
}

Duration DataThreads::processor_time(Handle handle) {
  clockid_t clock{};
  timespec time{};
  if (pthread_getcpuclockid(handle.thread->thread.native_handle(), &clock) == 0) clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// A thread is joined only once it has said that it is free, since it may be waiting for a disk.
void DataThreads::close(Handle handle) {
  --connections_open_;
  const bool is_last = --handle.thread->load == 0;
  if (is_last) ending_.splice(ending_.end(), threads_, handle.thread);
  handle.thread->loop.post([this, &thread = *handle.thread, handle, is_last] {
    thread.connections.erase(handle.connection);
    if (is_last) network_loop_.post([this, handle] { ending_.erase(handle.thread); });
  });
}

}  // namespace freshet::net
