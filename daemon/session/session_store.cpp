// The part of a session that opens its store, keeps it sound and commits it.
#include <utility>

#include "daemon/base/log.hpp"
#include "daemon/session/session.hpp"

namespace freshet::session {
namespace {

// A disk that keeps losing data would otherwise be fed for ever.
constexpr int kMaxRepairs = 8;
// Whoever did the damage, such as `rm -r`, may not have finished.
constexpr Duration kRepairDelay = std::chrono::milliseconds(250);

bool is_readable(const StoredPacket& packet) {
  try {
    return packet.payload->load() != nullptr;
  } catch (const Error&) {
    return false;
  }
}

// A long job may wait behind other shares' for hours. Meanwhile it must not keep a stopped share's partial
// download locked.
std::shared_ptr<dataplane::PacketWork> unless_stopped(const std::weak_ptr<dataplane::PacketWork>& work) {
  std::shared_ptr<dataplane::PacketWork> held = work.lock();
  if (!held) throw Error("the share has stopped");
  return held;
}

}  // namespace

void Session::open_store() {
  jobs_.run(
      [manifest = exchange_.manifest(), opener = std::weak_ptr(opener_), verify = settings_.verify,
       &backend = backend_, stop = stop_.get_token()] {
        const auto open = opener.lock();
        if (!open) throw Error("the share has stopped");
        OpenedStore opened = (*open)(*manifest, backend, stop);
        auto work =
            std::make_shared<dataplane::PacketWork>(manifest, std::move(opened.store), backend, verify,
                                                    kCodedPacketBytes, std::move(opened.deposits));
        return std::tuple(std::move(work), std::move(opened.found), std::move(opened.found_packets),
                          std::move(opened.warnings));
      },
      [this](auto opened) {
        std::vector<StoredPacket> packets;
        std::tie(work_, found_, packets, warnings_) = std::move(opened);
        for (const std::string& line : warnings_) log::warn("{}", line);
        blocks_found_ = found_.count();
        apply_memory();
        start_pipeline(std::move(packets));
      },
      settings_.needs_whole_manifest ? net::JobKind::kLong : net::JobKind::kPlain);
}

void Session::start_pipeline(std::vector<StoredPacket> packets) {
  store_jobs_.emplace(host_, [this](const Error& error) { on_store_error(error); });
  pipeline_.emplace(*store_jobs_, backend_, work_, settings_.check, exchange_.manifest()->geometry(),
                    *engine_, static_cast<dataplane::Pipeline::Listener&>(*this));
  store_timer_->wake_by(host_.now() + storage::kCheckpointInterval);
  on_manifest_grown();
  const std::uint64_t held = engine_->inventory().blocks_held();
  for (StoredPacket& packet : packets) engine_->restore(std::move(packet));
  if (repairs_ == 0) blocks_found_ += engine_->inventory().blocks_held() - held;
}

void Session::on_store_timer() {
  if (failed_) return;
  if (!pipeline_) return repair_store();
  const auto again = [this] { store_timer_->wake_by(host_.now() + storage::kCheckpointInterval); };
  if (is_committed_) {
    if (verified()) jobs_.run([work = work_] { work->storage().release_deleted_files(); }, again);
  } else if (!engine_->inventory().is_complete()) {
    check_store();
    store_jobs_->run([work = work_] { work->sync(); }, again);
  }
}

// Beside the transfer. Until then such a block is announced, but never sent unless it matches its digest.
void Session::check_store() {
  if (is_checking_store_ || !exchange_.manifest()->is_whole() || !work_->storage().needs_check()) return;
  is_checking_store_ = true;
  store_jobs_->run([work = std::weak_ptr(work_)] { unless_stopped(work)->storage().check(); },
                   [this] { is_checking_store_ = false; }, net::JobKind::kLong);
}

void Session::finish() {
  if (!settings_.seeks_peers_when_whole) neighbours_.set_seeking(false);
  whole_before_us_ = neighbours_.peers();
  std::erase_if(whole_before_us_, [this](PeerId peer) { return !engine_->peer_is_complete(peer); });
  store_jobs_->run([work = std::weak_ptr(work_)] { unless_stopped(work)->finish(); },
                   [this] {
                     is_committed_ = true;
                     engine_->on_committed();
                     advance();  // Neighbours hear of it before the caller can leave.
                     if (verified()) store_timer_->wake_by(host_.now() + storage::kCheckpointInterval);
                     settings_.on_complete();
                   },
                   work_->storage().commit_reads() ? net::JobKind::kLong : net::JobKind::kPlain);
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
  pipeline_.reset();
  store_jobs_.emplace(host_, [this](const Error& next) { on_store_error(next); });
  waiting_checks_.clear();
  is_checking_store_ = false;
  start_engine(engine_->counters());
  for (const PeerId peer : neighbours_.peers()) neighbours_.drop(peer, "the download is being repaired");
  neighbours_.set_seeking(true);
  store_timer_ = host_.make_timer([this] { on_store_timer(); });
  store_timer_->wake_by(host_.now() + kRepairDelay);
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
        rescued_packets_.reset();
        start_pipeline(std::move(repaired.second));
      },
      net::JobKind::kLong);
}

}  // namespace freshet::session
