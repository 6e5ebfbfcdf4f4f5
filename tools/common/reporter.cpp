#include "tools/common/reporter.hpp"

#include <cmath>
#include <cstdio>

#include "daemon/base/log.hpp"

namespace freshet::tools {
namespace {

using namespace std::chrono_literals;

std::string count_peers(std::size_t peers) { return concat(peers, peers == 1 ? " peer" : " peers"); }

}  // namespace

void Reporter::print_with_counters(std::string event, JsonLine::Fields fields,
                                   const swarm::Counters& counters) const {
  fields.insert(fields.end(), {{"packets_received", counters.packets_received},
                               {"packets_coded", counters.packets_coded},
                               {"packets_useless", counters.packets_useless},
                               {"packets_rejected", counters.packets_rejected},
                               {"packets_sent", counters.packets_sent},
                               {"offers_refused", counters.offers_refused},
                               {"backend", std::string(backend_.name())}});
  for (const auto& [service, on_cpu, on_gpu] : backend_.usage()) {
    fields.emplace_back(concat(service, "_cpu"), on_cpu);
    fields.emplace_back(concat(service, "_gpu"), on_gpu);
  }
  JsonLine(std::move(event), std::move(fields)).print();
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
        .print();
  } else {
    print_line(text);
  }
}

void Reporter::progress(const node::ShareStatus& status, bool serving, bool last) {
  const Instant now = Clock::now();
  if (!is_due(now) && !last) return;
  const double rate = rate_.update(now, status.held_bytes);
  if (json_) {
    print_with_counters("progress",
                        {{"bytes", status.held_bytes},
                         {"total_bytes", status.total_bytes.value_or(0)},
                         {"bytes_per_second", serving ? 0 : std::round(rate)},
                         {"peers", std::uint64_t{status.peers}}},
                        status.counters);
  } else if (serving) {
    line_.show(concat("serving ", count_peers(status.peers), ", ", status.peers_in_need, " in need; ",
                      status.counters.packets_sent, " packets sent"));
  } else if (status.waits_for_disk) {
    line_.show("waiting for the disk");
  } else if (!status.total_bytes) {
    line_.show(status.peers == 0 ? "looking for peers" : "waiting for the manifest");
  } else {
    const std::string details =
        concat(count_peers(status.peers), "  ", status.counters.packets_rejected, " rejected");
    line_.show(format_progress(status.held_bytes, *status.total_bytes, rate, details, StatusLine::columns()));
  }
}

void Reporter::waiting(const node::Shortfall& shortfall) {
  line_.clear();
  log::warn("waiting for ", shortfall.lacking, ": ", shortfall.reason);
  if (json_) JsonLine("waiting", {{"lacking", shortfall.lacking}, {"reason", shortfall.reason}}).print();
}

void Reporter::banned(const NodeId& node, const std::string& reason) const {
  if (json_) JsonLine("peer_banned", {{"peer", node.hex()}, {"reason", reason}}).print();
}

void Reporter::complete(const Path& path, const node::ShareStatus& status) {
  const double seconds = to_seconds(Clock::now() - started_);
  line_.clear();
  if (json_) {
    print_with_counters("complete",
                        {{"path", path.native()},
                         {"bytes", status.held_bytes},
                         {"bytes_found", status.found_bytes},
                         {"seconds", std::round(seconds * 1e6) / 1e6}},
                        status.counters);
    return;
  }
  const auto bytes = static_cast<double>(status.held_bytes);
  const std::string found =
      status.found_bytes == 0
          ? ""
          : concat("; ", human_bytes(static_cast<double>(status.found_bytes)), " was on disk already");
  const std::string summary = concat("fetched ", printable(path.native()), ": ", human_bytes(bytes), " in ",
                                     fixed_point(seconds, 1), " s (", human_bytes(bytes / seconds), "/s), ",
                                     status.counters.packets_rejected, " packets rejected", found, "\n");
  std::fputs(summary.c_str(), stderr);
}

}  // namespace freshet::tools
