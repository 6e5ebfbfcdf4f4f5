#include "tools/lab/attack/defender.hpp"

#include "core/util/random.hpp"
#include "tools/lab/attack/tapped_connection.hpp"

namespace freshet::lab {
namespace {

// Plain arithmetic, which shares nothing with the coder's kernels.
class Referee {
 public:
  Referee(const storage::Stream& truth, const manifest::Geometry& geometry)
      : truth_(truth), geometry_(geometry) {}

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
    if (!truth_.read(geometry_.offset_of(block), MutableBytes(bytes).first(geometry_.bytes_in(block)))) {
      throw Error("the true file is shorter than the share; name the file that was seeded");
    }
    return bytes;
  }

  const storage::Stream& truth_;
  manifest::Geometry geometry_;
};

class WatchedStore final : public storage::BlockStore {
 public:
  WatchedStore(std::unique_ptr<BlockStore> inner, std::shared_ptr<const storage::Stream> truth,
               const manifest::Geometry& geometry, std::shared_ptr<Pollution> pollution)
      : inner_(std::move(inner)),
        truth_(std::move(truth)),
        referee_(*truth_, geometry),
        pollution_(std::move(pollution)) {}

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
  std::shared_ptr<const storage::Stream> truth_;
  Referee referee_;
  std::shared_ptr<Pollution> pollution_;
};

class WatchedConnection final : public TappedConnection {
 public:
  WatchedConnection(net::ConnectionRef inner, std::shared_ptr<const TapContext> context,
                    std::shared_ptr<const storage::Stream> truth, std::shared_ptr<Pollution> pollution)
      : TappedConnection(std::move(inner), std::move(context)),
        truth_(std::move(truth)),
        pollution_(std::move(pollution)) {}

 private:
  PayloadRef amend_payload(const Packet& packet, PayloadRef payload) override {
    const Referee referee(*truth_, geometry());
    const auto* source = std::get_if<protocol::SourceBlock>(&packet.vector);
    const bool is_true =
        source != nullptr
            ? referee.is_true(geometry().block(packet.generation, source->within), payload)
            : referee.is_true(geometry().block(packet.generation, 0), full_vector(packet), payload);
    pollution_->sent += is_true ? 0 : 1;
    return payload;
  }

  std::shared_ptr<const storage::Stream> truth_;
  std::shared_ptr<Pollution> pollution_;
};

// The draw follows from the packet, so that it is the same on whichever thread this runs.
std::vector<Verdict> check_some(dataplane::PacketWork& work, const swarm::Check& batch, double share,
                                std::uint64_t seed) {
  if (share == 1) return work.check(batch);
  swarm::Check sample;
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < batch.packets.size(); ++i) {
    if (batch.packets[i].is_coded && !Rng(seed + raw(batch.packets[i].id)).chance(share)) continue;
    sample.packets.push_back(batch.packets[i]);
    positions.push_back(i);
  }
  std::vector<Verdict> verdicts(batch.packets.size(), Verdict::kGood);
  const std::vector<Verdict> sampled = work.check(sample);
  for (std::size_t n = 0; n < positions.size(); ++n) verdicts[positions[n]] = sampled[n];
  return verdicts;
}

}  // namespace

std::shared_ptr<const Pollution> make_defender(session::ShareSettings& settings, const Defence& defence,
                                               const std::shared_ptr<const storage::Stream>& truth,
                                               std::uint64_t seed) {
  const auto pollution = std::make_shared<Pollution>();
  settings.verify = defence.kind == Defence::Kind::kEach ? VerifyMode::kEach : VerifyMode::kBatch;
  settings.open_store = [open = settings.open_store, truth, pollution](const manifest::Manifest& manifest,
                                                                       Backend& backend,
                                                                       const std::stop_token& stop) {
    session::OpenedStore opened = open(manifest, backend, stop);
    opened.store =
        std::make_unique<WatchedStore>(std::move(opened.store), truth, manifest.geometry(), pollution);
    return opened;
  };
  const std::shared_ptr<const TapContext> context = watch_store(settings);
  settings.wrap_connection = [context, truth, pollution](net::ConnectionRef inner) {
    return std::make_shared<WatchedConnection>(std::move(inner), context, truth, pollution);
  };
  settings.check = [context, truth, pollution, defence, seed](dataplane::PacketWork& work,
                                                              const swarm::Check& batch) {
    const Referee referee(*truth, context->geometry);
    const std::vector<Verdict> verdicts = check_some(work, batch, defence.share_checked, seed);
    for (std::size_t i = 0; i < verdicts.size(); ++i) {
      const swarm::Check::Packet& packet = batch.packets[i];
      // A folded block has been judged where it was stored.
      if (verdicts[i] != Verdict::kGood || !packet.payload) continue;
      const bool is_true = packet.is_coded
                               ? referee.is_true(packet.first_block, packet.vector, packet.payload)
                               : referee.is_true(packet.first_block, packet.payload);
      pollution->kept += is_true ? 0 : 1;
    }
    return verdicts;
  };
  return pollution;
}

}  // namespace freshet::lab
