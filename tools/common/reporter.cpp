#include "tools/common/reporter.hpp"

#include <cmath>
#include <utility>

#include "daemon/base/log.hpp"
#include "daemon/status/events.hpp"

namespace freshet::tools {
namespace {

using namespace std::chrono_literals;

std::string count_peers(std::size_t peers) {
  return fmt::format("{}{}", peers, peers == 1 ? " peer" : " peers");
}

std::string describe_multicast(const status::ShareStatus& status) {
  const std::optional<status::MulticastStatus>& multicast = status.multicast;
  if (!multicast || !multicast->group) return "";
  const std::string audience = multicast->is_sender ? fmt::format(" to {} at {}/s", multicast->listeners,
                                                                  human_bytes(multicast->bytes_per_second))
                                                    : "";
  return fmt::format("  multicast{}, {:.1f}% lost", audience, 100 * multicast->loss);
}

std::uint64_t safe_bytes(const status::ShareStatus& status) {
  const auto [is_safe, assured, needed, keepers] = status.safety.value();
  return needed == 0 ? status.held_bytes
                     : static_cast<std::uint64_t>(__uint128_t{status.held_bytes} * assured / needed);
}

}  // namespace

JsonLine Reporter::with_counters(std::string event, JsonLine::Fields fields,
                                 const status::ShareStatus& status) const {
  const swarm::Counters& counters = status.counters;
  fields.insert(fields.end(), {{"packets_received", counters.packets_received},
                               {"packets_coded", counters.packets_coded},
                               {"packets_useless", counters.packets_useless},
                               {"packets_rejected", counters.packets_rejected},
                               {"packets_sent", counters.packets_sent},
                               {"offers_refused", counters.offers_refused},
                               {"backend", std::string(backend_.name())}});
  if (status.multicast) status::add_multicast_fields(status::to_proto(*status.multicast), fields);
  for (const auto& [service, on_cpu, on_gpu] : backend_.usage()) {
    fields.emplace_back(fmt::format("{}_cpu", service), on_cpu);
    fields.emplace_back(fmt::format("{}_gpu", service), on_gpu);
  }
  return JsonLine(std::move(event), std::move(fields));
}

bool Reporter::is_due(Instant now) {
  if (now < next_report_) return false;
  next_report_ = now + (json_ ? 500ms : 100ms);
  return true;
}

void Reporter::hashing(std::uint64_t done, std::uint64_t total) {
  const Instant now = Clock::now();
  if (!json_ && is_due(now)) {
    line_.show(format_progress(done, total, rate_.update(now, done), "hashing", StatusLine::columns()));
  }
}

void Reporter::link(const std::string& text, const NodeId& node) {
  line_.clear();
  if (json_) {
    JsonLine("link", {{"link", text}, {"node", node.hex()}, {"backend", std::string(backend_.name())}})
        .post(Importance::kResult);
  } else {
    post_line(text, Importance::kResult);
  }
}

void Reporter::progress(const status::ShareStatus& status, bool serving, bool last) {
  const Instant now = Clock::now();
  if (!is_due(now) && !last) return;
  const std::uint64_t done = status.safety ? safe_bytes(status) : status.held_bytes;
  const double rate = rate_.update(now, done);
  if (json_) {
    JsonLine::Fields fields{{"bytes", status.held_bytes},
                            {"total_bytes", status.total_bytes.value_or(0)},
                            {"bytes_per_second", serving ? 0 : std::round(rate)},
                            {"peers", std::uint64_t{status.peers}}};
    if (status.safety) fields.emplace_back("safe_bytes", done);
    with_counters("progress", std::move(fields), status)
        .post(last ? Importance::kEvent : Importance::kProgress);
  } else if (status.safety) {
    line_.show(format_progress(done, status.held_bytes, rate,
                               "safe with " + count_peers(status.safety->keepers), StatusLine::columns()));
  } else if (serving) {
    line_.show(fmt::format("serving {}, {} in need; {} packets sent{}", count_peers(status.peers),
                           status.peers_in_need, status.counters.packets_sent, describe_multicast(status)));
  } else if (status.waits_for_disk) {
    line_.show("waiting for the disk");
  } else if (!status.total_bytes) {
    line_.show(status.peers == 0 ? "looking for peers" : "waiting for the manifest");
  } else {
    const std::string details = fmt::format("{}  {} rejected{}", count_peers(status.peers),
                                            status.counters.packets_rejected, describe_multicast(status));
    line_.show(format_progress(status.held_bytes, *status.total_bytes, rate, details, StatusLine::columns()));
  }
}

void Reporter::waiting(const status::StallDiagnosis& stall_diagnosis) {
  line_.clear();
  const auto& [lacking, reason, remedy] = stall_diagnosis;
  log::warn("waiting for {}: {}; {}", lacking, reason, remedy);
  if (json_)
    JsonLine("waiting", {{"lacking", lacking}, {"reason", reason}, {"remedy", remedy}})
        .post(Importance::kEvent);
}

void Reporter::keepers_wanted(std::size_t keepers, std::size_t losses) {
  if (keepers > losses || Clock::now() - started_ < 1s || std::exchange(keepers_told_, keepers) == keepers)
    return;
  const std::size_t more = losses + 1 - keepers;
  waiting({fmt::format("{}{}", more, more == 1 ? " more peer" : " more peers"),
           fmt::format("to survive the loss of {} takes {}, and {}{} here", losses, count_peers(losses + 1),
                       keepers, keepers == 1 ? " is" : " are"),
           "start more fetches, or lower --leave-when-safe"});
}

void Reporter::safe(const status::ShareStatus& status, std::size_t losses) {
  const swarm::Safety safety = status.safety.value();
  const double copies = static_cast<double>(status.counters.packets_sent) /
                        static_cast<double>(std::max<std::uint64_t>(1, safety.needed_blocks));
  line_.clear();
  if (json_) {
    with_counters("safe",
                  {{"peers", std::uint64_t{safety.keepers}},
                   {"copies", std::round(copies * 1e3) / 1e3},
                   {"seconds", seconds_run()}},
                  status)
        .post(Importance::kResult);
  } else {
    post_to_stderr(
        fmt::format("safe to leave after {:.2f} copies: the others can finish without any {} of them\n",
                    copies, losses),
        Importance::kEvent);
  }
}

double Reporter::seconds_run() const { return std::round(to_seconds(Clock::now() - started_) * 1e6) / 1e6; }

void Reporter::banned(const NodeId& node, const std::string& reason) const {
  if (json_) JsonLine("peer_banned", {{"peer", node.hex()}, {"reason", reason}}).post(Importance::kEvent);
}

void Reporter::complete(const Path& path, const status::ShareStatus& status) {
  const double seconds = seconds_run();
  line_.clear();
  if (json_) {
    with_counters("complete",
                  {{"path", path.native()},
                   {"bytes", status.held_bytes},
                   {"bytes_found", status.found_bytes},
                   {"seconds", seconds}},
                  status)
        .post(Importance::kResult);
    return;
  }
  const auto bytes = static_cast<double>(status.held_bytes);
  const std::string found =
      status.found_bytes == 0
          ? ""
          : fmt::format("; {} was on disk already", human_bytes(static_cast<double>(status.found_bytes)));
  const std::string summary = fmt::format(
      "fetched {}: {} in {:.1f} s ({}/s), {} packets rejected{}\n", printable(path.native()),
      human_bytes(bytes), seconds, human_bytes(bytes / seconds), status.counters.packets_rejected, found);
  post_to_stderr(summary, Importance::kEvent);
}

}  // namespace freshet::tools
