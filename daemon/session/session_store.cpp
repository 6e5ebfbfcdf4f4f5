// The part of a session that opens its store, keeps it sound and commits it.
#include <utility>

#include "daemon/base/log.hpp"
#include "daemon/session/group_sender.hpp"
#include "daemon/session/session.hpp"

namespace freshet::session {
namespace {

// A disk that keeps losing data would otherwise be fed for ever.
constexpr int kMaxRepairs = 8;
// Whoever did the damage, such as `rm -r`, may not have finished.
constexpr Duration kRepairDelay = std::chrono::milliseconds(250);
// So that the rest of the window fills meanwhile.
constexpr std::uint32_t kDrainsPerWindow = 4;

bool is_readable(const StoredPacket& packet) {
  try {
    return packet.payload->load() != nullptr;
  } catch (const Error&) {
    return false;
  }
}

// A job may wait behind other shares'. Meanwhile it must not keep a stopped share's partial
// download locked.
std::shared_ptr<dataplane::PacketWork> unless_stopped(const std::weak_ptr<dataplane::PacketWork>& work) {
  std::shared_ptr<dataplane::PacketWork> held = work.lock();
  if (!held) throw Error("the share has stopped");
  return held;
}

}  // namespace

void Session::wait_for_admission() {
  is_queued_ = true;
  queue_->join(*this);
}

void Session::on_admitted() {
  is_queued_ = false;
  last_progress_ = host_.now();
  neighbours_.set_seeking(true);
  open_store();
}

// Closing takes a checkpoint. It joins the queue only after that, or it could meet its own lock.
void Session::on_evicted() {
  is_queued_ = true;
  blocks_when_evicted_ = engine_->inventory().blocks_held();
  restart_engine("this fetch has stalled, and makes way for another");
  store_jobs_.reset();
  jobs_.run(
      [closing = std::make_shared<decltype(work_)>(std::move(work_)), closed = work_closed_] {
        closing->reset();
        closed.wait();
      },
      [this] {
        if (queue_ != nullptr) queue_->join(*this);
      },
      net::JobKind::kDisk);
}

bool Session::has_source() const {
  return std::ranges::any_of(neighbours_.peers(), [this](PeerId peer) {
    return engine_->has_peer(peer) && engine_->blocks_held_by(peer) > blocks_when_evicted_;
  });
}

Duration Session::time_without_progress() const {
  return pipeline_ ? status().time_without_progress : Duration{};
}

void Session::leave_queue() {
  if (queue_ != nullptr) std::exchange(queue_, nullptr)->leave(*this);
}

void Session::open_store() {
  const auto closed = std::make_shared<std::promise<void>>();
  work_closed_ = closed->get_future();
  jobs_.run(
      [manifest = exchange_.manifest(), opener = std::weak_ptr(opener_), verify = settings_.verify,
       &backend = backend_, stop = stop_.get_token(), closed] {
        const auto open = opener.lock();
        if (!open) throw Error("the share has stopped");
        OpenedStore opened = (*open)(*manifest, backend, stop);
        std::shared_ptr<dataplane::PacketWork> work(
            new dataplane::PacketWork(manifest, std::move(opened.store), backend, verify, kCodedPacketBytes,
                                      std::move(opened.deposits)),
            [closed](const dataplane::PacketWork* ended) {
              delete ended;
              closed->set_value();
            });
        return std::tuple(std::move(work), std::move(opened.found), std::move(opened.found_packets),
                          std::move(opened.warnings), std::move(opened.output));
      },
      [this](auto opened) {
        std::vector<StoredPacket> packets;
        std::tie(work_, found_, packets, warnings_, output_) = std::move(opened);
        for (const std::string& line : warnings_) log::warn("{}", line);
        if (checked_) found_.intersect(*checked_);
        blocks_found_ = found_.count();
        apply_memory();
        start_pipeline(std::move(packets));
      },
      settings_.needs_whole_manifest ? net::JobKind::kLong : net::JobKind::kDisk);
}

void Session::start_pipeline(std::vector<StoredPacket> packets) {
  store_jobs_.emplace(host_, [this](const Error& error) { on_store_error(error); });
  pipeline_.emplace(*store_jobs_, backend_, work_, settings_.check, exchange_.manifest()->geometry(),
                    *engine_, static_cast<dataplane::Pipeline::Listener&>(*this));
  store_timer_->wake_by(host_.now() + storage::kCheckpointInterval);
  on_manifest_grown();
  if (settings_.multicasts) {
    group_sender_ = std::make_unique<GroupSender>(host_, settings_.ticket, exchange_.manifest()->geometry(),
                                                  neighbours_, work_);
  }
  const std::uint64_t held = engine_->inventory().blocks_held();
  for (StoredPacket& packet : packets) engine_->restore(std::move(packet));
  if (repairs_ == 0) blocks_found_ += engine_->inventory().blocks_held() - held;
}

void Session::extend_ready() {
  const std::uint32_t described = exchange_.manifest()->generations_described();
  engine_->on_ready(output_ ? std::min(described, generations_drained_ + output_->window()) : described,
                    found_);
}

// Neighbours stop asking for a generation before it goes, and the window moves only once it has gone.
void Session::drain_output() {
  if (is_draining_) return;
  const swarm::Inventory& inventory = engine_->inventory();
  const std::uint32_t most =
      std::min(inventory.ready(), generations_drained_ + std::max(1U, output_->window() / kDrainsPerWindow));
  std::uint32_t end = generations_drained_;
  for (; end < most && inventory.whole().contains(Generation{end}); ++end)
    engine_->on_dropped(Generation{end});
  if (end == generations_drained_) return;
  is_draining_ = true;
  store_jobs_->run([output = output_, manifest = exchange_.manifest(), end] { output->pass_on_until(end); },
                   [this, end] {
                     is_draining_ = false;
                     generations_drained_ = end;
                     last_progress_ = host_.now();
                     extend_ready();
                     on_engine_event();
                   },
                   net::JobKind::kDisk);
}

void Session::on_store_timer() {
  if (failed_) return;
  if (!pipeline_) return repair_store();
  const auto again = [this] { store_timer_->wake_by(host_.now() + storage::kCheckpointInterval); };
  if (is_committed_) {
    if (!work_->storage().has_open_files()) return again();
    jobs_.run([work = work_] { work->storage().release_deleted_files(); }, again, net::JobKind::kDisk);
  } else if (!engine_->inventory().is_complete()) {
    check_store();
    store_jobs_->run([work = work_] { work->sync(); }, again, net::JobKind::kDisk);
  }
}

// Beside the transfer. Until then such a block is announced, but never sent unless it matches its digest.
void Session::check_store() {
  if (is_checking_store_ || !exchange_.manifest()->is_whole() || !work_->storage().needs_check()) return;
  is_checking_store_ = true;
  store_jobs_->run([work = std::weak_ptr(work_)] { unless_stopped(work)->storage().check(); },
                   [this] { is_checking_store_ = false; }, net::JobKind::kDisk);
}

void Session::finish() {
  if (!settings_.seeks_peers_when_whole) neighbours_.set_seeking(false);
  whole_before_us_ = neighbours_.peers();
  std::erase_if(whole_before_us_, [this](PeerId peer) { return !engine_->peer_holds_everything(peer); });
  store_jobs_->run([work = std::weak_ptr(work_)] { unless_stopped(work)->finish(); },
                   [this] {
                     is_committed_ = true;
                     leave_queue();
                     engine_->on_committed();
                     advance();  // Neighbours hear of it before the caller can leave.
                     if (verified()) store_timer_->wake_by(host_.now() + storage::kCheckpointInterval);
                     settings_.on_complete();
                   },
                   net::JobKind::kDisk);
}

// A neighbour cannot be told that blocks are lost. So the session starts again as a new process would, with
// a new engine and new connections, and with what is left.
void Session::on_store_error(const Error& error) {
  if (is_committed_ || !work_->has_found_damage() || ++repairs_ > kMaxRepairs) return fail(error);
  const std::string_view message = error.what();
  log::warn("{}; what is lost will be fetched again", message.substr(0, message.rfind(';')));
  if (!rescued_packets_) rescued_packets_ = std::make_shared<std::vector<StoredPacket>>();
  for (const Generation generation : engine_->inventory().unfinished()) {
    for (const swarm::CodedPacket& packet : engine_->inventory().stock(generation).coded)
      rescued_packets_->push_back({generation, packet.vector, packet.payload});
  }
  restart_engine("the download is being repaired");
  store_jobs_.emplace(host_, [this](const Error& next) { on_store_error(next); });
  store_timer_->wake_by(host_.now() + kRepairDelay);
}

// A block that was stored, but whose check had not ended, must not come back as found.
void Session::restart_engine(const std::string& reason) {
  const manifest::Geometry& geometry = exchange_.manifest()->geometry();
  if (!checked_) checked_.emplace(geometry);
  for (std::uint32_t index = 0; index < geometry.generations(); ++index) {
    const Generation generation{index};
    for_each_block(engine_->inventory().stock(generation).mixable | found_.in(geometry, generation),
                   [&](std::size_t block) { checked_->insert(geometry.block(generation, block)); });
  }
  pipeline_.reset();
  waiting_checks_.clear();
  is_checking_store_ = false;
  start_engine(engine_->counters());
  for (const PeerId peer : neighbours_.peers()) neighbours_.drop(peer, reason);
  neighbours_.set_seeking(true);
  store_timer_ = host_.make_timer([this] { on_store_timer(); });
}

void Session::repair_store() {
  store_jobs_->run(
      [work = std::weak_ptr(work_), rescued = std::weak_ptr(rescued_packets_)] {
        manifest::BlockSet left = unless_stopped(work)->storage().repair();
        std::vector<StoredPacket> packets;
        if (const auto all = rescued.lock())
          std::ranges::copy_if(*all, std::back_inserter(packets), is_readable);
        return std::pair(std::move(left), std::move(packets));
      },
      [this](auto repaired) {
        const std::uint64_t found_before = found_.count();
        found_.intersect(repaired.first);
        blocks_found_ -= std::min(blocks_found_, found_before - found_.count());
        found_ = std::move(repaired.first);
        found_.intersect(*checked_);
        rescued_packets_.reset();
        start_pipeline(std::move(repaired.second));
      },
      net::JobKind::kDisk);
}

}  // namespace freshet::session
