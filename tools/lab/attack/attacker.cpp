#include "tools/lab/attack/attacker.hpp"

#include <set>
#include <utility>

#include "daemon/base/overloaded.hpp"
#include "tools/lab/attack/tapped_connection.hpp"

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

// What an attacker's connections share.
struct Attacker {
  AttackPlan plan;
  std::function<Instant()> clock;
  Rng rng;
  Collusion collusion;
  OnLie on_lie;
  Instant starts = clock() + plan.start;

  bool wants_to_lie() { return plan.poses_as_seed() || (clock() >= starts && rng.chance(plan.lie_share)); }
};

class AttackingConnection final : public TappedConnection {
 public:
  AttackingConnection(net::ConnectionRef inner, std::shared_ptr<const TapContext> context,
                      std::shared_ptr<Attacker> attacker)
      : TappedConnection(std::move(inner), std::move(context)),
        attacker_(std::move(attacker)),
        attack_(attacker_->plan.attack) {}

 private:
  void amend_outgoing(protocol::Control& message) override {
    const Collusion& collusion = attacker_->collusion;
    if (attacker_->clock() >= attacker_->starts) collusion.amend(message, is_to_seed_);
    auto* part = std::get_if<protocol::Part>(&message);
    if (part != nullptr && attack_ == Attack::kFalseManifest && attacker_->wants_to_lie()) {
      part->body.push_back(0);
      attacker_->on_lie(peer());
    }
    auto* update = std::get_if<protocol::Update>(&message);
    if (update == nullptr) return;
    // Blocks that two colluders show the seed are not offered a second time.
    if (is_starved() && !(is_to_seed_ && collusion.uses(Tactic::kVouch))) {
      update->offers.clear();
      update->holdings.clear();
      update->whole_runs.clear();
    }
    for (protocol::Offer& offer : update->offers) {
      if (attack_ != Attack::kFalseVector || !attacker_->wants_to_lie()) continue;
      std::visit([&](auto& vector) { falsify(offer.generation, vector); }, offer.vector);
      false_offers_.insert(offer.id);
    }
  }

  void amend_incoming(protocol::Control& message) override {
    auto* list = std::get_if<protocol::PeerList>(&message);
    if (list != nullptr && attacker_->collusion.keeps_to_target) list->clear();
    auto* update = std::get_if<protocol::Update>(&message);
    if (update == nullptr) return;
    if (update->state) is_to_seed_ = update->state->is_origin;
    if (attack_ == Attack::kFalseVector) falsify_requests(*update);
  }

  // Its own engine is asked for another packet than the neighbour meant.
  void falsify_requests(protocol::Update& update) {
    for (protocol::Request& request : update.requests) {
      const Overloaded is_false{[&](OfferId offer) { return false_offers_.erase(offer) == 1; },
                                [&](auto& vector) {
                                  const bool lies = attacker_->wants_to_lie();
                                  if (lies) falsify(request.generation, vector);
                                  return lies;
                                }};
      if (std::visit(is_false, request.packet)) false_requests_.insert(request.id);
    }
  }

  PayloadRef amend_payload(const Packet& packet, PayloadRef payload) override {
    ++packets_;
    if (!lies_with(packet, payload)) return earlier_ = payload;
    attacker_->on_lie(peer());
    if (attack_ == Attack::kPromise) return nullptr;
    if (attack_ == Attack::kFalseVector) return payload;
    return splits_error(packet) ? shift(payload, attacker_->collusion.adds_error()) : spoil(payload);
  }

  // These three kinds make a small error in a true packet, which an ally's can cancel.
  [[nodiscard]] bool splits_error(const Packet& packet) const {
    return attacker_->collusion.uses(Tactic::kSplit) && packet.is_coded() &&
           (attack_ == Attack::kCancel || attack_ == Attack::kBitFlip || attack_ == Attack::kSleeper);
  }

  [[nodiscard]] PayloadRef shift(const PayloadRef& payload, bool adds) const {
    Bytes bytes(payload->bytes().begin(), payload->bytes().end());
    const WordView words(payload->bytes(), geometry().block_words);
    const Scalar one = Scalar::from_u64(1);
    store_word(adds ? words[0] + one : words[0] - one, bytes.data(), words.stride());
    return copy_to_payload(bytes);
  }

  bool is_starved() {
    if (attack_ != Attack::kLeech || attacker_->clock() < attacker_->starts) return false;
    if (!is_starved_) is_starved_ = attacker_->wants_to_lie();
    return *is_starved_;
  }

  void falsify(Generation generation, protocol::SourceBlock& block) const {
    block.within = static_cast<std::uint32_t>((block.within + 1) % geometry().blocks_in(generation));
  }
  static void falsify(Generation /*generation*/, VectorSeed& seed) { seed[0] ^= 1; }
  static void falsify(Generation /*generation*/, Coefficients& vector) {
    vector[0] = vector[0] + Scalar::from_u64(1);
  }

  bool lies_with(const Packet& packet, const PayloadRef& payload) {
    switch (attack_) {
      case Attack::kLeech:
      case Attack::kFalseManifest:
      case Attack::kFlood:
        return false;
      case Attack::kFalseVector:
        return false_requests_.erase(packet.request) == 1;
      case Attack::kSleeper:
        return packets_ > kSleeperHonestPackets && attacker_->wants_to_lie() &&
               !std::exchange(has_lied_, true);
      case Attack::kReplay:
        return earlier_ && earlier_->size() == payload->size() && attacker_->wants_to_lie();
      case Attack::kCancel:
        return packet.is_coded() && (owes_opposite_error_ || attacker_->wants_to_lie());
      case Attack::kOverflow:
        return packet.is_coded() && attacker_->wants_to_lie();
      default:
        return attacker_->wants_to_lie();
    }
  }

  PayloadRef spoil(const PayloadRef& payload) {
    Bytes bytes(payload->bytes().begin(), payload->bytes().end());
    const WordView words(payload->bytes(), geometry().block_words);
    switch (attack_) {
      case Attack::kRandom:
      case Attack::kSybil:
        for (std::size_t at = 0; at < bytes.size(); at += words.stride())
          attacker_->rng.fill(MutableBytes(bytes).subspan(at, kSourceWordBytes));
        for (std::size_t top = kSourceWordBytes; words.stride() == kCodedWordBytes && top < bytes.size();
             top += kCodedWordBytes)
          bytes[top] = 0;
        break;
      case Attack::kCancel:
        owes_opposite_error_ = !owes_opposite_error_;
        return shift(payload, owes_opposite_error_);
      case Attack::kOverflow:
        store_word(plus_modulus(words[0]), bytes.data(), words.stride());
        break;
      case Attack::kReplay:
        return earlier_;
      default:
        bytes[attacker_->rng.below(words.size()) * words.stride() + attacker_->rng.below(kSourceWordBytes)] ^=
            static_cast<std::uint8_t>(1U << attacker_->rng.below(8));
    }
    return copy_to_payload(bytes);
  }

  std::shared_ptr<Attacker> attacker_;
  Attack attack_;
  std::size_t packets_ = 0;
  std::set<OfferId> false_offers_;
  std::set<RequestId> false_requests_;
  std::optional<bool> is_starved_;
  bool is_to_seed_ = false;
  bool has_lied_ = false;
  bool owes_opposite_error_ = false;
  PayloadRef earlier_;
};

}  // namespace

void make_attacker(session::ShareSettings& settings, const AttackPlan& plan, std::function<Instant()> clock,
                   const Rng& rng, const Collusion& collusion, OnLie on_lie) {
  settings.seeks_peers_when_whole = true;
  // Only a combination has room for these errors.
  if (plan.attack == Attack::kCancel || plan.attack == Attack::kOverflow)
    settings.engine.coding = swarm::Coding::kDense;
  if (!plan.fetches_data()) settings.open_store = nullptr;
  if (plan.poses_as_seed()) {
    settings.engine.holds_everything = true;
    settings.open_store = [](const manifest::Manifest& manifest, Backend& /*backend*/,
                             const std::stop_token& /*stop*/) {
      return session::OpenedStore{std::make_unique<BlankBlocks>(manifest.geometry().block_bytes())};
    };
  }
  settings.wrap_connection =
      [attacker =
           std::make_shared<Attacker>(Attacker{plan, std::move(clock), rng, collusion, std::move(on_lie)}),
       context = watch_store(settings)](net::ConnectionRef inner) -> net::ConnectionRef {
    // One that has true packets shares them with its allies.
    if (attacker->plan.fetches_data() && attacker->collusion.is_ally(inner->info().name.node)) return inner;
    return std::make_shared<AttackingConnection>(std::move(inner), context, attacker);
  };
}

}  // namespace freshet::lab
