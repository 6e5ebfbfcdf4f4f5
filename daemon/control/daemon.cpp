#include "daemon/control/daemon.hpp"

#include <cerrno>

#include <fcntl.h>
#include <sys/file.h>

#include "daemon/base/log.hpp"
#include "daemon/control/report.hpp"
#include "daemon/storage/state/lock_support.hpp"

namespace freshet::control {

File lock_state_folder(const Path& state_folder) {
  File lock(state_folder / "daemon.lock", O_RDWR | O_CREAT, S_IRUSR | S_IWUSR);
  if (flock(lock.descriptor(), LOCK_EX | LOCK_NB) == 0) return lock;
  if (errno != EWOULDBLOCK) storage::throw_no_locks(state_folder, errno);
  throw Error(fmt::format("a daemon is running on {} already; use that one, or name another --state-dir",
                          state_folder.native()));
}

Daemon::Daemon(session::Node& node, const RoutedBackend& backend, const storage::StateFolder& state,
               Options options)
    : node_(node),
      backend_(backend),
      version_(std::move(options.version)),
      changes_(state, shares_, manager_, channels_, options.download_folder),
      manager_(node, state, shares_, std::move(options.on_event),
               [this](std::uint64_t number) { channels_.advance_soon(number); }),
      channels_(node, state, shares_, manager_),
      monitor_(node.loop(), state, shares_, manager_),
      imports_(node, std::move(options.imports), options.download_folder),
      server_(node.loop(), state.path(), std::bind_front(&Daemon::handle, this)) {
  restore(state);
}

void Daemon::restore(const storage::StateFolder& state) {
  for (const storage::ShareRecord& stored : state.load_shares()) {
    HostedShare& share = shares_.add(
        stored.number,
        parse<proto::StoredShare>(stored.body, "a share's record cannot be read; name another --state-dir"));
    Channels::restore(share);
    if (share.record.is_paused()) continue;
    manager_.later([this, number = share.number] { manager_.start(number); });
    if (share.channel) channels_.advance_soon(share.number);
  }
}

// Questions are answered at once, whatever change is under way.
void Daemon::handle(const proto::Request& request, const Server::Answer& answer) {
  if (request.version() == 0) throw Error("the request names no version; set it to 1");
  if (request.has_import_files()) return imports_.start(request.import_files(), answer);
  proto::Reply reply;
  if (request.has_query()) {
    *reply.mutable_status() = status(request.query());
  } else if (request.has_link()) {
    const HostedShare& share = shares_.named(request.link());
    *reply.mutable_status()->add_shares() = report_share(share, false);
    if (std::optional<manifest::Link> link = share.channel ? share.channel->link : share.link) {
      if (share.is_origin()) link->hints = node_.own_hints();
      reply.set_link(manifest::format_link(*link));
    }
  } else {
    manager_.admin().post(
        [this, request, answer] {
          node_.loop().post([answer, done = changes_.apply(request)] { answer(done); });
        },
        [answer](const Error& error) { answer(error_reply(error.what())); });
    return;
  }
  answer(reply);
}

proto::Status Daemon::status(const proto::Request::Query& query) {
  proto::Status status;
  *status.mutable_node() = report_node();
  if (query.has_share()) {
    *status.add_shares() = report_share(shares_.named(query.share()), query.with_details());
    return status;
  }
  for (const auto& [number, share] : shares_.all())
    *status.add_shares() = report_share(share, query.with_details());
  return status;
}

proto::Node Daemon::report_node() {
  proto::Node node;
  node.set_id(proto_field(node_.name().node.bytes));
  node.set_version(version_);
  node.set_listen(node_.listener().text());
  node.set_zone(node_.zone());
  node.set_backend(std::string(backend_.name()));
  node.set_discovery(node_.discovery() != nullptr ? node_.discovery()->describe() : "off");
  node.set_uptime_seconds(to_seconds(Clock::now() - started_));
  node.set_memory_budget_bytes(node_.options().memory_bytes.value_or(0));
  add_traffic(*node.mutable_traffic(), node_.traffic());
  report_process(node);
  imports_.report(node);
  for (const auto& [service, on_cpu, on_gpu] : backend_.usage()) {
    proto::Node::Work& work = *node.add_work();
    work.set_service(std::string(service));
    work.set_on_cpu(on_cpu);
    work.set_on_gpu(on_gpu);
  }
  return node;
}

}  // namespace freshet::control
