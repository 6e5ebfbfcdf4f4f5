// Real sessions on the lab's simulated machines, with the connections and faults that a test chooses.
#pragma once

#include <deque>
#include <set>

#include "daemon/session/session.hpp"
#include "tests/daemon/test_share.hpp"
#include "tools/lab/attack/plans.hpp"
#include "tools/lab/attack/tapped_connection.hpp"
#include "tools/lab/sim/machine.hpp"

namespace freshet::test {

// Every packet takes a link the same time, whatever its size. Messages wait in the links' queues, but take no
// time of their own. So a perfect schedule takes exactly one packet's time for each block.
class TestSwarm {
 public:
  static constexpr Duration kPacketTime = std::chrono::milliseconds(2);

  struct PeerSettings {
    swarm::Coding coding = swarm::Coding::kAdaptive;
    bool is_seed = false;
    VerifyMode verify = VerifyMode::kBatch;
    std::size_t coded_bytes = std::size_t{1} << 30;
    Duration packet_time = kPacketTime;  // On its uplink,
    Duration receive_time{};             // and on its downlink.
    std::size_t rack = 0;
    std::string zone;
    std::optional<double> up_limit;
    std::optional<double> down_limit;
    // What it sends instead of each payload; null sends nothing. Without this or an attack, every packet that
    // it sends is held against the true content.
    std::function<PayloadRef(const PayloadRef&)> tamper;
    std::optional<lab::AttackPlan> attack;
    bool gives = true;
    std::optional<std::size_t> losses_to_survive;
    bool reads_payloads = true;  // If not, they stay in their senders' sockets.
    bool declines_offers = false;
    bool ignores_seeds = false;  // It leaves their offers unanswered.
    manifest::BlockSet found;    // On its disk from the start.
    std::function<void(protocol::Update&)> rewrite;
    const manifest::Manifest* store_manifest = nullptr;  // Its store checks blocks against this instead.
  };

  struct Peer {
    [[nodiscard]] status::ShareStatus status() const { return sessions.front()->status(); }
    [[nodiscard]] swarm::Counters counters() const { return status().counters; }
    [[nodiscard]] const Bytes& bytes() const { return streams.front()->bytes; }
    [[nodiscard]] bool is_honest() const { return !settings.tamper && !settings.attack; }

    std::size_t index;
    PeerSettings settings;
    lab::Port* port;
    std::unique_ptr<lab::Machine> machine;
    std::vector<std::shared_ptr<MemoryStream>> streams;  // These two have one for each share.
    std::vector<std::unique_ptr<session::Session>> sessions;
    std::vector<std::weak_ptr<lab::TappedConnection>> connections;
    std::vector<swarm::Check::Packet> kept;  // All that passed its checks.
    std::set<std::size_t> banned;
    std::size_t shares_finished = 0;
    std::optional<Duration> finished;
    std::string failure;
    bool is_lost = false;  // Frozen for good.
    std::size_t from_seeds = 0;
    std::size_t messages_sent = 0;
    Duration longest_queue{};  // On its uplink.
  };

  struct Network {
    Duration delay = std::chrono::microseconds(300);
    std::size_t racks = 1;
    Duration trunk_time = kPacketTime;
    std::size_t shares = 1;  // Every peer has them all. They differ only in their links' secrets.
  };

  TestSwarm(Bytes content, manifest::EncodedManifest manifest, std::uint64_t seed, const Network& network);
  TestSwarm(const Bytes& content, const manifest::PublishOptions& options, std::uint64_t seed,
            const Network& network)
      : TestSwarm(content, publish_bytes(content, options), seed, network) {}
  TestSwarm(const Bytes& content, const manifest::PublishOptions& options, std::uint64_t seed)
      : TestSwarm(content, options, seed, Network{}) {}
  TestSwarm(const TestSwarm&) = delete;
  TestSwarm& operator=(const TestSwarm&) = delete;
  ~TestSwarm();

  Peer& add(PeerSettings settings);
  Peer& operator[](std::size_t index) { return peers_.at(index); }
  [[nodiscard]] std::size_t size() const { return peers_.size(); }

  static void connect(Peer& one, Peer& other) { one.machine->connect_to(*other.machine); }
  void connect_all();
  static void disconnect(Peer& one, Peer& other);
  void isolate(Peer& peer);
  // It does and hears nothing, though its connections stay open. Without a time, for good.
  void freeze(Peer& peer, std::optional<Duration> time = {});

  // False if the time passes first.
  bool run_until(const std::function<bool()>& done, Duration most = std::chrono::minutes(1));
  // Until every honest peer has finished; then checks each copy against the content.
  bool run_to_the_end(Duration most = std::chrono::minutes(1));
  void run_for(Duration time) { world_.timeline.run_until(world_.timeline.now() + time); }

  [[nodiscard]] Duration elapsed() const { return world_.timeline.now() - lab::Timeline::kStart; }
  [[nodiscard]] const manifest::Geometry& geometry() const { return manifest_->geometry(); }
  [[nodiscard]] std::size_t blocks_held(const Peer& peer) const {
    return ceil_div(peer.status().held_bytes, geometry().block_bytes());
  }
  [[nodiscard]] double copies_into_rack(std::size_t rack) const {
    return world_.ports.at(rack).down.bytes_carried() / static_cast<double>(geometry().blocks());
  }

 private:
  class Tap;

  [[nodiscard]] std::shared_ptr<MemoryStream> stream_for(const PeerSettings& settings) const;
  session::ShareSettings settings_for(Peer& peer, std::size_t share);
  Peer& peer_of(const NodeId& node);

  Bytes content_;
  std::shared_ptr<manifest::Manifest> manifest_;
  Network network_;
  lab::World world_;
  std::deque<Peer> peers_;
};

}  // namespace freshet::test
