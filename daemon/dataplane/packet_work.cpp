#include "daemon/dataplane/packet_work.hpp"

#include "core/digest/parsha256.hpp"
#include "daemon/swarm/inventory.hpp"

namespace freshet::dataplane {

PacketWork::PacketWork(std::shared_ptr<const manifest::Manifest> manifest,
                       std::unique_ptr<storage::BlockStore> store, Backend& backend, VerifyMode verify,
                       std::size_t coded_bytes, std::shared_ptr<storage::DepositFile> deposits)
    : manifest_(std::move(manifest)),
      geometry_(manifest_->geometry()),
      store_(std::move(store)),
      backend_(backend),
      verify_(verify),
      coded_packets_(backend, geometry_.coded_bytes(), coded_bytes, store_->scratch_folder()),
      deposits_(std::move(deposits)) {}

void PacketWork::set_budgets(std::size_t cache_bytes, std::size_t coded_bytes) {
  store_->set_cache_bytes(cache_bytes);
  coded_packets_.set_memory_bytes(coded_bytes);
}

void PacketWork::finish() {
  const std::scoped_lock no_syncs(syncing_);
  storage().commit();
  if (deposits_) deposits_->close();
  const std::scoped_lock lock(key_mutex_);
  key_.reset();
}

std::shared_ptr<const HashKey> PacketWork::key() {
  const std::scoped_lock lock(key_mutex_);
  if (!key_) key_ = manifest_->hash_key();
  return key_;
}

std::vector<BlockIndex> PacketWork::blocks_of(const swarm::Ingredients& ingredients) const {
  std::vector<BlockIndex> blocks;
  for_each_block(ingredients.sources, [&](std::size_t block) {
    blocks.push_back(geometry_.block(ingredients.generation, block));
  });
  return blocks;
}

Payloads PacketWork::gather(const swarm::Ingredients& ingredients, BlockMask& changed) {
  const std::vector<BlockIndex> blocks = blocks_of(ingredients);
  // Of two workers that mix one generation, the second finds its blocks in the cache.
  const std::scoped_lock lock(gathering_[raw(ingredients.generation) % gathering_.size()]);
  Payloads payloads = store_->load(blocks, storage::Use::kRepeatedly);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (!payloads[i]) changed.set(raw(blocks[i]) % geometry_.generation_blocks);
  }
  for (const CheckedRef& packet : ingredients.coded) payloads.push_back(packet->load());
  return payloads;
}

std::vector<PacketWork::Made> PacketWork::make(std::span<const swarm::EncodePlan> plans) {
  std::vector<Made> made(plans.size());
  load_sources(plans, made);
  std::vector<Mix> mixes;
  for (std::size_t i = 0; i < plans.size(); ++i) {
    if (!plans[i].is_coded()) continue;
    auto mix = std::ranges::find(mixes, plans[i].ingredients, [&](const Mix& other) -> const auto& {
      return plans[other.front()].ingredients;
    });
    if (mix == mixes.end()) mix = mixes.emplace(mix);
    mix->push_back(i);
  }
  // Inputs that had to be read from disk are held until they are mixed, so only a few generations go at once.
  const std::size_t step =
      ceil_div(backend_.ideal_batch_bytes(), geometry_.generation_blocks * geometry_.coded_bytes());
  for (std::size_t first = 0; first < mixes.size(); first += step) {
    run_mixes(std::span(mixes).subspan(first, std::min(step, mixes.size() - first)), plans, made);
  }
  return made;
}

void PacketWork::load_sources(std::span<const swarm::EncodePlan> plans, std::span<Made> made) {
  std::vector<BlockIndex> blocks;
  for (const auto& [ingredients, weights] : plans) {
    if (weights.empty()) blocks.push_back(blocks_of(ingredients).front());
  }
  const Payloads loaded = load(blocks);
  auto next = loaded.begin();
  for (std::size_t i = 0; i < plans.size(); ++i) {
    if (plans[i].is_coded()) continue;
    made[i].payload = *next++;
    if (!made[i].payload) made[i].changed = plans[i].ingredients.sources;
  }
}

void PacketWork::run_mixes(std::span<const Mix> mixes, std::span<const swarm::EncodePlan> plans,
                           std::span<Made> made) {
  std::vector<MixJob> jobs;
  std::vector<std::size_t> outputs;
  for (const Mix& mix : mixes) {
    BlockMask changed;
    MixJob job{geometry_.block_words, gather(plans[mix.front()].ingredients, changed)};
    job.weights.reserve(mix.size() * job.inputs.size());
    for (const std::size_t i : mix) {
      made[i].changed = changed;
      job.weights.append_row(plans[i].weights);
    }
    if (changed.any()) continue;
    jobs.push_back(std::move(job));
    outputs.insert(outputs.end(), mix.begin(), mix.end());
  }
  auto output = outputs.begin();
  for (Payloads& rows : backend_.mix(jobs)) {
    for (PayloadRef& payload : rows) made[*output++].payload = std::move(payload);
  }
}

std::vector<bool> PacketWork::verify_and_store(std::span<const storage::Block> blocks) {
  Payloads payloads;
  for (const storage::Block& block : blocks) payloads.push_back(block.payload);
  const std::vector<Digest> digests = backend_.digest(kBlockDigestParams, payloads);
  std::vector<bool> matched(blocks.size());
  for (std::size_t i = 0; i < blocks.size(); ++i)
    matched[i] = digests[i] == manifest_->digest(blocks[i].index);
  store_matching(blocks, matched);
  return matched;
}

Pending<std::vector<bool>> PacketWork::verify_fold_and_store(std::vector<storage::Block> blocks) {
  if (!can_fold()) return verify_and_store(blocks);
  Pending<std::vector<bool>> adding = running_check_.add_matching(blocks);
  return std::move(adding).then([this, blocks = std::move(blocks)](Pending<std::vector<bool>> added) {
    std::vector<bool> matched = std::move(added).get();
    store_matching(blocks, matched);
    return matched;
  });
}

void PacketWork::store_matching(std::span<const storage::Block> blocks, const std::vector<bool>& matched) {
  std::vector<storage::Block> good;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (matched[i]) good.push_back(blocks[i]);
  }
  store_->save(std::move(good));
}

std::vector<Verdict> PacketWork::check(const swarm::Check& batch) {
  const std::shared_ptr<const HashKey> hash_key = key();
  std::vector<std::size_t> whole;
  std::vector<std::size_t> folded;
  for (std::size_t i = 0; i < batch.packets.size(); ++i)
    (batch.packets[i].payload ? whole : folded).push_back(i);
  std::vector<Verdict> verdicts(batch.packets.size(), Verdict::kGood);
  const bool are_folded_good = folded.empty() || running_check_.holds(*hash_key);
  check_some(*hash_key, batch, whole, verdicts);
  if (are_folded_good) return verdicts;

  // They are read back to find one at fault, a few at a time: all of them would be far over the budget.
  for (const std::size_t i : folded) verdicts[i] = Verdict::kDropped;
  const std::size_t step = ceil_div(kReadBackBytes, geometry_.block_bytes());
  for (std::size_t next = 0; next < folded.size(); next += step) {
    if (!check_some(*hash_key, batch, std::span(folded).subspan(next, std::min(step, folded.size() - next)),
                    verdicts))
      break;
  }
  return verdicts;
}

// False if one is bad.
bool PacketWork::check_some(const HashKey& hash_key, const swarm::Check& batch,
                            std::span<const std::size_t> positions, std::span<Verdict> verdicts) {
  std::vector<UncheckedPacket> packets;
  for (const std::size_t i : positions) {
    const swarm::Check::Packet& packet = batch.packets[i];
    const PayloadRef payload = packet.payload ? packet.payload : load({&packet.first_block, 1}).front();
    require(payload != nullptr, "an unfinished store fails when a block has changed");
    packets.push_back(
        {packet.sender, manifest_->hashes(packet.first_block, packet.vector.size()), packet.vector, payload});
  }
  Rng secret = Rng::from_entropy();
  const std::vector<Verdict> found = check_packets(backend_, hash_key, packets, verify_, secret);
  for (std::size_t n = 0; n < found.size(); ++n) verdicts[positions[n]] = found[n];
  return std::ranges::count(found, Verdict::kBad) == 0;
}

std::vector<swarm::Checked> PacketWork::keep(const swarm::Check& batch, std::span<const Verdict> verdicts) {
  const auto is_kept = [&](std::size_t i) {
    return verdicts[i] == Verdict::kGood && batch.packets[i].is_coded;
  };
  Payloads kept;
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    if (is_kept(i)) kept.push_back(batch.packets[i].payload);
  }
  kept = backend_.set_apart(kept);
  auto next = kept.begin();
  std::vector<swarm::Checked> results(verdicts.size());
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    const swarm::Check::Packet& packet = batch.packets[i];
    results[i] = {packet.id, verdicts[i]};
    if (!is_kept(i)) continue;
    PayloadRef payload = std::move(*next++);
    results[i].kept =
        packet.is_deposit && deposits_
            ? deposits_->keep(geometry_.generation_of(packet.first_block), packet.vector, payload->bytes())
            : coded_packets_.keep(std::move(payload));
  }
  return results;
}

// One at a time: a second must not return while the first still syncs what both were asked for.
void PacketWork::sync() {
  const std::scoped_lock lock(syncing_);
  if (!deposits_) {
    storage().checkpoint();
    return;
  }
  const std::vector<std::uint64_t> spent = deposits_->take_spent();
  deposits_->sync();
  storage().checkpoint();
  deposits_->reuse(spent);
}

std::vector<bool> PacketWork::decode(std::span<const swarm::Decode> generations) {
  std::vector<DecodeJob> jobs;
  for (const auto& [ingredients, vectors] : generations) {
    BlockMask changed;
    DecodeJob& job =
        jobs.emplace_back(DecodeJob{geometry_.block_words, gather(ingredients, changed), vectors});
    require(changed.none(), "an unfinished store fails when a block has changed");
    for (std::size_t block = 0; block < vectors.columns(); ++block) {
      if (!ingredients.sources[block]) job.wanted.push_back(block);
    }
  }
  const std::vector<Payloads> decoded = backend_.decode(jobs);
  std::vector<bool> stored;
  stored.reserve(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    stored.push_back(store_decoded(generations[i].ingredients.generation, jobs[i].wanted, decoded[i]));
  }
  return stored;
}

bool PacketWork::store_decoded(Generation generation, std::span<const std::size_t> wanted,
                               const Payloads& blocks) {
  if (std::ranges::find(blocks, nullptr) != blocks.end()) return false;
  const std::vector<Digest> digests = backend_.digest(kBlockDigestParams, blocks);
  std::vector<storage::Block> good(wanted.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    good[i] = {geometry_.block(generation, wanted[i]), blocks[i]};
    if (digests[i] != manifest_->digest(good[i].index)) return false;
  }
  store_->save(std::move(good));
  if (deposits_) deposits_->on_decoded(generation);
  return true;
}

}  // namespace freshet::dataplane
