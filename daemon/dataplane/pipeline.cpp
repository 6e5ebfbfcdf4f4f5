#include "daemon/dataplane/pipeline.hpp"

#include <utility>

#include "daemon/swarm/send/encode_plans.hpp"

namespace freshet::dataplane {
namespace {

std::size_t packets_per_batch(const Backend& backend, const manifest::Geometry& geometry) {
  return std::clamp<std::size_t>(backend.ideal_batch_bytes() / geometry.coded_bytes(), 1, 256);
}

std::size_t generations_per_batch(const Backend& backend, const manifest::Geometry& geometry) {
  return ceil_div(packets_per_batch(backend, geometry), geometry.generation_blocks);
}

auto storer(std::shared_ptr<PacketWork> work) {
  return [work = std::move(work)](std::span<const swarm::VerifyAndStore> actions) {
    std::vector<storage::Block> blocks;
    for (const swarm::VerifyAndStore& action : actions) blocks.push_back({action.block, action.payload});
    return work->verify_and_store(blocks);
  };
}

auto maker(std::shared_ptr<PacketWork> work) {
  return [work = std::move(work)](std::span<const swarm::Transmit> transmits) {
    std::vector<swarm::EncodePlan> plans(transmits.size());
    std::ranges::transform(transmits, plans.begin(), &swarm::Transmit::plan);
    return work->make(plans);
  };
}

// Coding uses the disk too, which must not hold up the workers if it is a network's.
net::JobKind coding_kind(PacketWork& work) {
  return work.storage().is_local() ? net::JobKind::kPlain : net::JobKind::kDisk;
}

}  // namespace

Pipeline::Pipeline(Jobs& jobs, Backend& backend, const std::shared_ptr<PacketWork>& work, PacketCheck check,
                   const manifest::Geometry& geometry, swarm::Engine& engine, Listener& listener)
    : jobs_(jobs),
      work_(work),
      check_(std::move(check)),
      geometry_(geometry),
      engine_(engine),
      listener_(listener),
      storing_(
          jobs, packets_per_batch(backend, geometry), storer(work),
          [this](const swarm::VerifyAndStore& block, bool matched) {
            engine_.on_stored(now(), block.packet, matched);
            listener_.on_engine_event();
          },
          net::JobKind::kDisk),
      loading_(jobs, packets_per_batch(backend, geometry), maker(work),
               std::bind_front(&Pipeline::on_made, this), net::JobKind::kDisk),
      mixing_(jobs, packets_per_batch(backend, geometry), maker(work),
              std::bind_front(&Pipeline::on_made, this), coding_kind(*work)),
      decoding_(
          jobs, generations_per_batch(backend, geometry),
          [work](std::span<const swarm::Decode> batch) { return work->decode(batch); },
          [this](const swarm::Decode& job, bool matched) {
            engine_.on_decoded(now(), job.ingredients.generation, matched);
            listener_.on_engine_event();
          },
          coding_kind(*work)) {
  loading_.set_after_batch([this] { send_outgoing(); });
  mixing_.set_after_batch([this] { send_outgoing(); });
}

Pipeline::Peer* Pipeline::attach(PeerId peer) {
  if (const auto found = peers_.find(peer); found != peers_.end()) return &found->second;
  net::Connection* connection = listener_.connection(peer);
  if (connection == nullptr) return nullptr;
  const auto payloads = std::make_shared<PeerPayloads>(
      work_, [this, alive = std::weak_ptr(alive_), peer](auto arrivals, const std::optional<Error>& error) {
        if (!alive.expired()) error ? jobs_.report(*error) : on_arrivals(peer, std::move(arrivals));
      });
  connection->set_payload_handler(payloads);
  return &(peers_[peer] = {payloads});
}

void Pipeline::remove_peer(PeerId peer) {
  peers_.erase(peer);
  for (auto* stage : {&loading_, &mixing_})
    stage->drop_waiting([peer](const swarm::Transmit& transmit) { return transmit.peer == peer; });
}

void Pipeline::expect(PeerId peer, std::span<const swarm::Request> requests) {
  const Peer* to = requests.empty() || !engine_.has_peer(peer) ? nullptr : attach(peer);
  if (to == nullptr) return;
  for (const swarm::Request& request : requests) {
    const std::optional<BlockIndex> block = engine_.awaited_block(peer, request.id);
    to->payloads->expect(request.id, geometry_.packet_bytes(!block), block);
  }
}

void Pipeline::forget(PeerId peer, std::span<const RequestId> requests) {
  const auto found = peers_.find(peer);
  if (found == peers_.end()) return;
  for (const RequestId request : requests) found->second.payloads->forget(request);
}

void Pipeline::on_arrivals(PeerId peer, std::vector<PeerPayloads::Arrival> arrivals) {
  last_arrival_ = now();
  listener_.on_engine_event();
  for (auto& [request, payload_bytes, payload, digest_matched] : arrivals) {
    engine_.on_record_start(peer, request, payload_bytes);
    listener_.on_packet_received(peer, payload_bytes);
    engine_.on_payload(last_arrival_, peer, request, std::move(payload), digest_matched);
  }
}

void Pipeline::submit(swarm::Transmit transmit) {
  Peer* to = attach(transmit.peer);
  if (to == nullptr) return;
  if (transmit.plan.is_coded()) return mixing_.push(std::move(transmit));
  if (!listener_.connection(transmit.peer)->loads_blocks()) return loading_.push(std::move(transmit));
  const swarm::Ingredients& ingredients = transmit.plan.ingredients;
  for_each_block(ingredients.sources, [&](std::size_t block) {
    to->outgoing.push_back({transmit.request, geometry_.block(ingredients.generation, block)});
  });
}

void Pipeline::resubmit(PeerId peer, RequestId request, BlockIndex block) {
  loading_.push(
      {peer, request,
       swarm::plan_source(geometry_.generation_of(block), raw(block) % geometry_.generation_blocks)});
}

void Pipeline::submit(swarm::Check batch) {
  jobs_.run([work = work_, check = check_,
             batch = std::move(batch)] { return work->keep(batch, check(*work, batch)); },
            [this](const std::vector<swarm::Checked>& results) {
              engine_.on_checked(now(), results);
              listener_.on_engine_event();
            },
            net::JobKind::kCheck);
}

void Pipeline::submit(swarm::Sync /*order*/) {
  jobs_.run([work = work_] { work->sync(); },
            [this] {
              engine_.on_synced(now());
              listener_.on_engine_event();
            },
            net::JobKind::kDisk);
}

bool Pipeline::is_held_up() const {
  const auto is_storing = [](const auto& entry) { return entry.second.payloads->is_storing(); };
  return storing_.is_held_up() || decoding_.is_held_up() ||
         (now() - last_arrival_ > kHeldUpTime && std::ranges::any_of(peers_, is_storing));
}

void Pipeline::dispatch() {
  send_outgoing();
  loading_.dispatch();
  mixing_.dispatch();
  storing_.dispatch();
  decoding_.dispatch();
}

void Pipeline::send_outgoing() {
  for (auto& [id, peer] : peers_) {
    if (!peer.outgoing.empty()) listener_.connection(id)->send_packets(std::exchange(peer.outgoing, {}));
  }
}

void Pipeline::on_made(const swarm::Transmit& transmit, PacketWork::Made made) {
  const auto& [peer, request, plan] = transmit;
  if (!made.payload) {
    engine_.on_unreadable(now(), peer, request, plan.ingredients.generation, made.changed);
    listener_.on_blocks_withdrawn();
    listener_.on_engine_event();
  } else if (Peer* to = attach(peer)) {
    to->outgoing.push_back({request, std::move(made.payload)});
  }
}

}  // namespace freshet::dataplane
