#include "daemon/control/disk_monitor.hpp"

#include "daemon/base/log.hpp"
#include "daemon/base/proto_bytes.hpp"
#include "daemon/control/on_disk.hpp"
#include "daemon/storage/download/part_folder.hpp"
#include "daemon/storage/download/release_folder.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::control {
namespace {

constexpr Duration kLookInterval = std::chrono::milliseconds(500);
constexpr int kRestPerLookTime = 50;
constexpr Duration kRetryAfterReadError = std::chrono::seconds(10);
// A copy that is still being written or deleted is left to whoever is doing that.
constexpr Duration kRestBeforeMending = std::chrono::seconds(2);

// It must be read, whatever its fingerprint says.
bool needs_reading(const HostedShare& share) {
  return share.is_whole() &&
         (share.last_read_as == Digest{} || share.run->session->status().has_withdrawn_files);
}

}  // namespace

DiskMonitor::DiskMonitor(net::EventLoop& loop, storage::StateFolder state, Shares& shares,
                         ShareManager& manager)
    : loop_(loop), state_(std::move(state)), shares_(shares), manager_(manager), timer_(loop, [this] {
        tick();
      }) {
  timer_.wake_soon();
}

void DiskMonitor::tick() {
  const Instant now = Clock::now();
  timer_.wake_by(now + kLookInterval);
  std::erase_if(next_look_, [now](const auto& entry) { return entry.second <= now; });
  std::erase_if(look_times_, [this](const auto& entry) { return shares_.find(entry.first) == nullptr; });
  all_look_times_ = {};
  for (const auto& [number, time] : look_times_) all_look_times_ += time;
  for (const auto& [number, share] : shares_.all()) {
    const bool is_watched =
        share.run ? share.run->time_taken.has_value()
                  : share.waits_for_mount_since || (share.was_whole() && !share.failure.empty());
    // An `add` that waits for the answer does not wait out the rest too.
    if (const auto next = next_look_.find(number);
        next != next_look_.end() && next->second != kNever && share.run && share.run->takes_new_link)
      next_look_.erase(next);
    if (!is_watched || share.record.is_paused() || (share.channel && share.channel->is_erasing) ||
        !next_look_.try_emplace(number, kNever).second)
      continue;
    Subject subject{
        number,
        share.epoch,
        share.path(),
        follow_in(share.record.publishing()),
        share.link ? share.link->ticket.content_id : Digest{},
        share.manifest,
        share.manifest ? manifest::FileFilter() : to_filter(share.record.filter()),
        share.is_follower() && share.is_whole() && !share.awaits_channel() ? share.shown_path() : Path()};
    if (share.waits_for_mount_since) {
      looking_.post([this, subject, record = share.record] { look_for_disk(subject, record); });
    } else {
      looking_.post([this, subject, last = share.last_read_as, is_doubted = needs_reading(share)] {
        look_at_status(subject, last, is_doubted);
      });
    }
  }
}

// Either term alone keeps the looks at all shares to 2% of a core. The first spares a small share beside a
// large one, and the second a large one among many that are small.
Duration DiskMonitor::rest_after(std::uint64_t number, Duration look_time) {
  look_times_[number] = look_time;
  return kRestPerLookTime *
         std::min<Duration>(look_time * std::ssize(look_times_), std::max(look_time, all_look_times_));
}

void DiskMonitor::report(const Subject& subject, Duration rest, std::function<void(HostedShare&)> then) {
  loop_.post([this, subject, rest, then = std::move(then)] {
    next_look_[subject.number] = rest == Duration::max() ? kNever : Clock::now() + rest;
    HostedShare* share = shares_.find(subject.number);
    if (share == nullptr || share->epoch != subject.epoch) return;
    share->manifest = subject.manifest;
    if (then) then(*share);
  });
}

void DiskMonitor::look_for_disk(const Subject& subject, const proto::StoredShare& record) {
  bool is_missing = false;
  try {
    is_missing = lacks_its_disk(record, state_);
  } catch (const Error& error) {
    log::debug("{}", error.what());  // The start will meet it too, and fail with it.
  }
  report(subject, {}, [this, is_missing](HostedShare& share) {
    if (!is_missing) restart(share);
  });
}

void DiskMonitor::look_at_status(Subject subject, const Digest& last_read_as, bool is_doubted) {
  try {
    if (const auto loaded = subject.manifest ? nullptr : state_.load_manifest(subject.content_id)) {
      loaded->choose_files(subject.filter);
      subject.manifest = loaded;
    }
  } catch (const Error& error) {
    log::debug("{}", error.what());
  }
  const Instant started = Clock::now();
  const Digest fingerprint =
      subject.manifest ? fingerprint_at(subject.path, *subject.manifest, subject.follow) : last_read_as;
  if (!subject.manifest || (fingerprint == last_read_as && !is_doubted)) {
    const bool is_unlinked =
        !subject.symlink.empty() && !storage::ReleaseFolder(subject.symlink).leads_to(subject.content_id);
    return report(subject, {}, [this, is_unlinked, time = Clock::now() - started](HostedShare& share) {
      if (is_unlinked) manager_.note_channel_news(share.number);
      next_look_[share.number] = Clock::now() + rest_after(share.number, time);
      if (Clock::now() >= share.mend_at) restart(share, Restart::kToMend);
    });
  }
  report(subject, Duration::max(), [](HostedShare& share) {
    share.mend_at = kNever;
    if (share.is_whole()) share.run->is_rechecking = true;
  });
  if (fingerprint == Digest{}) return read_content(subject, fingerprint);  // Nothing is there to wait for.
  reading_.post([this, subject, fingerprint] { read_content(subject, fingerprint); });
}

void DiskMonitor::read_content(const Subject& subject, const Digest& fingerprint) {
  const Instant started = Clock::now();
  try {
    const session::CopyCheck check = within_memory([&] {
      const storage::Tree tree(storage::open_source(subject.path), subject.manifest->file_table(),
                               subject.follow);
      session::CopyCheck result =
          session::check_copy(tree, *subject.manifest, state_.secrets_path(), Digest{}, stop_.get_token());
      result.verified.root_inode = tree.root().status().st_ino;
      return result;
    });
    const bool is_gone = !check.fault.empty() && storage::is_vacant(subject.path);
    report(subject, Clock::now() - started, [this, check, is_gone, fingerprint](HostedShare& share) {
      if (check.fault.empty()) return on_right(share, check.verified);
      share.last_read_as = fingerprint;
      // One that could not be mended is not tried again and again.
      if (!share.is_origin() && !is_gone && share.record.repair() == proto::StoredShare::REPAIR_NONE)
        share.mend_at = Clock::now() + kRestBeforeMending;
      const char* remedy = share.is_origin() ? "restore it, or add it again for a new link"
                                             : "it is mended once it has stopped changing";
      on_wrong(share, fmt::format("{} has changed ({}); {}", share.record.path(), check.fault, remedy),
               is_gone);
    });
  } catch (const Error& error) {
    // The cause may pass, so whatever can be opened is read again.
    report(subject, fingerprint == Digest{} ? Duration{} : kRetryAfterReadError,
           [this, fault = std::string(error.what()),
            is_gone = storage::is_vacant(subject.path)](HostedShare& share) {
             share.last_read_as = {};
             on_wrong(share, fault, is_gone);
           });
  }
}

void DiskMonitor::save_fingerprint(HostedShare& share, const storage::Verified& verified) {
  share.record.set_fingerprint(proto_field(verified.for_later_runs()));
  manager_.later([&manager = manager_, number = share.number] { manager.save(number); });
}

// A session takes back no withdrawal, and keeps the root that it opened.
void DiskMonitor::on_right(HostedShare& share, const storage::Verified& verified) {
  share.last_read_as = verified.fingerprint;
  save_fingerprint(share, verified);
  if (!share.is_whole() || share.run->session->status().has_withdrawn_files ||
      share.run->session->verified().value().root_inode != verified.root_inode)
    return restart(share);
  share.run->is_rechecking = false;
  share.run->takes_new_link = false;
}

void DiskMonitor::on_wrong(HostedShare& share, const std::string& fault, bool is_gone) {
  if (!share.run) return;
  save_fingerprint(share, {});
  // A start finds out whether the disk has gone.
  if (is_gone || share.run->takes_new_link)
    return restart(share, is_gone ? Restart::kPlain : Restart::kWithNewLink);
  manager_.on_content_changed(share, fault);
}

void DiskMonitor::restart(const HostedShare& share, Restart kind) {
  const std::uint64_t number = share.number;
  next_look_[number] = kNever;
  // The admin thread outlives this object, but the loop does not.
  manager_.later([this, &manager = manager_, number, kind, epoch = share.epoch] {
    const bool is_current = manager.admin().on_loop([&] {
      next_look_.erase(number);
      const HostedShare* now = shares_.find(number);
      return now != nullptr && now->epoch == epoch && !now->record.is_paused();
    });
    if (!is_current) return;
    manager.stop(number);
    manager.admin().on_loop([&] {
      if (kind == Restart::kWithNewLink) shares_.at(number).forget_link();
      if (kind == Restart::kToMend)
        shares_.at(number).record.set_repair(proto::StoredShare::REPAIR_SET_ASIDE);
    });
    if (kind == Restart::kToMend) manager.save(number);
    manager.start(number);
  });
}

}  // namespace freshet::control
