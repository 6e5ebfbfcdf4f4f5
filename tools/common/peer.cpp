#include "tools/common/peer.hpp"

#include "daemon/base/log.hpp"
#include "daemon/session/session.hpp"
#include "daemon/storage/state/lock_support.hpp"

namespace freshet::tools {
namespace {

constexpr Duration kTick = std::chrono::milliseconds(25);
// The last messages, such as that the copy is whole, are written in a later turn of the loop.
constexpr Duration kTimeToFlush = std::chrono::milliseconds(2);

std::unique_ptr<RoutedBackend> open_backend(BackendOptions options) {
  options.warn = [](const std::string& message) { log::warn("{}", message); };
  return make_backend(options);
}

// Before any long work, whose result could then not be saved.
storage::StateFolder open_state_with_locks(const std::string& state_dir) {
  storage::StateFolder state = open_state_folder(state_dir);
  storage::require_locks(state.path());
  return state;
}

}  // namespace

storage::StateFolder open_state_folder(const std::string& state_dir) {
  return storage::StateFolder(state_dir.empty() ? storage::StateFolder::default_path() : Path(state_dir));
}

Peer::Peer(const PeerOptions& options)
    : state_(open_state_with_locks(options.state_dir)),
      identity_(net::Identity::load_or_create(state_.identity_file())),
      backend_(open_backend(options.backend)),
      reporter_(options.json, started_, *backend_),
      node_(identity_, options.node, *backend_) {
  if (options.verbosity > 0) log::set_level(options.verbosity == 1 ? log::Level::kInfo : log::Level::kDebug);
}

void Peer::run(session::ShareSettings settings,
               const std::function<bool(const status::ShareStatus&)>& keep_going) {
  log::info("node {} listens on {} and works on the {}", id().brief(), node_.listener().text(),
            node_.backend().name());
  net::EventLoop& loop = node_.loop();
  settings.on_ban = [this](const session::Ban& ban) { reporter_.banned(ban.node, ban.reason); };
  settings.on_failure = [](const Error& error) { throw error; };
  session_ = &node_.add_share(std::move(settings));

  net::LoopTimer stopper(loop, [&loop] { loop.stop(); });
  net::LoopTimer ticker(loop, [&] {
    if (keep_going(status())) {
      ticker.wake_by(Clock::now() + kTick);
    } else {
      stopper.wake_by(Clock::now() + kTimeToFlush);
    }
  });
  ticker.wake_soon();
  loop.on_stop_signal([&loop] { loop.stop(); });
  loop.run();
  for (const auto& [service, on_cpu, on_gpu] : backend_->usage()) {
    log::info("{}: {} on the CPU, {} on the GPU", service, on_cpu, on_gpu);
  }
}

status::ShareStatus Peer::status() const { return session_->status(); }
status::StallDiagnosis Peer::stall_diagnosis() const { return session_->stall_diagnosis(); }
std::shared_ptr<const manifest::Manifest> Peer::whole_manifest() const { return session_->whole_manifest(); }

}  // namespace freshet::tools
