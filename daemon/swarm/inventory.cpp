#include "daemon/swarm/inventory.hpp"

#include <utility>

namespace freshet::swarm {
namespace {

bool insert(ClaimedSpan& span, BlockMask& sources, const PacketVector& vector, bool is_drawn = false) {
  const auto* source = std::get_if<SourceBlock>(&vector);
  if (source == nullptr)
    return is_drawn ? span.insert_drawn(std::get<Coefficients>(vector))
                    : span.insert(std::get<Coefficients>(vector));
  sources.set(source->within);
  return span.insert_unit(source->within);
}

}  // namespace

Inventory::Inventory(const manifest::Manifest& manifest, const Config& config)
    : manifest_(manifest),
      geometry_(manifest.geometry()),
      holds_everything_(config.holds_everything),
      is_selective_(config.is_selective),
      whole_(geometry_.generations()) {}

std::vector<Generation> Inventory::extend(std::uint32_t generations, const manifest::BlockSet& found) {
  std::vector<Generation> stocked;
  for (; ready_ < generations; ++ready_) {
    const Generation generation{ready_};
    const std::size_t blocks = geometry_.blocks_in(generation);
    const BlockMask on_disk = found.in(geometry_, generation);
    const BlockMask skipped = is_selective_ ? skip_unchosen(generation) : BlockMask{};
    const BlockMask held =
        holds_everything_ ? first_blocks(blocks) : manifest_.zero_blocks(generation) | on_disk | skipped;
    blocks_claimed_ += held.count();
    blocks_held_ += held.count();
    if (on_disk.any()) stocked.push_back(generation);
    if (held.count() == blocks) {
      whole_.insert(generation);
    } else if (on_disk.any() || withdrawn_.contains(generation)) {
      // Decoding would need the blocks that cannot be read.
      begin(generation, held).sources_only = withdrawn_.contains(generation);
    }
  }
  return stocked;
}

BlockMask Inventory::skip_unchosen(Generation generation) {
  const std::shared_ptr<const manifest::Selection> selection = manifest_.selection();
  const BlockMask skipped = selection->skipped.in(geometry_, generation);
  const BlockMask unreadable =
      (skipped | selection->mixed.in(geometry_, generation)) & ~manifest_.zero_blocks(generation);
  if (unreadable.any()) withdraw(generation, unreadable);
  blocks_skipped_ += skipped.count();
  return skipped;
}

std::vector<Generation> Inventory::unfinished() const {
  std::vector<Generation> generations;
  generations.reserve(partial_.size());
  for (const auto& [generation, partial] : partial_) generations.push_back(generation);
  return generations;
}

std::vector<std::uint64_t> Inventory::ranks(std::uint32_t stretch) const {
  std::vector<std::uint64_t> sums(ceil_div(geometry_.generations(), stretch));
  for (std::optional<Generation> whole = whole_.first(); whole; whole = whole_.after(*whole))
    sums[raw(*whole) / stretch] += geometry_.blocks_in(*whole);
  for (const auto& [generation, partial] : partial_)
    sums[raw(generation) / stretch] += partial.stored.count() + partial.coded.size();
  return sums;
}

Stock Inventory::stock(Generation generation) const {
  const auto found = partial_.find(generation);
  if (found == partial_.end() && !whole_.contains(generation)) return {};
  const auto withdrawn = withdrawn_.find(generation);
  BlockMask usable = first_blocks(geometry_.blocks_in(generation)) & ~manifest_.zero_blocks(generation);
  if (withdrawn != withdrawn_.end()) usable &= ~withdrawn->second;
  if (found == partial_.end()) return {withdrawn == withdrawn_.end(), usable, usable, {}};
  return {false, found->second.stored & usable, found->second.confirmed & usable, found->second.coded};
}

std::optional<Holding> Inventory::describe(Generation generation) const {
  const Stock held = stock(generation);
  if (held.whole) return std::nullopt;
  const BlockMask sources = held.sendable | manifest_.zero_blocks(generation);
  return Holding{generation, static_cast<std::uint32_t>(sources.count() + held.coded.size()), sources,
                 lack(generation).sources_only};
}

Inventory::Lack Inventory::lack(Generation generation) const {
  if (whole_.contains(generation)) return {};
  const std::size_t blocks = geometry_.blocks_in(generation);
  const auto found = partial_.find(generation);
  if (found == partial_.end()) {
    const BlockMask sources = first_blocks(blocks) & ~manifest_.zero_blocks(generation);
    return {sources.count(), sources};
  }
  const Partial& partial = found->second;
  return {blocks - partial.claimed.rank(), first_blocks(blocks) & ~partial.spanned_sources,
          partial.sources_only};
}

Inventory::Partial& Inventory::open(Generation generation) {
  if (const auto found = partial_.find(generation); found != partial_.end()) return found->second;
  return begin(generation, manifest_.zero_blocks(generation));
}

Inventory::Partial& Inventory::begin(Generation generation, const BlockMask& held) {
  Partial partial{ClaimedSpan(geometry_.blocks_in(generation)), held, held, held};
  for_each_block(held, [&](std::size_t block) { partial.claimed.insert_unit(block); });
  return partial_.emplace(generation, std::move(partial)).first->second;
}

bool Inventory::is_contested(Generation generation) const {
  const auto found = partial_.find(generation);
  return found != partial_.end() && found->second.contested;
}

bool Inventory::would_add(Generation generation, const PacketVector& vector) {
  Partial& partial = partial_.at(generation);
  const auto* source = std::get_if<SourceBlock>(&vector);
  if (source == nullptr)
    return !partial.sources_only && !partial.claimed.exact().contains(std::get<Coefficients>(vector));
  partial.spanned_sources[source->within] = partial.claimed.exact().contains_unit(source->within);
  return !partial.spanned_sources[source->within];
}

bool Inventory::claim(Generation generation, PacketId packet, PacketVector vector, bool is_drawn) {
  if (whole_.contains(generation)) return false;
  Partial& partial = open(generation);
  if (partial.sources_only && !std::holds_alternative<SourceBlock>(vector)) return false;
  if (partial.claimed.is_full() || !insert(partial.claimed, partial.spanned_sources, vector, is_drawn))
    return false;
  if (partial.reopened && !partial.first_retaken) partial.first_retaken = packet;
  partial.expected.emplace(packet, std::move(vector));
  ++blocks_claimed_;
  return true;
}

// A span cannot forget one vector, so it is built again from the others.
void Inventory::recompute_claims(Partial& partial) {
  blocks_claimed_ -= partial.claimed.rank();
  partial.claimed = ClaimedSpan(partial.claimed.dimension());
  partial.spanned_sources = partial.stored;
  for_each_block(partial.stored, [&](std::size_t block) { partial.claimed.insert_unit(block); });
  for (const CodedPacket& packet : partial.coded) partial.claimed.insert(packet.vector);
  for (const auto& [id, vector] : partial.expected) insert(partial.claimed, partial.spanned_sources, vector);
  blocks_claimed_ += partial.claimed.rank();
}

void Inventory::release(Generation generation, PacketId packet) {
  Partial& partial = partial_.at(generation);
  partial.expected.erase(packet);
  partial.reopened = true;
  partial.contested |= partial.first_retaken && packet >= *partial.first_retaken;
  released_.insert(generation);
}

std::set<Generation> Inventory::reopen_released() {
  for (const Generation generation : released_) recompute_claims(partial_.at(generation));
  return std::exchange(released_, {});
}

void Inventory::hold_source(Generation generation, PacketId packet) {
  Partial& partial = partial_.at(generation);
  partial.stored.set(std::get<SourceBlock>(partial.expected.at(packet)).within);
  partial.expected.erase(packet);
  ++blocks_held_;
}

void Inventory::hold_coded(Generation generation, PacketId packet, CheckedRef payload) {
  Partial& partial = partial_.at(generation);
  partial.coded.push_back(
      {std::move(std::get<Coefficients>(partial.expected.at(packet))), std::move(payload)});
  partial.expected.erase(packet);
  ++blocks_held_;
}

void Inventory::confirm_source(Generation generation, std::size_t block) {
  Partial& partial = partial_.at(generation);
  partial.confirmed.set(block);
  if (partial.confirmed.count() == partial.claimed.dimension()) make_whole(generation);
}

std::optional<Decode> Inventory::start_decode(Generation generation) {
  const auto found = partial_.find(generation);
  if (found == partial_.end()) return std::nullopt;
  Partial& partial = found->second;
  const std::size_t blocks = partial.claimed.dimension();
  if (partial.decoding || partial.confirmed.count() + partial.coded.size() < blocks) return std::nullopt;
  partial.decoding = true;
  Decode job{{generation, partial.confirmed}};
  job.vectors.reserve(blocks * blocks);
  job.ingredients.coded.reserve(partial.coded.size());
  for_each_block(partial.confirmed,
                 [&](std::size_t block) { job.vectors.append_row(unit_vector(blocks, block)); });
  for (const CodedPacket& packet : partial.coded) {
    job.ingredients.coded.push_back(packet.payload);
    job.vectors.append_row(packet.vector);
  }
  return job;
}

void Inventory::finish_decode(Generation generation, bool digests_matched) {
  if (digests_matched) {
    make_whole(generation);
    return;
  }
  Partial& partial = partial_.at(generation);
  blocks_held_ -= partial.coded.size();
  partial.coded.clear();
  partial.decoding = false;
  partial.sources_only = true;
  released_.insert(generation);
}

void Inventory::make_whole(Generation generation) {
  partial_.erase(generation);
  released_.erase(generation);
  whole_.insert(generation);
}

}  // namespace freshet::swarm
