#pragma once

#include "daemon/store/block_store.hpp"
#include "daemon/store/deposit_file.hpp"
#include "daemon/store/packet_shelf.hpp"
#include "daemon/swarm/actions.hpp"

namespace freshet::node {

// Carries out the engine's actions on one share's data: the arithmetic and the disk work. Every call blocks
// and is thread-safe, so the daemon makes them on workers and a simulation can make them in line.
class PacketWork {
 public:
  struct Made {
    PayloadRef payload;  // Null when some blocks have changed on disk.
    BlockMask changed;
  };

  PacketWork(std::shared_ptr<const share::Manifest> manifest, std::unique_ptr<store::BlockStore> store,
             Backend& backend, VerifyMode verify, std::size_t shelf_bytes,
             std::shared_ptr<store::DepositFile> deposits = nullptr);

  [[nodiscard]] store::Storage& storage() { return store_->storage(); }

  // Recipes with the same ingredients share one pass over them.
  std::vector<Made> make(std::span<const swarm::Recipe> recipes);
  // Whether each block matched its digest, and so was stored.
  std::vector<bool> admit(std::span<const swarm::Admit> blocks);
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

  void set_budgets(std::size_t cache_bytes, std::size_t shelf_bytes);  // Does not block.

 private:
  using Mix = std::vector<std::size_t>;  // Recipes that have the same ingredients.

  std::shared_ptr<const HashKey> key();
  void load_sources(std::span<const swarm::Recipe> recipes, std::span<Made> made);
  void run_mixes(std::span<const Mix> mixes, std::span<const swarm::Recipe> recipes, std::span<Made> made);
  [[nodiscard]] std::vector<BlockIndex> blocks_of(const swarm::Ingredients& ingredients) const;
  Payloads gather(const swarm::Ingredients& ingredients, BlockMask& changed);
  bool store_decoded(Generation generation, std::span<const std::size_t> wanted, const Payloads& blocks);

  std::shared_ptr<const share::Manifest> manifest_;
  share::Geometry geometry_;
  std::unique_ptr<store::BlockStore> store_;
  Backend& backend_;
  VerifyMode verify_;
  std::mutex key_mutex_;
  std::shared_ptr<const HashKey> key_;  // Made for the first check, so that data starts to flow without it.
  store::PacketShelf shelf_;
  std::shared_ptr<store::DepositFile> deposits_;
  std::mutex syncing_;
  std::array<std::mutex, 16> gathering_;
};

}  // namespace freshet::node
