#include "daemon/swarm/receive/receiver.hpp"

namespace freshet::swarm {
namespace {

// Enough that the downlink stays busy while most uploaders have a queue of their own.
constexpr std::size_t kMinDownloadWindow = 5;
// A second waits until the path has delivered, or it might queue at a busy uploader while another is idle.
constexpr std::size_t kMinDownloadPathWindow = 1;
// For the leader of a swarm: one on its way, and one that waits at the uploader.
constexpr std::int64_t kNarrowestDownloadWindow = 2;
// Peers that keep pace differ by up to a window of runs, which are under way or not yet announced.
constexpr std::int64_t kUsualLagRuns = 8;
// Each so many runs of lag add one to the window, and of lead take one away.
constexpr std::int64_t kLagPerWindowRun = kUsualLagRuns / 4;

// So that a neighbour cannot earn ever longer timeouts by being slow.
constexpr Duration kMaxPathLatency = std::chrono::seconds(5);

// In usual latencies. At this, spares are under 1% of a download.
constexpr int kMaxSpareBackoff = 32;
// In the slow path's own latencies, so that it is idle for most of the time.
constexpr int kProbeBackoff = 8;

void validate_vector(const OfferedVector& vector, std::size_t blocks) {
  if (const auto* source = std::get_if<SourceBlock>(&vector)) {
    validate(source->within < blocks, "an offer is of a block past its generation");
  } else if (const auto* coefficients = std::get_if<Coefficients>(&vector)) {
    validate(coefficients->size() == blocks, "an offered vector has the wrong length");
    validate(std::ranges::all_of(*coefficients, &Scalar::is_canonical),
             "an offered coefficient is q or more");
    validate(!std::ranges::all_of(*coefficients, &Scalar::is_zero), "an offered vector is zero");
  }
}

PacketVector expand(OfferedVector vector, std::size_t blocks) {
  if (const auto* source = std::get_if<SourceBlock>(&vector)) return *source;
  if (const auto* seed = std::get_if<VectorSeed>(&vector)) return expand_vector_seed(*seed, blocks);
  return std::get<Coefficients>(std::move(vector));
}

}  // namespace

Receiver::Receiver(State& state, Verifier& verifier)
    : state_(state),
      verifier_(verifier),
      flow_(kMinDownloadWindow, kMinDownloadPathWindow),
      throttle_(state.config.down_limit),
      picker_(state, flow_) {}

void Receiver::add_peer(PeerId peer) {
  uploaders_.add(peer);
  flow_.add_path(peer);
  picker_.add_peer(peer);
}

void Receiver::remove_peer(PeerId peer) {
  end_run(peer);
  for (const auto& open = uploaders_.at(peer).open; !open.empty();) {
    OpenRequest request = close(peer, open.begin()->first);
    give_up(peer, request);
  }
  uploaders_.erase(peer);
  flow_.remove_path(peer);
  picker_.remove_peer(peer);
}

void Receiver::on_offer(PeerId peer, Offer offer) {
  validate(raw(offer.generation) < state_.inventory.ready(),
           "an offer is for a generation that is not ready");
  validate_vector(offer.vector, state_.geometry.blocks_in(offer.generation));
  validate(uploaders_.at(peer).offers.size() < kMaxOpenRequests, "too many offers are open");
  uploaders_.at(peer).offers.push_back(std::move(offer));
}

// A reject says that the neighbour has nothing of the generation, until it says otherwise.
void Receiver::on_reject(PeerId peer, RequestId id) {
  const auto& open = uploaders_.at(peer).open;
  validate(open.contains(id) && !open.at(id).is_arriving, "a reject is of no open request");
  OpenRequest request = close(peer, id);
  flow_.on_cancelled(peer, request.sent);
  give_up(peer, request);
  state_.neighbours.at(peer).holdings.apply(Holding{request.packet.generation});
}

void Receiver::on_record_start(PeerId peer, RequestId id, std::size_t payload_bytes) {
  auto& open = uploaders_.at(peer).open;
  const auto found = open.find(id);
  validate(found != open.end() && !found->second.is_arriving, "a payload came that was not asked for");
  const bool is_coded = !std::holds_alternative<SourceBlock>(found->second.packet.vector);
  validate(payload_bytes == state_.geometry.packet_bytes(is_coded), "a payload has the wrong length");
  found->second.is_arriving = true;
}

std::optional<BlockIndex> Receiver::awaited_block(PeerId peer, RequestId id) const {
  const OpenRequest& request = uploaders_.at(peer).open.at(id);
  const auto* source = std::get_if<SourceBlock>(&request.packet.vector);
  if (source == nullptr) return std::nullopt;
  return state_.geometry.block(request.packet.generation, source->within);
}

void Receiver::on_payload(PeerId peer, RequestId id, PayloadRef payload, std::optional<bool> digest_matched) {
  OpenRequest request = close(peer, id);
  measure(peer, request);
  picker_.zones().on_payload();
  if (++state_.counters.packets_received % (kLagPerWindowRun * runs().length()) == 0) measure_lag();
  if (!std::holds_alternative<SourceBlock>(request.packet.vector)) ++state_.counters.packets_coded;
  if (request.is_claimed || verifier_.claim(request.packet)) {
    uploaders_.at(peer).run_so_far.push_back({std::move(request.packet), std::move(payload), digest_matched});
  } else {
    ++state_.counters.packets_useless;
  }
  if (!is_within_run(peer)) end_run(peer);
}

// Or each neighbour would ask for the part that has come, and runs would break up as they spread.
bool Receiver::is_within_run(PeerId peer) const {
  const Uploader& uploader = uploaders_.at(peer);
  if (uploader.run_so_far.empty() || uploader.open.empty() || !flow_.is_timely(peer)) return false;
  const Arrival& last = uploader.run_so_far.back();
  const auto* source = std::get_if<SourceBlock>(&last.packet.vector);
  return source != nullptr && last.digest_matched.value_or(true) &&
         (source->within + 1) % runs().length() != 0 &&
         awaited_block(peer, uploader.open.begin()->first) ==
             state_.geometry.block(last.packet.generation, source->within + 1);
}

void Receiver::end_run(PeerId peer) {
  std::vector<Arrival>& run = uploaders_.at(peer).run_so_far;
  for (auto& [packet, payload, digest_matched] : run)
    verifier_.on_payload(peer, std::move(packet), std::move(payload), digest_matched);
  run.clear();
}

// If spares come no sooner than nearby peers' packets, it is our downlink that all wait for, and the seed
// is best left alone. If they come far sooner, those peers' uplinks or paths are the limit. TCP shares a
// downlink evenly among paths, so the time is that of one packet of those that its path had open.
void Receiver::measure(PeerId peer, const OpenRequest& request) {
  flow_.on_delivered(state_.now, peer, request.sent);
  const Duration latency = (state_.now - request.sent) / static_cast<int>(request.ahead + 1);
  if (request.purpose == Purpose::kExchange) exchange_latency_ += (latency - exchange_latency_) / 16;
  if (request.purpose != Purpose::kSpare) return;
  Uploader& uploader = uploaders_.at(peer);
  uploader.has_quick_spares = latency < exchange_latency_ * 2 / 5;
  if (uploader.has_quick_spares) {
    uploader.spare_backoff = Duration{};
  } else if (request.sent >= uploader.backed_off) {
    uploader.backed_off = state_.now;
    uploader.spare_backoff =
        std::min(2 * uploader.spare_backoff + usual_latency() / 2, kMaxSpareBackoff * usual_latency());
  }
}

// Busy uplinks are shared in proportion to the downloaders' windows. With equal ones, a peer whose uploaders
// have the longest queues would fall ever further behind, and the others would leave before it had finished.
void Receiver::measure_lag() {
  std::vector<std::uint64_t> held;
  std::size_t came_whole = 0;
  for (const auto& [peer, neighbour] : state_.neighbours) {
    if (picker_.is_distant(neighbour)) continue;
    if (!neighbour.state.is_complete) held.push_back(neighbour.holdings.blocks());
    if (neighbour.came_whole) ++came_whole;
  }
  std::ranges::sort(held);
  const std::uint64_t own = state_.inventory.blocks_held();
  const auto lag = static_cast<std::int64_t>((held.empty() ? own : held[held.size() / 2]) - own) /
                   static_cast<std::int64_t>(runs().length());
  // Where most were whole before we came, uplinks are to spare, and we trail only those who came sooner.
  is_behind_ = lag >= kUsualLagRuns && came_whole <= held.size();
  const auto usual = static_cast<std::int64_t>(kMinDownloadWindow);
  flow_.set_min_window(static_cast<std::size_t>(
      std::clamp<std::int64_t>(usual + lag / kLagPerWindowRun, kNarrowestDownloadWindow, 2 * usual)));
}

Receiver::OpenRequest Receiver::close(PeerId peer, RequestId id) {
  Uploader& uploader = uploaders_.at(peer);
  OpenRequest request = std::move(uploader.open.extract(id).mapped());
  if (request.is_overdue) state_.neighbours.at(peer).is_snubbed = --uploader.overdue > 0;
  return request;
}

void Receiver::give_up(PeerId peer, OpenRequest& request) {
  state_.neighbours.at(peer).good_packets = 0;
  if (std::exchange(request.is_claimed, false))
    verifier_.release(request.packet.generation, request.packet.id);
}

Duration Receiver::timeout(Duration latency) const {
  return std::max(kMinTimeout,
                  kLatenciesPerTimeout * std::max(usual_latency(), std::min(latency, kMaxPathLatency)));
}

Instant Receiver::overdue_at(PeerId peer, const OpenRequest& request) const {
  return request.sent + timeout(flow_.latency(peer));
}

// A neighbour that would deliver far sooner than the packet has taken already. One that can code is best.
std::optional<PeerId> Receiver::find_racer(PeerId slow, const OpenRequest& request) const {
  const Generation generation = request.packet.generation;
  const auto* source = std::get_if<SourceBlock>(&request.packet.vector);
  std::optional<PeerId> best;
  std::pair<bool, Duration> best_cost;
  for (const auto& [peer, neighbour] : state_.neighbours) {
    if (peer == slow || neighbour.is_snubbed || picker_.zones().is_remote(neighbour) ||
        !flow_.has_room_on(peer))
      continue;
    const bool is_whole = neighbour.holdings.is_whole(generation);
    const bool has_it =
        is_whole || (source != nullptr && neighbour.holdings.of(generation).sources[source->within]);
    const Duration time =
        std::max(flow_.latency(peer), usual_latency() / 2) * static_cast<int>(flow_.under_way(peer) + 1);
    if (!has_it || time >= (state_.now - request.sent) / 2) continue;
    if (const std::pair cost(!is_whole, time); !best || cost < best_cost)
      std::tie(best, best_cost) = std::pair(peer, cost);
  }
  return best;
}

// In the tail, late packets are all that is left to wait for. A combination stands in for whichever of a
// generation's fails to come.
void Receiver::race_late_requests() {
  for (auto& [peer, uploader] : uploaders_) {
    const Duration wait = std::clamp(2 * flow_.latency(peer), flow_.late_after(), 2 * flow_.late_after());
    for (auto& [id, late] : uploader.open) {
      if (state_.now < late.sent + wait) break;
      const std::optional<PeerId> racer =
          late.is_claimed && verifier_.has_room() ? find_racer(peer, late) : std::nullopt;
      if (!racer) continue;
      const Generation generation = late.packet.generation;
      verifier_.release(generation, late.packet.id);
      late.is_claimed = false;
      reopen_released();
      PacketPicker::Pick pick{generation};
      const auto* source = std::get_if<SourceBlock>(&late.packet.vector);
      const bool codes = state_.neighbours.at(*racer).holdings.is_whole(generation) &&
                         !state_.inventory.lack(generation).sources_only;
      if (source != nullptr && !codes) pick.blocks.set(source->within);
      request_pick(*racer, pick);
    }
  }
}

void Receiver::release_request_for(BlockIndex block) {
  const Generation generation = state_.geometry.generation_of(block);
  if (state_.inventory.lack(generation).sources[raw(block) % state_.geometry.generation_blocks]) return;
  for (auto& [peer, uploader] : uploaders_) {
    for (auto& [id, request] : uploader.open) {
      if (request.packet.generation == generation && awaited_block(peer, id) == block &&
          std::exchange(request.is_claimed, false))
        verifier_.release(generation, request.packet.id);
    }
  }
  reopen_released();
}

void Receiver::reopen_released() {
  for (const Generation generation : state_.inventory.reopen_released()) {
    for (const auto& [peer, uploader] : uploaders_)
      picker_.reconsider(peer, raw(generation), raw(generation) + 1);
  }
}

void Receiver::time_out_requests() {
  for (auto& [peer, uploader] : uploaders_) {
    for (auto& [id, request] : uploader.open) {
      if (request.is_overdue) continue;
      if (state_.now < overdue_at(peer, request)) break;
      give_up(peer, request);
      request.is_overdue = true;
      ++uploader.overdue;
      state_.neighbours.at(peer).is_snubbed = true;
    }
  }
  reopen_released();
}

// A relay's declines wait a little for company, since it has other offers open.
void Receiver::decline(PeerId peer, OfferId offer) {
  ++state_.counters.offers_refused;
  Neighbour& neighbour = state_.neighbours.at(peer);
  const Duration wait = neighbour.state.is_origin ? Duration{} : usual_latency() / 4;
  neighbour.outbox.due_by(state_.now + wait).declines.push_back(offer);
}

void Receiver::decline_useless_offers() {
  for (auto& [peer, uploader] : uploaders_) {
    if (uploader.offers.empty()) continue;
    std::erase_if(uploader.offers, [&, from = peer](const Offer& offer) {
      if (state_.inventory.lack(offer.generation).rank > 0) return false;
      decline(from, offer.id);
      return true;
    });
  }
}

// A seed paces its offers itself, and the whole swarm waits for them, so it gets a wider window.
bool Receiver::may_ask(PeerId peer) const {
  const Uploader& uploader = uploaders_.at(peer);
  if (uploader.overdue > 0 || (uploader.offers.empty() && !may_pick(peer))) return false;
  const bool is_paced = !uploader.offers.empty() && state_.neighbours.at(peer).state.is_origin;
  return uploader.open.size() < std::min(kMaxOpenRequests, flow_.window_of(peer) * (is_paced ? 2 : 1));
}

// When its next packet would be due. A quick neighbour thus has many turns, and a slow one some.
Instant Receiver::turn_of(PeerId peer) const {
  if (picker_.is_distant(state_.neighbours.at(peer))) return {};
  const Uploader& uploader = uploaders_.at(peer);
  return uploader.last_request + flow_.latency(peer) * static_cast<int>(uploader.open.size() + 1);
}

// A path gets one spare at a time, now and then, which shows whether it is still slow. So does a seed, or all
// would fill their windows from it the moment that it shows its blocks. Its uplink is for those who find it
// quick, and for those who are behind.
Instant Receiver::next_spare(PeerId peer) const {
  const Uploader& uploader = uploaders_.at(peer);
  const bool is_seed = state_.neighbours.at(peer).state.is_origin;
  if (is_seed && (uploader.has_quick_spares || is_behind_)) return {};
  if (!uploader.open.empty()) return kNever;
  return uploader.last_request + (is_seed ? uploader.spare_backoff : kProbeBackoff * flow_.latency(peer));
}

bool Receiver::may_spare(PeerId peer) const {
  return state_.now >= next_spare(peer) || (uploaders_.at(peer).open.empty() && !flow_.is_busy_without(peer));
}

// False if the neighbour has nothing more for us now. What distant ones send does not wait for the shared
// window, since others wait for it in turn.
bool Receiver::ask(PeerId peer) {
  const Neighbour& neighbour = state_.neighbours.at(peer);
  const bool is_distant = picker_.is_distant(neighbour);
  if (!is_distant && !flow_.has_room_for(peer)) return false;
  const bool has_offer = !uploaders_.at(peer).offers.empty();
  if (has_offer && neighbour.state.is_origin) return answer_offer(peer);
  if (may_pick(peer)) {
    const std::size_t run = flow_.run_on(peer);
    if (run > 1 && !flow_.has_room_on(peer, run)) return has_offer && answer_offer(peer);
    if (const auto pick = picker_.pick(peer, may_spare(peer), run)) return request_pick(peer, *pick);
  }
  return has_offer && answer_offer(peer);
}

bool Receiver::answer_offer(PeerId peer) {
  std::deque<Offer>& offers = uploaders_.at(peer).offers;
  const Neighbour& neighbour = state_.neighbours.at(peer);
  const Generation generation = offers.front().generation;
  const bool is_coded = !std::holds_alternative<SourceBlock>(offers.front().vector);
  std::optional<Purpose> purpose;
  if (state_.inventory.lack(generation).rank > 0) {
    purpose =
        neighbour.state.is_origin ? Purpose::kImport : picker_.judge_offer(peer, generation, may_spare(peer));
  }
  if (purpose && !throttle_.may_pass(state_.now, state_.geometry.packet_bytes(is_coded))) return false;

  Offer offer = std::move(offers.front());
  offers.pop_front();
  const bool is_drawn = std::holds_alternative<VectorSeed>(offer.vector);
  Verifier::Packet packet{verifier_.next_id(), generation,
                          expand(std::move(offer.vector), state_.geometry.blocks_in(generation)), is_drawn};
  if (neighbour.state.wants_confirmations) packet.deposit = offer.id;
  if (!purpose || !request(peer, std::move(packet), offer.id, *purpose)) decline(peer, offer.id);
  return true;
}

bool Receiver::request_pick(PeerId peer, const PacketPicker::Pick& pick) {
  const std::size_t bytes = state_.geometry.packet_bytes(pick.blocks.none());
  if (!throttle_.may_pass(state_.now, bytes)) return false;
  if (pick.blocks.none()) {
    // One in 2^28 adds nothing, and the next turn draws another.
    const auto seed = state_.rng.next<VectorSeed>();
    request(peer,
            {verifier_.next_id(), pick.generation, expand(seed, state_.geometry.blocks_in(pick.generation)),
             true},
            seed, pick.purpose);
  }
  for_each_block(pick.blocks, [&](std::size_t block) {
    const SourceBlock source{static_cast<std::uint32_t>(block)};
    if (flow_.has_room_on(peer) && uploaders_.at(peer).open.size() < kMaxOpenRequests &&
        verifier_.has_room() && throttle_.may_pass(state_.now, bytes))
      request(peer, {verifier_.next_id(), pick.generation, source}, source, pick.purpose);
  });
  return true;
}

// Where requests have failed twice running, one to an unproven peer holds no place. Otherwise IDs that take
// turns at failing to send the last packet could keep honest peers from being asked for it.
bool Receiver::request(PeerId peer, Verifier::Packet packet, decltype(Request::packet) name,
                       Purpose purpose) {
  Neighbour& neighbour = state_.neighbours.at(peer);
  const bool claims = neighbour.is_proven() || !state_.inventory.is_contested(packet.generation);
  if (!(claims ? verifier_.claim(packet) : state_.inventory.would_add(packet.generation, packet.vector)))
    return false;
  throttle_.pass();
  Uploader& uploader = uploaders_.at(peer);
  const RequestId id{uploader.requests_made++};
  neighbour.outbox.urgent().requests.push_back({id, packet.generation, name});
  uploader.open.emplace(id,
                        OpenRequest{std::move(packet), state_.now, purpose, uploader.open.size(), claims});
  uploader.last_request = state_.now;
  flow_.on_started(state_.now, peer);
  return true;
}

void Receiver::advance() {
  flow_.advance(state_.now);
  time_out_requests();
  picker_.advance(timeout({}));
  std::vector<std::pair<Instant, PeerId>> in_turn;
  for (const auto& [peer, uploader] : uploaders_) {
    if (!uploader.run_so_far.empty() && !is_within_run(peer)) end_run(peer);
    if (may_ask(peer)) in_turn.emplace_back(turn_of(peer), peer);
  }
  while (!in_turn.empty() && verifier_.has_room() && !throttle_.is_waiting(state_.now)) {
    const auto next = std::ranges::min_element(in_turn);
    if (ask(next->second) && may_ask(next->second)) {
      next->first = turn_of(next->second);
    } else {
      in_turn.erase(next);
    }
  }
  decline_useless_offers();
  if (state_.inventory.is_fully_claimed()) race_late_requests();
}

Instant Receiver::deadline() const {
  const Instant now = state_.now;
  Instant earliest = std::min({flow_.deadline(), throttle_.deadline(now), picker_.deadline()});
  for (const auto& [peer, uploader] : uploaders_) {
    if (may_pick(peer) && next_spare(peer) > now) earliest = std::min(earliest, next_spare(peer));
    const auto oldest =
        std::ranges::find_if(uploader.open, [](const auto& entry) { return !entry.second.is_overdue; });
    // A racer is the more worth asking, the longer a request has been open.
    if (!uploader.open.empty() && state_.inventory.is_fully_claimed() && !state_.inventory.is_complete())
      earliest = std::min(earliest, now + flow_.late_after() / 2);
    if (oldest != uploader.open.end()) earliest = std::min(earliest, overdue_at(peer, oldest->second));
  }
  return earliest;
}

}  // namespace freshet::swarm
