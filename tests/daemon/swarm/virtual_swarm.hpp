// Real engines, coders and hashes, joined by the real wire format, in virtual time.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "daemon/dataplane/packet_work.hpp"
#include "daemon/net/host.hpp"
#include "daemon/swarm/engine.hpp"
#include "tests/daemon/test_share.hpp"

namespace freshet::test {

// Each peer has an uplink and a downlink, on which packets queue. Messages wait in those queues too, but take
// no time of their own.
class VirtualSwarm {
 public:
  static constexpr Duration kPacketTime = std::chrono::milliseconds(2);  // On a link.
  static constexpr Duration kLatency = std::chrono::microseconds(300);

  struct PeerSettings {
    swarm::Coding coding = swarm::Coding::kAdaptive;
    bool is_seed = false;
    VerifyMode verify = VerifyMode::kBatch;
    std::size_t coded_bytes = std::size_t{1} << 30;
    Duration packet_time = kPacketTime;  // On its uplink,
    Duration receive_time{};             // and on its downlink.
    Duration latency = kLatency;         // Of all that it sends.
    std::optional<double> up_limit;
    std::optional<double> down_limit;
    // What it sends instead of each payload; null sends nothing. Without this the peer is honest, and every
    // packet that it sends is held against the true content.
    std::function<PayloadRef(const PayloadRef&)> tamper;
    bool is_behind_bottleneck = false;  // Its own interface looks idle, however busy its uplink.
    bool gives = true;
    std::optional<std::size_t> losses_to_survive;
    bool syncs = true;
    bool reads_payloads = true;  // If not, they stay in their senders' sockets.
    manifest::BlockSet found;    // On its disk from the start.
    std::function<void(protocol::Update&)> rewrite;
  };

  struct Peer {
    std::size_t index;
    PeerSettings settings;
    std::shared_ptr<MemoryStream> stream;
    std::unique_ptr<dataplane::PacketWork> work;
    net::Limits limits;
    std::unique_ptr<swarm::Engine> engine;
    std::set<std::size_t> banned;
    std::optional<Instant> finished;
    std::optional<BlockIndex> fault;
    bool frozen = false;  // It does and hears nothing, though its connections stay open.
    std::size_t from_seeds = 0;
    std::size_t messages_sent = 0;
    Duration longest_queue{};  // On its uplink.
    Instant uplink_free{};
    Instant downlink_free{};
    Instant wake_at = kNever;
  };

  VirtualSwarm(Bytes content, manifest::EncodedManifest manifest, std::uint64_t seed);
  VirtualSwarm(const Bytes& content, const manifest::PublishOptions& options, std::uint64_t seed)
      : VirtualSwarm(content, publish_bytes(content, options), seed) {}

  Peer& add(PeerSettings settings);
  Peer& operator[](std::size_t index) { return peers_.at(index); }
  [[nodiscard]] std::size_t size() const { return peers_.size(); }

  void connect(Peer& one, Peer& other);
  void connect_all();
  void disconnect(Peer& one, Peer& other);
  void isolate(Peer& peer);

  // False if a virtual minute passes first.
  bool run_until(const std::function<bool()>& done);
  // Until every honest peer has finished; then checks each copy against the content.
  bool run_to_the_end();
  void run_for(Duration time);

  [[nodiscard]] Duration elapsed() const { return now_ - Instant{}; }
  [[nodiscard]] const manifest::Geometry& geometry() const { return manifest_->geometry(); }

 private:
  struct End {
    Peer* peer;
    PeerId far_end;
    std::map<OfferId, protocol::Offer> offers;  // Made from this end.
    Instant last_message{};                     // When it arrives.
  };

  void at(Instant time, Peer& peer, std::function<void()> event);
  void deliver(Instant time, PeerId from, std::function<void(swarm::Engine&, PeerId)> event);
  void poll(Peer& peer);
  void perform(Peer& peer, swarm::Action action);
  [[nodiscard]] Duration queueing(Instant link_free) const;
  void send(swarm::Send message);
  void transmit(Peer& peer, const swarm::Transmit& order);
  void expect_true_packet(const protocol::Offer& offer, const PayloadRef& payload);

  Bytes content_;
  std::shared_ptr<const manifest::Manifest> manifest_;
  CpuBackend backend_;
  Rng rng_;
  std::deque<Peer> peers_;
  std::map<PeerId, End> ends_;  // Each connection has two, and each engine knows it by its own.
  std::uint64_t ends_made_ = 0;
  std::multimap<Instant, std::pair<Peer*, std::function<void()>>> events_;
  Instant now_{};
};

}  // namespace freshet::test
