#include "daemon/node/file_shares.hpp"
#include "daemon/store/walk.hpp"
#include "tools/freshet/commands.hpp"

namespace freshet::tools {
namespace {

constexpr std::size_t kMostHints = 4;

// Also of "folder/" and ".".
std::string name_of(const Path& source) {
  if (share::is_plain_name(source.filename().native())) return source.filename();
  std::error_code unnamed;
  return std::filesystem::canonical(source, unnamed).filename();
}

share::Link link_to(const share::Ticket& ticket, const Path& source, const Endpoint& listener) {
  share::Link link{ticket, name_of(source)};
  for (const Endpoint& endpoint : reachable_endpoints(listener)) {
    if (link.hints.size() < kMostHints) link.hints.push_back(endpoint.host_port());
  }
  return link;
}

}  // namespace

void seed(const SeedOptions& options) {
  File source = store::open_root(options.path);
  Peer peer(options.peer);
  node::Node& node = peer.node();
  Reporter& reporter = peer.reporter();

  node::SeedRequest request{options.publish, options.generators.has_value(),
                            [&](std::uint64_t done, std::uint64_t total) { reporter.hashing(done, total); }};
  const bool has_gpu = node.backend().name() == "gpu";
  request.options.generators =
      options.generators.value_or(has_gpu ? share::Generators::kPublic : share::Generators::kPublisher);
  node::ShareSettings settings =
      node::prepare_seed(std::move(source), request, peer.state(), node.backend(), node.workers());

  bool serving = false;
  settings.on_complete = [&, link = link_to(settings.ticket, options.path, node.listener())] {
    reporter.link(share::format_link(link), peer.id());
    serving = true;
  };
  peer.run(std::move(settings), [&](const node::ShareStatus& status) {
    if (serving) reporter.progress(status, true);
    return true;
  });
  reporter.progress(peer.status(), true, true);
}

}  // namespace freshet::tools
