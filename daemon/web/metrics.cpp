#include "daemon/web/metrics.hpp"

#include "core/util/bytes.hpp"
#include "daemon/base/text.hpp"
#include "daemon/status/events.hpp"

namespace freshet::web {
namespace {

using proto::Share;

std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char c : printable(value)) {
    if (c == '\\' || c == '"') text += '\\';
    text += c;
  }
  return text + '"';
}

class Exposition {
 public:
  // Starts a family. It is left out if it gets no sample.
  Exposition& family(std::string_view name, std::string_view help) {
    name_ = name;
    heading_ = fmt::format("# HELP {} {}\n# TYPE {}{}", name, help, name,
                           name.ends_with("_total") ? " counter\n" : " gauge\n");
    return *this;
  }

  void sample(std::string_view value, std::string_view labels = {}) {
    text_ += fmt::format("{}{}", std::exchange(heading_, {}), name_);
    if (!labels.empty()) text_ += fmt::format("{{{}}}", labels);
    text_ += fmt::format(" {}\n", value);
  }

  void sample(std::uint64_t value, std::string_view labels = {}) { sample(std::to_string(value), labels); }

  std::string take() { return std::move(text_); }

 private:
  std::string text_;
  std::string_view name_;
  std::string heading_;
};

void add_hub(Exposition& out, const proto::Node::Hub& hub) {
  out.family("freshet_hub_received_bytes_total", "Files of the hub, from its origin and from peers.");
  out.sample(hub.bytes_from_origin(), label("source", "origin"));
  out.sample(hub.bytes_from_peers(), label("source", "peers"));
  out.family("freshet_hub_served_bytes_total", "Files that the mirror has sent to its clients.")
      .sample(hub.bytes_served());
  out.family("freshet_hub_store_bytes", "Size of the store.").sample(hub.store_bytes());
  out.family("freshet_hub_store_limit_bytes", "Its limit.").sample(hub.store_limit_bytes());
  out.family("freshet_fleet_peers", "Neighbours that have the fleet key.").sample(hub.fleet_peers());
}

void add_node(Exposition& out, const proto::Node& node) {
  out.family("freshet_node_info", "This node's ID, version and backend.")
      .sample(1, fmt::format("{},{},{}", label("node_id", to_hex(bytes_of(node.id()))),
                             label("version", node.version()), label("backend", node.backend())));
  out.family("freshet_uptime_seconds", "Time since the daemon started.")
      .sample(fixed_point(node.uptime_seconds(), 3));
  out.family("freshet_received_bytes_total", "Payloads received.").sample(node.traffic().bytes_received());
  out.family("freshet_sent_bytes_total", "Payloads sent.").sample(node.traffic().bytes_sent());
  out.family("freshet_zone_info", "This node's zone.").sample(1, label("zone", node.zone()));
  const auto by_scope = [&out](std::uint64_t total, std::uint64_t across) {
    out.sample(total - across, label("scope", "within"));
    out.sample(across, label("scope", "across"));
  };
  out.family("freshet_zone_received_bytes_total", "Payloads received from this zone, and from others.");
  by_scope(node.traffic().bytes_received(), node.traffic().bytes_received_across_zones());
  out.family("freshet_zone_sent_bytes_total", "Payloads sent to this zone, and to others.");
  by_scope(node.traffic().bytes_sent(), node.traffic().bytes_sent_across_zones());
  out.family("freshet_memory_budget_bytes", "Memory that all shares may use for packets and blocks.")
      .sample(node.memory_budget_bytes());
  out.family("freshet_work_items_total", "Blocks, packets or signatures handled.");
  for (const proto::Node::Work& work : node.work()) {
    out.sample(work.on_cpu(), label("service", work.service()) + ",processor=\"cpu\"");
    out.sample(work.on_gpu(), label("service", work.service()) + ",processor=\"gpu\"");
  }
  if (node.has_hub()) add_hub(out, node.hub());
  out.family("process_cpu_seconds_total", "User and system CPU time.")
      .sample(fixed_point(node.cpu_seconds(), 3));
  out.family("process_resident_memory_bytes", "Resident memory.").sample(node.resident_bytes());
  out.family("process_open_fds", "Open file descriptors.").sample(node.open_descriptors());
}

using Reading = std::optional<std::uint64_t>;  // Empty where the metric does not apply.

struct ShareMetric {
  std::string_view name;
  std::string_view help;
  Reading (*read)(const Share&);
};

Reading at_origin(const Share& share, std::uint64_t value) {
  return share.is_origin() ? Reading(value) : std::nullopt;
}

Reading slowest_receiver_bytes(const Share& share) {
  for (const Share::Receiver& receiver : share.receivers()) {
    if (receiver.is_slowest()) return receiver.bytes();
  }
  return std::nullopt;
}

constexpr auto kShareMetrics = std::to_array<ShareMetric>({
    {"freshet_share_size_bytes", "Size of the content, or 0 until it is known.",
     [](const Share& share) -> Reading { return share.total_bytes(); }},
    {"freshet_share_done_bytes", "Content that is held, or hashed so far.",
     [](const Share& share) -> Reading { return share.bytes(); }},
    {"freshet_share_received_bytes_total", "Payloads received.",
     [](const Share& share) -> Reading { return share.traffic().bytes_received(); }},
    {"freshet_share_sent_bytes_total", "Payloads sent.",
     [](const Share& share) -> Reading { return share.traffic().bytes_sent(); }},
    {"freshet_share_received_packets_total", "Packets received.",
     [](const Share& share) -> Reading { return share.packets().received(); }},
    {"freshet_share_coded_packets_total", "Received packets that were combinations.",
     [](const Share& share) -> Reading { return share.packets().coded(); }},
    {"freshet_share_useless_packets_total", "Received packets that added nothing.",
     [](const Share& share) -> Reading { return share.packets().useless(); }},
    {"freshet_share_rejected_packets_total", "Received packets that were dropped as polluted.",
     [](const Share& share) -> Reading { return share.packets().rejected(); }},
    {"freshet_share_sent_packets_total", "Packets sent.",
     [](const Share& share) -> Reading { return share.packets().sent(); }},
    {"freshet_share_refused_offers_total", "Offers refused.",
     [](const Share& share) -> Reading { return share.packets().offers_refused(); }},
    {"freshet_share_peers", "Connected neighbours.",
     [](const Share& share) -> Reading { return share.peer_count(); }},
    {"freshet_share_banned_peers", "Nodes that are banned.",
     [](const Share& share) -> Reading { return share.ban_count(); }},
    {"freshet_share_receivers", "Peers known to be fetching or to have fetched.",
     [](const Share& share) { return at_origin(share, share.receiver_count()); }},
    {"freshet_share_whole_receivers", "Receivers that hold everything.",
     [](const Share& share) { return at_origin(share, share.whole_receiver_count()); }},
    {"freshet_share_slowest_receiver_bytes", "Content that the slowest unfinished receiver holds.",
     slowest_receiver_bytes},
});

std::vector<Share::State> all_states() {
  std::vector<Share::State> states;
  for (int state = Share::STATE_UNKNOWN + 1; state <= Share::State_MAX; ++state)
    states.push_back(static_cast<Share::State>(state));
  return states;
}

void add_shares(Exposition& out, const proto::Status& status) {
  std::vector<std::pair<const Share&, std::string>> labelled;
  for (const Share& share : status.shares()) {
    labelled.emplace_back(share, fmt::format("{},{}", label("share", fmt::format("{}", share.number())),
                                             label("content_id", to_hex(bytes_of(share.content_id())))));
  }
  out.family("freshet_shares", "Shares that the daemon has.").sample(labelled.size());

  out.family("freshet_share_info", "A share's name, and whether it was added here as a path.");
  for (const auto& [share, labels] : labelled) {
    out.sample(1, fmt::format("{},{},{}", labels, label("name", share.name()),
                              label("origin", share.is_origin() ? "true" : "false")));
  }
  out.family("freshet_share_state", "1 for the state that a share is in, and 0 for the others.");
  for (const auto& [share, labels] : labelled) {
    for (const Share::State state : all_states())
      out.sample(share.state() == state ? 1U : 0U,
                 fmt::format("{},{}", labels, label("state", status::state_name(state))));
  }
  for (const ShareMetric& metric : kShareMetrics) {
    out.family(metric.name, metric.help);
    for (const auto& [share, labels] : labelled) {
      if (const Reading value = metric.read(share)) out.sample(*value, labels);
    }
  }
}

}  // namespace

std::string render_metrics(const proto::Status& status) {
  Exposition out;
  add_node(out, status.node());
  add_shares(out, status);
  return out.take();
}

}  // namespace freshet::web
