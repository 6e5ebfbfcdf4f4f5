#include "daemon/swarm/send/sender.hpp"

#include "daemon/swarm/send/encode_plans.hpp"

namespace freshet::swarm {
namespace {

// Enough to fill the uplink. It holds back only neighbours of a lower priority.
constexpr std::size_t kMinUploadWindow = 3;
// More than an honest downloader asks for. It bounds the memory that one who does not read can tie up.
constexpr std::size_t kMinUploadPathWindow = 4;

// A seed's uplink must never wait for an answer, since the swarm cannot make up for that time. And each of
// its packets shares a downlink with several others, so several must be under way.
constexpr std::size_t kMinOfferWindow = 6;
constexpr std::size_t kMinOfferPathWindow = 2;

}  // namespace

Sender::Sender(State& state)
    : state_(state),
      upload_flow_(kMinUploadWindow, kMinUploadPathWindow),
      offer_flow_(kMinOfferWindow, kMinOfferPathWindow),
      throttle_(state.config.up_limit) {
  set_budget(state.config.send_bytes);
}

void Sender::add_peer(PeerId peer) {
  downloaders_.add(peer);
  upload_flow_.add_path(peer);
  offer_flow_.add_path(peer);
}

void Sender::remove_peer(PeerId peer) {
  sending_ -= upload_flow_.under_way(peer);
  downloaders_.erase(peer);
  upload_flow_.remove_path(peer);
  offer_flow_.remove_path(peer);
}

bool Sender::may_offer(PeerId peer, std::size_t packets) const {
  return offer_flow_.has_room_on(peer, packets) && offer_flow_.under_way(peer) + packets <= kMaxOpenRequests;
}

OfferId Sender::offer(PeerId peer, OfferedVector vector, EncodePlan plan) {
  Downloader& downloader = downloaders_.at(peer);
  const OfferId id{downloader.offers_made++};
  state_.neighbours.at(peer).outbox.urgent().offers.push_back(
      {id, plan.ingredients.generation, std::move(vector)});
  downloader.offers.emplace(id, OpenOffer{std::move(plan), state_.now});
  offer_flow_.on_started(state_.now, peer);
  return id;
}

Sender::OpenOffer Sender::close_offer(PeerId peer, OfferId id, bool is_accepted,
                                      std::vector<Answer>& answers) {
  auto found = downloaders_.at(peer).offers.extract(id);
  validate(!found.empty(), "an answer is to no open offer");
  const EncodePlan& plan = found.mapped().plan;
  answers.push_back({id, plan.ingredients.generation, plan.weights.size(), is_accepted});
  return std::move(found.mapped());
}

std::optional<EncodePlan> Sender::plan_for(const Request& request) const {
  const Stock stock = state_.inventory.stock(request.generation);
  if (const auto* source = std::get_if<SourceBlock>(&request.packet)) {
    if (source->within >= stock.sendable.size() || !stock.sendable[source->within]) return std::nullopt;
    return plan_source(request.generation, source->within);
  }
  if (!stock.whole || stock.mixable.none()) return std::nullopt;
  const std::size_t blocks = state_.geometry.blocks_in(request.generation);
  return plan_combination(request.generation, stock,
                          expand_vector_seed(std::get<VectorSeed>(request.packet), blocks));
}

std::vector<Sender::Answer> Sender::on_update(PeerId peer, const Update& update, bool has_announced) {
  Downloader& downloader = downloaders_.at(peer);
  std::vector<Answer> answers;
  // A seed's offer counts until its payload has left, which paces the uplink. A relay's only until its
  // answer.
  const bool is_seed = state_.config.holds_everything;
  for (const OfferId id : update.declines) {
    const Instant made = close_offer(peer, id, false, answers).made;
    is_seed ? offer_flow_.on_cancelled(peer, made) : offer_flow_.on_delivered(state_.now, peer, made);
  }
  for (const Request& request : update.requests) {
    validate(raw(request.generation) < state_.geometry.generations(),
             "a request is for a generation past the end");
    // Twice the limit, since we may hear that a payload has left only after the neighbour has it.
    validate(downloader.uploads.size() < 2 * kMaxOpenRequests, "too many requests are open");
    validate(!downloader.uploads.contains(request.id), "a request's ID is in use");
    Upload upload;
    std::optional<EncodePlan> plan;
    if (const auto* offer = std::get_if<OfferId>(&request.packet)) {
      OpenOffer accepted = close_offer(peer, *offer, true, answers);
      if (is_seed) {
        upload.offered = accepted.made;
      } else {
        offer_flow_.on_delivered(state_.now, peer, accepted.made);
      }
      plan = std::move(accepted.plan);
    } else if (has_announced) {
      plan = plan_for(request);
    }
    if (plan) {
      downloader.uploads.emplace(request.id, upload);
      downloader.queue.push_back({peer, request.id, std::move(*plan)});
    } else {
      Outbox& outbox = state_.neighbours.at(peer).outbox;
      outbox.urgent().rejects.push_back(request.id);
      if (has_announced && raw(request.generation) < state_.inventory.ready())
        outbox.announce(request.generation, state_.now);
    }
  }
  return answers;
}

void Sender::on_sent(PeerId peer, RequestId id) {
  const Upload upload = downloaders_.at(peer).uploads.extract(id).mapped();
  --sending_;
  upload_flow_.on_delivered(state_.now, peer, upload.started);
  if (upload.offered) offer_flow_.on_delivered(state_.now, peer, *upload.offered);
  state_.neighbours.at(peer).unreturned += runs().in_runs(1);
  ++state_.counters.packets_sent;
}

void Sender::on_unreadable(PeerId peer, RequestId id) {
  const Upload upload = downloaders_.at(peer).uploads.extract(id).mapped();
  --sending_;
  upload_flow_.on_cancelled(peer, upload.started);
  if (upload.offered) offer_flow_.on_cancelled(peer, *upload.offered);
  state_.neighbours.at(peer).outbox.urgent().rejects.push_back(id);
}

Sender::Priority Sender::priority_of(const Neighbour& neighbour) const {
  if (neighbour.is_idle_further_id()) return Priority::kFreeRider;
  if (neighbour.zone != state_.config.zone && neighbour.state.imports) return Priority::kImporter;
  if (neighbour.is_isolated) return Priority::kFreeRider;
  if (neighbour.unreturned < kMaxUnreturned || state_.inventory.is_complete()) return Priority::kExchange;
  if (!neighbour.gives_back()) return Priority::kFreeRider;
  // The swarm ends with its last peer, whose downlink may be too slow to make up for a wait.
  const std::uint64_t own = state_.inventory.blocks_held();
  const bool is_far_behind =
      runs().in_runs(own - std::min(own, neighbour.holdings.blocks())) > 2 * kMaxUnreturned;
  return is_far_behind ? Priority::kExchange : Priority::kWeakUploader;
}

// Neighbours take turns. A whole zone waits for an importer, so where there is one the others get only what
// fits the uplink's window. Weak uploaders get no more than that, and free riders only the gaps between the
// others' packets. A single one of those is served like the rest, since the seed's uplink makes up for one.
// That does not hold beside polluters, whose uplinks are lost too.
std::optional<PeerId> Sender::next_downloader() const {
  std::optional<PeerId> best;
  std::pair<Priority, std::uint64_t> best_place;
  std::size_t takers = 0;
  Priority highest = Priority::kExchange;
  bool is_serving_givers = false;
  for (const auto& [peer, downloader] : downloaders_) {
    const std::pair place(priority_of(state_.neighbours.at(peer)), downloader.last_served);
    highest = std::min(highest, place.first);
    takers += place.first > Priority::kExchange && !state_.neighbours.at(peer).state.is_complete ? 1 : 0;
    is_serving_givers |= place.first != Priority::kFreeRider && upload_flow_.under_way(peer) > 0 &&
                         upload_flow_.is_timely(peer);
    if (downloader.queue.empty() || !upload_flow_.has_room_on(peer)) continue;
    // Each may always have one, so that stalled neighbours cannot use up the others' memory.
    if (sending_ >= max_sending_ && upload_flow_.under_way(peer) > 0) continue;
    if (!best || place < best_place) std::tie(best, best_place) = std::pair(peer, place);
  }
  if (best_place.first > Priority::kExchange && takers == 1 && state_.counters.packets_rejected == 0 &&
      highest == Priority::kExchange)
    return best;
  if (best_place.first == Priority::kFreeRider && is_serving_givers) return std::nullopt;
  if (best_place.first <= highest) return best;
  // Our queue delays every zone downstream. An importer's own packets mostly wait at a trunk instead.
  const auto is_local = [this](PeerId peer) {
    return priority_of(state_.neighbours.at(peer)) != Priority::kImporter;
  };
  const bool has_room =
      highest == Priority::kImporter ? upload_flow_.has_short_queue(is_local) : upload_flow_.has_room();
  return has_room ? best : std::nullopt;
}

void Sender::advance() {
  upload_flow_.advance(state_.now);
  offer_flow_.advance(state_.now);
  while (const std::optional<PeerId> peer = next_downloader()) {
    Downloader& downloader = downloaders_.at(*peer);
    Transmit& next = downloader.queue.front();
    if (!throttle_.may_pass(state_.now, state_.geometry.packet_bytes(next.plan.is_coded()))) return;
    throttle_.pass();
    downloader.uploads.at(next.request).started = state_.now;
    downloader.last_served = ++uploads_started_;
    upload_flow_.on_started(state_.now, *peer);
    ++sending_;
    state_.actions.emplace_back(std::move(next));
    downloader.queue.pop_front();
  }
}

Instant Sender::deadline() const {
  const bool has_queue =
      std::ranges::any_of(downloaders_, [](const auto& entry) { return !entry.second.queue.empty(); });
  return std::min(throttle_.deadline(state_.now), has_queue ? upload_flow_.deadline() : kNever);
}

}  // namespace freshet::swarm
