#include "tools/lab/attack/defender.hpp"

#include <map>
#include <mutex>

#include "core/util/random.hpp"
#include "daemon/swarm/inventory.hpp"

namespace freshet::lab {
namespace {

// Plain arithmetic, which shares nothing with the coder's kernels.
class Referee {
 public:
  Referee(std::shared_ptr<const storage::Stream> truth, const manifest::Geometry& geometry)
      : truth_(std::move(truth)), geometry_(geometry) {}

  [[nodiscard]] bool is_true(BlockIndex block, const PayloadRef& payload) const {
    return std::ranges::equal(read(block), payload->bytes());
  }

  [[nodiscard]] bool is_true(BlockIndex first, const Coefficients& vector, const PayloadRef& payload) const {
    std::vector<ProductSum> sums(geometry_.block_words);
    for (std::size_t i = 0; i < vector.size(); ++i) {
      if (vector[i].is_zero()) continue;
      const Bytes block = read(BlockIndex{raw(first) + i});
      const WordView words(block, sums.size());
      for (std::size_t word = 0; word < sums.size(); ++word) sums[word].add(vector[i], words[word]);
    }
    const WordView words(payload->bytes(), sums.size());
    for (std::size_t word = 0; word < sums.size(); ++word) {
      if (!(words[word] == sums[word].reduce())) return false;
    }
    return true;
  }

 private:
  [[nodiscard]] Bytes read(BlockIndex block) const {
    Bytes bytes(geometry_.block_bytes());
    if (!truth_->read(geometry_.offset_of(block), MutableBytes(bytes).first(geometry_.bytes_in(block)))) {
      throw Error("the true file is shorter than the share; name the file that was seeded");
    }
    return bytes;
  }

  std::shared_ptr<const storage::Stream> truth_;
  manifest::Geometry geometry_;
};

class WatchedStore final : public storage::BlockStore {
 public:
  WatchedStore(std::unique_ptr<BlockStore> inner, Referee referee, std::shared_ptr<Pollution> pollution)
      : inner_(std::move(inner)), referee_(std::move(referee)), pollution_(std::move(pollution)) {}

  [[nodiscard]] Path scratch_folder() const override { return inner_->scratch_folder(); }
  Payloads load(std::span<const BlockIndex> blocks, storage::Use use) override {
    return inner_->load(blocks, use);
  }
  [[nodiscard]] storage::Storage& storage() override { return inner_->storage(); }

  void save(std::vector<storage::Block> blocks) override {
    for (const auto& [index, payload] : blocks)
      pollution_->written += referee_.is_true(index, payload) ? 0 : 1;
    inner_->save(std::move(blocks));
  }

 private:
  std::unique_ptr<BlockStore> inner_;
  Referee referee_;
  std::shared_ptr<Pollution> pollution_;
};

class Defender final : public peers::PeerHooks {
 public:
  Defender(const Defence& defence, std::shared_ptr<const storage::Stream> truth, std::uint64_t seed,
           std::shared_ptr<Pollution> pollution)
      : share_checked_(defence.share_checked),
        truth_(std::move(truth)),
        seed_(seed),
        pollution_(std::move(pollution)) {}

  void on_header(const manifest::Manifest& manifest) override {
    geometry_ = manifest.geometry();
    referee_.emplace(truth_, geometry_);
  }

  void amend(Instant /*now*/, PeerId peer, protocol::Control& message) override {
    const auto* update = std::get_if<protocol::Update>(&message);
    if (update == nullptr) return;
    for (const protocol::Offer& offer : update->offers) {
      if (std::holds_alternative<protocol::SourceBlock>(offer.vector)) continue;
      const std::scoped_lock lock(mutex_);
      std::map<OfferId, protocol::OfferedVector>& offered = combinations_offered_[peer];
      offered[offer.id] = offer.vector;
      if (offered.size() > protocol::kMaxOpenOffers) offered.erase(offered.begin());  // Refused long ago.
    }
  }

  PayloadRef amend(const swarm::Transmit& packet, PayloadRef payload) override {
    const auto& [generation, sources, coded] = packet.plan.ingredients;
    bool is_true = true;
    if (packet.plan.is_coded()) {
      is_true = referee_->is_true(geometry_.block(generation, 0), take_vector(packet), payload);
    } else {
      for_each_block(sources, [&, in = generation](std::size_t block) {
        is_true = referee_->is_true(geometry_.block(in, block), payload);
      });
    }
    pollution_->sent += is_true ? 0 : 1;
    return payload;
  }

  std::vector<Verdict> judge(const swarm::Check& batch, const Judge& check) override {
    const std::vector<Verdict> verdicts = share_checked_ == 1 ? check(batch) : judge_some(batch, check);
    for (std::size_t i = 0; i < verdicts.size(); ++i) {
      const swarm::Check::Packet& packet = batch.packets[i];
      if (verdicts[i] != Verdict::kGood) continue;
      const bool is_true = packet.is_coded
                               ? referee_->is_true(packet.first_block, packet.vector, packet.payload)
                               : referee_->is_true(packet.first_block, packet.payload);
      pollution_->kept += is_true ? 0 : 1;
    }
    return verdicts;
  }

 private:
  Coefficients take_vector(const swarm::Transmit& packet) {
    const std::scoped_lock lock(mutex_);
    const auto offered = combinations_offered_[packet.peer].extract(packet.offer);
    require(!offered.empty(), "what is sent was offered lately");
    if (const auto* seed = std::get_if<VectorSeed>(&offered.mapped()))
      return expand_vector_seed(*seed, geometry_.blocks_in(packet.plan.ingredients.generation));
    return std::get<Coefficients>(offered.mapped());
  }

  // The draw follows from the packet, so that it is the same on whichever thread this runs.
  [[nodiscard]] std::vector<Verdict> judge_some(const swarm::Check& batch, const Judge& check) const {
    swarm::Check sample;
    std::vector<std::size_t> positions;
    for (std::size_t i = 0; i < batch.packets.size(); ++i) {
      if (batch.packets[i].is_coded && !Rng(seed_ + raw(batch.packets[i].id)).chance(share_checked_))
        continue;
      sample.packets.push_back(batch.packets[i]);
      positions.push_back(i);
    }
    std::vector<Verdict> verdicts(batch.packets.size(), Verdict::kGood);
    const std::vector<Verdict> sampled = check(sample);
    for (std::size_t n = 0; n < positions.size(); ++n) verdicts[positions[n]] = sampled[n];
    return verdicts;
  }

  double share_checked_;
  std::shared_ptr<const storage::Stream> truth_;
  std::uint64_t seed_;
  std::shared_ptr<Pollution> pollution_;
  manifest::Geometry geometry_;
  std::optional<Referee> referee_;
  std::mutex mutex_;
  std::map<PeerId, std::map<OfferId, protocol::OfferedVector>> combinations_offered_;
};

}  // namespace

std::shared_ptr<const Pollution> make_defender(session::ShareSettings& settings, const Defence& defence,
                                               std::shared_ptr<const storage::Stream> truth,
                                               std::uint64_t seed) {
  const auto pollution = std::make_shared<Pollution>();
  settings.hooks = std::make_shared<Defender>(defence, truth, seed, pollution);
  settings.verify = defence.kind == Defence::Kind::kEach ? VerifyMode::kEach : VerifyMode::kBatch;
  settings.open_store = [open = settings.open_store, truth = std::move(truth), pollution](
                            const manifest::Manifest& manifest, Backend& backend,
                            const std::stop_token& stop) {
    session::OpenedStore opened = open(manifest, backend, stop);
    opened.store = std::make_unique<WatchedStore>(std::move(opened.store),
                                                  Referee(truth, manifest.geometry()), pollution);
    return opened;
  };
  return pollution;
}

}  // namespace freshet::lab
