// The requests that make, follow and change channels.
#include "daemon/base/proto_bytes.hpp"
#include "daemon/base/text.hpp"
#include "daemon/control/changes.hpp"
#include "daemon/control/on_disk.hpp"
#include "daemon/storage/download/release_folder.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::control {

Changes::Number Changes::follow(proto::StoredShare record, const manifest::Link& link) {
  const Path target = record.path();
  const storage::ReleaseFolder folder(target);
  folder.claim();
  // It may have followed a channel at this path before.
  for (const Digest& content_id : folder.releases(state_)) {
    *(folder.leads_to(content_id) ? record.mutable_channel()->mutable_current()
                                  : record.mutable_channel()->add_retired()) = proto_field(content_id);
  }
  if (record.reuse().empty() && std::filesystem::is_symlink(target)) record.set_reuse(real_path(target));
  record.mutable_channel()->set_link(manifest::format_link(link));
  record.mutable_channel()->set_target(target);
  record.clear_link();
  record.clear_names_folder();
  return add(record);
}

Changes::Number Changes::publish(const proto::Request::Publish& request) {
  const std::string& name = request.name();
  if (!manifest::is_channel_name(name) || name.find_first_not_of("0123456789") == std::string::npos) {
    throw Error(fmt::format(
        "\"{}\" cannot name a channel; give the name first, as up to 63 letters, digits, '.', '_' "
        "or '-', with a letter among them",
        name));
  }
  const Path path = absolute_path(request.source().path());
  const proto::Publishing& publishing = request.source().publishing();
  seed_request(publishing);
  storage::open_root(path);
  const manifest::Link link = channels_.link_of(name);
  const std::optional<HostedShare> known = look_at([&] { return shares_.find(link.ticket); });
  if (known && !known->is_origin())
    throw Error(fmt::format("this daemon follows {} as share {}; remove that first", name, known->number));
  // A boot script must not release a bare mount point.
  if (known && known->path() == path && lacks_its_disk(known->record, state_))
    throw Error(fmt::format("the disk of {} is not mounted; mount it and publish again", path.native()));
  const auto take_source = [&](proto::StoredShare& record) {
    record.set_path(path);
    *record.mutable_publishing() = publishing;
  };
  if (!known) {
    proto::StoredShare record;
    take_source(record);
    record.mutable_channel()->set_link(manifest::format_link(link));
    return add(record);
  }
  return restart(known->number, [&](HostedShare& share) {
    take_source(share.record);
    share.channel->publish_failure.clear();
    share.record.clear_mount();
    share.forget_link();
  });
}

Changes::Number Changes::roll_back(const proto::ShareName& name) {
  const HostedShare share = look_at([&] {
                              HostedShare* published = shares_.find_published(name.text());
                              return published != nullptr ? published : &shares_.named(name);
                            }).value();
  if (!share.is_publisher())
    throw Error(fmt::format(
        "{} is not a channel that this daemon publishes; roll back where `freshet publish` was run",
        share.title()));
  if (share.record.channel().sources_size() < 2)
    throw Error(fmt::format("{} has had no other content; publish what it is to have", share.title()));
  std::ignore = channels_.link_of(share.name());
  restart(share.number,
          [&](HostedShare& hosted) { return_to_source(hosted, share.record.channel().sources(1)); });
  if (look_at([&] { return shares_.find(share.number); })->awaits_channel())
    throw Error(fmt::format("the release could not be saved; see `freshet status {}`", share.number));
  return share.number;
}

}  // namespace freshet::control
