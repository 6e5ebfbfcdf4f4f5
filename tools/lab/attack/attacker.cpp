#include "tools/lab/attack/attacker.hpp"

#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "daemon/base/overloaded.hpp"

namespace freshet::lab {
namespace {

constexpr std::size_t kSleeperHonestPackets = 24;  // To each neighbour; far more than it takes to be trusted.

// What a peer that only poses as a seed mixes from. Its payloads are replaced on their way out.
class BlankBlocks final : public storage::BlockStore {
 public:
  explicit BlankBlocks(std::size_t block_bytes) : blank_(copy_to_payload(Bytes(block_bytes))) {}

  [[nodiscard]] Path scratch_folder() const override { return {}; }
  Payloads load(std::span<const BlockIndex> blocks, storage::Use /*use*/) override {
    return {blocks.size(), blank_};
  }
  void save(std::vector<storage::Block> /*blocks*/) override { require(false, "a seed takes nothing"); }
  [[nodiscard]] storage::Storage& storage() override { return storage_; }

 private:
  storage::Storage storage_;
  PayloadRef blank_;
};

// As integers, so that the sum may be q or more. Below 2q, it fits.
Scalar plus_modulus(const Scalar& word) {
  Scalar sum{};
  std::uint8_t carry = 0;
  for (std::size_t i = 0; i < 4; ++i) sum.limb[i] = add_carry(word.limb[i], Scalar::modulus().limb[i], carry);
  return sum;
}

class Attacker final : public peers::PeerHooks {
 public:
  Attacker(const AttackPlan& plan, Instant now, const Rng& rng, OnLie on_lie)
      : plan_(plan), starts_(now + plan.start), on_lie_(std::move(on_lie)), rng_(rng) {}

  void on_header(const manifest::Manifest& manifest) override { geometry_ = manifest.geometry(); }
  [[nodiscard]] bool seeks_peers_when_whole() const override { return true; }

  void amend(Instant now, PeerId peer, protocol::Control& message) override {
    const std::scoped_lock lock(mutex_);
    if (auto* update = std::get_if<protocol::Update>(&message))
      amend_offers(now, victims_[peer], update->offers);
    auto* part = std::get_if<protocol::Part>(&message);
    if (part != nullptr && plan_.attack == Attack::kFalseManifest && wants_to_lie(now)) {
      part->body.push_back(0);
      on_lie_(peer);
    }
  }

  bool withholds(Instant now, const swarm::Transmit& packet) override {
    const std::scoped_lock lock(mutex_);
    Victim& victim = victims_[packet.peer];
    ++victim.packets;
    if (!lies_with(now, victim, packet)) return false;
    on_lie_(packet.peer);
    if (plan_.attack == Attack::kPromise) return true;
    if (plan_.attack != Attack::kFalseVector) victim.to_spoil.insert(packet.offer);
    return false;
  }

  PayloadRef amend(const swarm::Transmit& packet, PayloadRef payload) override {
    const std::scoped_lock lock(mutex_);
    Victim& victim = victims_[packet.peer];
    if (victim.to_spoil.erase(packet.offer) == 1) return spoil(victim, payload);
    if (plan_.attack == Attack::kReplay) victim.earlier = payload;
    return payload;
  }

 private:
  struct Victim {
    std::size_t packets = 0;
    std::set<OfferId> misdescribed;
    std::set<OfferId> to_spoil;
    std::optional<bool> is_starved;
    bool has_been_lied_to = false;
    bool owes_opposite_error = false;
    PayloadRef earlier;
  };

  bool wants_to_lie(Instant now) {
    return plan_.poses_as_seed() || (now >= starts_ && rng_.chance(plan_.lie_share));
  }

  void amend_offers(Instant now, Victim& victim, std::vector<protocol::Offer>& offers) {
    if (plan_.attack == Attack::kLeech && now >= starts_) {
      if (!victim.is_starved) victim.is_starved = wants_to_lie(now);
      if (*victim.is_starved) offers.clear();
    }
    for (protocol::Offer& offer : offers) {
      if (plan_.attack != Attack::kFalseVector || !wants_to_lie(now)) continue;
      const std::size_t blocks = geometry_.blocks_in(offer.generation);
      std::visit(Overloaded{[&](protocol::SourceBlock& block) {
                              block.within = static_cast<std::uint32_t>((block.within + 1) % blocks);
                            },
                            [](VectorSeed& seed) { seed[0] ^= 1; },
                            [](Coefficients& vector) { vector[0] = vector[0] + Scalar::from_u64(1); }},
                 offer.vector);
      victim.misdescribed.insert(offer.id);
    }
  }

  bool lies_with(Instant now, Victim& victim, const swarm::Transmit& packet) {
    switch (plan_.attack) {
      case Attack::kLeech:
      case Attack::kFalseManifest:
        return false;
      case Attack::kFalseVector:
        return victim.misdescribed.erase(packet.offer) == 1;
      case Attack::kSleeper:
        return victim.packets > kSleeperHonestPackets && wants_to_lie(now) &&
               !std::exchange(victim.has_been_lied_to, true);
      case Attack::kReplay:
        return victim.earlier && victim.earlier->size() == geometry_.packet_bytes(packet.plan.is_coded()) &&
               wants_to_lie(now);
      case Attack::kCancel:
        return packet.plan.is_coded() && (victim.owes_opposite_error || wants_to_lie(now));
      case Attack::kOverflow:
        return packet.plan.is_coded() && wants_to_lie(now);
      default:
        return wants_to_lie(now);
    }
  }

  PayloadRef spoil(Victim& victim, const PayloadRef& payload) {
    Bytes bytes(payload->bytes().begin(), payload->bytes().end());
    const WordView words(payload->bytes(), geometry_.block_words);
    const auto set_first_word = [&](const Scalar& value) { store_word(value, bytes.data(), words.stride()); };
    switch (plan_.attack) {
      case Attack::kRandom:
      case Attack::kSybil:
        for (std::size_t at = 0; at < bytes.size(); at += words.stride())
          rng_.fill(MutableBytes(bytes).subspan(at, kSourceWordBytes));
        for (std::size_t top = kSourceWordBytes; words.stride() == kCodedWordBytes && top < bytes.size();
             top += kCodedWordBytes)
          bytes[top] = 0;
        break;
      case Attack::kCancel:
        victim.owes_opposite_error = !victim.owes_opposite_error;
        set_first_word(victim.owes_opposite_error ? words[0] + Scalar::from_u64(1)
                                                  : words[0] - Scalar::from_u64(1));
        break;
      case Attack::kOverflow:
        set_first_word(plus_modulus(words[0]));
        break;
      case Attack::kReplay:
        return victim.earlier->size() == payload->size() ? victim.earlier : payload;
      default:
        bytes[rng_.below(words.size()) * words.stride() + rng_.below(kSourceWordBytes)] ^=
            static_cast<std::uint8_t>(1U << rng_.below(8));
    }
    return copy_to_payload(bytes);
  }

  AttackPlan plan_;
  Instant starts_;
  OnLie on_lie_;
  manifest::Geometry geometry_;
  std::mutex mutex_;
  Rng rng_;
  std::map<PeerId, Victim> victims_;
};

}  // namespace

void make_attacker(session::ShareSettings& settings, const AttackPlan& plan, Instant now, const Rng& rng,
                   OnLie on_lie) {
  settings.hooks = std::make_shared<Attacker>(plan, now, rng, std::move(on_lie));
  // Only a combination has room for these errors.
  if (plan.attack == Attack::kCancel || plan.attack == Attack::kOverflow)
    settings.engine.coding = swarm::Coding::kDense;
  if (plan.fetches_data()) return;
  settings.open_store = nullptr;
  if (!plan.poses_as_seed()) return;
  settings.engine.holds_everything = true;
  settings.open_store = [](const manifest::Manifest& manifest, Backend& /*backend*/,
                           const std::stop_token& /*stop*/) {
    return session::OpenedStore{std::make_unique<BlankBlocks>(manifest.geometry().block_bytes())};
  };
}

}  // namespace freshet::lab
