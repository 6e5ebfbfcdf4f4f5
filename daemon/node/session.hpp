#pragma once

#include "daemon/node/census.hpp"
#include "daemon/node/manifest_exchange.hpp"
#include "daemon/node/pipeline.hpp"
#include "daemon/node/share_settings.hpp"
#include "daemon/node/shortfall.hpp"

namespace freshet::node {

// One share on one node: carries events from its connections to its engine, and the engine's actions to
// the connections and the workers. For the network thread only.
class Session final : private Neighbourhood::Listener, private Pipeline::Listener {
 public:
  Session(Host& host, ShareSettings settings);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() override { stop_.request_stop(); }

  [[nodiscard]] ShareStatus status() const;
  [[nodiscard]] bool is_busy() const;  // It, or a neighbour, lacks something.
  [[nodiscard]] Shortfall shortfall() const;
  [[nodiscard]] std::vector<NeighbourStatus> neighbours() const;
  [[nodiscard]] std::vector<ReceiverStatus> receivers()
      const;  // If it watches them; the least advanced first.
  [[nodiscard]] const Roster& roster() const { return census_.roster(); }
  [[nodiscard]] GenerationMap generation_map() const;
  [[nodiscard]] std::optional<NodeId> node_of(PeerId peer) const;               // Empty once it has gone.
  [[nodiscard]] std::shared_ptr<const share::Manifest> whole_manifest() const;  // Or null.
  [[nodiscard]] std::optional<store::Verified> verified() const;                // Once it is complete.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  void lift_ban(const NodeId& node) { neighbours_.lift_ban(node); }
  // What is in memory beyond a smaller budget goes as it is used up.
  void set_memory(const PacketMemory& memory);
  // Keeps them open past the session's end, since closing a draft waits for the disk.
  [[nodiscard]] std::shared_ptr<void> hold_files() const;

 private:
  void on_joined(PeerId peer) override;
  void on_left(PeerId peer, const net::PeerInfo& info) override;
  [[nodiscard]] Neighbourhood::Use use_of(PeerId peer) const override;
  [[nodiscard]] std::size_t lag() const override { return engine_ ? engine_->lag() : 0; }
  [[nodiscard]] Duration usual_latency() const override {
    return engine_ ? engine_->usual_latency() : Duration{};
  }
  void on_control(PeerId peer, net::Control message) override;
  PayloadDraft on_record_start(PeerId peer, OfferId offer, std::size_t payload_bytes) override;
  void on_record(PeerId peer, OfferId offer, RecordJob sealed) override;
  void on_record_sent(PeerId peer, OfferId offer, std::size_t payload_bytes) override;
  void on_closed(PeerId peer, const std::string& reason) override { neighbours_.drop(peer, reason); }

  net::Connection* connection(PeerId peer) override { return neighbours_.connection(peer); }
  void on_forged_record(PeerId peer) override { neighbours_.drop(peer, "a record's tag is wrong"); }
  void on_engine_event() override;
  void on_blocks_withdrawn() override;

  [[nodiscard]] std::uint64_t bytes_of_blocks(std::uint64_t blocks) const;
  [[nodiscard]] std::optional<std::uint64_t> blocks_held_by(PeerId peer) const;
  void apply_memory();
  void serve_part(PeerId peer, std::uint32_t index);
  void on_part(PeerId peer, net::Part part);
  void on_manifest_grown();
  void start_engine(swarm::Counters so_far);
  void enlist(PeerId peer);
  [[nodiscard]] Instant next_round() const;
  void advance();
  void start_checks();
  void perform(swarm::Action action);
  void ban(const NodeId& node, const std::string& reason);
  void fail(const Error& error);

  // In session_store.cpp.
  void open_store();
  void start_pipeline(std::vector<swarm::StoredPacket> packets);
  void on_store_timer();
  void check_store();
  void finish();
  void on_store_error(const Error& error);
  void repair_store();

  ShareSettings settings_;
  // It may hold a lock, so a job that is still queued only points to it.
  std::shared_ptr<const StoreOpener> opener_;
  Host& host_;
  Backend& backend_;
  Limits& limits_;
  Jobs jobs_;
  Neighbourhood neighbours_;
  ManifestExchange exchange_;
  Census census_;
  std::optional<swarm::Engine> engine_;  // From the header on.
  std::shared_ptr<PacketWork> work_;  // These three from the file table on; the last two not during a repair.
  std::optional<Jobs> store_jobs_;
  std::optional<Pipeline> pipeline_;
  std::vector<swarm::Check> waiting_checks_;  // For the generators' pages.
  share::BlockSet found_;
  std::uint64_t blocks_found_ = 0;
  std::vector<std::string> warnings_;
  std::shared_ptr<std::vector<swarm::StoredPacket>> rescued_packets_;  // During a repair.
  int repairs_ = 0;
  bool is_checking_store_ = false;
  bool is_committed_ = false;
  net::ChangedFiles changed_here_;
  std::map<PeerId, net::ChangedFiles> changed_at_;
  std::vector<PeerId> whole_before_us_;
  std::optional<PacketMemory> memory_;
  Instant last_progress_;
  std::stop_source stop_;
  bool opening_store_ = false;
  bool failed_ = false;
  Instant rounds_paid_until_{};
  std::unique_ptr<Alarm> timer_;
  std::unique_ptr<Alarm> store_timer_;
};

}  // namespace freshet::node
