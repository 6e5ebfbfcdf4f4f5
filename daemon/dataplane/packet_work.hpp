#pragma once

#include <functional>

#include "daemon/dataplane/running_check.hpp"
#include "daemon/storage/blocks/block_store.hpp"
#include "daemon/storage/blocks/coded_packet_store.hpp"
#include "daemon/storage/download/deposit_file.hpp"
#include "daemon/swarm/actions.hpp"

namespace freshet::dataplane {

// Carries out the engine's actions on one share's data: the arithmetic and the disk work. Every call blocks
// and is thread-safe, so the daemon makes them on data threads and workers, and a simulation can make them in
// line.
class PacketWork {
 public:
  // The most that a check reads back at once, rounded up to a block.
  static constexpr std::size_t kReadBackBytes = std::size_t{4} << 20;

  struct Made {
    PayloadRef payload;  // Null when some blocks have changed on disk.
    BlockMask changed;
  };

  PacketWork(std::shared_ptr<const manifest::Manifest> manifest, std::unique_ptr<storage::BlockStore> store,
             Backend& backend, VerifyMode verify, std::size_t coded_bytes,
             std::shared_ptr<storage::DepositFile> deposits = nullptr);

  [[nodiscard]] storage::Storage& storage() { return store_->storage(); }

  // Plans with the same ingredients share one pass over them.
  std::vector<Made> make(std::span<const swarm::EncodePlan> plans);
  // Null for a block that has changed on disk.
  Payloads load(std::span<const BlockIndex> blocks) { return store_->load(blocks, storage::Use::kOnce); }
  // Whether each block matched its digest, and so was stored.
  std::vector<bool> verify_and_store(std::span<const storage::Block> blocks);
  // The same. If can_fold(), the check of a block that matched then no longer needs its payload.
  Pending<std::vector<bool>> verify_fold_and_store(std::vector<storage::Block> blocks);
  [[nodiscard]] bool can_fold() const { return verify_ == VerifyMode::kBatch; }
  // Needs the generators' pages.
  std::vector<Verdict> check(const swarm::Check& batch);
  // Puts the good coded packets away.
  std::vector<swarm::Checked> keep(const swarm::Check& batch, std::span<const Verdict> verdicts);
  // Whether each generation's blocks matched their digests, and so were stored.
  std::vector<bool> decode(std::span<const swarm::Decode> generations);
  // Makes all that is stored outlast a crash.
  void sync();
  // After a call has thrown: whether that was for stored data that is lost. Does not block.
  bool has_found_damage() { return (deposits_ && deposits_->take_damage()) || storage().is_damaged(); }
  // Once every block is stored and checked: puts the share in place.
  void finish();

  void set_budgets(std::size_t cache_bytes, std::size_t coded_bytes);  // Does not block.

 private:
  using Mix = std::vector<std::size_t>;  // Plans that have the same ingredients.

  std::shared_ptr<const HashKey> key();
  void load_sources(std::span<const swarm::EncodePlan> plans, std::span<Made> made);
  void run_mixes(std::span<const Mix> mixes, std::span<const swarm::EncodePlan> plans, std::span<Made> made);
  [[nodiscard]] std::vector<BlockIndex> blocks_of(const swarm::Ingredients& ingredients) const;
  Payloads gather(const swarm::Ingredients& ingredients, BlockMask& changed);
  bool check_some(const HashKey& hash_key, const swarm::Check& batch, std::span<const std::size_t> positions,
                  std::span<Verdict> verdicts);
  void store_matching(std::span<const storage::Block> blocks, const std::vector<bool>& matched);
  bool store_decoded(Generation generation, std::span<const std::size_t> wanted, const Payloads& blocks);

  std::shared_ptr<const manifest::Manifest> manifest_;
  manifest::Geometry geometry_;
  std::unique_ptr<storage::BlockStore> store_;
  Backend& backend_;
  VerifyMode verify_;
  RunningCheck running_check_{backend_, *manifest_};
  std::mutex key_mutex_;
  std::shared_ptr<const HashKey> key_;  // Made for the first check, so that data starts to flow without it.
  storage::CodedPacketStore coded_packets_;
  std::shared_ptr<storage::DepositFile> deposits_;
  std::mutex syncing_;
  std::array<std::mutex, 16> gathering_;
};

using PacketCheck = std::function<std::vector<Verdict>(PacketWork&, const swarm::Check&)>;

}  // namespace freshet::dataplane
