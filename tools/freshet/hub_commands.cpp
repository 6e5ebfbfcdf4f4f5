#include "tools/freshet/hub_commands.hpp"

#include <cstdlib>
#include <future>

#include <unistd.h>

#include "daemon/base/stop_signals.hpp"
#include "daemon/base/text.hpp"
#include "daemon/control/shares.hpp"
#include "daemon/hub/checkout.hpp"
#include "daemon/storage/download/part_folder.hpp"
#include "tools/common/usage_error.hpp"

namespace freshet::tools {
namespace {

constexpr Duration kHubTick = std::chrono::milliseconds(25);
// A finished fetch serves on for nodes that are behind it, as one of a link does.
constexpr Duration kHubIdleTime = std::chrono::seconds(1);
constexpr Duration kHubLingerLimit = std::chrono::seconds(30);

std::optional<Path> path_in(const char* variable) {
  const char* value = secure_getenv(variable);
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<Path>(value);
}

// These three look where the hub's own client does.
Path hub_home() {
  return path_in("HF_HOME").value_or(
      path_in("XDG_CACHE_HOME").value_or(path_in("HOME").value_or("/") / ".cache") / "huggingface");
}

Path hub_cache() { return path_in("HF_HUB_CACHE").value_or(hub_home() / "hub"); }

std::string hub_token() {
  std::string token = path_in("HF_TOKEN").value_or("");
  if (token.empty())
    token = text_of(
        read_file_if_present(path_in("HF_TOKEN_PATH").value_or(hub_home() / "token")).value_or(Bytes{}));
  std::erase_if(token, [](unsigned char letter) { return letter <= ' ' || letter > '~'; });
  return token;
}

void report_checkout(bool json, const proto::Reply::Imported& done, JsonLine::Fields more = {}) {
  JsonLine::Fields fields{
      {"commit", done.commit()}, {"bytes", done.bytes()}, {"bytes_found", done.bytes_found()}};
  add_name(fields, "path", done.path());
  fields.insert(fields.end(), more.begin(), more.end());
  post_line(json ? JsonLine("complete", std::move(fields)).dump() : printable(done.path()),
            Importance::kResult);
}

proto::Reply::Imported ask_to_import(const ControlOptions& control, const AddOptions& options,
                                     proto::Request::Import import_files) {
  import_files.set_source(options.source);
  std::error_code nowhere;
  import_files.set_folder(std::filesystem::current_path(nowhere));
  if (!options.output.empty()) {
    const Path path = control::settled_path(options.output);
    import_files.set_path(options.output.ends_with('/') ? path / "" : path);
  }
  import_files.set_updates(options.updates);
  proto::Request request;
  *request.mutable_import_files() = std::move(import_files);
  return Client(control.peer.state_dir).ask(request).imported();
}

// One checkout, with a node and a store of its own.
class HubFetch {
 public:
  HubFetch(const FetchOptions& options, const hub::Checkout& checkout, const Path& store)
      : options_(options),
        peer_(options.peer),
        hub_(peer_.node(), {options.peer.hub.origin, options.peer.hub.fleet_key_file, store, UINT64_MAX / 2}),
        running_(std::async(std::launch::async, [this, checkout] {
          return hub::check_out(hub_, checkout, progress_, stop_.get_token());
        })) {}
  HubFetch(const HubFetch&) = delete;
  HubFetch& operator=(const HubFetch&) = delete;
  ~HubFetch() { stop_.request_stop(); }

  void run() {
    net::EventLoop& loop = peer_.node().loop();
    net::LoopTimer ticker(loop, [&] { goes_on() ? ticker.wake_by(Clock::now() + kHubTick) : loop.stop(); });
    ticker.wake_soon();
    loop.on_stop_signal([&loop] { loop.stop(); });
    loop.run();
    if (!result_) throw Error("stopped before all files were there; run the same command to go on");
  }

 private:
  bool goes_on() {
    const Instant now = Clock::now();
    if (!result_ && running_.wait_for(Duration{}) != std::future_status::ready) {
      status::ShareStatus status{.held_bytes = progress_.done_bytes, .peers = hub_.counters().fleet_peers};
      if (progress_.total_bytes > 0) status.total_bytes = progress_.total_bytes;
      peer_.reporter().progress(status, false);
      return true;
    }
    if (!result_) finish(now);
    if (hub_.is_serving()) last_served_ = now;
    return hub_.counters().fleet_peers > 0 && now - last_served_ < kHubIdleTime &&
           now - finished_ < kHubLingerLimit;
  }

  void finish(Instant now) {
    result_ = running_.get();
    finished_ = last_served_ = now;
    proto::Reply::Imported done;
    done.set_path(result_->folder);
    done.set_commit(result_->commit);
    done.set_bytes(progress_.total_bytes);
    done.set_bytes_found(progress_.found_bytes);
    peer_.reporter().clear();
    const hub::Hub::Counters counters = hub_.counters();
    report_checkout(
        options_.peer.json, done,
        {{"bytes_from_origin", counters.bytes_from_origin}, {"bytes_from_peers", counters.bytes_from_peers}});
  }

  const FetchOptions& options_;
  Peer peer_;
  hub::Hub hub_;
  hub::CheckoutProgress progress_;
  std::stop_source stop_;
  std::future<hub::CheckoutResult> running_;
  std::optional<hub::CheckoutResult> result_;
  Instant finished_{};
  Instant last_served_{};
};

}  // namespace

void fetch_from_hub(const FetchOptions& options) {
  if (options.output == "-" || !options.reuse.empty() || !options.on_complete.empty() || options.keep_seeding)
    throw UsageError("an hf:// name takes no -o -, --reuse, --on-complete or --keep-seeding; leave that out");
  const hub::Revision revision = hub::Revision::parse(options.link);
  const Path usual = options.fills_hub_cache ? hub_cache() : Path(revision.short_name());
  const hub::Checkout checkout{revision,
                               hub_token(),
                               manifest::FileFilter(options.filter),
                               options.output.empty() ? usual : Path(options.output),
                               options.fills_hub_cache,
                               options.updates,
                               true};
  // On the target's disk, so that a file is renamed into place.
  const Path home = checkout.is_cache ? checkout.target / revision.cache_folder() : checkout.target;
  std::error_code told_later;
  const bool is_new = std::filesystem::create_directories(home, told_later);
  defer_stop_signals();
  std::optional<storage::PartFolder> store(std::in_place, home, storage::PartFolder::Place::kInside);
  const auto clear_away = [&] {
    store->clear();
    store.reset();
    if (is_new) rmdir(home.c_str());  // Only if it is empty.
  };
  try {
    HubFetch(options, checkout, store->folder().path()).run();
  } catch (const Error&) {
    clear_away();
    throw;
  }
  clear_away();
}

void add_from_hub(const ControlOptions& control, const AddOptions& options) {
  if (options.output == "-" || !options.reuse.empty() || options.on_complete || options.shapes_share)
    throw UsageError(
        "an hf:// name takes only -o, --update, --include, --exclude and --hub-cache; leave the rest out");
  proto::Request::Import request;
  request.set_token(hub_token());
  request.set_fills_hub_cache(options.fills_hub_cache);
  if (options.fills_hub_cache) request.set_path(control::settled_path(hub_cache()));
  set_filter(options.filter, *request.mutable_filter());
  report_checkout(control.peer.json, ask_to_import(control, options, std::move(request)));
}

std::string import_url(const ControlOptions& control, const AddOptions& options) {
  if (options.output == "-" || !options.reuse.empty() || options.on_complete || !options.filter.empty())
    throw UsageError("a URL takes no -o -, --reuse, --on-complete, --include or --exclude; leave that out");
  proto::Request::Import request;
  std::string digits = options.sha256.substr(options.sha256.find(':') + 1);  // As in "sha256:...".
  std::ranges::transform(digits, digits.begin(), [](unsigned char letter) { return std::tolower(letter); });
  request.set_sha256(digits);
  return ask_to_import(control, options, std::move(request)).path();
}

}  // namespace freshet::tools
