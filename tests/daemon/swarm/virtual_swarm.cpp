#include "tests/daemon/swarm/virtual_swarm.hpp"

#include <gtest/gtest.h>

#include "daemon/base/overloaded.hpp"
#include "daemon/protocol/wire.hpp"
#include "tests/support/generation.hpp"

namespace freshet::test {
namespace {

using namespace std::chrono_literals;

constexpr Duration kWorkTime = 100us;
constexpr Duration kCheckTime = 1ms;
constexpr Duration kMaxQueue = 8ms;

NodeId node_of(const VirtualSwarm::Peer& peer) { return {{static_cast<std::uint8_t>(peer.index)}}; }

}  // namespace

VirtualSwarm::VirtualSwarm(Bytes content, manifest::EncodedManifest manifest, std::uint64_t seed)
    : content_(std::move(content)), manifest_(manifest::Manifest::whole(std::move(manifest))), rng_(seed) {}

VirtualSwarm::Peer& VirtualSwarm::add(PeerSettings settings) {
  auto stream = std::make_shared<MemoryStream>(settings.is_seed ? content_ : Bytes(content_.size()));
  for (std::uint64_t index = 0; index < geometry().blocks(); ++index) {
    if (const BlockIndex block{index}; settings.found.contains(block)) {
      const std::uint64_t offset = geometry().offset_of(block);
      stream->write(offset, std::array{ByteView(content_).subspan(offset, geometry().bytes_in(block))});
    }
  }
  auto work = std::make_unique<dataplane::PacketWork>(
      manifest_, storage::open_block_store(*manifest_, stream, backend_, 0), backend_, settings.verify,
      settings.coded_bytes);
  Peer& peer =
      peers_.emplace_back(Peer{peers_.size(), std::move(settings), std::move(stream), std::move(work)});
  swarm::Config config{.coding = peer.settings.coding,
                       .holds_everything = peer.settings.is_seed,
                       .losses_to_survive = peer.settings.losses_to_survive};
  if (const auto rate = peer.settings.up_limit) config.up_limit = &peer.limits.up.emplace(now_, *rate);
  if (const auto rate = peer.settings.down_limit) config.down_limit = &peer.limits.down.emplace(now_, *rate);
  peer.engine = std::make_unique<swarm::Engine>(*manifest_, config, Rng(rng_.next()));
  at(now_, peer, [this, &peer] { peer.engine->on_ready(geometry().generations(), peer.settings.found); });
  return peer;
}

void VirtualSwarm::connect(Peer& one, Peer& other) {
  const PeerId first{++ends_made_};
  const PeerId second{++ends_made_};
  ends_.emplace(first, End{&one, second});
  ends_.emplace(second, End{&other, first});
  one.engine->add_peer(now_, first, node_of(other));
  other.engine->add_peer(now_, second, node_of(one));
  for (Peer* peer : {&one, &other}) at(now_, *peer, [] {});
}

void VirtualSwarm::connect_all() {
  for (std::size_t i = 0; i < peers_.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) connect(peers_[i], peers_[j]);
  }
}

void VirtualSwarm::disconnect(Peer& one, Peer& other) {
  const auto found = std::ranges::find_if(ends_, [&](const auto& end) {
    return end.second.peer == &one && ends_.at(end.second.far_end).peer == &other;
  });
  if (found == ends_.end()) return;
  for (const PeerId id : std::array{found->first, found->second.far_end}) {
    Peer& peer = *ends_.extract(id).mapped().peer;
    peer.engine->remove_peer(now_, id);
    at(now_, peer, [] {});
  }
}

void VirtualSwarm::isolate(Peer& peer) {
  for (Peer& other : peers_) disconnect(peer, other);
}

void VirtualSwarm::at(Instant time, Peer& peer, std::function<void()> event) {
  events_.emplace(time, std::pair(&peer, std::move(event)));
}

void VirtualSwarm::deliver(Instant time, PeerId from, std::function<void(swarm::Engine&, PeerId)> event) {
  const PeerId to = ends_.at(from).far_end;
  Peer& receiver = *ends_.at(to).peer;
  at(time, receiver, [this, to, &receiver, event = std::move(event)] {
    if (ends_.contains(to)) event(*receiver.engine, to);
  });
}

bool VirtualSwarm::run_until(const std::function<bool()>& done) {
  const Instant limit = now_ + 60s;
  while (!done()) {
    if (events_.empty() || events_.begin()->first > limit) return false;
    const auto next = events_.extract(events_.begin());
    now_ = next.key();
    if (next.mapped().first->frozen) continue;
    next.mapped().second();
    poll(*next.mapped().first);
  }
  return true;
}

void VirtualSwarm::run_for(Duration time) {
  bool over = false;
  at(now_ + time, peers_.front(), [&over] { over = true; });
  run_until([&] { return over; });
}

bool VirtualSwarm::run_to_the_end() {
  const auto is_done = [](const Peer& peer) { return peer.finished || peer.settings.tamper || peer.frozen; };
  const auto is_right = [this](const Peer& peer) {
    return !peer.finished || peer.settings.is_seed || peer.stream->bytes == content_;
  };
  return run_until([&] { return std::ranges::all_of(peers_, is_done); }) &&
         std::ranges::all_of(peers_, is_right);
}

void VirtualSwarm::poll(Peer& peer) {
  peer.engine->set_uplink_underused(peer.uplink_free < now_ || peer.settings.is_behind_bottleneck);
  for (swarm::Action& action : peer.engine->poll(now_)) perform(peer, std::move(action));
  const Instant deadline = peer.engine->deadline();
  require(deadline > now_, "a polled engine has nothing left that is due");
  if (deadline >= peer.wake_at) return;
  peer.wake_at = deadline;
  at(deadline, peer, [&peer] { peer.wake_at = kNever; });
}

void VirtualSwarm::perform(Peer& peer, swarm::Action action) {
  swarm::Engine& engine = *peer.engine;
  const Overloaded visitor{
      [&](swarm::Send& message) { send(std::move(message)); },
      [&](const swarm::Transmit& order) { transmit(peer, order); },
      [&](const swarm::VerifyAndStore& block) {
        const bool matched = peer.work->verify_and_store({&block, 1}).front();
        at(now_ + kWorkTime, peer,
           [this, &engine, id = block.packet, matched] { engine.on_stored(now_, id, matched); });
      },
      [&](const swarm::Check& batch) {
        at(now_ + kCheckTime, peer,
           [this, &engine, results = peer.work->keep(batch, peer.work->check(batch))] {
             engine.on_checked(now_, results);
           });
      },
      [&](const swarm::Decode& job) {
        const bool matched = peer.work->decode({&job, 1}).front();
        at(now_ + kCheckTime, peer, [this, &engine, generation = job.ingredients.generation, matched] {
          engine.on_decoded(now_, generation, matched);
        });
      },
      [&](const swarm::Ban& ban) {
        peer.banned.insert(ban.node.bytes[0]);
        disconnect(peer, peers_[ban.node.bytes[0]]);
      },
      [&](swarm::Fault fault) { peer.fault = fault.block; },
      [&](swarm::Sync) {
        if (peer.settings.syncs) at(now_ + kCheckTime, peer, [this, &engine] { engine.on_synced(now_); });
      },
      [&](swarm::Finish) { peer.finished = now_; }};
  std::visit(visitor, action);
}

// Queues are bounded: what does not fit waits in its socket, where it is in no message's way.
Duration VirtualSwarm::queueing(Instant link_free) const {
  return std::clamp<Duration>(link_free - now_, {}, kMaxQueue);
}

void VirtualSwarm::send(swarm::Send message) {
  const auto end = ends_.find(message.peer);
  if (end == ends_.end()) return;
  if (!end->second.peer->settings.gives) message.update.offers.clear();
  if (const auto& rewrite = end->second.peer->settings.rewrite) rewrite(message.update);
  for (const protocol::Offer& offer : message.update.offers) end->second.offers[offer.id] = offer;
  Peer& sender = *end->second.peer;
  const Peer& receiver = *ends_.at(end->second.far_end).peer;
  const Duration delay =
      queueing(sender.uplink_free) + sender.settings.latency + queueing(receiver.downlink_free);
  ++sender.messages_sent;
  end->second.last_message = std::max(end->second.last_message, now_ + delay);
  deliver(end->second.last_message, message.peer,
          [this, bytes = protocol::encode_control(message.update)](swarm::Engine& engine, PeerId from) {
            engine.on_update(now_, from, std::get<protocol::Update>(protocol::decode_control(bytes)));
          });
}

void VirtualSwarm::transmit(Peer& peer, const swarm::Transmit& order) {
  const auto end = ends_.find(order.peer);
  if (end == ends_.end()) return;
  if (!ends_.at(end->second.far_end).peer->settings.reads_payloads) return;
  const protocol::Offer offer = end->second.offers.extract(order.offer).mapped();
  const dataplane::PacketWork::Made made = peer.work->make({&order.plan, 1}).front();
  if (!made.payload) {
    at(now_ + kWorkTime, peer, [this, &peer, to = order.peer, offer, made] {
      peer.engine->on_unreadable(now_, to, offer.id, offer.generation, made.changed);
    });
    return;
  }
  if (!peer.settings.tamper) expect_true_packet(offer, made.payload);
  const PayloadRef payload = peer.settings.tamper ? peer.settings.tamper(made.payload) : made.payload;
  if (!payload) return;
  peer.uplink_free = std::max(peer.uplink_free, now_) + peer.settings.packet_time;
  peer.longest_queue = std::max(peer.longest_queue, peer.uplink_free - now_);
  at(peer.uplink_free, peer,
     [this, &peer, to = order.peer, id = offer.id] { peer.engine->on_transmitted(now_, to, id); });
  Peer& receiver = *ends_.at(end->second.far_end).peer;
  receiver.from_seeds += peer.settings.is_seed ? 1 : 0;
  const auto arrive = [this, id = offer.id, payload](swarm::Engine& engine, PeerId from) {
    engine.on_record_start(from, id, payload->size());
    engine.on_payload(now_, from, id, payload);
  };
  at(peer.uplink_free + peer.settings.latency, receiver, [this, &receiver, from = order.peer, arrive] {
    if (!ends_.contains(from)) return;
    receiver.downlink_free = std::max(now_, receiver.downlink_free + receiver.settings.receive_time);
    deliver(receiver.downlink_free, from, arrive);
  });
}

// Judged by the content itself, not by any hash.
void VirtualSwarm::expect_true_packet(const protocol::Offer& offer, const PayloadRef& payload) {
  const std::size_t blocks = geometry().blocks_in(offer.generation);
  const Coefficients vector =
      std::visit(Overloaded{[&](protocol::SourceBlock block) { return unit_vector(blocks, block.within); },
                            [&](const VectorSeed& seed) { return expand_vector_seed(seed, blocks); },
                            [](const Coefficients& full) { return full; }},
                 offer.vector);
  const WordView words(payload->bytes(), geometry().block_words);
  for (std::size_t word = 0; word < words.size(); ++word) {
    ProductSum sum;
    for (std::size_t block = 0; block < blocks; ++block) {
      const std::size_t offset =
          geometry().offset_of(geometry().block(offer.generation, block)) + word * kSourceWordBytes;
      if (offset >= content_.size()) continue;
      sum.add(vector[block],
              Scalar::from_bytes(&content_[offset], std::min(kSourceWordBytes, content_.size() - offset)));
    }
    ASSERT_EQ(words[word], sum.reduce()) << "an honest peer passed on a polluted packet";
  }
}

}  // namespace freshet::test
