#include <cstdlib>
#include <future>

#include "daemon/base/log.hpp"
#include "daemon/base/stop_signals.hpp"
#include "daemon/hub/repository.hpp"
#include "daemon/session/completion_hook.hpp"
#include "daemon/session/file_shares.hpp"
#include "tools/common/usage_error.hpp"
#include "tools/freshet/hub_commands.hpp"
#include "tools/freshet/latest_release.hpp"
#include "tools/freshet/stall_timeout.hpp"

namespace freshet::tools {
namespace {

using namespace std::chrono_literals;

// How long a finished fetch serves on.
class Linger {
 public:
  bool goes_on(const status::ShareStatus& status) {
    const Instant now = Clock::now();
    if (status.peers_in_need > 0) last_needed_ = now;
    if (now - last_needed_ > (status.is_keeper ? kTimeToConfirm : Duration{})) return false;
    const Duration idle = sending_.since_change(status.counters.packets_sent);
    if (status.is_keeper) return idle < kKeeperIdle;
    return idle < kIdle && (status.is_last_source || now - started_ < kLimit);
  }

 private:
  static constexpr Duration kIdle = 2s;  // For neighbours that take nothing.
  static constexpr Duration kLimit = 30s;
  static constexpr Duration kKeeperIdle = 60s;
  static constexpr Duration kTimeToConfirm = 200ms;  // For the last message to leave.

  Instant started_ = Clock::now();
  Instant last_needed_ = started_;
  Stopwatch sending_;
};

Path target_of(const FetchOptions& options, const manifest::Link& link) {
  if (options.output.empty() && link.name.empty()) throw Error("the link carries no name; give one with -o");
  const Path given = options.output.empty() ? link.name : options.output;
  const Path target = given.has_filename() ? given : given.parent_path();
  return manifest::is_plain_name(target.filename().native()) ? target : real_path(target);
}

void fetch_to_standard_output(const FetchOptions& options, const manifest::FileFilter& filter) {
  if (options.peer.json || options.updates || options.keep_seeding || !options.reuse.empty() ||
      !options.on_complete.empty())
    throw UsageError(
        "-o - stores nothing; leave out --json, --update, --reuse, --on-complete and --keep-seeding");
  const manifest::Link link = resolve_link(options.link, options.peer, options.timeout_seconds).share;
  Peer peer(options.peer);
  StallTimeout stall_timeout(peer, options.timeout_seconds);
  bool is_complete = false;
  session::ShareSettings settings = session::prepare_output(link, filter, print_bytes);
  settings.on_complete = [&] {
    is_complete = true;
    peer.reporter().complete("-", peer.status());
  };
  peer.run(std::move(settings), [&](const status::ShareStatus& status) {
    if (is_complete) return false;
    peer.reporter().progress(status, false);
    stall_timeout.watch(status);
    return true;
  });
  if (!is_complete) throw Error("stopped before all of the file was written; fetch it again");
}

void check_device_flags(const FetchOptions& options) {
  if (options.output.empty() || options.output == "-")
    throw UsageError("--overwrite-device needs a block device; name one with -o");
  if (hub::looks_like_hub_name(options.link) || !options.filter.empty())
    throw UsageError(
        "--overwrite-device takes no hf:// name, --include or --exclude; give the link of one file");
}

}  // namespace

void fetch(const FetchOptions& options) {
  // Two hardware queues move packets as fast as the GPU driver's default eight, which publishing needs. They
  // open sooner and take less host memory. The process has no other thread yet.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "2", 0);  // NOLINT(concurrency-mt-unsafe)
  if (options.overwrites_device) check_device_flags(options);
  if (hub::looks_like_hub_name(options.link)) return fetch_from_hub(options);
  if (options.fills_hub_cache) throw UsageError("--hub-cache is for an hf:// name; leave it out");
  const manifest::FileFilter filter(options.filter);
  if (options.output == "-") return fetch_to_standard_output(options, filter);
  const ResolvedLink resolved = resolve_link(options.link, options.peer, options.timeout_seconds);
  const manifest::Link& link = resolved.share;
  Path target = target_of(options, link);
  session::FetchRequest request{link, target, options.reuse,
                                !options.output.empty() && session::names_folder(options.output)};
  request.on_target = [&target](const Path& found) { target = found; };
  request.filter = filter;
  if (options.updates) request.existing = storage::Existing::kReplace;
  Peer peer(options.peer);
  defer_stop_signals();  // Unwinding removes a partial download that is still empty.
  session::ShareSettings settings =
      options.overwrites_device ? session::prepare_device_fetch(link, target, options.reuse, peer.state())
                                : session::prepare_fetch(request, peer.state());

  std::optional<Linger> completed;
  StallTimeout stall_timeout(peer, options.timeout_seconds);
  std::future<std::string> hook_failure;
  settings.on_complete = [&] {
    completed.emplace();
    peer.reporter().complete(target, peer.status());
    if (options.on_complete.empty()) return;
    const manifest::ReleaseFacts release = resolved.release.value_or(manifest::ReleaseFacts{});
    const session::CompletionHook hook{options.on_complete,    std::filesystem::absolute(target),
                                       link.ticket.content_id, peer.status().held_bytes,
                                       release.name,           release.sequence};
    hook_failure = std::async(std::launch::async, [hook] { return hook.run(is_stop_requested); });
  };
  const auto await_hook = [&] {
    if (const std::string failure = hook_failure.get(); !failure.empty())
      throw Error(fmt::format("{} is whole, but {}; the same fetch runs it again", target.native(), failure));
  };
  const auto goes_on = [&](const status::ShareStatus& status) {
    if (!completed || options.keep_seeding) peer.reporter().progress(status, completed.has_value());
    if (!completed) {
      stall_timeout.watch(status);
      return true;
    }
    if (options.keep_seeding && hook_failure.valid() &&
        hook_failure.wait_for(0s) == std::future_status::ready)
      await_hook();
    return options.keep_seeding || completed->goes_on(status);
  };
  try {
    peer.run(std::move(settings), goes_on);
  } catch (const Error& error) {
    // The copy is its user's from `complete` on, to delete or change.
    if (!completed || options.keep_seeding) throw;
    log::info("no longer serving: {}", error.what());
  }
  if (!completed)
    throw Error(
        fmt::format("stopped before {} was whole; run the same command to go on", request.target.native()));
  if (hook_failure.valid()) await_hook();
}

}  // namespace freshet::tools
