#include "daemon/control/share_manager.hpp"

#include <utility>

#include "daemon/base/log.hpp"
#include "daemon/base/proto_bytes.hpp"
#include "daemon/control/on_disk.hpp"
#include "daemon/control/report.hpp"
#include "daemon/control/stored_receivers.hpp"
#include "daemon/status/events.hpp"
#include "daemon/storage/download/part_folder.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::control {
namespace {

// IDs are free, so a liar could otherwise make the list grow without end. The oldest ban is lifted.
constexpr int kMaxBans = 256;

// One share's receivers are saved this often at most, however many shares have news: each save is a sync.
constexpr Duration kReceiversSaveInterval = std::chrono::milliseconds(500);

storage::ShareRecord to_stored(const HostedShare& share) {
  return {share.number, share.link ? share.link->ticket.content_id : Digest{}, serialize(share.record)};
}

storage::Existing existing_for(proto::StoredShare::Repair repair) {
  if (repair == proto::StoredShare::REPAIR_NONE) return storage::Existing::kRefuse;
  return repair == proto::StoredShare::REPAIR_REPLACE ? storage::Existing::kReplace
                                                      : storage::Existing::kSetAside;
}

// Copies them to the share's record. False if they have not changed.
bool take_receivers(HostedShare& share) {
  if (!share.run || share.run->session == nullptr) return false;
  const status::ProgressTable& progress_table = share.run->session->progress_table();
  if (std::exchange(share.run->stored_revision, progress_table.revision()) == progress_table.revision())
    return false;
  store_receivers(progress_table.entries(), share.record);
  return true;
}

}  // namespace

session::SeedRequest seed_request(const proto::Publishing& publishing) {
  session::SeedRequest request{.rules = scan_rules(publishing)};
  if (!publishing.group().empty()) {
    const auto group = std::ranges::find(all_groups(), publishing.group(), &Group::name);
    if (group == all_groups().end())
      throw Error(fmt::format("there is no group {}; see `freshet add --help`", publishing.group()));
    request.options.group = *group;
  }
  if (const std::string& kind = publishing.generators(); !kind.empty()) {
    if (kind != "public" && kind != "publisher")
      throw Error(fmt::format("there are no generators {}; use public or publisher", kind));
    request.generators = kind == "public" ? manifest::Generators::kPublic : manifest::Generators::kPublisher;
  }
  if (publishing.block_words() > 0) request.options.block_words = publishing.block_words();
  if (publishing.generation_blocks() > 0) request.options.generation_blocks = publishing.generation_blocks();
  return request;
}

ShareManager::ShareManager(session::Node& node, storage::StateFolder state, Shares& shares, OnEvent on_event,
                           OnChannelNews on_channel_news)
    : node_(node),
      state_(std::move(state)),
      shares_(shares),
      on_event_(std::move(on_event)),
      on_channel_news_(std::move(on_channel_news)),
      hashing_workers_(node.workers().size()),
      receivers_timer_(node.loop(), [this] { save_some_receivers(); }),
      hooks_(node.loop(), shares, std::bind_front(&ShareManager::on_hook_ended, this)),
      admin_(node.loop()) {
  receivers_timer_.wake_soon();
}

ShareManager::~ShareManager() {
  for (auto& [number, share] : shares_.all()) {
    if (share.run) share.run->hashing->stop.request_stop();
  }
  admin_.stop();
  try {
    // Also those whose save was still waiting for the admin thread.
    for (auto& [number, share] : shares_.all()) {
      if (take_receivers(share) || (share.run && number == receivers_saved_last_) || share.is_hook_unsaved)
        state_.save_share(to_stored(share));
    }
  } catch (const Error& error) {
    log::warn("{}", error.what());
  }
}

void ShareManager::save_some_receivers() {
  auto& all = shares_.all();
  const auto has_news = [](auto& entry) { return take_receivers(entry.second); };
  auto next = std::find_if(all.upper_bound(receivers_saved_last_), all.end(), has_news);
  if (next == all.end()) next = std::ranges::find_if(all, has_news);
  const auto again = [this] { receivers_timer_.wake_by(Clock::now() + kReceiversSaveInterval); };
  if (next == all.end()) return again();
  receivers_saved_last_ = next->first;
  later([this, number = next->first] { save(number); });
  later([this, again] { node_.loop().post(again); });
}

void ShareManager::later(std::function<void()> change) {
  admin_.post(std::move(change), [](const Error& error) { log::warn("{}", error.what()); });
}

void ShareManager::save(std::uint64_t number) {
  const auto record = admin_.on_loop([&]() -> std::optional<storage::ShareRecord> {
    HostedShare* share = shares_.find(number);
    if (share == nullptr) return std::nullopt;
    share->is_hook_unsaved = false;
    return to_stored(*share);
  });
  if (record) state_.save_share(*record);
}

void ShareManager::start(std::uint64_t number) {
  // A follower that knows no release has nothing to fetch.
  if (admin_.on_loop([&] { return shares_.at(number).is_follower() && !shares_.at(number).link; })) return;
  const auto started = admin_.on_loop([&] {
    HostedShare& share = shares_.at(number);
    require(!share.run, "a share runs once at a time");
    share.failure.clear();
    share.mend_at = kNever;
    share.waits_for_mount_since.reset();
    ++share.epoch;
    return std::pair(RunName{number, share.run.emplace().hashing}, share.record);
  });
  const auto prepare = [this, name = started.first, record = started.second] {
    try {
      within_memory([&] {
        if (lacks_its_disk(record, state_)) return node_.loop().post([this, name] { on_disk_missing(name); });
        if (!record.has_publishing()) return start_fetch(name, record);
        return record.link().empty() ? hash_source(name, record) : start_known_seed(name, record);
      });
    } catch (const Error& error) {
      fail_soon(name, error.what());
    }
  };
  if (started.second.link().empty()) {
    sources_.post(prepare);
  } else {
    prepare();
  }
}

void ShareManager::hash_source(const RunName& name, const proto::StoredShare& record) {
  Run::Hashing& hashing = *name.hashing;
  if (hashing.stop.stop_requested()) return;
  session::SeedRequest request = seed_request(record.publishing());
  request.on_progress = [&hashing](std::uint64_t done, std::uint64_t total) {
    if (hashing.stop.stop_requested()) throw Error("hashing was stopped");
    hashing.total_bytes = total;
    hashing.done_bytes = done;
  };
  session::ShareSettings settings = session::prepare_seed(storage::open_source(record.path()), request,
                                                          state_, node_.backend(), hashing_workers_);
  // By way of the loop, since this thread may outlive the admin thread.
  node_.loop().post([this, name, settings = std::move(settings)] {
    admin_.post([this, name, settings] { start_new_seed(name, settings); },
                [this, name](const Error& error) { fail_soon(name, error.what()); });
  });
}

// A link is on disk before anyone sees it. Without it, the next start would take whatever the source then is.
void ShareManager::start_new_seed(const RunName& name, session::ShareSettings settings) {
  const auto linked = admin_.on_loop([&]() -> std::optional<HostedShare> {
    const HostedShare* share = running(name);
    if (share == nullptr) return std::nullopt;
    if (share->channel)
      settings.ticket = manifest::release_ticket(share->channel->link, settings.ticket.content_id);
    if (const HostedShare* twin = shares_.find(settings.ticket))
      throw Error(fmt::format("{} has the same link; remove one of the two", twin->title()));
    HostedShare copy = *share;
    copy.set_link(session::link_to(settings.ticket, share->path(), {}));
    return copy;
  });
  if (!linked) return;
  state_.save_share(to_stored(*linked));
  admin_.on_loop([&] {
    shares_.at(name.number).set_link(linked->link.value());
    join_swarm(name, std::move(settings));
  });
}

// Only `add` gives a source a new link. An empty mount point must not cost a fleet the old one.
void ShareManager::start_known_seed(const RunName& name, const proto::StoredShare& record) {
  session::ShareSettings settings = session::prepare_known_seed(
      record.path(), follow_in(record.publishing()), manifest::parse_link(record.link()).ticket,
      fingerprint_in(record).value_or(Digest{}), state_);
  admin_.on_loop([&] { join_swarm(name, std::move(settings)); });
}

void ShareManager::start_fetch(const RunName& name, const proto::StoredShare& record) {
  session::FetchRequest request{manifest::parse_link(record.link()), record.path(), record.reuse()};
  request.names_folder = record.names_folder();
  request.verified_as = fingerprint_in(record);
  request.filter = to_filter(record.filter());
  request.existing = existing_for(record.repair());
  if (record.has_channel()) {
    request.links_reused_files = !record.channel().current().empty();
    std::error_code told_later;
    std::filesystem::create_directory(folder_of(request.target), told_later);
  }
  request.on_target = [this, name, &loop = node_.loop()](const Path& target) {
    loop.post([this, name, target] { on_target(name, target); });
  };
  request.before_open = [this, name, record, state = state_, &loop = node_.loop()] {
    if (!lacks_its_disk(record, state)) return;
    loop.post([this, name] { on_disk_missing(name); });
    throw Error("its disk is not mounted");
  };
  // Whoever deleted it may have wanted the space. Some shares are themselves an empty folder.
  if (request.verified_as &&
      (!is_present(request.target) || (record.total_bytes() > 0 && storage::is_vacant(request.target))))
    throw Error(fmt::format("{} is gone; `freshet resume {}` fetches it again", record.path(), name.number));
  if (!is_present(request.reuse)) request.reuse.clear();
  // A promise that is destroyed makes its future ready.
  const auto lease = std::make_shared<std::promise<void>>();
  request.lease = lease;
  session::ShareSettings settings = session::prepare_fetch(request, state_);
  admin_.on_loop([&] {
    shares_.at(name.number).partial_closed = lease->get_future();
    join_swarm(name, std::move(settings));
  });
}

void ShareManager::stop(std::uint64_t number) {
  const std::shared_future<void> closed = admin_.on_loop([&] {
    HostedShare& share = shares_.at(number);
    if (share.run) end_run(share);
    share.waits_for_mount_since.reset();
    ++share.epoch;
    return share.partial_closed;
  });
  if (closed.valid()) admin_.await(closed);
}

HostedShare* ShareManager::running(const RunName& name) {
  return name.hashing->stop.stop_requested() ? nullptr : &shares_.at(name.number);
}

void ShareManager::join_swarm(const RunName& name, session::ShareSettings settings) {
  HostedShare* share = running(name);
  if (share == nullptr) return;
  if (share->is_origin() && !share->channel) settings.receivers = stored_receivers(share->record);
  settings.multicasts = share->record.publishing().multicasts();
  for (const proto::Ban& ban : share->record.bans()) settings.banned.push_back(node_of(ban));
  settings.on_ban = [this, share](const session::Ban& ban) { on_ban(*share, ban); };
  settings.on_complete = [this, name] { on_complete(name); };
  settings.on_failure = [this, name](const Error& error) { fail_soon(name, error.what()); };
  share->run->session = &node_.add_share(std::move(settings));
}

void ShareManager::end_run(HostedShare& share) {
  share.run->hashing->stop.request_stop();
  if (session::Session* session = share.run->session) {
    const status::ShareStatus status = session->status();
    if (status.total_bytes && !status.is_checking && !status.is_queued) {
      share.record.set_bytes(status.held_bytes);
      share.record.set_total_bytes(*status.total_bytes);
    }
    // It is still this share's, but must be read again before it is called whole.
    if (status.has_withdrawn_files && !share.record.fingerprint().empty())
      share.record.set_fingerprint(proto_field(Digest{}));
    if (take_receivers(share)) later([this, number = share.number] { save(number); });
    node_.remove_share(*session);
  }
  share.run.reset();
  share.manifest.reset();
  ++share.epoch;
}

void ShareManager::fail_soon(const RunName& name, const std::string& failure) {
  node_.loop().post([this, name, failure] {
    HostedShare* share = running(name);
    if (share == nullptr) return;
    const std::string known = share->run->fault;
    end_run(*share);
    share->failure = known.empty() ? failure : known;
    if (known.empty()) report_failure(*share, failure);
    if (share->channel) on_channel_news_(share->number);
  });
}

void ShareManager::report_failure(const HostedShare& share, const std::string& failure) {
  log::warn("{} has failed: {}", share.title(), failure);
  on_event_(status::share_event(report_share(share, false), "failed"));
}

void ShareManager::on_content_changed(HostedShare& share, const std::string& fault) {
  const bool is_news = std::exchange(share.run->fault, fault).empty();
  if (!share.is_origin()) {
    end_run(share);
    share.failure = fault;
  }
  if (is_news) report_failure(share, fault);
}

void ShareManager::on_disk_missing(const RunName& name) {
  HostedShare* share = running(name);
  if (share == nullptr) return;
  end_run(*share);
  share->waits_for_mount_since = Clock::now();
  log::warn("{} is {}", share->title(), report_share(*share, false).problem());
}

void ShareManager::on_target(const RunName& name, const Path& target) {
  HostedShare* share = running(name);
  if (share == nullptr) return;
  share->record.set_path(target);
  if (share->record.names_folder()) later([this, name] { save(name.number); });
  share->record.clear_names_folder();
  later([this, name, target] { record_mount(name, target); });
}

void ShareManager::on_complete(const RunName& name) {
  HostedShare& share = shares_.at(name.number);
  share.run->time_taken = Clock::now() - share.run->started;
  if (!share.was_whole() && !share.channel) Hooks::make_due(share);
  const storage::Verified verified = share.run->session->verified().value();
  share.manifest = share.run->session->whole_manifest();
  share.last_read_as = verified.fingerprint;
  // So that the next start need not read it all again.
  const std::string fingerprint = proto_field(verified.for_later_runs());
  share.record.set_total_bytes(share.run->session->status().total_bytes.value());
  const bool was_repaired = share.record.repair() != proto::StoredShare::REPAIR_NONE;
  share.record.clear_repair();
  if (std::exchange(*share.record.mutable_fingerprint(), fingerprint) != fingerprint || was_repaired)
    later([this, name] { save(name.number); });
  later([this, name, path = share.path()] { record_mount(name, path); });
  share.awaits_channel() ? on_channel_news_(share.number) : announce_whole(share);
}

void ShareManager::announce_whole(HostedShare& share) {
  const proto::Share report = report_share(share, false);
  log::notice("{} is whole: {}{} at {}", share.title(),
              share.channel ? fmt::format("release {}, ", report.release()) : "",
              human_bytes(static_cast<double>(report.bytes())), report.path());
  on_event_(status::share_event(report, "complete"));
  hooks_.run_if_due(share);
}

void ShareManager::on_hook_ended(const HostedShare& share) {
  if (const std::string& failure = share.record.hook().failure(); !failure.empty())
    log::warn("{} is whole, but {}", share.title(), failure);
  later([this, number = share.number] { save(number); });
}

void ShareManager::record_mount(const RunName& name, const Path& path) {
  const proto::StoredShare::Mount mount = mount_record(path);
  // If it is not there any more, this is the mount beneath.
  if (storage::is_vacant(path) && !storage::PartFolder::find(path)) return;
  const bool is_news = admin_.on_loop([&] {
    HostedShare* share = running(name);
    return share != nullptr &&
           serialize(std::exchange(*share->record.mutable_mount(), mount)) != serialize(mount);
  });
  if (is_news) save(name.number);
}

void ShareManager::on_ban(HostedShare& share, const session::Ban& ban) {
  auto& bans = *share.record.mutable_bans();
  if (bans.size() >= kMaxBans) {
    share.run->session->lift_ban(node_of(bans[0]));
    bans.erase(bans.begin());
  }
  proto::Ban& entry = *bans.Add();
  entry.set_node(proto_field(ban.node.bytes));
  entry.set_address(ban.address.text());
  entry.set_reason(ban.reason);
  entry.set_unix_seconds(std::chrono::system_clock::to_time_t(std::chrono::system_clock::now()));
  on_event_(
      JsonLine("peer_banned", {{"share", share.number}, {"peer", ban.node.hex()}, {"reason", ban.reason}}));
  later([this, number = share.number] { save(number); });
}

}  // namespace freshet::control
