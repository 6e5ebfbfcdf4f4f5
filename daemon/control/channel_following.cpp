// A channel's follower: fetching a release, switching to it, and deleting old ones.
#include <utility>

#include "daemon/base/log.hpp"
#include "daemon/base/proto_bytes.hpp"
#include "daemon/control/channels.hpp"
#include "daemon/control/on_disk.hpp"
#include "daemon/storage/download/release_folder.hpp"

namespace freshet::control {
namespace {

void unlist_retired(proto::StoredShare::Channel& channel, const std::string& content_id) {
  auto& retired = *channel.mutable_retired();
  retired.erase(std::remove(retired.begin(), retired.end(), content_id), retired.end());
}

void retire_unless_kept(proto::StoredShare::Channel& channel, const std::string& content_id) {
  unlist_retired(channel, content_id);
  if (!content_id.empty() && content_id != channel.current() && content_id != channel.previous())
    channel.add_retired(content_id);
}

void record_switch(HostedShare& share) {
  proto::StoredShare::Channel& channel = *share.record.mutable_channel();
  channel.set_current_sequence(share.channel->release->sequence());
  channel.set_current_bytes(share.record.total_bytes());
  if (const std::string id = proto_field(share.link->ticket.content_id); id != channel.current()) {
    const std::string oldest =
        std::exchange(*channel.mutable_previous(), std::exchange(*channel.mutable_current(), id));
    retire_unless_kept(channel, oldest);
  }
  Hooks::make_due(share);
}

}  // namespace

// Also if somebody has removed the symlink.
void Channels::switch_if_due(const HostedShare& share) {
  if (!share.is_whole()) return;
  const Digest& content_id = share.link->ticket.content_id;
  const storage::ReleaseFolder folder(share.shown_path());
  if (!share.awaits_channel() && folder.leads_to(content_id)) return;
  // It must later prove the files that are deleted. A release without data can be whole before its manifest
  // is.
  if (share.manifest) state_.keep_manifest_of(share.path(), *share.manifest);
  folder.switch_to(content_id);
  manager_.admin().on_loop([&] { record_switch(shares_.at(share.number)); });
  manager_.save(share.number);
  manager_.admin().on_loop([&] {
    HostedShare& hosted = shares_.at(share.number);
    if (hosted.is_whole()) manager_.announce_whole(hosted);
    hosted.channel->session->report_if_changed();
  });
}

void Channels::adopt_if_due(const HostedShare& share) {
  const std::optional<manifest::Release> release = manager_.admin().on_loop(
      [&] { return std::exchange(shares_.at(share.number).channel->heard, std::nullopt); });
  if (!release || (share.channel->release && release->sequence() <= share.channel->release->sequence()))
    return;
  manager_.stop(share.number);
  if (const auto erasing = erasing_.find(share.number); erasing != erasing_.end())
    erasing->second.request_stop();
  const storage::ReleaseFolder folder(share.shown_path());
  const Digest& content_id = release->facts().ticket.content_id;
  // A crash may have come between the switch and its record.
  const bool has_switched =
      share.link && share.awaits_channel() && folder.leads_to(share.link->ticket.content_id);
  manager_.admin().on_loop([&] {
    HostedShare& hosted = shares_.at(share.number);
    proto::StoredShare& record = hosted.record;
    proto::StoredShare::Channel& channel = *record.mutable_channel();
    if (has_switched) record_switch(hosted);
    if (hosted.link) retire_unless_kept(channel, proto_field(hosted.link->ticket.content_id));
    unlist_retired(channel, proto_field(content_id));
    hosted.set_release(*release);
    hosted.set_link(link_to_release(hosted.channel->link, *release, recent_peers(hosted)));
    record.set_path(folder.path_of(content_id));
    if (!channel.current().empty()) record.set_reuse(folder.path_of(to_digest(channel.current())));
    if (record.reuse() == record.path()) record.clear_reuse();
    record.set_repair(proto::StoredShare::REPAIR_SET_ASIDE);  // An earlier copy of it may have been changed.
    record.clear_fingerprint();
    record.clear_bytes();
    record.clear_total_bytes();
    hosted.last_read_as = {};
    manager_.hooks().run_if_due(hosted);
    log::notice("{} has heard of release {}", hosted.title(), release->sequence());
  });
  try {
    manager_.save(share.number);
  } catch (const Error& error) {
    return manager_.admin().on_loop([&] { fail(shares_.at(share.number), error.what()); });
  }
  manager_.start(share.number);
}

// One at a time, and off the admin thread, since each file is read before it is deleted. Not during a fetch,
// which would have to read its unchanged files again.
void Channels::erase_retired(const HostedShare& share) {
  const auto& retired = share.record.channel().retired();
  if (retired.empty() || erasing_.contains(share.number) || share.waits_for_mount_since) return;
  const storage::ReleaseFolder folder(share.shown_path());
  for (const std::string& id : retired) {
    if (!folder.leads_to(to_digest(id))) std::ignore = folder.retire(to_digest(id), state_);
  }
  if (!share.is_whole() || share.awaits_channel() || !share.manifest) return;
  manager_.admin().on_loop([&] {
    shares_.at(share.number).channel->is_erasing = true;
    ++shares_.at(share.number).epoch;
  });
  eraser_.post([this, folder, id = to_digest(retired[0]), number = share.number, current = share.path(),
                manifest = share.manifest, filter = to_filter(share.record.filter()),
                stop = erasing_[share.number].get_token()] {
    Erased erased{id, folder.path_of(id)};
    try {
      erased.fingerprints = within_memory([&] {
        return fingerprints_around(current, *manifest,
                                   [&] { folder.erase_retired(id, filter, state_, stop); });
      });
      // If it is still at its path, it had to wait for this deletion, or has come again since.
      erased.is_over = !is_present(erased.path);
    } catch (const Error& error) {
      erased.is_over = !stop.stop_requested();
      if (erased.is_over) log::warn("an old release stays in {}: {}", folder.path().native(), error.what());
    }
    node_.loop().post(
        [this, number, erased] { manager_.later([this, number, erased] { on_erased(number, erased); }); });
  });
}

void Channels::on_erased(std::uint64_t number, const Erased& erased) {
  erasing_.erase(number);
  manager_.admin().on_loop([&] {
    HostedShare* share = shares_.find(number);
    if (share == nullptr) return;
    share->channel->is_erasing = false;
    if (erased.is_over) unlist_retired(*share->record.mutable_channel(), proto_field(erased.content_id));
    if (!erased.fingerprints) return;
    const auto& [before, after] = *erased.fingerprints;
    if (share->last_read_as == before) share->last_read_as = after;
    if (fingerprint_in(share->record) == before) share->record.set_fingerprint(proto_field(after));
  });
  if (erased.is_over && !is_present(erased.path)) state_.forget_seed(erased.path);
  manager_.save(number);
  advance(number);
}

void Channels::erase_releases(const HostedShare& share) {
  const proto::StoredShare::Channel& channel = share.record.channel();
  std::set<std::string> ids(channel.retired().begin(), channel.retired().end());
  ids.insert(
      {channel.current(), channel.previous(), share.link ? proto_field(share.link->ticket.content_id) : ""});
  ids.erase("");
  manager_.admin().await(eraser_.submit([] {}));
  const storage::ReleaseFolder folder(share.shown_path());
  folder.remove_link();
  for (const std::string& id : ids) {
    for (bool is_retired = false; !is_retired;) {
      is_retired = folder.retire(to_digest(id), state_);
      folder.erase_retired(to_digest(id), to_filter(share.record.filter()), state_,
                           manager_.admin().stop_token());
    }
    state_.forget_seed(folder.path_of(to_digest(id)));
  }
  std::error_code not_empty;
  std::filesystem::remove(folder.path(), not_empty);
}

}  // namespace freshet::control
