#include "daemon/control/daemon.hpp"

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "daemon/base/log.hpp"
#include "daemon/web/server.hpp"
#include "tools/freshet/commands.hpp"

namespace freshet::tools {
namespace {

// The limit bounds how many nodes are connected and how many fetches run at once.
void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// sd_notify(3), which is one datagram and not worth a dependency on systemd.
void tell_service_manager(std::string_view news) {
  const char* given = secure_getenv("NOTIFY_SOCKET");
  const std::string_view name = given == nullptr ? "" : given;
  sockaddr_un address{.sun_family = AF_UNIX};
  if (name.empty() || name.size() >= sizeof address.sun_path) return;
  std::ranges::copy(name, address.sun_path);
  if (name.front() == '@') address.sun_path[0] = '\0';
  const File manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), name);
  sendto(manager.descriptor(), news.data(), news.size(), MSG_NOSIGNAL,
         reinterpret_cast<const sockaddr*>(&address),
         static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size()));
}

// It is created only when a link is added, since its disk may not be mounted yet.
Path download_folder(const std::string& given) {
  return given.empty() ? Path() : control::settled_path(given);
}

}  // namespace

void run_daemon(PeerOptions options, const std::string& version) {
  raise_descriptor_limit();
  const File lock = control::lock_state_folder(open_state_folder(options.state_dir).path());
  log::set_level(log::Level::kNotice);
  options.node.memory_bytes = options.daemon.memory_bytes;
  Peer peer(options);
  session::Node& node = peer.node();
  net::EventLoop& loop = node.loop();

  const auto print = [json = options.json](const JsonLine& event) {
    if (json) event.post(Importance::kEvent);
  };
  if (options.hub.store.empty()) options.hub.store = peer.state().path() / "hub";
  control::Daemon daemon(node, peer.backend(), peer.state(),
                         {version,
                          download_folder(options.daemon.download_dir),
                          print,
                          {options.hub, options.daemon.hub_mirror, options.daemon.http_hosts}});
  std::optional<web::Server> page;
  if (options.daemon.http) {
    page.emplace(web::Options{*options.daemon.http, options.daemon.http_hosts},
                 [&](web::Server::OnStatus on_status) {
                   loop.post([&daemon, on_status = std::move(on_status)] {
                     proto::Request::Query everything;
                     everything.set_with_details(true);
                     on_status(daemon.status(everything));
                   });
                 });
  }

  loop.on_stop_signal([&loop] { loop.stop(); });
  const std::string http = page ? page->listener().text() : "";
  log::notice("node {} listens on {} and works on the {}{}", peer.id().brief(), node.listener().text(),
              node.backend().name(), page ? fmt::format("; its page is at http://{}/", http) : "");
  const std::string mirror = daemon.report_node().hub().mirror();
  if (!mirror.empty()) log::notice("the hub's mirror is at http://{}", mirror);
  print(JsonLine("ready", {{"node", peer.id().hex()},
                           {"listen", node.listener().text()},
                           {"http", http},
                           {"hub_mirror", mirror},
                           {"backend", std::string(node.backend().name())}}));
  tell_service_manager("READY=1");
  loop.run();
  tell_service_manager("STOPPING=1");
}

}  // namespace freshet::tools
