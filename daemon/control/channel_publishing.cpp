// A channel's publisher: its key, and the signing of releases.
#include <utility>

#include "daemon/base/log.hpp"
#include "daemon/base/proto_bytes.hpp"
#include "daemon/control/channels.hpp"
#include "daemon/storage/state/channel_key_file.hpp"

namespace freshet::control {
namespace {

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

}  // namespace

void return_to_source(HostedShare& share, const proto::StoredShare::Channel::Source& source) {
  share.record.set_path(source.path());
  *share.record.mutable_publishing() = source.publishing();
  share.record.set_fingerprint(proto_field(Digest{}));
  share.record.clear_mount();
  share.channel->publish_failure.clear();
  share.set_link(manifest::parse_link(source.link()));
}

void Channels::restore(HostedShare& share) {
  if (share.is_publisher() && !share.link && !share.record.channel().sources().empty())
    return_to_source(share, share.record.channel().sources(0));
}

// A source that cannot be hashed must not take the latest release off the air.
void Channels::return_if_failed(const HostedShare& share) {
  if (share.link || share.failure.empty() || !share.channel->release) return;
  manager_.admin().on_loop([&] {
    HostedShare& hosted = shares_.at(share.number);
    restore(hosted);
    hosted.channel->publish_failure = share.failure;
  });
  manager_.start(share.number);
  manager_.save(share.number);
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
    hosted.set_release(release);
    *hosted.record.mutable_channel()->mutable_sources() = record.channel().sources();
    hosted.channel->session->announce(release);
    if (is_new && hosted.is_whole()) manager_.announce_whole(hosted);
  });
}

}  // namespace freshet::control
