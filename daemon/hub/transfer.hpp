#pragma once

#include "daemon/hub/origin.hpp"
#include "daemon/hub/pieces.hpp"

namespace freshet::hub {

// A file of a listing, which the one who asked may have.
struct WantedFile {
  Digest key{};  // In the store and in the fleet.
  std::uint64_t size = 0;
  std::string hash;
  HttpRequest source;
};

// What all transfers use. It outlives them, and their tasks.
struct TransferContext {
  session::Node& node;
  Origin& origin;
  Fleet* fleet;  // Null without a fleet key.
  BlockingPool& threads;
  WorkerPool& hashing;
  std::uint64_t bytes_from_peers = 0;
};

// Gets one file onto this node: from another node's offer if there is one, and otherwise from the origin,
// which it then offers. A file that the store holds is offered when another node wants it. For the network
// thread only.
class Transfer : public std::enable_shared_from_this<Transfer> {
 public:
  // `wanted` is empty for a file that is held.
  Transfer(TransferContext& context, std::shared_ptr<Blob> blob, std::optional<WantedFile> wanted);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  void start();
  void on_wanted();
  void wake() { timer_.wake_soon(); }

  [[nodiscard]] bool is_over() const;  // Nobody has needed it for a while.
  [[nodiscard]] bool is_idle() const { return blob_->progress().is_settled && !is_serving(); }
  [[nodiscard]] bool is_serving() const { return shares_ && shares_->is_busy(); }

 private:
  // Runs `work` on a thread, and then `done` here, unless it was stopped. What it throws fails the transfer.
  void run(const std::stop_source& stop, std::function<void(const std::stop_token&)> work,
           std::function<void(Transfer&)> done = {});
  void advance();
  void step(Instant now);
  [[nodiscard]] Fleet::OfferRef best_offer() const;
  void follow(Fleet::OfferRef offer);
  void keep_following(Instant now);
  void contend(Instant now, bool is_holder);
  void supply();
  void import_from_origin();
  void drop_source();
  void check();
  void on_mismatch();
  void fail(const HubError& error);

  [[nodiscard]] bool is_supplying() const { return is_importing_ || (shares_ && !shares_->offer()->address); }

  TransferContext& context_;
  std::shared_ptr<Blob> blob_;
  std::optional<WantedFile> wanted_;

  // Where the bytes come from now.
  std::optional<PieceShares> shares_;
  bool is_importing_ = false;
  Blob::Turn turn_{};
  std::stop_source source_stop_;
  std::optional<Instant> bid_at_;
  std::uint64_t progress_mark_ = 0;
  Instant last_progress_{};

  std::set<NodeId> suppliers_;  // Of this attempt.
  std::set<NodeId> distrusted_;
  std::map<std::uint64_t, std::uint64_t> stalled_at_;  // Offers that have stopped growing, and their ends.
  int faults_of_peers_ = 0;
  int faults_of_origin_ = 0;

  Instant last_needed_ = Clock::now();
  std::stop_source stop_;
  net::LoopTimer timer_;
};

}  // namespace freshet::hub
