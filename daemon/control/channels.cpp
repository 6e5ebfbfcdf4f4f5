#include "daemon/control/channels.hpp"

#include <utility>

#include "daemon/base/log.hpp"
#include "daemon/base/proto_bytes.hpp"
#include "daemon/control/report.hpp"
#include "daemon/storage/download/release_folder.hpp"
#include "daemon/storage/state/channel_key_file.hpp"

namespace freshet::control {
namespace {

using StoredChannel = proto::StoredShare::Channel;

// With these, a node that restarts finds the swarm even if the publisher is off and discovery is too.
constexpr std::size_t kPeersRemembered = 8;
constexpr Duration kRememberInterval = std::chrono::seconds(2);

Digest to_content_id(const std::string& field) {
  return to_array<sizeof(Digest)>(bytes_of(field), "a content ID has the wrong length");
}

std::vector<HostPort> remembered_peers(const StoredChannel& channel) {
  std::vector<HostPort> peers;
  for (const std::string& text : channel.peers()) {
    if (const std::optional<HostPort> peer = HostPort::parse(text)) peers.push_back(*peer);
  }
  return peers;
}

// True if they have changed.
bool take_peers(HostedShare& share) {
  if (share.channel->session == nullptr) return false;
  const std::vector<HostPort> known = remembered_peers(share.record.channel());
  std::vector<HostPort> peers = share.channel->session->neighbour_addresses();
  for (const HostPort& peer : known) {
    if (std::ranges::count(peers, peer) == 0) peers.push_back(peer);
  }
  peers.resize(std::min(peers.size(), kPeersRemembered));
  if (std::ranges::is_permutation(peers, known)) return false;
  share.record.mutable_channel()->clear_peers();
  for (const HostPort& peer : peers) share.record.mutable_channel()->add_peers(peer.text());
  return true;
}

void unlist_retired(StoredChannel& channel, const std::string& content_id) {
  auto& retired = *channel.mutable_retired();
  retired.erase(std::remove(retired.begin(), retired.end(), content_id), retired.end());
}

void retire_unless_kept(StoredChannel& channel, const std::string& content_id) {
  unlist_retired(channel, content_id);
  if (!content_id.empty() && content_id != channel.current() && content_id != channel.previous())
    channel.add_retired(content_id);
}

void set_release(HostedShare& share, const manifest::Release& release) {
  share.channel->release = release;
  share.record.mutable_channel()->set_release(proto_field(release.bytes()));
}

void record_source(proto::StoredShare& record) {
  auto& sources = *record.mutable_channel()->mutable_sources();
  const auto ticket_of = [](const std::string& link) { return manifest::parse_link(link).ticket; };
  if (sources.empty() || ticket_of(sources[0].link()) != ticket_of(record.link())) {
    if (sources.size() < 2) sources.Add();
    sources.SwapElements(0, sources.size() - 1);
  }
  sources[0].set_path(record.path());
  sources[0].set_link(record.link());
  *sources[0].mutable_publishing() = record.publishing();
}

protocol::Rollout rollout_of(const HostedShare& share) {
  const proto::Share report = report_share(share, false);
  const bool is_sound = share.is_whole() && !share.awaits_channel();
  return {share.record.channel().current_sequence(),
          is_sound ? protocol::content_tag(share.link->ticket.content_id) : 0, report.bytes(),
          report.total_bytes(), report.problem()};
}

}  // namespace

void return_to_source(HostedShare& share, const StoredChannel::Source& source) {
  share.record.set_path(source.path());
  *share.record.mutable_publishing() = source.publishing();
  share.record.set_fingerprint(proto_field(Digest{}));
  share.record.clear_mount();
  share.set_link(manifest::parse_link(source.link()));
}

manifest::Link link_to_release(const manifest::Link& channel, const manifest::Release& release,
                               std::span<const HostPort> peers) {
  manifest::Link link{release.facts().ticket, channel.name.empty() ? release.facts().name : channel.name,
                      channel.hints};
  for (const HostPort& peer : peers.first(std::min(peers.size(), kPeersRemembered))) {
    if (link.hints.size() < manifest::kMaxLinkHints && std::ranges::count(link.hints, peer) == 0)
      link.hints.push_back(peer);
  }
  return link;
}

Channels::Channels(session::Node& node, storage::StateFolder state, Shares& shares, ShareManager& manager)
    : node_(node), state_(std::move(state)), shares_(shares), manager_(manager), timer_(node.loop(), [this] {
        remember_peers();
      }) {}

Channels::~Channels() {
  stop_.request_stop();
  manager_.admin().stop();
  for (const auto& [number, session] : sessions_) shares_.at(number).channel->session = nullptr;
}

void Channels::restore(HostedShare& share) {
  if (share.is_publisher() && !share.link && !share.record.channel().sources().empty())
    return_to_source(share, share.record.channel().sources(0));
}

void Channels::advance_soon(std::uint64_t number) {
  manager_.later([this, number] { advance(number); });
}

HostedShare Channels::look_at(std::uint64_t number) {
  return manager_.admin().on_loop([&] { return shares_.at(number); });
}

void Channels::advance(std::uint64_t number) {
  const bool is_active = manager_.admin().on_loop([&] {
    HostedShare* share = shares_.find(number);
    if (share == nullptr || !share->channel || share->record.is_paused()) return false;
    if (share->channel->session == nullptr) join(*share);
    return true;
  });
  if (!is_active) return;
  const HostedShare share = look_at(number);
  try {
    share.is_origin() ? sign_if_due(share) : switch_if_due(share);
  } catch (const Error& error) {
    manager_.admin().on_loop([&] { fail(shares_.at(number), error.what()); });
  }
  if (share.is_origin()) return;
  adopt_if_due(look_at(number));
  erase_retired(look_at(number));
}

void Channels::fail(HostedShare& share, const std::string& failure) {
  (share.run ? share.run->fault : share.failure) = failure;
  manager_.report_failure(share, failure);
}

void Channels::join(HostedShare& share) {
  session::ChannelSettings settings{share.channel->link, share.channel->release, share.is_origin()};
  std::ranges::copy(remembered_peers(share.record.channel()), std::back_inserter(settings.link.hints));
  std::ranges::copy(node_.options().peers, std::back_inserter(settings.link.hints));
  settings.on_release = [this, &share](const manifest::Release& release) {
    std::optional<manifest::Release>& heard = share.channel->heard;
    if (!heard) advance_soon(share.number);
    if (!heard || release.sequence() > heard->sequence()) heard = release;
  };
  if (share.is_follower()) settings.own_rollout = [&share] { return rollout_of(share); };
  share.channel->session =
      (sessions_[share.number] = std::make_unique<session::ChannelSession>(node_, std::move(settings))).get();
  share.channel->joined = Clock::now();
  timer_.wake_by(Clock::now() + kRememberInterval);
}

void Channels::leave(std::uint64_t number) {
  manager_.admin().on_loop([&] {
    if (sessions_.erase(number) > 0) shares_.at(number).channel->session = nullptr;
  });
}

void Channels::remember_peers() {
  for (const auto& entry : sessions_) {
    if (take_peers(shares_.at(entry.first)))
      manager_.later([this, number = entry.first] { manager_.save(number); });
  }
  if (!sessions_.empty()) timer_.wake_by(Clock::now() + kRememberInterval);
}

std::unique_ptr<manifest::ChannelKey> Channels::key_of(const std::string& name) {
  const std::optional<manifest::Link> other =
      manager_.admin().on_loop([&]() -> std::optional<manifest::Link> {
        for (const auto& [number, share] : shares_.all()) {
          if (share.is_publisher()) return share.channel->link;
        }
        return std::nullopt;
      });
  std::optional<Digest> key = storage::load_channel_key(state_);
  if (other && (!key || manifest::ChannelKey(*key, other->name).link().ticket != other->ticket)) {
    throw Error(fmt::format(
        "{} is {}; restore it from its backup, or remove this daemon's channels to publish under new links",
        storage::channel_key_file(state_).native(),
        key ? "not the key of channel " + other->name : "missing"));
  }
  if (!key) {
    key = storage::create_channel_key(state_);
    log::notice("made {}; back it up, as no release can be signed without it",
                storage::channel_key_file(state_).native());
  }
  return std::make_unique<manifest::ChannelKey>(*key, name);
}

manifest::Link Channels::link_of(const std::string& name) { return key_of(name)->link(); }

// A daemon that has only its key back counts from 1 again. Followers then show it a higher number with an
// earlier time, and it signs its release again above that. A later time means that another daemon publishes.
void Channels::sign_if_due(const HostedShare& share) {
  const std::optional<manifest::Release>& own = share.channel->release;
  const std::optional<manifest::Release> heard = manager_.admin().on_loop(
      [&] { return std::exchange(shares_.at(share.number).channel->heard, std::nullopt); });
  const std::uint64_t rival =
      std::max(share.record.channel().rival_sequence(), heard ? heard->sequence() : 0);
  // A rollback is signed even if its source has gone: the followers have kept that content.
  const bool is_new = share.awaits_channel() && share.link && share.was_whole();
  const bool is_outnumbered =
      own && heard && heard->sequence() >= own->sequence() && heard->facts().unix_ns < own->facts().unix_ns;
  if (heard)
    manager_.admin().on_loop(
        [&] { shares_.at(share.number).record.mutable_channel()->set_rival_sequence(rival); });
  if (!is_new && !is_outnumbered) return;

  const std::string& name = share.channel->link.name;
  const std::int64_t now =
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  manifest::ReleaseFacts facts =
      is_new ? manifest::ReleaseFacts{name, 0, now, share.link->ticket} : own->facts();
  facts.sequence = std::max(rival, own ? own->sequence() : 0) + 1;
  const auto release = manifest::Release::verify(key_of(name)->sign(facts), *share.channel->link.channel);
  // A number is on disk before it is used, so that it never stands for two releases.
  proto::StoredShare record = share.record;
  record.mutable_channel()->set_release(proto_field(release.bytes()));
  if (is_new) record_source(record);
  state_.save_share({share.number, facts.ticket.content_id, serialize(record)});
  manager_.admin().on_loop([&] {
    HostedShare& hosted = shares_.at(share.number);
    set_release(hosted, release);
    *hosted.record.mutable_channel()->mutable_sources() = record.channel().sources();
    hosted.channel->session->announce(release);
    if (is_new && hosted.is_whole()) manager_.announce_whole(hosted);
  });
}

void Channels::switch_if_due(const HostedShare& share) {
  if (!share.is_whole() || !share.awaits_channel()) return;
  const manifest::Ticket& ticket = share.link->ticket;
  // This keeps the manifest, which must later prove the files that are deleted.
  state_.keep_manifest_of(share.path(), *share.manifest);
  storage::ReleaseFolder(share.shown_path()).switch_to(ticket.content_id);
  manager_.admin().on_loop([&] {
    HostedShare& hosted = shares_.at(share.number);
    StoredChannel& channel = *hosted.record.mutable_channel();
    channel.set_current_sequence(hosted.channel->release->sequence());
    if (const std::string id = proto_field(ticket.content_id); id != channel.current()) {
      const std::string oldest =
          std::exchange(*channel.mutable_previous(), std::exchange(*channel.mutable_current(), id));
      retire_unless_kept(channel, oldest);
    }
    Hooks::make_due(hosted);
  });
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
  const storage::ReleaseFolder folder(share.shown_path());
  const Digest& content_id = release->facts().ticket.content_id;
  manager_.admin().on_loop([&] {
    HostedShare& hosted = shares_.at(share.number);
    proto::StoredShare& record = hosted.record;
    StoredChannel& channel = *record.mutable_channel();
    if (hosted.link) retire_unless_kept(channel, proto_field(hosted.link->ticket.content_id));
    unlist_retired(channel, proto_field(content_id));
    set_release(hosted, *release);
    take_peers(hosted);
    hosted.set_link(link_to_release(hosted.channel->link, *release, remembered_peers(channel)));
    record.set_path(folder.path_of(content_id));
    if (!channel.current().empty()) record.set_reuse(folder.path_of(to_content_id(channel.current())));
    if (record.reuse() == record.path()) record.clear_reuse();
    record.set_repair(proto::StoredShare::REPAIR_SET_ASIDE);  // An earlier copy of it may have been changed.
    record.clear_fingerprint();
    record.clear_bytes();
    record.clear_total_bytes();
    hosted.last_read_as = {};
    log::notice("{} has heard of release {}", hosted.title(), release->sequence());
  });
  try {
    manager_.save(share.number);
  } catch (const Error& error) {
    return manager_.admin().on_loop([&] { fail(shares_.at(share.number), error.what()); });
  }
  manager_.start(share.number);
}

// One at a time, and off the admin thread, since each file is read before it is deleted.
void Channels::erase_retired(const HostedShare& share) {
  if (share.record.channel().retired().empty() || erasing_.contains(share.number)) return;
  const Digest id = to_content_id(share.record.channel().retired(0));
  const storage::ReleaseFolder folder(share.shown_path());
  std::ignore = folder.retire(id, state_);
  erasing_.insert(share.number);
  eraser_.post([this, folder, id, number = share.number, filter = to_filter(share.record.filter())] {
    bool is_erased = false;
    try {
      within_memory([&] { folder.erase_retired(id, filter, state_, stop_.get_token()); });
      is_erased = true;
    } catch (const Error& error) {
      if (!stop_.stop_requested())
        log::warn("an old release stays in {}: {}", folder.path().native(), error.what());
    }
    node_.loop().post(
        [=, this] { manager_.later([=, this] { on_erased(number, id, folder.path_of(id), is_erased); }); });
  });
}

// If the release is still at its path, it had to wait for this deletion, or has come again since.
void Channels::on_erased(std::uint64_t number, const Digest& content_id, const Path& path, bool is_erased) {
  erasing_.erase(number);
  const bool is_gone = !is_present(path);
  if (is_gone) state_.forget_seed(path);
  manager_.admin().on_loop([&] {
    if (HostedShare* share = shares_.find(number); share != nullptr && (is_gone || !is_erased))
      unlist_retired(*share->record.mutable_channel(), proto_field(content_id));
  });
  manager_.save(number);
  advance(number);
}

void Channels::erase_releases(const HostedShare& share) {
  const StoredChannel& channel = share.record.channel();
  std::set<std::string> ids(channel.retired().begin(), channel.retired().end());
  ids.insert(
      {channel.current(), channel.previous(), share.link ? proto_field(share.link->ticket.content_id) : ""});
  ids.erase("");
  manager_.admin().await(eraser_.submit([] {}));
  const storage::ReleaseFolder folder(share.shown_path());
  folder.remove_link();
  for (const std::string& id : ids) {
    for (bool is_retired = false; !is_retired;) {
      is_retired = folder.retire(to_content_id(id), state_);
      folder.erase_retired(to_content_id(id), to_filter(share.record.filter()), state_,
                           manager_.admin().stop_token());
    }
    state_.forget_seed(folder.path_of(to_content_id(id)));
  }
  std::error_code not_empty;
  std::filesystem::remove(folder.path(), not_empty);
}

}  // namespace freshet::control
