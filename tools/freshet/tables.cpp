#include "tools/freshet/tables.hpp"

#include <cmath>

#include <fmt/ranges.h>

#include "core/util/bytes.hpp"
#include "daemon/base/text.hpp"
#include "daemon/status/events.hpp"
#include "tools/common/table.hpp"

namespace freshet::tools {
namespace {

constexpr std::size_t kBriefIdBytes = 6;
constexpr double kStaleSeconds = 5;
constexpr std::size_t kMaxLaggardsNamed = 5;  // In one line; the table has all.

std::string brief(const std::string& id) { return to_hex(bytes_of(id.substr(0, kBriefIdBytes))); }
std::string size(std::uint64_t bytes) { return human_bytes(static_cast<double>(bytes)); }
std::string rate(double bytes_per_second) {
  return bytes_per_second < 1 ? "-" : human_bytes(bytes_per_second) + "/s";
}

// Rounded down, so that only what is whole shows as 100%.
std::string percent(std::uint64_t bytes, const proto::Share& share) {
  if (share.total_bytes() == 0) return share.state() == proto::Share::SEEDING ? "100%" : "-";
  return fmt::format("{}%", static_cast<std::uint64_t>(__uint128_t{100} * bytes / share.total_bytes()));
}

void print_field(const std::string& name, const std::string& text) {
  constexpr std::size_t kNameWidth = 11;
  print_line(fmt::format("{}{}{}", name, std::string(kNameWidth - name.size(), ' '), printable(text)));
}

std::string describe(const proto::Traffic& traffic) {
  const auto direction = [](std::uint64_t bytes, const char* name, double now) {
    return fmt::format("{}{}{}", size(bytes), name, now < 1 ? "" : fmt::format(" ({})", rate(now)));
  };
  return fmt::format("{}, {}", direction(traffic.bytes_received(), " in", traffic.down_rate()),
                     direction(traffic.bytes_sent(), " out", traffic.up_rate()));
}

std::string describe_progress(const proto::Share& share) {
  std::string text = status::state_name(share.state());
  if (share.state() == proto::Share::SEEDING) return fmt::format("{} {}", text, size(share.total_bytes()));
  if (share.total_bytes() > 0)
    text += fmt::format(", {} of {}", percent(share.bytes(), share), size(share.total_bytes()));
  if (const double speed = share.traffic().down_rate(); speed >= 1 && share.total_bytes() > share.bytes())
    text += fmt::format(
        ", {} left", time_span(std::ceil(static_cast<double>(share.total_bytes() - share.bytes()) / speed)));
  return text;
}

std::string release_name(std::uint64_t release) { return release == 0 ? "-" : fmt::format("{}", release); }

std::string who_is(const proto::Share::Receiver& receiver) {
  return fmt::format("{} at {}", receiver.host().empty() ? brief(receiver.node()) : receiver.host(),
                     receiver.address());
}

// A follower reports only every ten seconds when nothing changes.
bool is_stale(const proto::Share::Receiver& receiver, const proto::Share& share) {
  return receiver.seconds_since_heard() > (share.channel().empty() ? kStaleSeconds : 3 * kStaleSeconds);
}

std::string describe_lag(const proto::Share::Receiver& receiver, const proto::Share& share) {
  if (receiver.has_left()) return who_is(receiver) + " no longer serves it";
  std::string text = fmt::format("{} has {}", who_is(receiver), percent(receiver.bytes(), share));
  if (receiver.release() > 0 && receiver.release() != share.release())
    text += fmt::format(" and is at release {}", receiver.release());
  if (is_stale(receiver, share))
    text += " and has been silent for " + time_span(receiver.seconds_since_heard());
  if (const std::string& problem = receiver.problem(); !problem.empty())
    text += fmt::format(" ({})", printable(problem.substr(0, problem.find(';'))));
  return text;
}

std::string describe_loss(double loss) { return fmt::format("{:.1f}%", 100 * loss); }

std::string describe(const proto::Multicast& multicast) {
  const std::string total = size(multicast.bytes());
  if (!multicast.is_sender()) {
    return multicast.group().empty() ? total + " received"
                                     : fmt::format("{} received from {}, losing {}", total, multicast.group(),
                                                   describe_loss(multicast.loss()));
  }
  const std::string sent = fmt::format("{} sent, {} of it repairs", total, size(multicast.repair_bytes()));
  if (multicast.group().empty()) return sent + "; nobody is listening";
  return fmt::format("{}; {} neighbours listen to {}, typically losing {}", sent, multicast.listeners(),
                     multicast.group(), describe_loss(multicast.loss()));
}

std::string remark_on(const proto::Share::Receiver& receiver, const proto::Share& share) {
  if (receiver.has_left()) return "no longer serves it";
  std::vector<std::string> remarks;
  if (receiver.is_slowest()) remarks.emplace_back("slowest");
  if (receiver.has_multicast_loss())
    remarks.push_back("gets multicast, losing " + describe_loss(receiver.multicast_loss()));
  if (is_stale(receiver, share))
    remarks.push_back(fmt::format("last heard of {} ago", time_span(receiver.seconds_since_heard())));
  if (!receiver.problem().empty()) remarks.push_back(printable(receiver.problem()));
  return fmt::format("{}", fmt::join(remarks, ", "));
}

void print_receivers(const proto::Share& share) {
  std::string summary = fmt::format("{} of {} whole", share.whole_receiver_count(), share.receiver_count());
  const bool is_channel = !share.channel().empty();
  std::vector<Row> rows{{"RECEIVER", "HOST", "ADDRESS", "DONE", is_channel ? "RELEASE" : "HELD", ""}};
  for (const proto::Share::Receiver& receiver : share.receivers()) {
    const std::string done = percent(receiver.bytes(), share);
    if (receiver.is_slowest()) summary += fmt::format("; the slowest is {}, with {}", who_is(receiver), done);
    rows.push_back({brief(receiver.node()), receiver.host(), receiver.address(), done,
                    is_channel ? release_name(receiver.release()) : size(receiver.bytes()),
                    remark_on(receiver, share)});
  }
  print_field("receivers", share.receivers().empty() ? "none yet" : summary);
  if (share.receivers().empty()) return;
  print_line("");
  print_table(rows);
}

std::string describe_channel(const proto::Share& share) {
  if (share.release() == 0) return share.channel() + ", with no release yet";
  const std::string text = fmt::format("{}, release {}", share.channel(), share.release());
  return share.current_release() == share.release() || share.current_release() == 0
             ? text
             : fmt::format("{}; the path still has release {}", text, share.current_release());
}

}  // namespace

std::string time_span(double seconds) {
  if (seconds < 100) return fixed_point(seconds, 0) + " s";
  if (seconds < 100 * 60) return fixed_point(seconds / 60, 0) + " min";
  return seconds < 48 * 3600 ? fixed_point(seconds / 3600, 1) + " h"
                             : fixed_point(seconds / 86400, 1) + " days";
}

std::string describe_shortfall(const proto::Share& share, std::size_t wanted) {
  if (share.state() != proto::Share::SEEDING && !share.is_released())
    return fmt::format("share {} is still {}", share.number(), status::state_name(share.state()));
  std::vector<std::string> causes;
  for (const proto::Share::Receiver& receiver : share.receivers()) {
    if (!receiver.is_whole() && causes.size() < kMaxLaggardsNamed)
      causes.push_back(describe_lag(receiver, share));
  }
  if (const std::size_t others = share.receiver_count() - share.whole_receiver_count() - causes.size())
    causes.push_back(fmt::format("{} more lag", others));
  if (wanted > share.receiver_count())
    causes.push_back(fmt::format("{} never joined", wanted - share.receiver_count()));
  return fmt::format("only {} of {} receivers hold {}: {}", share.whole_receiver_count(), wanted,
                     share.channel().empty()
                         ? fmt::format("share {}", share.number())
                         : fmt::format("release {} of {}", share.release(), share.channel()),
                     fmt::join(causes, ", "));
}

void print_shares(const proto::Status& status) {
  if (status.shares().empty()) return print_line("no shares; add a path or a link with `freshet add`");
  std::vector<Row> rows{{"SHARE", "STATE", "DONE", "SIZE", "DOWN", "UP", "PEERS", "PATH"}};
  for (const proto::Share& share : status.shares()) {
    const bool knows_size = share.total_bytes() > 0 || share.state() == proto::Share::SEEDING;
    rows.push_back({fmt::format("{}", share.number()), status::state_name(share.state()),
                    percent(share.bytes(), share), knows_size ? size(share.total_bytes()) : "-",
                    rate(share.traffic().down_rate()), rate(share.traffic().up_rate()),
                    fmt::format("{}", share.peer_count()),
                    printable(share.channel().empty()
                                  ? share.path()
                                  : fmt::format("{} (channel {})", share.path(), describe_channel(share)))});
  }
  print_table(rows);
}

void print_peers(const proto::Status& status) {
  std::vector<Row> rows{{"SHARE", "PEER", "ADDRESS", "DONE", "DOWN", "UP", "RECEIVED", "SENT", "ZONE", ""}};
  for (const proto::Share& share : status.shares()) {
    for (const proto::Share::Peer& peer : share.peers()) {
      const proto::Traffic& traffic = peer.traffic();
      rows.push_back({fmt::format("{}", share.number()), brief(peer.node()), peer.address(),
                      percent(peer.bytes(), share), rate(traffic.down_rate()), rate(traffic.up_rate()),
                      size(traffic.bytes_received()), size(traffic.bytes_sent()), peer.zone(), ""});
    }
    for (const proto::Ban& ban : share.bans()) {
      rows.push_back({fmt::format("{}", share.number()), brief(ban.node()), ban.address(), "-", "-", "-", "-",
                      "-", "-", printable("banned: it " + ban.reason())});
    }
  }
  if (rows.size() == 1) return print_line("no peers");
  print_table(rows);
}

void print_node(const proto::Status& status) {
  const proto::Node& node = status.node();
  print_field("node", to_hex(bytes_of(node.id())));
  print_field("daemon", fmt::format("version {}, up for {}, on the {}", node.version(),
                                    time_span(node.uptime_seconds()), node.backend()));
  print_field("listening", node.listen());
  print_field("zone", fmt::format("{}; {} received from other zones, {} sent to them", node.zone(),
                                  size(node.traffic().bytes_received_across_zones()),
                                  size(node.traffic().bytes_sent_across_zones())));
  print_field("discovery", node.discovery());
  print_field("memory", fmt::format("{} in use; packets may take {}", size(node.resident_bytes()),
                                    size(node.memory_budget_bytes())));
  print_field("traffic", describe(node.traffic()));
  if (const proto::Node::Hub& hub = node.hub(); node.has_hub()) {
    print_field("hub", fmt::format("{} from the origin, {} from {} peers; the store has {} of {}{}",
                                   size(hub.bytes_from_origin()), size(hub.bytes_from_peers()),
                                   hub.fleet_peers(), size(hub.store_bytes()), size(hub.store_limit_bytes()),
                                   hub.mirror().empty() ? "" : "; the mirror is at " + hub.mirror()));
  }
  print_field("shares", fmt::format("{}", status.shares_size()));
}

void print_share(const proto::Share& share) {
  print_field("share", fmt::format("{}: {}", share.number(), share.path()));
  if (!share.content_id().empty()) print_field("content", to_hex(bytes_of(share.content_id())));
  if (!share.channel().empty()) print_field("channel", describe_channel(share));
  print_field("state", describe_progress(share));
  if (!share.problem().empty()) print_field("problem", share.problem());
  if (share.hook_state() != proto::Share::HOOK_NONE)
    print_field("hook", status::hook_state_name(share.hook_state()));
  for (const std::string& warning : share.warnings()) print_field("warning", warning);
  print_field("peers", fmt::format("{} connected, {} banned; {} packets rejected", share.peer_count(),
                                   share.ban_count(), share.packets().rejected()));
  print_field("traffic", describe(share.traffic()));
  if (share.has_multicast()) print_field("multicast", describe(share.multicast()));
  if (share.is_released() || (share.is_origin() && share.state() == proto::Share::SEEDING))
    print_receivers(share);
}

}  // namespace freshet::tools
