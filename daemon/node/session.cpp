#include "daemon/node/session.hpp"

#include <utility>

#include "daemon/base/log.hpp"
#include "daemon/base/overloaded.hpp"

namespace freshet::node {
namespace {

// After a quiet spell the engine runs at once. Under load it runs this often, so that a round's offers share
// one message and its packets one batch, instead of each paying for system calls and a trip to the card.
constexpr Duration kRound = std::chrono::milliseconds(1);
constexpr int kRoundsAtOnce = 4;  // One packet takes about so many, which then need no timer.

}  // namespace

Session::Session(Host& host, ShareSettings settings)
    : settings_(std::move(settings)),
      host_(host),
      backend_(host.backend()),
      limits_(host.limits()),
      jobs_(host, [this](const Error& error) { fail(error); }),
      neighbours_(host, *settings_.conduct, settings_.ticket, settings_.hints, *this),
      exchange_(settings_.ticket.content_id, settings_.manifest, neighbours_, jobs_,
                [this] { on_manifest_grown(); }),
      timer_(host.make_alarm([this] { advance(); })),
      checkpoint_timer_(host.make_alarm([this] { checkpoint(); })) {
  if (settings_.manifest) on_manifest_grown();
}

ShareStatus Session::status() const {
  const std::vector<PeerId> peers = neighbours_.peers();
  ShareStatus status{
      .manifest_parts = exchange_.parts_held(), .peers = peers.size(), .peers_in_need = peers.size()};
  if (!engine_) return status;
  const share::Header& header = exchange_.manifest()->header();
  // Padding is spread evenly over the blocks, so that the count ends at the files' own size.
  const auto bytes_of_blocks = [&](std::uint64_t blocks) {
    const std::uint64_t in_stream =
        std::min(header.geometry.stream_bytes, blocks * header.geometry.block_bytes());
    return static_cast<std::uint64_t>(static_cast<__uint128_t>(in_stream) * header.file_bytes() /
                                      std::max<std::uint64_t>(1, header.geometry.stream_bytes));
  };
  status.total_bytes = header.file_bytes();
  status.held_bytes = bytes_of_blocks(engine_->inventory().blocks_held());
  status.found_bytes = bytes_of_blocks(blocks_found_);
  status.waits_for_disk = pipeline_ ? pipeline_->is_held_up() : opening_store_;
  status.peers_in_need -= std::ranges::count_if(peers, [this](PeerId peer) {
    return engine_->peer_is_complete(peer) && !engine_->owes_confirmation(peer);
  });
  status.is_last_source =
      std::ranges::none_of(whole_before_us_, [this](PeerId peer) { return engine_->has_peer(peer); });
  status.is_keeper = engine_->is_keeper();
  status.has_withdrawn_files = !changed_here_.entries.empty();
  status.safety = engine_->safety();
  status.verified = work_ && engine_->inventory().is_complete();
  status.counters = engine_->counters();
  return status;
}

Shortfall Session::shortfall() const {
  Circumstances now{exchange_.manifest().get(), work_ ? &engine_->inventory() : nullptr,
                    neighbours_.peers().size(), neighbours_.failures()};
  for (const auto& [peer, files] : changed_at_)
    now.withdrawn.insert(files.entries.begin(), files.entries.end());
  return explain_wait(now);
}

std::optional<NodeId> Session::node_of(PeerId peer) const {
  const net::Connection* to = neighbours_.connection(peer);
  return to == nullptr ? std::nullopt : std::optional(to->info().name.node);
}

std::shared_ptr<const share::Manifest> Session::whole_manifest() const {
  return exchange_.manifest() && exchange_.manifest()->is_whole() ? exchange_.manifest() : nullptr;
}

void Session::on_joined(PeerId peer) {
  exchange_.add_peer(peer);
  if (!changed_here_.entries.empty()) neighbours_.send(peer, changed_here_);
}

void Session::on_blocks_withdrawn() {
  net::ChangedFiles files{work_->store().changed_files()};
  files.entries.resize(std::min(files.entries.size(), net::kMaxChangedFiles));
  if (std::exchange(changed_here_, files) == files) return;
  for (const PeerId peer : neighbours_.peers()) neighbours_.send(peer, changed_here_);
}

void Session::on_left(PeerId peer) {
  exchange_.remove_peer(peer);
  changed_at_.erase(peer);
  if (engine_) engine_->remove_peer(host_.now(), peer);
  on_engine_event();
}

void Session::on_control(PeerId peer, net::Control message) {
  if (failed_ || connection(peer) == nullptr) return;
  std::visit(Overloaded{[&](swarm::Update& update) {
                          validate(engine_.has_value(), "an update came before the header was announced");
                          engine_->on_update(host_.now(), peer, std::move(update));
                          if (engine_->peer_is_complete(peer)) exchange_.spare(peer);
                        },
                        [&](net::PartsHeld held) {
                          if (exchange_.on_parts_held(peer, held.count)) enlist(peer);
                        },
                        [&](net::PartRequest request) { serve_part(peer, request.index); },
                        [&](net::Part& part) { on_part(peer, std::move(part)); },
                        [&](net::PeerRequest) { neighbours_.on_peer_request(peer); },
                        [&](const net::PeerList& peers) { neighbours_.on_peer_list(peer, peers); },
                        [&](net::ChangedFiles& files) { changed_at_[peer] = std::move(files); },
                        [](std::monostate) {}},
             message);
  on_engine_event();
}

// The manifest is never held back, but it counts against the limits.
void Session::serve_part(PeerId peer, std::uint32_t index) {
  const std::size_t bytes = exchange_.on_request(peer, index);
  if (limits_.up) limits_.up->charge(host_.now(), bytes);
}

void Session::on_part(PeerId peer, net::Part part) {
  if (limits_.down) limits_.down->charge(host_.now(), part.body.size());
  try {
    if (!exchange_.on_part(peer, std::move(part))) {
      ban(NodeId(connection(peer)->info().name.node), "sent a false part of the manifest");
    }
  } catch (const InvalidData&) {
    throw;  // The peer's fault: its connection ends.
  } catch (const Error& error) {
    fail(error);
  }
}

PayloadDraft Session::on_record_start(PeerId peer, OfferId offer, std::size_t payload_bytes) {
  validate(pipeline_.has_value(), "a payload came that was not accepted");
  engine_->on_record_start(peer, offer, payload_bytes);
  return backend_.allocate(payload_bytes + kRecordTagBytes);
}

void Session::on_record(PeerId peer, OfferId offer, RecordJob sealed) {
  neighbours_.note_received(peer);
  pipeline_->open(peer, offer, std::move(sealed));
  // Under load it waits for the round, and shares a batch. Otherwise the engine has no news yet.
  if (host_.now() >= next_round()) {
    pipeline_->dispatch();
  } else {
    on_engine_event();
  }
}

void Session::on_record_sent(PeerId peer, OfferId offer) {
  neighbours_.note_sent(peer);
  engine_->on_transmitted(host_.now(), peer, offer);
  on_engine_event();
}

// Engines talk once both ends have announced the header; each announcement is ahead of any update. A peer
// is enlisted only once: the engine may have banned it while its records are still being opened.
void Session::enlist(PeerId peer) {
  if (engine_ && exchange_.peer_has_header(peer)) {
    engine_->add_peer(host_.now(), peer, connection(peer)->info().name.node);
  }
}

void Session::on_manifest_grown() {
  const share::Manifest& manifest = *exchange_.manifest();
  if (!engine_) {
    swarm::Config config = settings_.engine;
    config.parallel_jobs = host_.worker_count();
    config.up_limit = limits_.up ? &*limits_.up : nullptr;
    config.down_limit = limits_.down ? &*limits_.down : nullptr;
    settings_.conduct->on_header(manifest);
    if (const Group& group = *manifest.header().group; group.is_weak()) {
      log::warn("the group ", group.name(), " is weak: use it for study, not where peers may forge packets");
    }
    engine_.emplace(manifest, config, host_.make_rng());
    for (const PeerId peer : neighbours_.peers()) enlist(peer);
  }
  if (manifest.is_whole() && settings_.keep_manifest) {
    jobs_.run([whole = exchange_.manifest(),
               keep = std::exchange(settings_.keep_manifest, nullptr)] { keep(*whole); },
              [] {});
  }
  const bool can_open = settings_.needs_whole_manifest
                            ? manifest.is_whole()
                            : manifest.pages_held() >= manifest.header().file_pages;
  if (settings_.open_store && can_open && !std::exchange(opening_store_, true)) open_store();
  if (work_) engine_->on_ready(manifest.generations_described(), found_);
  on_engine_event();
}

void Session::open_store() {
  jobs_.run(
      [manifest = exchange_.manifest(), open = settings_.open_store, verify = settings_.verify,
       &backend = backend_, stop = stop_.get_token()] {
        OpenedStore opened = open(*manifest, backend, stop);
        auto work = std::make_shared<PacketWork>(manifest, std::move(opened.store), backend, verify,
                                                 kPacketShelfBytes, std::move(opened.deposits));
        return std::tuple(std::move(work), std::move(opened.found), std::move(opened.found_packets));
      },
      [this](auto opened) {
        std::vector<swarm::StoredPacket> packets;
        std::tie(work_, found_, packets) = std::move(opened);
        blocks_found_ = found_.count();
        pipeline_.emplace(jobs_, backend_, work_, settings_.conduct, exchange_.manifest()->geometry(),
                          *engine_, static_cast<Pipeline::Listener&>(*this));
        checkpoint_timer_->wake_by(host_.now() + store::kCheckpointInterval);
        on_manifest_grown();
        const std::uint64_t held = engine_->inventory().blocks_held();
        for (swarm::StoredPacket& packet : packets) engine_->restore(std::move(packet));
        blocks_found_ += engine_->inventory().blocks_held() - held;
      });
}

void Session::checkpoint() {
  if (failed_ || engine_->inventory().is_complete()) return;
  jobs_.run([work = work_] { work->sync(); },
            [this] { checkpoint_timer_->wake_by(host_.now() + store::kCheckpointInterval); });
}

Instant Session::next_round() const { return rounds_paid_until_ - (kRoundsAtOnce - 1) * kRound; }

void Session::on_engine_event() {
  if (host_.now() >= next_round()) {
    timer_->wake_soon();
  } else {
    timer_->wake_by(next_round());
  }
}

void Session::advance() {
  if (failed_) return;
  const Instant now = host_.now();
  rounds_paid_until_ = std::max(rounds_paid_until_, now) + kRound;
  if (engine_) {
    engine_->set_uplink_underused(host_.is_uplink_underused());
    for (swarm::Action& action : engine_->poll(now)) perform(std::move(action));
    start_checks();
    if (pipeline_) pipeline_->dispatch();
    timer_->wake_by(engine_->deadline());
  }
  timer_->wake_by(exchange_.advance(now));
}

void Session::start_checks() {
  const share::Manifest& manifest = *exchange_.manifest();
  if (manifest.pages_held() < manifest.header().end_of_generators()) return;
  for (swarm::Check& batch : std::exchange(waiting_checks_, {})) pipeline_->submit(std::move(batch));
}

void Session::perform(swarm::Action action) {
  std::visit(Overloaded{[&](swarm::Send& send) { neighbours_.send(send.peer, std::move(send.update)); },
                        [&](swarm::Ban& banned) { ban(banned.node, banned.reason); },
                        [&](swarm::Fault fault) {
                          fail(share::ManifestFault(
                              concat("the digest and the hash of block ", raw(fault.block), " disagree")));
                        },
                        [&](swarm::Finish) { finish(); },
                        [&](swarm::Check& batch) { waiting_checks_.push_back(std::move(batch)); },
                        [&](auto& job) { pipeline_->submit(std::move(job)); }},
             action);
}

void Session::finish() {
  if (!settings_.conduct->seeks_peers_when_whole()) neighbours_.stop_seeking();
  whole_before_us_ = neighbours_.peers();
  std::erase_if(whole_before_us_, [this](PeerId peer) { return !engine_->peer_is_complete(peer); });
  jobs_.run([work = work_] { work->store().commit(); }, [this] { settings_.on_complete(); });
}

void Session::ban(const NodeId& node, const std::string& reason) {
  if (!neighbours_.ban(node)) return;
  log::warn("banned peer ", node.brief(), ": it ", reason);
  settings_.on_ban(node, reason);
}

void Session::fail(const Error& error) {
  if (!std::exchange(failed_, true)) settings_.on_failure(error);
}

}  // namespace freshet::node
