#include "daemon/control/shares.hpp"

#include "daemon/base/proto_bytes.hpp"
#include "daemon/base/text.hpp"

namespace freshet::control {
namespace {

constexpr std::size_t kMinIdDigits = 6;

bool answers_to(const HostedShare& share, const proto::ShareName& name) {
  if (name.number() != 0) return name.number() == share.number;
  const std::string& text = name.text();
  if (text == fmt::format("{}", share.number) || text == share.name() ||
      (share.channel && text == share.channel_name()))
    return true;
  if (!share.is_publisher() && (text == share.shown_path() || name.path() == share.shown_path())) return true;
  return share.link && text.size() >= kMinIdDigits && to_hex(share.link->ticket.content_id).starts_with(text);
}

}  // namespace

bool HostedShare::awaits_channel() const {
  if (!channel) return false;
  if (!channel->release || !link) return true;
  return is_origin() ? channel->release->facts().ticket != link->ticket
                     : channel->release->sequence() != record.channel().current_sequence();
}

std::string HostedShare::channel_name() const {
  if (!channel) return "";
  if (channel->release) return channel->release->facts().name;
  return channel->link.name.empty() ? name() : channel->link.name;
}

std::string HostedShare::title() const { return fmt::format("share {} ({})", number, name()); }

void HostedShare::set_release(const manifest::Release& release) {
  channel->release = release;
  record.mutable_channel()->set_release(proto_field(release.bytes()));
}

void HostedShare::set_link(const manifest::Link& to) {
  link = to;
  record.set_link(manifest::format_link(to));
}

void HostedShare::forget_link() {
  record.clear_link();
  record.clear_fingerprint();
  link.reset();
}

HostedShare& Shares::add(std::uint64_t number, proto::StoredShare record) {
  HostedShare share{number, std::move(record)};
  if (!share.record.link().empty()) share.link = manifest::parse_link(share.record.link());
  if (const proto::StoredShare::Channel& stored = share.record.channel(); share.record.has_channel()) {
    HostedChannel& channel = share.channel.emplace(HostedChannel{manifest::parse_link(stored.link())});
    if (!stored.release().empty())
      channel.release =
          manifest::Release::verify(field_bytes(stored.release()), channel.link.channel.value());
  }
  return shares_[number] = std::move(share);
}

template <class Predicate>
HostedShare* Shares::find_if(Predicate fits) {
  const auto found = std::ranges::find_if(shares_, [&](const auto& entry) { return fits(entry.second); });
  return found == shares_.end() ? nullptr : &found->second;
}

HostedShare* Shares::find(std::uint64_t number) { return shares_.contains(number) ? &at(number) : nullptr; }

HostedShare* Shares::find(const manifest::Ticket& ticket) {
  return find_if([&](const HostedShare& share) {
    return (share.link && share.link->ticket == ticket) ||
           (share.channel && share.channel->link.ticket == ticket);
  });
}

HostedShare* Shares::find(const Path& path) {
  return find_if([&](const HostedShare& share) {
    return !share.is_publisher() &&
           (share.record.path() == path.native() || share.record.channel().target() == path.native());
  });
}

HostedShare* Shares::find_published(const std::string& channel) {
  return find_if(
      [&](const HostedShare& share) { return share.is_publisher() && share.channel->link.name == channel; });
}

HostedShare& Shares::named(const proto::ShareName& name) {
  if (HostedShare* numbered = find(name.number())) return *numbered;
  HostedShare* share = find_if([&](const HostedShare& one) { return answers_to(one, name); });
  if (share == nullptr && manifest::looks_like_link(name.text())) {
    share = find(manifest::parse_link(name.text()).ticket);
    if (share == nullptr) throw Error("the daemon has no share with that link; add it with `freshet add`");
    return *share;
  }
  if (share == nullptr)
    throw Error(fmt::format("the daemon has no share {}; see `freshet list`",
                            name.text().empty() ? name.path() : name.text()));
  if (const HostedShare* rival =
          find_if([&](const HostedShare& one) { return &one != share && answers_to(one, name); })) {
    throw Error(fmt::format("{} could be {} or {}; name it by its number, as in `freshet list`", name.text(),
                            share->title(), rival->title()));
  }
  return *share;
}

NodeId node_of(const proto::Ban& ban) {
  return {to_array<32>(bytes_of(ban.node()), "a node ID has the wrong length")};
}

std::optional<Digest> fingerprint_in(const proto::StoredShare& record) {
  if (record.fingerprint().empty()) return std::nullopt;
  return to_array<sizeof(Digest)>(bytes_of(record.fingerprint()), "a fingerprint has the wrong length");
}

storage::Follow follow_in(const proto::Publishing& publishing) {
  return publishing.follows_links() ? storage::Follow::kAll : storage::Follow::kCacheBlobs;
}

manifest::FileFilter to_filter(const google::protobuf::RepeatedPtrField<proto::FilterRule>& rules) {
  std::vector<manifest::FilterRule> listed;
  for (const proto::FilterRule& rule : rules) listed.push_back({rule.includes(), rule.pattern()});
  return manifest::FileFilter(listed);
}

storage::ScanRules scan_rules(const proto::Publishing& publishing) {
  return {follow_in(publishing), to_filter(publishing.filter()), publishing.is_content_only()};
}

Path settled_path(const Path& path) {
  const Path trimmed = path.has_filename() ? path : path.parent_path();
  const bool has_own_name = manifest::is_plain_name(trimmed.filename().native());
  std::error_code error;
  const Path absolute = std::filesystem::absolute(has_own_name ? folder_of(trimmed) : trimmed, error);
  const Path resolved = error ? Path() : std::filesystem::weakly_canonical(absolute, error);
  if (error) throw_file_error("open", path, error.value());
  return has_own_name ? resolved / trimmed.filename() : resolved;
}

Path absolute_path(const std::string& given) {
  if (!given.starts_with('/') || given.find('\0') != std::string::npos)
    throw Error(fmt::format("\"{}\" is not an absolute path; send one that is", given));
  return settled_path(given);
}

}  // namespace freshet::control
