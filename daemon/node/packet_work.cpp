#include "daemon/node/packet_work.hpp"

#include "core/digest/parsha256.hpp"
#include "daemon/swarm/inventory.hpp"

namespace freshet::node {

PacketWork::PacketWork(std::shared_ptr<const share::Manifest> manifest,
                       std::unique_ptr<store::BlockStore> store, Backend& backend, VerifyMode verify,
                       std::size_t shelf_bytes)
    : manifest_(std::move(manifest)),
      geometry_(manifest_->geometry()),
      store_(std::move(store)),
      backend_(backend),
      verify_(verify),
      key_(store_->holds_everything() ? nullptr : manifest_->hash_key()),
      shelf_(backend, geometry_.coded_bytes(), shelf_bytes, store_->scratch_folder()) {}

void PacketWork::warm_up() {
  if (key_) backend_.hash(*key_, Payloads{copy_to_payload(Bytes(geometry_.block_bytes()))});
}

Payloads PacketWork::gather(const swarm::Ingredients& ingredients, BlockMask& changed) {
  std::vector<BlockIndex> blocks;
  swarm::for_each_block(ingredients.sources, [&](std::size_t block) {
    blocks.push_back(geometry_.block(ingredients.generation, block));
  });
  Payloads payloads = store_->load(blocks);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (!payloads[i]) changed.set(raw(blocks[i]) % geometry_.generation_blocks);
  }
  for (const swarm::CheckedRef& packet : ingredients.coded) payloads.push_back(packet->load());
  return payloads;
}

std::vector<PacketWork::Made> PacketWork::make(std::span<const swarm::Recipe> recipes) {
  std::vector<Made> made(recipes.size());
  std::vector<MixJob> jobs;
  std::vector<std::vector<std::size_t>> recipes_of_job;
  std::size_t gathered_bytes = 0;
  const auto run_jobs = [&] {
    const std::vector<Payloads> mixed = backend_.mix(jobs);
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      for (std::size_t row = 0; row < mixed[job].size(); ++row)
        made[recipes_of_job[job][row]].payload = mixed[job][row];
    }
    jobs.clear();
    recipes_of_job.clear();
    gathered_bytes = 0;
  };

  // Inputs that had to be read from disk are held until their job has run.
  constexpr std::size_t kMaxGatheredBytes = std::size_t{6} << 20;
  std::vector<bool> planned(recipes.size());
  for (std::size_t first = 0; first < recipes.size(); ++first) {
    if (planned[first]) continue;
    MixJob job{geometry_.block_words, gather(recipes[first].ingredients, made[first].changed)};
    if (made[first].changed.any()) continue;
    if (recipes[first].weights.empty()) {
      made[first].payload = job.inputs.front();
      continue;
    }
    std::vector<std::size_t>& rows = recipes_of_job.emplace_back();
    for (std::size_t i = first; i < recipes.size(); ++i) {
      if (recipes[i].weights.empty() || recipes[i].ingredients != recipes[first].ingredients) continue;
      job.weights.append_row(recipes[i].weights);
      rows.push_back(i);
      planned[i] = true;
    }
    gathered_bytes += job.inputs.size() * geometry_.coded_bytes();
    jobs.push_back(std::move(job));
    if (gathered_bytes >= kMaxGatheredBytes) run_jobs();
  }
  if (!jobs.empty()) run_jobs();
  return made;
}

std::vector<bool> PacketWork::admit(std::span<const swarm::Admit> blocks) {
  Payloads payloads;
  for (const swarm::Admit& block : blocks) payloads.push_back(block.payload);
  const std::vector<Digest> digests = backend_.digest(kBlockDigestParams, payloads);
  std::vector<bool> matched;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    matched.push_back(digests[i] == manifest_->digest(blocks[i].block));
    if (matched.back()) store_->save(blocks[i].block, blocks[i].payload);
  }
  return matched;
}

std::vector<swarm::Checked> PacketWork::check(const swarm::Check& batch) {
  std::vector<UncheckedPacket> packets;
  packets.reserve(batch.packets.size());
  for (const swarm::Check::Packet& packet : batch.packets) {
    packets.push_back({packet.sender, manifest_->hashes(packet.first_block, packet.vector.size()),
                       packet.vector, packet.payload});
  }
  Rng secret = Rng::from_entropy();
  const std::vector<Verdict> verdicts = check_packets(backend_, *key_, packets, verify_, secret);
  std::vector<swarm::Checked> results;
  results.reserve(verdicts.size());
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    const swarm::Check::Packet& packet = batch.packets[i];
    const bool keep = verdicts[i] == Verdict::kGood && packet.is_coded;
    results.push_back({packet.id, verdicts[i], keep ? shelf_.keep(packet.payload) : nullptr});
  }
  return results;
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
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (digests[i] != manifest_->digest(geometry_.block(generation, wanted[i]))) return false;
  }
  for (std::size_t i = 0; i < wanted.size(); ++i)
    store_->save(geometry_.block(generation, wanted[i]), blocks[i]);
  return true;
}

}  // namespace freshet::node
