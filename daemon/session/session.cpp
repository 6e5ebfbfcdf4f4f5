#include "daemon/session/session.hpp"

#include <utility>

#include "daemon/base/log.hpp"
#include "daemon/base/overloaded.hpp"
#include "daemon/session/group_receiver.hpp"
#include "daemon/session/group_sender.hpp"

namespace freshet::session {
namespace {

// After a quiet spell the engine runs at once. Under load it runs in rounds, so that a round's requests
// share one message and its packets one batch, instead of each paying for system calls and a trip to the GPU.
// A window holds at least two runs, so two rounds for each keep it full.
constexpr Duration kShortestRound = std::chrono::milliseconds(1);
constexpr int kRoundsPerRun = 2;
constexpr int kRoundsAtOnce = 4;  // One packet takes about so many, which then need no timer.

std::optional<status::ProgressCollector::Watch> take_watch(ShareSettings& settings) {
  if (!settings.receivers) return std::nullopt;
  return status::ProgressCollector::Watch{std::move(*settings.receivers),
                                          settings.manifest->geometry().blocks()};
}

}  // namespace

Session::Session(net::Host& host, ShareSettings settings, FetchQueue* queue)
    : settings_(std::move(settings)),
      opener_(std::make_shared<StoreOpener>(std::exchange(settings_.open_store, nullptr))),
      queue_(queue),
      host_(host),
      backend_(host.backend()),
      limits_(host.limits()),
      jobs_(host, [this](const Error& error) { fail(error); }),
      neighbours_(host, settings_.wrap_connection, settings_.ticket, settings_.hints, *this),
      exchange_(settings_.ticket.content_id, settings_.manifest, neighbours_, jobs_,
                [this] { on_manifest_grown(); }),
      progress_(host, neighbours_, take_watch(settings_),
                [this](PeerId peer) -> std::optional<status::ProgressCollector::Held> {
                  const std::optional<std::uint64_t> blocks = blocks_held_by(peer);
                  if (!blocks) return std::nullopt;
                  return {{*blocks, engine_->peer_is_complete(peer)}};
                }),
      last_progress_(host.now()),
      timer_(host.make_timer([this] { advance(); })),
      store_timer_(host.make_timer([this] { on_store_timer(); })) {
  for (const NodeId& node : settings_.banned) neighbours_.ban(node);
  if (settings_.manifest) on_manifest_grown();
}

Session::~Session() {
  stop_.request_stop();
  leave_queue();
}

void Session::set_memory(const PacketMemory& memory) {
  if (std::exchange(memory_, memory) != memory) apply_memory();
}

PacketMemory Session::packet_memory() const {
  const PacketMemory plain{settings_.engine.receive_bytes, settings_.engine.send_bytes};
  return memory_.value_or(plain.for_workers(host_.worker_count()));
}

// Without a cache, a block's buffer is used again while it is still in the core's.
void Session::apply_memory() {
  if (!engine_) return;
  const PacketMemory memory = packet_memory();
  engine_->set_budgets(memory.receive_bytes, memory.send_bytes);
  if (work_) work_->set_budgets(has_downloaders_ ? memory.cache_bytes : 0, memory.coded_bytes);
  if (is_busy()) on_engine_event();
}

std::shared_ptr<void> Session::hold_files() const {
  return std::make_shared<std::pair<decltype(opener_), decltype(work_)>>(opener_, work_);
}

peers::PeerManager::Use Session::use_of(PeerId peer) const {
  if (!engine_ || !engine_->inventory().is_complete() || !engine_->peer_is_complete(peer) ||
      settings_.seeks_peers_when_whole)
    return peers::PeerManager::Use::kPackets;
  const bool is_counted = progress_.needs(peer) || engine_->is_keeper() || settings_.engine.losses_to_survive;
  return is_counted ? peers::PeerManager::Use::kPresence : peers::PeerManager::Use::kNone;
}

void Session::on_joined(PeerId peer) {
  exchange_.add_peer(peer);
  progress_.on_joined(peer);
  tell_changed_files(peer);
  if (group_sender_) group_sender_->invite(peer);
}

void Session::on_guest(net::Connection& guest) {
  if (group_sender_) group_sender_->invite_guest(guest);
}

void Session::on_blocks_withdrawn() {
  protocol::ChangedFiles files{work_->storage().changed_files()};
  files.entries.resize(std::min(files.entries.size(), protocol::kMaxChangedFiles));
  if (std::exchange(changed_here_, files) == files) return;
  for (const PeerId peer : neighbours_.peers()) tell_changed_files(peer);
}

// With a filter, our entries have other numbers than the peer's.
void Session::tell_changed_files(PeerId peer) {
  if (!changed_here_.entries.empty() && settings_.filter.is_empty()) neighbours_.send(peer, changed_here_);
}

void Session::on_left(PeerId peer, const net::PeerInfo& info) {
  progress_.on_left(peer, info);
  exchange_.remove_peer(peer);
  changed_at_.erase(peer);
  if (group_sender_) group_sender_->on_left(peer);
  if (group_receiver_) group_receiver_->on_left(peer);
  if (pipeline_) pipeline_->remove_peer(peer);
  if (engine_) engine_->remove_peer(host_.now(), peer);
  on_engine_event();
}

void Session::on_control(PeerId peer, protocol::Control message) {
  if (failed_ || connection(peer) == nullptr) return;
  std::visit(
      Overloaded{[&](protocol::Update& update) {
                   validate(engine_.has_value(), "an update came before the header was announced");
                   if (pipeline_) pipeline_->forget(peer, update.rejects);
                   engine_->on_update(host_.now(), peer, std::move(update));
                   exchange_.set_seed(peer, engine_->peer_is_complete(peer));
                 },
                 [&](protocol::PartsHeld held) {
                   if (exchange_.on_parts_held(peer, held.count)) enlist(peer);
                 },
                 [&](protocol::PartRequest request) { serve_part(peer, request.index); },
                 [&](protocol::Part& part) { on_part(peer, std::move(part)); },
                 [&](protocol::PeerRequest) { neighbours_.on_peer_request(peer); },
                 [&](const protocol::PeerList& peers) {
                   exchange_.on_peer_list(peer, peers);
                   neighbours_.on_peer_list(peer, peers);
                 },
                 [&](protocol::ChangedFiles& files) {
                   if (settings_.filter.is_empty()) changed_at_[peer] = std::move(files);
                 },
                 [&](protocol::WatchRequest request) { progress_.on_watch(peer, request); },
                 [&](protocol::ProgressReport& report) { progress_.on_report(peer, std::move(report)); },
                 [&](const protocol::GroupInvite& invite) { on_invite(peer, invite); },
                 [&](const protocol::GroupReport& report) {
                   if (group_sender_) group_sender_->on_report(peer, report);
                 },
                 [](const protocol::SignedRelease&) {}, [](const protocol::FleetMessage&) {},
                 [](std::monostate) {}},
      message);
  on_engine_event();
}

// A group keeps to nobody's limit, order or choice of files.
void Session::on_invite(PeerId peer, const protocol::GroupInvite& invite) {
  const bool wants_all = *opener_ && !settings_.engine.holds_everything && settings_.filter.is_empty();
  if (!wants_all || settings_.engine.is_in_order || limits_.down) return;
  if (!group_receiver_) {
    group_receiver_ = std::make_unique<GroupReceiver>(host_, settings_.ticket, neighbours_, jobs_,
                                                      [this] { on_engine_event(); });
  }
  group_receiver_->on_invite(peer, invite);
}

void Session::advance_groups() {
  if (group_sender_) timer_->wake_by(group_sender_->advance(*engine_));
  if (!group_receiver_) return;
  // Blocks can wait in memory for a new store, but not for one that is being read or repaired.
  const bool opens_soon = !work_ && !settings_.needs_whole_manifest && !is_queued_;
  if (!pipeline_ && !opens_soon) return group_receiver_->leave("the store is closed");
  const std::size_t memory_bytes = packet_memory().coded_bytes;
  timer_->wake_by(group_receiver_->advance(*engine_, exchange_.manifest()->geometry(), memory_bytes));
  last_progress_ = std::max(last_progress_, group_receiver_->last_block());
  if (const std::optional<double> loss = group_receiver_->loss()) {
    // As with a neighbour, the last block counts only once the copy is in place.
    const std::uint64_t held = engine_->inventory().blocks_held();
    progress_.note_own_multicast(held - std::min<std::uint64_t>(held, 1), *loss);
  }
}

// The manifest is never held back, but it counts against the limits.
void Session::serve_part(PeerId peer, std::uint32_t index) {
  const std::size_t bytes = exchange_.on_request(peer, index);
  if (limits_.up) limits_.up->charge(host_.now(), bytes);
}

void Session::on_part(PeerId peer, protocol::Part part) {
  if (limits_.down) limits_.down->charge(host_.now(), part.body.size());
  try {
    if (!exchange_.on_part(peer, std::move(part))) {
      const net::PeerInfo& info = connection(peer)->info();
      ban({info.name.node, info.listener, "sent a false part of the manifest"});
    }
  } catch (const InvalidData&) {
    throw;  // The peer's fault: its connection ends.
  } catch (const Error& error) {
    fail(error);
  }
}

void Session::on_packet_received(PeerId peer, std::size_t payload_bytes) {
  last_progress_ = host_.now();
  neighbours_.note_received(peer, payload_bytes);
}

void Session::on_packet_returned(PeerId peer, RequestId request, BlockIndex block) {
  pipeline_->resubmit(peer, request, block);
  on_engine_event();
}

void Session::on_packet_sent(PeerId peer, RequestId request, std::size_t payload_bytes) {
  neighbours_.note_sent(peer, payload_bytes);
  engine_->on_transmitted(host_.now(), peer, request);
  on_engine_event();
}

// Engines talk once both ends have announced the header; each announcement is ahead of any update. A peer
// is enlisted only once: the engine may have banned it while its records are still being opened.
void Session::enlist(PeerId peer) {
  if (engine_ && exchange_.peer_has_header(peer)) {
    const net::PeerInfo& info = connection(peer)->info();
    engine_->add_peer(host_.now(), peer, info.name.node, protocol::zone_id(info.zone),
                      neighbours_.shares_host(peer), info.listener);
  }
}

void Session::start_engine(swarm::Counters so_far) {
  swarm::Config config = settings_.engine;
  config.node = host_.name().node;
  config.zone = protocol::zone_id(host_.zone());
  config.is_selective = !settings_.filter.is_empty() || config.is_in_order;
  config.awaits_commit = !config.holds_everything;
  config.parallel_jobs = host_.worker_count();
  config.up_limit = limits_.up ? &*limits_.up : nullptr;
  config.down_limit = limits_.down ? &*limits_.down : nullptr;
  engine_.emplace(*exchange_.manifest(), config, host_.make_rng(), so_far);
  apply_memory();
}

void Session::on_manifest_grown() {
  const manifest::Manifest& manifest = *exchange_.manifest();
  last_progress_ = host_.now();
  if (!engine_) {
    if (const Group& group = *manifest.header().group; group.is_weak()) {
      log::warn("the group {} is weak: use it for study, not where peers may forge packets", group.name());
    }
    if (!settings_.filter.is_empty()) exchange_.choose_files(settings_.filter);
    start_engine({});
    for (const PeerId peer : neighbours_.peers()) enlist(peer);
  }
  if (manifest.is_whole() && settings_.keep_manifest) {
    jobs_.run([whole = exchange_.manifest(),
               keep = std::exchange(settings_.keep_manifest, nullptr)] { keep(*whole); },
              [] {}, net::JobKind::kDisk);
  }
  const bool can_open = settings_.needs_whole_manifest
                            ? manifest.is_whole()
                            : manifest.pages_held() >= manifest.header().file_pages;
  if (*opener_ && can_open && !std::exchange(opening_store_, true))
    queue_ != nullptr ? wait_for_admission() : open_store();
  if (pipeline_) {
    extend_ready();
    check_store();
  }
  on_engine_event();
}

Duration Session::round_time() const {
  return std::max(kShortestRound, engine_ ? engine_->run_time() / kRoundsPerRun : Duration{});
}

Instant Session::next_round() const { return rounds_paid_until_ - (kRoundsAtOnce - 1) * round_time(); }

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
  rounds_paid_until_ = std::max(rounds_paid_until_, now) + round_time();
  if (is_queued_) neighbours_.set_seeking(!has_source());
  if (engine_) {
    if (has_downloaders_ != engine_->has_downloader()) {
      has_downloaders_ = !has_downloaders_;
      apply_memory();
    }
    engine_->set_zone_role(neighbours_.zone_role());
    advance_groups();
    for (swarm::Action& action : engine_->poll(now)) perform(std::move(action));
    start_checks();
    if (pipeline_) pipeline_->dispatch();
    if (pipeline_ && output_) drain_output();
    timer_->wake_by(engine_->deadline());
  }
  timer_->wake_by(exchange_.advance(now, needs_more_manifest()));
}

// A group's blocks can wait in memory for their pages.
bool Session::needs_more_manifest() const {
  if (!engine_ || group_receiver_) return false;
  const manifest::Manifest& manifest = *exchange_.manifest();
  const std::uint64_t described =
      std::uint64_t{manifest.generations_described()} * manifest.geometry().generation_blocks;
  const bool takes_any_block = *opener_ && !settings_.needs_whole_manifest && settings_.filter.is_empty() &&
                               !settings_.engine.is_in_order;
  return !takes_any_block || !waiting_checks_.empty() || 2 * engine_->inventory().blocks_held() >= described;
}

void Session::start_checks() {
  const manifest::Manifest& manifest = *exchange_.manifest();
  if (manifest.pages_held() < manifest.header().end_of_generators()) return;
  for (swarm::Check& batch : std::exchange(waiting_checks_, {})) pipeline_->submit(std::move(batch));
}

void Session::perform(swarm::Action action) {
  std::visit(Overloaded{[&](swarm::Send& send) {
                          if (pipeline_) pipeline_->expect(send.peer, send.update.requests);
                          neighbours_.send(send.peer, std::move(send.update));
                        },
                        [&](swarm::Ban& banned) { ban(banned); },
                        [&](swarm::Fault fault) {
                          fail(manifest::ManifestFault(
                              fmt::format("the digest and the hash of block {} disagree", raw(fault.block))));
                        },
                        [&](swarm::Finish) { finish(); },
                        [&](swarm::Check& batch) { waiting_checks_.push_back(std::move(batch)); },
                        [&](auto& job) { pipeline_->submit(std::move(job)); }},
             action);
}

void Session::ban(const Ban& banned) {
  if (!neighbours_.ban(banned.node)) return;
  progress_.on_banned(banned.node);
  log::warn("banned peer {}: it {}", banned.node.brief(), banned.reason);
  settings_.on_ban(banned);
}

void Session::fail(const Error& error) {
  leave_queue();
  group_sender_.reset();
  if (group_receiver_) group_receiver_->leave("the fetch has failed");
  if (!std::exchange(failed_, true)) settings_.on_failure(error);
}

}  // namespace freshet::session
