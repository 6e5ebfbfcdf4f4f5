#include "daemon/session/group_sender.hpp"

#include <cmath>
#include <utility>

#include "daemon/base/log.hpp"

namespace freshet::session {
namespace {

constexpr Duration kFeedInterval = std::chrono::milliseconds(20);
// So much is queued for a stream's thread, which covers a rate that doubles and a busy network thread.
constexpr Duration kQueuedTime = std::chrono::milliseconds(120);
// A listener that joins within this time has missed little.
constexpr Duration kOnTime = std::chrono::seconds(2);
// However fast a crowd comes, a listener then has about a second to report in.
constexpr Duration kReplacementInterval = std::chrono::milliseconds(20);

// The first round has all that any listener lacks, and later ones what several lack, since the swarm serves
// one as well. But the second also has the few blocks of each that came on time, which weak peers would send
// slowly.
BlockMask wanted_blocks(const swarm::Engine& engine, std::span<const multicast::Audience::Listener> listeners,
                        Instant opened, Generation generation, std::uint64_t round) {
  BlockMask lacked_by_one;
  BlockMask wanted;
  for (const multicast::Audience::Listener& listener : listeners) {
    const BlockMask lacked = engine.lacked_by(listener.peer, generation);
    const bool is_enough = round == 0 || (round == 1 && listener.joined < opened + kOnTime);
    wanted |= is_enough ? lacked : lacked & lacked_by_one;
    lacked_by_one |= lacked;
  }
  return wanted.none() ? wanted : wanted & engine.inventory().stock(generation).sendable;
}

}  // namespace

GroupSender::GroupSender(net::Host& host, const manifest::Ticket& ticket, const manifest::Geometry& geometry,
                         peers::PeerManager& neighbours, std::weak_ptr<dataplane::PacketWork> work)
    : host_(host),
      ticket_(ticket),
      geometry_(geometry),
      neighbours_(neighbours),
      work_(std::move(work)),
      uplink_(geometry.block_bytes()) {
  for (const PeerId peer : neighbours_.peers()) invite(peer);
}

// Its family is that of the first neighbour there. Its salt is new, so no nonce is ever used twice.
GroupSender::Stream* GroupSender::stream_to(const Endpoint& listener) {
  const auto reached = host_.groups() == nullptr ? std::nullopt : host_.groups()->network_of(listener);
  if (!reached) return nullptr;
  const net::Network& network = *reached;
  if (const auto found = streams_.find(network.index); found != streams_.end()) return &found->second;
  const bool is_v6 = !network.source.is_v4();
  const multicast::Layout layout{geometry_, multicast::slice_words_for(geometry_, network.mtu, is_v6)};
  if (!layout.is_usable()) return nullptr;
  const protocol::GroupStream name{host_.make_rng().next<protocol::GroupSalt>(),
                                   static_cast<std::uint8_t>(layout.slice_words), is_v6};
  const auto load = [work = work_](std::span<const BlockIndex> blocks) {
    const auto held = work.lock();
    return held ? held->load(blocks) : Payloads(blocks.size());
  };
  std::optional<RateLimit>& limit = host_.limits().up;
  const double max_rate = limit ? static_cast<double>(layout.slices_per_block()) /
                                      to_seconds(limit->time_for(geometry_.block_bytes()))
                                : HUGE_VAL;
  Stream stream{network, name, layout,
                std::make_shared<multicast::Transmitter>(ticket_, name, layout, load, max_rate),
                swarm::Throttle(limit ? &*limit : nullptr)};
  return &streams_.emplace(network.index, std::move(stream)).first->second;
}

void GroupSender::invite(PeerId peer) {
  const net::PeerInfo& info = neighbours_.connection(peer)->info();
  if (Stream* stream = stream_to(info.listener)) {
    invited_.add(peer, stream);
    neighbours_.send(peer, protocol::GroupInvite{stream->name, true});
  } else if (!std::exchange(has_warned_, true)) {
    log::warn("multicast cannot reach {}, which is on no network of this machine; the swarm serves it",
              info.listener.host_port().host);
  }
}

void GroupSender::invite_guest(net::Connection& guest) {
  if (const Stream* stream = stream_to(guest.info().listener))
    guest.send_control(protocol::GroupInvite{stream->name, true, true});
}

void GroupSender::on_left(PeerId peer) {
  last_left_ = host_.now();
  if (invited_.contains(peer)) invited_.at(peer)->transmitter->remove(peer);
  invited_.erase(peer);
}

// The interface may have another address by now.
void GroupSender::open(Stream& stream) {
  for (const auto& [peer, invited_to] : invited_) {
    const auto network = host_.groups()->network_of(neighbours_.connection(peer)->info().listener);
    if (network && network->index == stream.network.index && network->source.is_v4() != stream.name.is_v6)
      stream.network = *network;
  }
  const Endpoint group = multicast::group_address(ticket_, stream.name);
  stream.socket = host_.groups()->send(stream.network, group, stream.transmitter);
  stream.carousel.emplace(geometry_);
  stream.opened = host_.now();
  log::info("multicasting to {} on {}", group.text(), stream.network.name);
}

void GroupSender::on_report(PeerId peer, const protocol::GroupReport& report) {
  if (!invited_.contains(peer)) return;
  Stream& stream = *invited_.at(peer);
  if (!report.is_listening) {
    stream.transmitter->remove(peer);
    // In a crowd, one that came later takes its place, and reports what it has missed.
    return neighbours_.note_idle(peer);
  }
  try {
    if (!stream.socket) open(stream);
  } catch (const Error& error) {
    if (!std::exchange(has_warned_, true))
      log::warn("cannot multicast on {}: {}; the swarm serves its receivers", stream.network.name,
                error.what());
    return;
  }
  stream.transmitter->on_report(host_.now(), peer, report);
  if (!report.needs.empty() || report.highest_sequence == 0) stream.socket->wake();
}

// Batches have paid the limit before they were queued. Repairs cannot wait, so they put off what follows.
void GroupSender::account(Stream& stream) {
  const multicast::Transmitter::Status& status = stream.status;
  if (status.slice_bytes + status.repair_bytes == 0) return;
  sent_.add(host_.now(), status.slice_bytes + status.repair_bytes);
  repair_bytes_ += status.repair_bytes;
  if (host_.limits().up && status.repair_bytes > 0)
    host_.limits().up->charge(host_.now(), status.repair_bytes);
  neighbours_.note_group_sent(status.slice_bytes + status.repair_bytes);
  for (const multicast::Audience::Listener& listener : status.hearing)
    neighbours_.note_sent(listener.peer, 0);
}

void GroupSender::feed(Stream& stream, const swarm::Engine& engine) {
  multicast::Transmitter::Status& status = stream.status;
  const std::optional<RateLimit>& limit = host_.limits().up;
  const std::size_t max_blocks = std::clamp<std::size_t>(
      limit ? kQueuedTime / std::max(limit->time_for(geometry_.block_bytes()), Duration{1}) : SIZE_MAX, 1,
      stream.layout.max_batch_blocks());
  const auto wanted =
      std::bind_front(wanted_blocks, std::cref(engine), std::span(status.hearing), stream.opened);
  const std::size_t queued_before = status.queued;
  while (!status.hearing.empty() &&
         static_cast<double>(status.queued) < status.rate * to_seconds(kQueuedTime)) {
    if (!stream.throttled) stream.throttled = stream.carousel->next(host_.now(), max_blocks, wanted);
    stream.is_exhausted = !stream.throttled;
    if (stream.is_exhausted) break;
    status.is_sending = true;
    if (!stream.throttle.may_pass(host_.now(), stream.throttled->blocks * geometry_.block_bytes())) break;
    stream.throttle.pass();
    status.queued += stream.layout.slices_in(*stream.throttled);
    stream.transmitter->enqueue(*std::exchange(stream.throttled, std::nullopt));
  }
  if (status.queued > queued_before || status.has_deaf) stream.socket->wake();
}

// In a crowd, the listener that holds the most makes way for a newcomer. So those that came last report, and
// what is sent again for them has all that the others missed at the start.
void GroupSender::choose_replaceable(const swarm::Engine& engine) {
  std::vector<PeerId> hearing;
  for (const auto& [index, stream] : streams_) {
    for (const multicast::Audience::Listener& listener : stream.status.hearing) {
      if (engine.has_peer(listener.peer)) hearing.push_back(listener.peer);
    }
  }
  const bool may_replace =
      2 * hearing.size() > peers::kMaxNeighbours && host_.now() - last_left_ >= kReplacementInterval;
  neighbours_.set_replaceable(
      may_replace ? std::ranges::max(hearing, {}, std::bind_front(&swarm::Engine::blocks_held_by, &engine))
                  : PeerId{});
}

Instant GroupSender::advance(swarm::Engine& engine) {
  const Instant now = host_.now();
  const bool has_unheard = neighbours_.peers().size() >= peers::kMaxNeighbours;
  UplinkChoice::Streams sending;
  Instant next = kNever;
  for (auto& [index, stream] : streams_) {
    if (!stream.socket) continue;
    stream.status = stream.transmitter->advance(now, has_unheard, stream.is_exhausted);
    account(stream);
    if (stream.status.hearing.empty() && !stream.status.has_deaf) {
      stream.socket.reset();
      stream.throttled.reset();
      continue;
    }
    feed(stream, engine);
    sending.served += stream.status.newcomers;
    if (stream.status.is_sending && stream.status.rate >= multicast::kMinUsefulRate)
      sending.served += stream.status.hearing.size();
    if (!stream.is_exhausted) {
      std::ranges::transform(stream.status.hearing, std::back_inserter(sending.hearing),
                             &multicast::Audience::Listener::peer);
    }
    next = std::min({next, now + kFeedInterval, stream.throttle.deadline(now)});
  }
  if (has_unheard) choose_replaceable(engine);
  sending.bytes_per_second = sent_.bytes_per_second(now);
  if (uplink_.advance(now, engine, neighbours_.peers(), sending)) {
    for (auto& [index, stream] : streams_) stream.transmitter->restart_if_slow();
  }
  return next;
}

status::MulticastStatus GroupSender::status() const {
  status::MulticastStatus status{.is_sender = true,
                                 .bytes = sent_.total(),
                                 .bytes_per_second = sent_.bytes_per_second(host_.now()),
                                 .repair_bytes = repair_bytes_};
  for (const auto& [index, stream] : streams_) {
    if (stream.status.hearing.empty()) continue;
    status.group = multicast::group_address(ticket_, stream.name);
    status.listeners += stream.status.hearing.size();
    status.loss = std::max(status.loss, stream.status.typical_loss);
  }
  return status;
}

std::optional<double> GroupSender::loss_of(PeerId peer) const {
  if (!invited_.contains(peer)) return std::nullopt;
  const std::vector<multicast::Audience::Listener>& hearing = invited_.at(peer)->status.hearing;
  const auto found = std::ranges::find(hearing, peer, &multicast::Audience::Listener::peer);
  return found == hearing.end() ? std::nullopt : std::optional(found->loss);
}

}  // namespace freshet::session
