#include "daemon/control/changes.hpp"

#include "daemon/base/log.hpp"
#include "daemon/base/proto_bytes.hpp"
#include "daemon/control/on_disk.hpp"
#include "daemon/control/report.hpp"
#include "daemon/storage/download/partial_download.hpp"
#include "daemon/storage/download/release_folder.hpp"
#include "daemon/storage/scan/erase.hpp"
#include "daemon/storage/scan/source_scan.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::control {
namespace {

// Each takes some memory and time even at rest.
constexpr std::size_t kMaxShares = 10'000;

bool overlap(const Path& one, const Path& other) { return is_within(one, other) || is_within(other, one); }

[[noreturn]] void throw_taken(const HostedShare& share) {
  throw Error(fmt::format("{} is share {} already; choose another path, or `freshet remove {}` first",
                          share.shown_path().native(), share.number, share.number));
}

}  // namespace

Changes::Changes(storage::StateFolder state, Shares& shares, ShareManager& manager, Channels& channels,
                 Path download_folder)
    : state_(std::move(state)),
      shares_(shares),
      manager_(manager),
      channels_(channels),
      download_folder_(std::move(download_folder)) {}

proto::Reply Changes::apply(const proto::Request& request) {
  switch (request.body_case()) {
    case proto::Request::kSeed:
      return reply_with(seed(request.seed()));
    case proto::Request::kFetch:
      return reply_with(fetch(request.fetch()));
    case proto::Request::kPause:
      return reply_with(pause(number_of(request.pause())));
    case proto::Request::kResume:
      return reply_with(resume(number_of(request.resume())));
    case proto::Request::kUnban:
      return reply_with(unban(number_of(request.unban().share()), request.unban().node()));
    case proto::Request::kNewSecret:
      return reply_with(replace_secret(number_of(request.new_secret())));
    case proto::Request::kPublish:
      return reply_with(publish(request.publish()));
    case proto::Request::kRollback:
      return reply_with(roll_back(request.rollback()));
    case proto::Request::kRemove:
      return remove(number_of(request.remove().share()), request.remove().delete_content());
    default:
      throw Error("the daemon does not know that request; upgrade and restart it");
  }
}

Changes::Number Changes::number_of(const proto::ShareName& name) {
  return manager_.admin().on_loop([&] { return shares_.named(name).number; });
}

std::optional<HostedShare> Changes::look_at(const std::function<HostedShare*()>& find) {
  return manager_.admin().on_loop([&] {
    const HostedShare* share = find();
    return share == nullptr ? std::nullopt : std::optional(*share);
  });
}

proto::Reply Changes::reply_with(Number number) {
  proto::Reply reply;
  *reply.mutable_status()->add_shares() =
      manager_.admin().on_loop([&] { return report_share(shares_.at(number), false); });
  return reply;
}

Changes::Number Changes::seed(const proto::Request::Seed& request) {
  const Path path = absolute_path(request.path());
  seed_request(request.publishing());
  const std::optional<HostedShare> known = look_at([&] { return shares_.find(path); });
  // A boot script must not replace the fleet's link with that of a bare mount point.
  if (known && known->is_origin() && lacks_its_disk(known->record, state_)) return resume(known->number);
  const File source = storage::open_source(path);
  if (!known) {
    proto::StoredShare record;
    record.set_path(path);
    *record.mutable_publishing() = request.publishing();
    return add(record);
  }
  if (!known->is_origin()) throw_taken(*known);
  if (known->run && serialize(known->record.publishing()) == serialize(request.publishing())) {
    if (!known->link) return known->number;
    if (known->is_whole() &&
        known->last_read_as ==
            storage::scan_fingerprint(source, state_.secrets_path(), scan_rules(request.publishing()))) {
      if (fingerprint_in(known->record) != known->last_read_as) read_while_serving(known->number);
      return known->number;
    }
  }
  return restart(known->number, [&](HostedShare& share) {
    *share.record.mutable_publishing() = request.publishing();
    share.forget_link();
  });
}

// On this disk, times do not prove that nothing has changed.
void Changes::read_while_serving(Number number) {
  manager_.admin().on_loop([&] {
    HostedShare& share = shares_.at(number);
    if (!share.run) return;
    share.last_read_as = {};
    share.run->is_rechecking = true;
    share.run->takes_new_link = true;
    ++share.epoch;
  });
}

Changes::Number Changes::fetch(const proto::Request::Fetch& request) {
  const manifest::Link link = manifest::parse_link(request.link());
  const Path reuse = request.reuse().empty() ? Path() : absolute_path(request.reuse());
  if (!reuse.empty()) storage::open_source(reuse);
  if (request.on_complete().find('\0') != std::string::npos)
    throw Error("the --on-complete command has a NUL in it; send one that has none");
  to_filter(request.filter());
  if (link.channel && request.updates())
    throw Error("a channel's releases replace each other anyway; leave out --update");
  if (const std::optional<HostedShare> known = look_at([&] { return shares_.find(link.ticket); }))
    return fetch_known(*known, request, link, reuse);

  if (request.path().empty() && link.name.empty()) throw Error("the link carries no name; give one with -o");
  const Path folder = download_folder_.empty() ? Path(request.folder()) : download_folder_;
  const Path path = absolute_path(request.path().empty() ? (folder / link.name).native() : request.path());
  const bool names_folder = !request.path().empty() && session::names_folder(request.path());
  const std::optional<HostedShare> other = look_at([&] { return shares_.find(path); });
  if (other && !(names_folder && other->record.names_folder())) throw_taken(*other);
  if (request.path().empty() && !download_folder_.empty()) {
    std::error_code error;
    std::filesystem::create_directories(download_folder_, error);
    if (error) throw_file_error("create the download folder", download_folder_, error.value());
  }
  proto::StoredShare record;
  record.set_path(path);
  record.set_names_folder(names_folder);
  record.set_link(manifest::format_link(link));
  record.set_reuse(reuse);
  if (!request.on_complete().empty()) record.mutable_hook()->set_command(request.on_complete());
  *record.mutable_filter() = request.filter();
  if (link.channel) return follow(record, link);
  if (request.updates()) record.set_repair(proto::StoredShare::REPAIR_REPLACE);
  session::check_target(path);
  return add(record);
}

Changes::Number Changes::fetch_known(const HostedShare& known, const proto::Request::Fetch& request,
                                     const manifest::Link& link, const Path& reuse) {
  if (known.channel && !link.channel)
    throw Error(fmt::format("that link is of a release of {}; add the channel's own link", known.title()));
  const Path path = known.shown_path();
  const Path given = request.path().empty() ? path : absolute_path(request.path());
  if (given != path && given / link.name != path) {
    throw Error(
        fmt::format("that link is share {} already, at {}; copy it from there, or `freshet remove {}` first",
                    known.number, path.native(), known.number));
  }
  if (request.has_on_complete()) set_hook(known.number, request.on_complete());
  if (known.is_origin()) return resume(known.number);
  const bool has_other_filter = !std::equal(request.filter().begin(), request.filter().end(),
                                            known.record.filter().begin(), known.record.filter().end(),
                                            [](const proto::FilterRule& one, const proto::FilterRule& other) {
                                              return serialize(one) == serialize(other);
                                            });
  const bool has_other_hints = link.hints != (known.channel ? known.channel->link : *known.link).hints;
  const bool helps_fetch =
      has_other_hints || request.updates() || (!reuse.empty() && reuse != known.record.reuse());
  if (!has_other_filter && (!helps_fetch || (known.is_whole() && !known.channel)))
    return resume(known.number);
  channels_.leave(known.number);
  return restart(known.number, [&](HostedShare& share) {
    if (share.channel) {
      share.channel->link = link;
      share.record.mutable_channel()->set_link(manifest::format_link(link));
      if (share.link) share.set_link(link_to_release(link, *share.channel->release, share.link->hints));
    } else {
      share.set_link(link);
    }
    if (!reuse.empty() && share.record.channel().current().empty()) share.record.set_reuse(reuse);
    *share.record.mutable_filter() = request.filter();
    if (request.updates()) share.record.set_repair(proto::StoredShare::REPAIR_REPLACE);
  });
}

// The same command again changes nothing, so a boot script may repeat its `add`.
void Changes::set_hook(Number number, const std::string& command) {
  manager_.admin().on_loop([&] {
    HostedShare& share = shares_.at(number);
    if (command.empty()) return share.record.clear_hook();
    if (std::exchange(*share.record.mutable_hook()->mutable_command(), command) != command)
      Hooks::make_due(share);
  });
  manager_.save(number);
}

Changes::Number Changes::add(proto::StoredShare record) {
  if (manager_.admin().on_loop([&] { return shares_.all().size(); }) >= kMaxShares) {
    throw Error(fmt::format("a daemon holds at most {} shares; remove some, or share a folder of many files",
                            kMaxShares));
  }
  *record.mutable_mount() = mount_record(record.path());
  const Digest content_id =
      record.link().empty() ? Digest{} : manifest::parse_link(record.link()).ticket.content_id;
  const Number number = state_.save_share({0, content_id, serialize(record)});
  manager_.admin().on_loop([&] { log::notice("added {}", shares_.add(number, record).title()); });
  manager_.start(number);
  channels_.advance(number);
  return number;
}

Changes::Number Changes::pause(Number number) {
  manager_.admin().on_loop([&] { shares_.at(number).record.set_is_paused(true); });
  channels_.leave(number);
  manager_.stop(number);
  manager_.save(number);
  return number;
}

Changes::Number Changes::resume(Number number) {
  const HostedShare share = look_at([&] { return shares_.find(number); }).value();
  const bool has_changed = share.run && share.run->time_taken &&
                           (!share.is_whole() || !share.manifest ||
                            share.last_read_as != fingerprint_at(share.path(), *share.manifest,
                                                                 follow_in(share.record.publishing())));
  const auto retry_hook = [](HostedShare& hosted) {
    if (!hosted.record.hook().failure().empty()) Hooks::make_due(hosted);
  };
  if (!share.run || has_changed) return restart(number, retry_hook);
  channels_.advance(number);
  if (!share.record.has_hook()) return number;
  manager_.admin().on_loop([&] {
    retry_hook(shares_.at(number));
    manager_.hooks().run_if_due(shares_.at(number));
  });
  manager_.save(number);
  return number;
}

Changes::Number Changes::restart(Number number, const std::function<void(HostedShare&)>& amend) {
  manager_.stop(number);
  const proto::StoredShare record = look_at([&] { return shares_.find(number); })->record;
  const bool is_gone = storage::is_vacant(record.path()) && !lacks_its_disk(record, state_);
  manager_.admin().on_loop([&] {
    HostedShare& share = shares_.at(number);
    share.record.set_is_paused(false);
    share.last_read_as = {};
    if (is_gone && !share.is_origin()) share.record.clear_fingerprint();
    if (share.was_whole() && !share.is_origin() && share.record.repair() == proto::StoredShare::REPAIR_NONE)
      share.record.set_repair(proto::StoredShare::REPAIR_SET_ASIDE);
    amend(share);
  });
  manager_.start(number);
  manager_.save(number);
  channels_.advance(number);
  return number;
}

Changes::Number Changes::replace_secret(Number number) {
  const HostedShare share = look_at([&] { return shares_.find(number); }).value();
  if (share.channel)
    throw Error(
        fmt::format("{} is a channel, whose link never changes; publish under another name", share.title()));
  if (!share.is_origin())
    throw Error(fmt::format("{} is a copy; replace its secret where it was added as a path", share.title()));
  if (!share.link) throw Error(fmt::format("{} has no link yet; wait until it is hashed", share.title()));
  manifest::Link link = *share.link;
  link.ticket.secret = secure_random<sizeof(manifest::Secret)>();
  // First, or adding the path again could bring the old secret back.
  state_.set_seed_secret(share.path(), link.ticket.secret);
  manager_.stop(number);
  manager_.admin().on_loop([&] { shares_.at(number).set_link(link); });
  if (!share.record.is_paused()) manager_.start(number);
  manager_.save(number);
  return number;
}

Changes::Number Changes::unban(Number number, const std::string& digits) {
  manager_.admin().on_loop([&] {
    HostedShare& share = shares_.at(number);
    auto& bans = *share.record.mutable_bans();
    const auto fits = [&](const proto::Ban& ban) { return to_hex(bytes_of(ban.node())).starts_with(digits); };
    const auto count = digits.empty() ? 0 : std::count_if(bans.begin(), bans.end(), fits);
    if (count != 1) {
      throw Error(fmt::format("{} node that {} has banned starts with \"{}\"; see `freshet peers {}`",
                              count == 0 ? "no" : "more than one", share.title(), digits, number));
    }
    const auto ban = std::find_if(bans.begin(), bans.end(), fits);
    if (share.run && share.run->session != nullptr) share.run->session->lift_ban(node_of(*ban));
    bans.erase(ban);
  });
  manager_.save(number);
  return number;
}

proto::Reply Changes::remove(Number number, bool delete_content) {
  const HostedShare share = look_at([&] { return shares_.find(number); }).value();
  const Path real = real_path(share.path());
  if (delete_content) require_no_overlap(share);
  proto::Reply reply = reply_with(number);
  if (delete_content) {
    pause(number);  // Which it stays, should the rest fail.
    erase_content(look_at([&] { return shares_.find(number); }).value());
  } else {
    channels_.leave(number);
    manager_.stop(number);
  }
  state_.forget_share(number);
  manager_.admin().on_loop([&] { shares_.erase(number); });
  log::notice("removed {}", share.title());
  const Path releases = share.is_follower() ? storage::ReleaseFolder(share.shown_path()).path() : real;
  for (const Path& path :
       {releases, storage::PartFolder::find(share.path()).value_or(real), real, share.shown_path()}) {
    if (is_present(path)) reply.set_kept(path);
  }
  return reply;
}

void Changes::require_no_overlap(const HostedShare& share) {
  const auto others = manager_.admin().on_loop([&] {
    std::vector<std::pair<std::string, Path>> listed;
    for (const auto& [number, other] : shares_.all()) {
      if (number != share.number) listed.emplace_back(other.title(), other.path());
    }
    return listed;
  });
  for (const auto& [title, path] : others) {
    if (overlap(share.path(), path) || overlap(share.path(), real_path(path)))
      throw Error(
          fmt::format("{} has files in common with it; remove that first, or leave out --delete", title));
  }
}

// A path that never held the share may be the user's own older version, with some files in common.
void Changes::erase_content(const HostedShare& share) {
  using Place = storage::PartFolder::Place;
  if (share.is_follower()) return channels_.erase_releases(share);
  if (!share.is_origin()) {
    for (const Place place : {Place::kBeside, Place::kInside})
      storage::PartialDownload::discard(share.path(), place, state_);
  }
  if (const auto manifest =
          share.was_whole() && share.link ? state_.load_manifest(share.link->ticket.content_id) : nullptr) {
    manifest->choose_files(to_filter(share.record.filter()));
    storage::erase_verified(share.path(), *manifest, manager_.admin().stop_token());
  }
  if (share.is_origin() && !is_present(share.path())) state_.forget_seed(share.path());
}

}  // namespace freshet::control
