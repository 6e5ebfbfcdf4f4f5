#pragma once

#include <unordered_map>

#include "core/util/adaptive_mutex.hpp"
#include "daemon/dataplane/packet_work.hpp"
#include "daemon/net/connection.hpp"

namespace freshet::dataplane {

// What data threads do with the payloads of one neighbour in one share. A source block is checked against its
// digest, written and folded there, so the engine hears only its number. Thread-safe.
class PeerPayloads final : public net::PayloadHandler {
 public:
  struct Arrival {
    RequestId request;
    std::size_t payload_bytes;
    PayloadRef payload;                  // Null once it is folded.
    std::optional<bool> digest_matched;  // Empty for a combination, and for a block that is not stored yet.
  };

  // Called on the network thread. After an error, the packets are lost.
  using OnArrivals = std::function<void(std::vector<Arrival>, const std::optional<Error>&)>;

  // The work is not kept alive, since a connection may stall in mid-record long after its share has stopped.
  PeerPayloads(std::weak_ptr<PacketWork> work, OnArrivals on_arrivals)
      : work_(std::move(work)), on_arrivals_(std::make_shared<OnArrivals>(std::move(on_arrivals))) {}

  void expect(RequestId request, std::size_t payload_bytes, std::optional<BlockIndex> block);
  void forget(RequestId request);
  [[nodiscard]] bool is_storing() const { return storing_ > 0; }

  void on_record_start(RequestId request, std::size_t payload_bytes) override;
  Pending<std::function<void()>> receive(std::vector<net::IncomingPacket> packets,
                                         bool may_use_disk) override;
  Payloads load(std::span<const BlockIndex> blocks) override;

 private:
  struct Expected {
    std::size_t payload_bytes;
    std::optional<BlockIndex> block;
    bool is_arriving = false;
  };

  struct Storing;

  [[nodiscard]] std::function<void()> report(std::vector<Arrival> arrivals,
                                             std::optional<Error> failure = {}) const;
  Pending<std::function<void()>> store(std::unique_ptr<Storing> batch, std::vector<storage::Block> blocks);

  std::weak_ptr<PacketWork> work_;
  std::shared_ptr<const OnArrivals> on_arrivals_;
  std::atomic<int> storing_ = 0;
  AdaptiveMutex mutex_;
  std::unordered_map<RequestId, Expected> expected_;
};

}  // namespace freshet::dataplane
