#pragma once

#include <atomic>
#include <mutex>

#include "daemon/multicast/assembler.hpp"
#include "daemon/net/groups.hpp"

namespace freshet::multicast {

// A listener reports to its sender this often at most.
inline constexpr Duration kReportInterval = std::chrono::milliseconds(25);

// The receiving end of one stream. The group's thread opens datagrams and assembles them, and the network
// thread takes the result.
class Listener final : public net::GroupSink {
 public:
  Listener(const manifest::Ticket& ticket, const protocol::GroupStream& stream, const Layout& layout,
           std::size_t memory_bytes)
      : cipher_(ticket, stream), assembler_(layout, memory_bytes) {}

  bool receive(Instant now, std::span<const MutableBytes> datagrams) override;

  // Calls `use` with the assembler, which the group's thread leaves alone meanwhile.
  template <class Use>
  auto with_assembler(Use use) {
    const std::scoped_lock lock(mutex_);
    return use(assembler_);
  }

  // A holder of the link has sealed what no honest sender does.
  [[nodiscard]] bool has_met_forgery() const { return has_met_forgery_; }

 private:
  DatagramCipher cipher_;
  std::vector<Datagram> opened_;
  std::atomic<bool> has_met_forgery_ = false;
  std::mutex mutex_;
  Assembler assembler_;
};

}  // namespace freshet::multicast
