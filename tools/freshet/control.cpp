#include "tools/freshet/control.hpp"

#include "daemon/base/text.hpp"
#include "daemon/status/events.hpp"
#include "tools/freshet/client.hpp"
#include "tools/freshet/tables.hpp"

namespace freshet::tools {
namespace {

void print_events(const std::vector<JsonLine>& events) {
  for (const JsonLine& event : events) event.print();
}

// Sends a change, and tells of it as `event`.
void change(const ControlOptions& options, const proto::Request& request, const std::string& event) {
  const proto::Reply reply = Client(options.peer.state_dir).ask(request);
  const proto::Share& share = reply.status().shares(0);
  if (request.has_resume() && share.state() == proto::Share::FAILED) throw Error(share.problem());
  JsonLine::Fields fields{{"share", share.number()}};
  add_name(fields, "path", share.path());
  if (request.has_remove()) add_name(fields, "kept", reply.kept());
  if (options.peer.json) {
    JsonLine(event, std::move(fields)).print();
    return;
  }
  print_line(printable(fmt::format(
      "{}{} share {} ({}){}", event, request.has_unban() ? fmt::format(" {} from", options.node) : "",
      share.number(), share.name(), reply.kept().empty() ? "" : fmt::format("; {} is kept", reply.kept()))));
}

}  // namespace

void show_list(const ControlOptions& options) {
  const proto::Status status = Client(options.peer.state_dir).query("", false);
  if (!options.peer.json) return print_shares(status);
  for (const proto::Share& share : status.shares()) status::share_event(share).print();
}

void show_status(const ControlOptions& options) {
  if (options.receivers_wanted) return wait_for_receivers(options);
  print_status(options, Client(options.peer.state_dir).query(options.share, true));
}

void print_status(const ControlOptions& options, const proto::Status& status) {
  if (options.peer.json) return print_events(status::status_events(status));
  if (options.share.empty()) print_node(status);
  for (const proto::Share& share : status.shares()) {
    if (options.share.empty()) print_line("");
    print_share(share);
  }
}

void show_peers(const ControlOptions& options) {
  const proto::Status status = Client(options.peer.state_dir).query(options.share, true);
  if (!options.peer.json) return print_peers(status);
  for (const proto::Share& share : status.shares()) print_events(status::peer_events(share));
}

void show_link(const ControlOptions& options) {
  Client client(options.peer.state_dir);
  if (!options.replaces_secret) return print_link(options, client, share_name(options.share));
  proto::Request request;
  *request.mutable_new_secret() = share_name(options.share);
  // By its number, since the old link no longer names it.
  print_link(options, client, share_name(client.ask(request).status().shares(0)));
}

void print_link(const ControlOptions& options, Client& client, const proto::ShareName& name) {
  proto::Request request;
  *request.mutable_link() = name;
  const proto::Reply reply = client.ask(request);
  const proto::Share& share = reply.status().shares(0);
  if (reply.link().empty())
    throw Error(fmt::format("share {} has no link until it has been hashed; see `freshet status {}`",
                            share.number(), share.number()));
  print_line(options.peer.json ? JsonLine("link", {{"link", reply.link()}, {"share", share.number()}}).dump()
                               : reply.link());
}

void roll_back(const ControlOptions& options) {
  proto::Request request;
  *request.mutable_rollback() = share_name(options.share);
  const proto::Share share = Client(options.peer.state_dir).ask(request).status().shares(0);
  print_line(options.peer.json ? status::share_event(share, "rolled_back").dump()
                               : printable(fmt::format("{} is back at its previous content, as release {}",
                                                       share.channel(), share.release())));
}

void pause_share(const ControlOptions& options) {
  proto::Request request;
  *request.mutable_pause() = share_name(options.share);
  change(options, request, "paused");
}

void resume_share(const ControlOptions& options) {
  proto::Request request;
  *request.mutable_resume() = share_name(options.share);
  change(options, request, "resumed");
}

void remove_share(const ControlOptions& options) {
  proto::Request request;
  *request.mutable_remove()->mutable_share() = share_name(options.share);
  request.mutable_remove()->set_delete_content(options.delete_content);
  change(options, request, "removed");
}

void unban(const ControlOptions& options) {
  proto::Request request;
  *request.mutable_unban()->mutable_share() = share_name(options.share);
  request.mutable_unban()->set_node(options.node);
  change(options, request, "unbanned");
}

}  // namespace freshet::tools
