#pragma once

#include <future>

#include "daemon/dataplane/pipeline.hpp"
#include "daemon/session/fetch_queue.hpp"
#include "daemon/session/manifest_exchange.hpp"
#include "daemon/session/share_settings.hpp"
#include "daemon/status/progress_collector.hpp"
#include "daemon/status/stall_diagnosis.hpp"

namespace freshet::session {

class GroupReceiver;
class GroupSender;

// One share on one node: carries events from its connections to its engine, and the engine's actions to
// the connections and the workers. For the network thread only.
class Session final : private peers::PeerManager::Listener,
                      private dataplane::Pipeline::Listener,
                      private FetchQueue::Fetch {
 public:
  // The queue, if there is one, outlives the session.
  Session(net::Host& host, ShareSettings settings, FetchQueue* queue = nullptr);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() override;

  [[nodiscard]] status::ShareStatus status() const;
  [[nodiscard]] bool is_busy() const;  // It, or a neighbour, lacks something.
  [[nodiscard]] status::StallDiagnosis stall_diagnosis() const;
  [[nodiscard]] std::vector<status::NeighbourStatus> neighbours() const;
  [[nodiscard]] std::vector<status::ReceiverStatus> receivers()
      const;  // If it watches them; the least advanced first.
  [[nodiscard]] const status::ProgressTable& progress_table() const { return progress_.progress_table(); }
  [[nodiscard]] status::GenerationMap generation_map() const;
  [[nodiscard]] std::optional<NodeId> node_of(PeerId peer) const;                  // Empty once it has gone.
  [[nodiscard]] std::shared_ptr<const manifest::Manifest> whole_manifest() const;  // Or null.
  [[nodiscard]] std::optional<storage::Verified> verified() const;                 // Once it is complete.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  void lift_ban(const NodeId& node) { neighbours_.lift_ban(node); }
  // What is in memory beyond a smaller budget goes as it is used up.
  void set_memory(const PacketMemory& memory);
  // Keeps them open past the session's end, since closing a partial download waits for the disk.
  [[nodiscard]] std::shared_ptr<void> hold_files() const;

 private:
  void on_joined(PeerId peer) override;
  void on_guest(net::Connection& guest) override;
  void on_left(PeerId peer, const net::PeerInfo& info) override;
  [[nodiscard]] peers::PeerManager::Use use_of(PeerId peer) const override;
  [[nodiscard]] Duration usual_latency() const override {
    return engine_ ? engine_->usual_latency() : Duration{};
  }
  [[nodiscard]] bool is_slow(PeerId peer) const override { return engine_ && engine_->peer_is_slow(peer); }
  void on_control(PeerId peer, protocol::Control message) override;
  void on_packet_sent(PeerId peer, RequestId request, std::size_t payload_bytes) override;
  void on_packet_returned(PeerId peer, RequestId request, BlockIndex block) override;
  void on_closed(PeerId peer, const std::string& reason) override { neighbours_.drop(peer, reason); }

  net::Connection* connection(PeerId peer) override { return neighbours_.connection(peer); }
  void on_packet_received(PeerId peer, std::size_t payload_bytes) override;
  void on_engine_event() override;
  void on_blocks_withdrawn() override;

  [[nodiscard]] std::uint64_t bytes_of_blocks(std::uint64_t blocks) const;
  void count_chosen_bytes(status::ShareStatus& status) const;
  [[nodiscard]] std::optional<std::uint64_t> blocks_held_by(PeerId peer) const;
  [[nodiscard]] PacketMemory packet_memory() const;
  void apply_memory();
  void tell_changed_files(PeerId peer);
  void serve_part(PeerId peer, std::uint32_t index);
  void on_part(PeerId peer, protocol::Part part);
  void on_manifest_grown();
  void start_engine(swarm::Counters so_far);
  void enlist(PeerId peer);
  [[nodiscard]] Duration round_time() const;
  [[nodiscard]] Instant next_round() const;
  void advance();
  void on_invite(PeerId peer, const protocol::GroupInvite& invite);
  void advance_groups();
  void start_checks();
  [[nodiscard]] bool needs_more_manifest() const;
  void perform(swarm::Action action);
  void ban(const Ban& banned);
  void fail(const Error& error);

  // In session_store.cpp.
  void wait_for_admission();
  void on_admitted() override;
  void on_evicted() override;
  [[nodiscard]] bool has_source() const override;
  [[nodiscard]] Duration time_without_progress() const override;
  void leave_queue();
  void open_store();
  void restart_engine(const std::string& reason);
  void start_pipeline(std::vector<StoredPacket> packets);
  void extend_ready();
  void drain_output();
  void on_store_timer();
  void check_store();
  void finish();
  void on_store_error(const Error& error);
  void repair_store();

  ShareSettings settings_;
  // It may hold a lock, so a job that is still queued only points to it.
  std::shared_ptr<const StoreOpener> opener_;
  FetchQueue* queue_;  // Null once the fetch has ended.
  net::Host& host_;
  Backend& backend_;
  net::Limits& limits_;
  dataplane::Jobs jobs_;
  peers::PeerManager neighbours_;
  ManifestExchange exchange_;
  status::ProgressCollector progress_;
  std::optional<swarm::Engine> engine_;  // From the header on.
  std::shared_ptr<dataplane::PacketWork>
      work_;  // These three from the file table on; the last two not during a repair.
  std::optional<dataplane::Jobs> store_jobs_;
  std::optional<dataplane::Pipeline> pipeline_;
  std::unique_ptr<GroupSender> group_sender_;  // These two only where there is multicast.
  std::unique_ptr<GroupReceiver> group_receiver_;
  std::vector<swarm::Check> waiting_checks_;  // For the generators' pages.
  std::shared_ptr<storage::OrderedOutput> output_;
  std::uint32_t generations_drained_ = 0;
  bool is_draining_ = false;
  manifest::BlockSet found_;
  std::optional<manifest::BlockSet> checked_;  // By earlier engines.
  std::shared_future<void> work_closed_;
  std::uint64_t blocks_found_ = 0;
  std::vector<std::string> warnings_;
  std::shared_ptr<std::vector<StoredPacket>> rescued_packets_;  // During a repair.
  std::uint64_t blocks_when_evicted_ = 0;
  int repairs_ = 0;
  bool is_checking_store_ = false;
  bool is_committed_ = false;
  protocol::ChangedFiles changed_here_;
  std::map<PeerId, protocol::ChangedFiles> changed_at_;
  std::vector<PeerId> whole_before_us_;
  std::optional<PacketMemory> memory_;
  Instant last_progress_;
  std::stop_source stop_;
  bool opening_store_ = false;
  bool is_queued_ = false;
  bool has_downloaders_ = true;
  bool failed_ = false;
  Instant rounds_paid_until_{};
  std::unique_ptr<net::Timer> timer_;
  std::unique_ptr<net::Timer> store_timer_;
};

}  // namespace freshet::session
