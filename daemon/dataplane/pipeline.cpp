#include "daemon/dataplane/pipeline.hpp"

namespace freshet::dataplane {
namespace {

std::size_t packets_per_batch(const Backend& backend, const manifest::Geometry& geometry) {
  return std::clamp<std::size_t>(backend.ideal_batch_bytes() / geometry.coded_bytes(), 1, 256);
}

std::size_t generations_per_batch(const Backend& backend, const manifest::Geometry& geometry) {
  return ceil_div(packets_per_batch(backend, geometry), geometry.generation_blocks);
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
      opening_(
          jobs, packets_per_batch(backend, geometry),
          [&backend, work](std::span<const Incoming> records) {
            return open_and_store(backend, *work, records);
          },
          [this](const Incoming& record, Opened opened) { on_opened(record, std::move(opened)); }),
      storing_(
          jobs, packets_per_batch(backend, geometry),
          [work](std::span<const swarm::VerifyAndStore> blocks) { return work->verify_and_store(blocks); },
          [this](const swarm::VerifyAndStore& block, bool matched) {
            engine_.on_stored(now(), block.packet, matched);
            listener_.on_engine_event();
          }),
      decoding_(
          jobs, generations_per_batch(backend, geometry),
          [work](std::span<const swarm::Decode> batch) { return work->decode(batch); },
          [this](const swarm::Decode& job, bool matched) {
            engine_.on_decoded(now(), job.ingredients.generation, matched);
            listener_.on_engine_event();
          }),
      sealing_(
          jobs, packets_per_batch(backend, geometry),
          [&backend, work](std::span<const Outgoing> packets) {
            return make_and_seal(backend, *work, packets);
          },
          [this](const Outgoing& packet, PacketWork::Made made) { on_sealed(packet, std::move(made)); }) {}

void Pipeline::open(PeerId peer, RequestId request, RecordJob sealed) {
  opening_.push({peer, request, std::move(sealed), engine_.awaited_block(peer, request)});
}

void Pipeline::submit(swarm::Transmit transmit) {
  net::Connection* connection = listener_.connection(transmit.peer);
  if (connection == nullptr) return;
  const RecordSeal seal =
      connection->next_seal(transmit.request, geometry_.packet_bytes(transmit.plan.is_coded()));
  sealing_.push({std::move(transmit), seal});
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
            });
}

void Pipeline::dispatch() {
  sealing_.dispatch();
  opening_.dispatch();
  storing_.dispatch();
  decoding_.dispatch();
}

// In one trip, while the payloads are in the cache.
std::vector<Pipeline::Opened> Pipeline::open_and_store(Backend& backend, PacketWork& work,
                                                       std::span<const Incoming> records) {
  std::vector<RecordJob> jobs;
  jobs.reserve(records.size());
  for (const Incoming& incoming : records) jobs.push_back(incoming.record);
  const Payloads payloads = backend.open(jobs);

  std::vector<Opened> opened(records.size());
  std::vector<swarm::VerifyAndStore> blocks;
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < records.size(); ++i) {
    opened[i].payload = payloads[i];
    if (const std::optional<BlockIndex> block = records[i].block; block && payloads[i]) {
      blocks.push_back({.block = *block, .payload = payloads[i]});
      positions.push_back(i);
    }
  }
  const std::vector<bool> matched = work.verify_and_store(blocks);
  for (std::size_t n = 0; n < blocks.size(); ++n) opened[positions[n]].digest_matched = matched[n];
  return opened;
}

std::vector<PacketWork::Made> Pipeline::make_and_seal(Backend& backend, PacketWork& work,
                                                      std::span<const Outgoing> packets) {
  std::vector<swarm::EncodePlan> plans;
  plans.reserve(packets.size());
  for (const Outgoing& packet : packets) plans.push_back(packet.transmit.plan);
  std::vector<PacketWork::Made> made = work.make(plans);

  std::vector<RecordJob> jobs;
  for (std::size_t i = 0; i < made.size(); ++i) {
    if (made[i].payload) jobs.push_back({packets[i].seal, made[i].payload});
  }
  const Payloads sealed = backend.seal(jobs);
  auto next = sealed.begin();
  for (PacketWork::Made& packet : made) {
    if (!packet.payload) continue;
    packet.payload = *next++;
    std::ignore = packet.payload->bytes();  // Any wait for the GPU happens here, not on the network thread.
  }
  return made;
}

void Pipeline::on_opened(const Incoming& record, Opened opened) {
  if (opened.payload) {
    engine_.on_payload(now(), record.peer, record.request, std::move(opened.payload), opened.digest_matched);
  } else {
    listener_.on_forged_record(record.peer);
  }
  listener_.on_engine_event();
}

void Pipeline::on_sealed(const Outgoing& packet, PacketWork::Made made) {
  const auto& [peer, request, plan] = packet.transmit;
  if (!made.payload) {
    engine_.on_unreadable(now(), peer, request, plan.ingredients.generation, made.changed);
    listener_.on_blocks_withdrawn();
    listener_.on_engine_event();
  } else if (net::Connection* connection = listener_.connection(peer)) {
    connection->send_record(packet.seal, std::move(made.payload));
  }
}

}  // namespace freshet::dataplane
