#pragma once

#include <mutex>

#include "daemon/multicast/audience.hpp"
#include "daemon/multicast/datagram.hpp"
#include "daemon/multicast/repair_planner.hpp"
#include "daemon/net/groups.hpp"

namespace freshet::multicast {

// The sending end of one stream. The network thread gives it batches and reports, and the group's thread
// takes paced bursts of sealed datagrams: repairs first, then slices, and probes while a listener hears
// nothing.
class Transmitter final : public net::GroupSource {
 public:
  // Blocks. Null for one that cannot be read, whose batch is then left to the swarm.
  using Load = std::function<Payloads(std::span<const BlockIndex>)>;

  struct Status {
    std::vector<Audience::Listener> hearing;
    bool has_deaf = false;      // Members that hear nothing,
    std::size_t newcomers = 0;  // perhaps only as they have just joined.
    bool is_sending = false;
    double typical_loss = 0;
    double rate = 0;  // These two in datagrams, a second and in all.
    std::size_t queued = 0;
    std::uint64_t slice_bytes = 0;  // These two have been sent since the last call.
    std::uint64_t repair_bytes = 0;
  };

  // The stream's salt has never been used before. `max_rate` is in datagrams a second.
  Transmitter(const manifest::Ticket& ticket, const protocol::GroupStream& stream, const Layout& layout,
              Load load, double max_rate);

  // For the network thread. They never wait for the disk.
  void on_report(Instant now, PeerId peer, const protocol::GroupReport& report);
  void remove(PeerId peer);
  void enqueue(Batch batch);
  void restart_if_slow();
  // `has_unheard` is as in RepairPlanner. `is_exhausted`: the queue has all that is left to send.
  Status advance(Instant now, bool has_unheard, bool is_exhausted);

  Instant next_burst(Instant now, net::Burst& burst) override;
  void on_blocked() override;

 private:
  // The datagrams of one batch, or some of its repairs, or a probe.
  struct Work {
    Batch batch;
    std::size_t first_index = 0;
    std::size_t next_index = 0;
    std::size_t end_index = 0;
    Payloads blocks;
    Bytes repairs;

    [[nodiscard]] bool is_done() const { return next_index == end_index; }
  };

  // What has held the thread back since the rate was last reviewed.
  struct Round {
    bool was_paced = false;
    bool was_idle = false;
    bool was_blocked = false;
  };

  Work take_work(Instant now);
  bool prepare(Work& work) const;
  [[nodiscard]] ByteView body_of(std::size_t index) const;
  [[nodiscard]] std::size_t burst_length(double rate) const;

  const Layout layout_;
  const Load load_;
  const double max_rate_;

  std::mutex sending_;  // For the next two. A stream's last thread may still be ending when its next starts.
  DatagramCipher cipher_;
  Work work_;

  std::mutex mutex_;
  Audience audience_;
  RepairPlanner planner_;
  std::deque<Batch> queue_;
  std::uint32_t batches_numbered_ = 0;
  Instant paid_until_{};
  Instant last_data_{};
  Instant next_probe_ = kNever;
  Duration probe_backoff_{};
  Instant last_round_{};
  Round round_;
  std::uint64_t slice_bytes_ = 0;
  std::uint64_t repair_bytes_ = 0;
};

}  // namespace freshet::multicast
