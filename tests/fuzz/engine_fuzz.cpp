// A real engine among neighbours that say anything, with its own work finishing in any order. Afterwards
// they leave, and a fetcher must be able to finish from an honest seed.
#include <utility>

#include "daemon/base/overloaded.hpp"
#include "daemon/swarm/engine.hpp"
#include "tests/daemon/protocol/examples.hpp"
#include "tests/fuzz/example_manifest.hpp"
#include "tests/fuzz/input.hpp"
#include "tests/fuzz/target.hpp"

namespace freshet::fuzz {
namespace {

using namespace std::chrono_literals;
using namespace swarm;

// Two generations of four blocks, and one of two.
constexpr manifest::Geometry kGeometry{1, 4, 10 * kSourceWordBytes};
constexpr std::size_t kNeighbours = 3;
constexpr int kMaxSteps = 300;
constexpr int kMaxRoundsToFinish = 60;

// The bits of an input's first byte.
enum Setting : std::uint8_t { kIsSeed = 1, kIsDense = 2, kHasZones = 4, kIsToLeave = 8, kSettings = 16 };

enum class Step : std::uint8_t {
  kOffer,
  kWork,
  kDeliver,
  kAnswer,
  kAnnounce,
  kWait,
  kReject,
  kRequest,
  kGrow,
  kLeave,
  kMessage,
  kCount
};

const manifest::Manifest& manifest() {
  static const auto whole =
      manifest::Manifest::whole(example_manifest(ristretto255(), manifest::Generators::kPublic, kGeometry));
  return *whole;
}

// The engine never looks into a payload, so two stand for all.
const PayloadRef& payload(bool is_true) {
  static const std::array payloads{copy_to_payload(Bytes{0}), copy_to_payload(Bytes{1})};
  return payloads[is_true ? 1 : 0];
}

struct KeptPayload final : CheckedPayload {
  [[nodiscard]] PayloadRef load() const override { return payload(true); }
};

template <class Item>
Item take_at(std::vector<Item>& items, std::size_t position) {
  const auto place = items.begin() + static_cast<std::ptrdiff_t>(position % items.size());
  Item item = std::move(*place);
  items.erase(place);
  return item;
}

struct Neighbour {
  PeerId id{};
  NodeId node;
  std::uint32_t offers_made = 0;
  std::uint32_t requests_made = 0;
  std::map<OfferId, bool> is_coded;
  std::vector<Request> owed;      // The engine's requests,
  std::vector<Offer> unanswered;  // and its offers.
  std::set<RequestId> asked;
};

class Scene {
 public:
  explicit Scene(std::uint8_t settings)
      : is_seed_((settings & kIsSeed) != 0),
        has_zones_((settings & kHasZones) != 0),
        engine_(manifest(),
                {.coding = (settings & kIsDense) != 0 ? Coding::kDense : Coding::kAdaptive,
                 .holds_everything = is_seed_,
                 .losses_to_survive =
                     is_seed_ && (settings & kIsToLeave) != 0 ? std::optional<std::size_t>(1) : std::nullopt},
                Rng(1)) {
    engine_.on_ready(is_seed_ ? kGeometry.generations() : 1);
    engine_.set_zone_role(protocol::ZoneRole::kGateway);
    for (Neighbour& neighbour : neighbours_) replace(neighbour);
  }

  // One byte names the step and the neighbour, and its top bit puts off the poll.
  void play(Input& input) {
    const std::uint8_t code = input.byte();
    Neighbour& neighbour = neighbours_[code / 16 % 8 % kNeighbours];
    take_step(static_cast<Step>(code % 16 % raw(Step::kCount)), neighbour, input);
    if (code < 128) poll();
  }

  void finish_from_an_honest_seed() {
    for (Neighbour& neighbour : neighbours_) engine_.remove_peer(now_, neighbour.id);
    Neighbour& seed = neighbours_.front();
    replace(seed);
    engine_.on_ready(kGeometry.generations());
    send(seed, {.whole_runs = {{Generation{0}, kGeometry.generations()}}});
    for (int round = 0; round < kMaxRoundsToFinish && !(is_seed_ || finished_); ++round) {
      now_ += 1s;
      poll();
      while (!seed.owed.empty()) deliver(seed, take_at(seed.owed, 0), true);
      while (!work_.empty()) complete(take_at(work_, 0), false);
    }
    require(is_seed_ || finished_, "a fetcher finishes once an honest seed comes");
  }

 private:
  struct Opening {
    PeerId peer;
    RequestId request;
    bool is_true;
  };
  using Work = std::variant<Opening, Transmit, VerifyAndStore, Check, Decode, Sync>;

  void take_step(Step step, Neighbour& neighbour, Input& input) {
    switch (step) {
      case Step::kMessage:
        return send_bytes(neighbour, input.piece());
      case Step::kOffer:
        return offer_any(neighbour, input);
      case Step::kAnnounce:
        return send(neighbour, any_holding(input));
      case Step::kRequest:
        return send(neighbour, {.requests = {any_request(neighbour, input)}});
      case Step::kWait:
        now_ += 1ms * (1 << input.below(16));
        return;
      case Step::kGrow:
        return engine_.on_ready(std::min(engine_.inventory().ready() + 1, kGeometry.generations()));
      case Step::kLeave:
        return replace(neighbour);
      default:
        return settle_one(step, neighbour, input.byte());
    }
  }

  // The byte chooses among what is outstanding, and whether it goes well.
  void settle_one(Step step, Neighbour& neighbour, std::uint8_t choice) {
    const bool goes_well = choice < 208;
    if (step == Step::kAnswer && !neighbour.unanswered.empty()) {
      const Offer offer = take_at(neighbour.unanswered, choice);
      send(neighbour,
           goes_well
               ? Update{.requests = {{RequestId{neighbour.requests_made++}, offer.generation, offer.id}}}
               : Update{.declines = {offer.id}});
    } else if (step == Step::kReject && !neighbour.owed.empty()) {
      send(neighbour, {.rejects = {take_at(neighbour.owed, choice).id}});
    } else if (step == Step::kDeliver && !neighbour.owed.empty()) {
      deliver(neighbour, take_at(neighbour.owed, choice), goes_well);
    } else if (step == Step::kWork && !work_.empty()) {
      complete(take_at(work_, choice), !goes_well);
    }
  }

  // The other fields of an update are left to Step::kMessage, which needs no change when they do.
  static Update any_holding(Input& input) {
    const Generation generation{input.below(kGeometry.generations())};
    const std::size_t blocks = kGeometry.blocks_in(generation);
    const std::bitset<6> flags = input.byte();
    Update update{.state = PeerState{kGeometry.generations(), flags[0] && flags[1], flags[1], flags[2],
                                     flags[3], flags[4]}};
    if (flags[5]) {
      update.whole_runs = {{generation, 1}};
    } else {
      update.holdings = {{generation, input.below(blocks + 1), input.below(1U << blocks)}};
    }
    return update;
  }

  static Request any_request(Neighbour& from, Input& input) {
    Request request{RequestId{from.requests_made++}, Generation{input.below(kGeometry.generations())},
                    VectorSeed{}};
    if (input.flag()) request.packet = SourceBlock{input.below(kGeometry.generation_blocks)};
    return request;
  }

  void offer_any(Neighbour& from, Input& input) {
    const Generation generation{input.below(engine_.inventory().ready())};
    Coefficients vector(kGeometry.blocks_in(generation));
    const std::uint32_t form = input.below(3);
    if (form == 0) return offer(from, generation, SourceBlock{input.below(vector.size())});
    if (form == 1) return offer(from, generation, VectorSeed{input.byte()});
    for (Scalar& value : vector) value = Scalar::from_u64(input.below(4));
    offer(from, generation, vector);
  }

  void offer(Neighbour& from, Generation generation, OfferedVector vector) {
    send(from, {.offers = {{OfferId{from.offers_made++}, generation, std::move(vector)}}});
  }

  void send_bytes(Neighbour& from, ByteView bytes) {
    const auto message = unless_refused<InvalidData>([&] { return protocol::decode_control(bytes); });
    if (message && std::holds_alternative<Update>(*message)) send(from, std::get<Update>(*message));
  }

  void send(Neighbour& from, const Update& update) {
    for (const Offer& made : update.offers)
      from.is_coded[made.id] = !std::holds_alternative<SourceBlock>(made.vector);
    for (const Request& request : update.requests) from.asked.insert(request.id);
    try {
      engine_.on_update(now_, from.id, update);
    } catch (const InvalidData&) {
      replace(from);
    }
  }

  void deliver(Neighbour& from, const Request& request, bool is_true) {
    const auto* offer = std::get_if<OfferId>(&request.packet);
    const bool is_coded =
        offer != nullptr ? from.is_coded.at(*offer) : std::holds_alternative<VectorSeed>(request.packet);
    try {
      engine_.on_record_start(from.id, request.id, kGeometry.packet_bytes(is_coded));
      work_.emplace_back(Opening{from.id, request.id, is_true});
      if (!is_true) liars_.insert(from.node);
    } catch (const InvalidData&) {
      replace(from);
    }
  }

  // A new ID each time, as a banned node gets no further than its handshake.
  void replace(Neighbour& neighbour) {
    engine_.remove_peer(now_, neighbour.id);
    neighbour = {PeerId{++peers_numbered_}};
    store_le(neighbour.node.bytes.data(), peers_numbered_);
    engine_.add_peer(now_, neighbour.id, neighbour.node, ZoneId{has_zones_ ? peers_numbered_ % 2 : 0});
  }

  void complete(const Work& work, bool goes_wrong) {
    std::visit(
        Overloaded{
            [&](const Opening& record) {
              const bool is_stored = !goes_wrong && engine_.awaited_block(record.peer, record.request);
              engine_.on_payload(now_, record.peer, record.request, payload(record.is_true),
                                 is_stored ? std::optional(record.is_true) : std::nullopt);
            },
            [&](const Transmit& order) {
              const Ingredients& used = order.plan.ingredients;
              if (goes_wrong && is_seed_)
                return engine_.on_unreadable(now_, order.peer, order.request, used.generation, used.sources);
              engine_.on_transmitted(now_, order.peer, order.request);
            },
            [&](const VerifyAndStore& block) {
              engine_.on_stored(now_, block.packet, block.payload == payload(true));
            },
            [&](const Check& batch) { engine_.on_checked(now_, judge(batch)); },
            [&](Sync) { engine_.on_synced(now_); },
            [&](const Decode& job) { engine_.on_decoded(now_, job.ingredients.generation, !goes_wrong); }},
        work);
  }

  static std::vector<Checked> judge(const Check& batch) {
    std::set<std::uint64_t> caught;
    std::vector<Checked> results;
    for (const Check::Packet& packet : batch.packets) {
      if (caught.contains(packet.sender)) {
        results.push_back({packet.id, Verdict::kDropped});
      } else if (packet.payload == payload(true)) {
        results.push_back(
            {packet.id, Verdict::kGood, packet.is_coded ? std::make_shared<KeptPayload>() : nullptr});
      } else {
        caught.insert(packet.sender);
        results.push_back({packet.id, Verdict::kBad});
      }
    }
    return results;
  }

  void poll() {
    for (Action& action : engine_.poll(now_)) {
      std::visit(
          Overloaded{[&](Send& message) { receive(message); },
                     [&](Transmit& order) {
                       const Neighbour* to = find(order.peer);
                       require(to == nullptr || to->asked.contains(order.request),
                               "only what was asked for is sent");
                       work_.emplace_back(std::move(order));
                     },
                     [&](Ban& ban) { require(liars_.contains(ban.node), "only a polluter is banned"); },
                     [](Fault) { require(false, "a true manifest is never blamed"); },
                     [&](Finish) { require(!std::exchange(finished_, true), "a fetch finishes once"); },
                     [&](auto& job) { work_.emplace_back(std::move(job)); }},
          action);
    }
    require(engine_.deadline() > now_, "a polled engine has nothing left that is due");
  }

  void receive(const Send& message) {
    require(protocol::decode_control(protocol::encode_control(message.update)) ==
                protocol::Control(message.update),
            "the engine's updates survive the wire");
    Neighbour* to = find(message.peer);
    require(to != nullptr, "updates go to neighbours");
    std::ranges::copy(message.update.offers, std::back_inserter(to->unanswered));
    std::ranges::copy(message.update.requests, std::back_inserter(to->owed));
  }

  Neighbour* find(PeerId peer) {
    const auto found = std::ranges::find(neighbours_, peer, &Neighbour::id);
    return found == neighbours_.end() ? nullptr : &*found;
  }

  Instant now_ = Instant{} + 1h;
  bool is_seed_;
  bool has_zones_;
  Engine engine_;
  std::array<Neighbour, kNeighbours> neighbours_;
  std::vector<Work> work_;
  std::set<NodeId> liars_;
  std::uint64_t peers_numbered_ = 0;
  bool finished_ = false;
};

void fuzz_engine(ByteView bytes) {
  Input input(bytes);
  Scene scene(input.byte());
  for (int step = 0; step < kMaxSteps && !input.is_spent(); ++step) scene.play(input);
  scene.finish_from_an_honest_seed();
}

// Any bytes are a script, so random ones reach most of the engine. Messages need an example.
std::vector<Bytes> scripts() {
  const Bytes example = protocol::encode_control(test::example_messages().front());
  const Bytes opening =
      protocol::encode_control(Update{.state = PeerState{kGeometry.generations()}, .offers = {{}}});
  std::vector<Bytes> inputs{with_pieces({0, raw(Step::kMessage)}, {example})};
  Rng rng(1);
  for (std::uint8_t settings = 0; settings < kSettings; ++settings) {
    Bytes script = with_pieces({settings, raw(Step::kMessage)}, {opening});
    // A message would take the rest of the script as its own bytes.
    std::ranges::copy_if(rng.bytes(400), std::back_inserter(script), [](std::uint8_t code) {
      return code % 16 % raw(Step::kCount) != raw(Step::kMessage);
    });
    inputs.push_back(script);
  }
  return inputs;
}

}  // namespace

const Target kEngine{"engine", fuzz_engine, scripts};

}  // namespace freshet::fuzz
