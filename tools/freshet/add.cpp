#include <thread>

#include "daemon/base/log.hpp"
#include "daemon/control/shares.hpp"
#include "daemon/hub/repository.hpp"
#include "daemon/status/events.hpp"
#include "tools/common/choices.hpp"
#include "tools/common/stopwatch.hpp"
#include "tools/common/usage_error.hpp"
#include "tools/freshet/client.hpp"
#include "tools/freshet/hub_commands.hpp"

namespace freshet::tools {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFirstPoll = 2ms;
constexpr Duration kSlowestPoll = 100ms;

// Watches one share of the daemon, and shows its progress.
class ShareWatcher {
 public:
  ShareWatcher(Client& client, proto::Share share, bool json)
      : client_(client), share_(std::move(share)), json_(json) {}

  // Throws Error if it fails or is paused first.
  const proto::Share& until_whole(double timeout_seconds) {
    for (Duration rest = kFirstPoll; !is_done(); rest = std::min(2 * rest, kSlowestPoll)) {
      throw_if_stuck(timeout_seconds);
      show();
      std::this_thread::sleep_for(rest);
      proto::Request request;
      *request.mutable_query()->mutable_share() = share_name(share_);
      share_ = client_.ask(request).status().shares(0);
    }
    line_.clear();
    for (const std::string& warning : share_.warnings()) log::warn("{}", warning);
    return share_;
  }

 private:
  [[nodiscard]] bool is_done() const {
    return share_.state() == proto::Share::SEEDING && share_.hook_state() != proto::Share::HOOK_PENDING &&
           share_.hook_state() != proto::Share::HOOK_RUNNING;
  }

  void throw_if_stuck(double timeout_seconds) {
    if (share_.state() == proto::Share::SEEDING) return;  // Its hook may take any time.
    if (share_.state() == proto::Share::FAILED)
      throw Error(share_.publish_failure().empty() ? share_.problem() : share_.publish_failure());
    if (share_.state() == proto::Share::PAUSED)
      throw Error(
          fmt::format("the share has been paused; `freshet resume {}` goes on with it", share_.number()));
    const Duration idle = progress_.at_most(from_seconds(share_.seconds_without_progress()));
    if (timeout_seconds <= 0 || to_seconds(idle) < timeout_seconds) return;
    throw Error(fmt::format("no progress for {} s, but the daemon keeps trying{}",
                            fixed_point(timeout_seconds, timeout_seconds < 10 ? 1 : 0),
                            share_.problem().empty() ? "; see `freshet status`" : ", " + share_.problem()));
  }

  void show() {
    const Instant now = Clock::now();
    // A failed publish becomes the error, once the latest release is served again.
    const bool has_warning = !share_.problem().empty() && share_.publish_failure().empty();
    if (has_warning && std::exchange(told_, share_.problem()) != share_.problem()) {
      line_.clear();
      log::warn("{}", share_.problem());
    }
    if (json_) {
      if (now < next_event_) return;
      next_event_ = now + 500ms;
      status::share_event(share_, "progress").post(Importance::kProgress);
    } else if (share_.total_bytes() == 0) {
      line_.show(status::state_name(share_.state()));
    } else {
      line_.show(format_progress(share_.bytes(), share_.total_bytes(), rate_.update(now, share_.bytes()),
                                 status::state_name(share_.state()), StatusLine::columns()));
    }
  }

  Client& client_;
  proto::Share share_;
  bool json_;
  StatusLine line_;
  RateMeter rate_;
  Stopwatch progress_;
  std::string told_;
  Instant next_event_{};
};

void describe_source(const AddOptions& options, proto::Request::Seed& seed) {
  const SourceOptions& shape = options.shape;
  seed.set_path(control::settled_path(options.source));
  proto::Publishing& publishing = *seed.mutable_publishing();
  publishing.set_group(std::string(shape.publish.group->name()));
  publishing.set_follows_links(shape.follow_links);
  publishing.set_is_content_only(shape.no_times);
  publishing.set_multicasts(shape.multicasts);
  publishing.set_block_words(shape.publish.block_words);
  publishing.set_generation_blocks(shape.publish.generation_blocks);
  for (const auto& [name, generators] : generator_choices()) {
    if (shape.generators == generators) publishing.set_generators(name);
  }
  set_filter(options.filter, *publishing.mutable_filter());
}

void print_link_once_served(const ControlOptions& control, const proto::Request& request) {
  Client client(control.peer.state_dir);
  ShareWatcher watcher(client, client.ask(request).status().shares(0), control.peer.json);
  const proto::Share& served = watcher.until_whole(0);
  if (!served.publish_failure().empty()) throw Error(served.publish_failure());
  print_link(control, client, share_name(served));
}

void add_path(const ControlOptions& control, const AddOptions& options) {
  if (!options.output.empty() || !options.reuse.empty() || options.on_complete || options.updates)
    throw Error(fmt::format(
        "{} is a path, and -o, --reuse, --update and --on-complete are for a link; leave them out",
        options.source));
  proto::Request request;
  describe_source(options, *request.mutable_seed());
  print_link_once_served(control, request);
}

void add_link(const ControlOptions& control, const AddOptions& options, const std::string& text) {
  if (options.shape.multicasts)
    throw Error("only a seed multicasts, and its fetchers join by themselves; leave out --multicast");
  if (options.shapes_share)
    throw Error(
        "a link's share has its shape already; leave out --follow-links, --no-times, --group, --generators, "
        "--block-words and --generation-blocks");
  if (options.output == "-")
    throw Error("a daemon cannot write to standard output; use `freshet fetch`, or -o ./-");
  proto::Request request;
  proto::Request::Fetch& fetch = *request.mutable_fetch();
  fetch.set_link(manifest::format_link(manifest::parse_link(text)));
  std::error_code nowhere;
  fetch.set_folder(std::filesystem::current_path(nowhere));
  if (!options.output.empty()) {
    const Path path = control::settled_path(options.output);
    fetch.set_path(options.output.ends_with('/') ? path / "" : path);
  }
  if (!options.reuse.empty()) fetch.set_reuse(control::settled_path(options.reuse));
  set_filter(options.filter, *fetch.mutable_filter());
  fetch.set_updates(options.updates);
  if (options.on_complete) fetch.set_on_complete(*options.on_complete);
  Client client(control.peer.state_dir);
  const proto::Share added = client.ask(request).status().shares(0);
  const bool json = control.peer.json;
  if (added.state() == proto::Share::FAILED) throw Error(added.problem());
  print_line(json ? status::share_event(added, "added").dump()
                  : printable(fmt::format("share {}: {}", added.number(), added.path())));
  if (!options.wait) return;

  ShareWatcher watcher(client, added, json);
  const proto::Share& whole = watcher.until_whole(options.timeout_seconds);
  print_line(json ? status::share_event(whole, "complete").dump()
                  : fmt::format("whole: {} in {:.1f} s, {} packets rejected",
                                human_bytes(static_cast<double>(whole.bytes())), whole.seconds(),
                                whole.packets().rejected()));
  if (whole.hook_state() == proto::Share::HOOK_FAILED)
    throw Error(fmt::format("{} is whole, but {}", whole.path(), whole.problem()));
}

}  // namespace

void set_filter(const FilterRules& rules, google::protobuf::RepeatedPtrField<proto::FilterRule>& field) {
  for (const auto& [includes, pattern] : rules) {
    proto::FilterRule& rule = *field.Add();
    rule.set_includes(includes);
    rule.set_pattern(pattern);
  }
}

void publish(const ControlOptions& control, const AddOptions& options) {
  if (options.source.empty()) throw Error("the path is empty; give one");
  proto::Request request;
  request.mutable_publish()->set_name(options.channel);
  describe_source(options, *request.mutable_publish()->mutable_source());
  print_link_once_served(control, request);
}

void add_share(const ControlOptions& control, const AddOptions& options) {
  if (options.source.empty()) throw Error("the path or link is empty; give one");
  const bool is_url = hub::looks_like_url(options.source);
  if (options.fills_hub_cache && !hub::looks_like_hub_name(options.source))
    throw UsageError("--hub-cache is for an hf:// name; leave it out");
  if (!options.sha256.empty() && !is_url) throw UsageError("--sha256 is for a URL; leave it out");
  if (hub::looks_like_hub_name(options.source)) {
    add_from_hub(control, options);
  } else if (is_url) {
    add_path(control, {.source = import_url(control, options), .shape = options.shape});
  } else if (manifest::looks_like_link(options.source) && !is_present(options.source)) {
    add_link(control, options, options.source);
  } else {
    add_path(control, options);
  }
}

}  // namespace freshet::tools
