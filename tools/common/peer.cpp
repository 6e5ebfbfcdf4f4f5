#include "tools/common/peer.hpp"

#include "daemon/base/log.hpp"
#include "daemon/node/session.hpp"

namespace freshet::tools {
namespace {

constexpr Duration kTick = std::chrono::milliseconds(25);

std::unique_ptr<Backend> open_backend(const PeerOptions& options) {
  return make_backend(
      {.kind = options.backend, .warn = [](const std::string& message) { log::warn(message); }});
}

}  // namespace

store::StateFolder open_state_folder(const std::string& state_dir) {
  return store::StateFolder(state_dir.empty() ? store::StateFolder::default_path() : Path(state_dir));
}

Peer::Peer(PeerOptions options)
    : options_(std::move(options)),
      reporter_(options_.json),
      state_(open_state_folder(options_.state_dir)),
      identity_(net::Identity::load_or_create(state_.identity_file())),
      node_(identity_, options_.listen, open_backend(options_)) {
  if (options_.verbosity > 0)
    log::set_level(options_.verbosity == 1 ? log::Level::kInfo : log::Level::kDebug);
  log::info("node ", id().brief(), " listens on ", node_.listener().text(), " and works on the ",
            node_.backend().name());
}

void Peer::run(node::ShareSettings settings,
               const std::function<bool(const node::ShareStatus&)>& keep_going) {
  net::EventLoop& loop = node_.loop();
  settings.hints.insert(settings.hints.end(), options_.peers.begin(), options_.peers.end());
  settings.coding = options_.coding;
  settings.verify = options_.verify;
  settings.on_ban = [this](const NodeId& node, const std::string& reason) { reporter_.banned(node, reason); };
  settings.on_failure = [](const Error& error) { throw error; };
  session_ = &node_.add_share(std::move(settings));

  net::Timer ticker(loop, [&] {
    if (keep_going(status())) {
      ticker.wake_by(Clock::now() + kTick);
    } else {
      loop.stop();
    }
  });
  ticker.wake_soon();
  loop.on_stop_signal([&loop] { loop.stop(); });
  loop.run();
}

node::ShareStatus Peer::status() const { return session_->status(); }
std::vector<std::string> Peer::unreachable_hints() const { return session_->unreachable_hints(); }

}  // namespace freshet::tools
