#include "daemon/control/report.hpp"

#include <ctime>
#include <fstream>
#include <utility>

#include <unistd.h>

#include "daemon/base/proto_bytes.hpp"
#include "daemon/base/text.hpp"
#include "daemon/status/events.hpp"

namespace freshet::control {
namespace {

constexpr Duration kQuietTime = std::chrono::seconds(4);

std::string describe(const status::StallDiagnosis& stall) {
  return fmt::format("waiting for {}: {}; {}", stall.lacking, stall.reason, stall.remedy);
}

void report_receivers(const session::Session& session, bool with_details, proto::Share& report) {
  bool has_slowest = false;
  for (const status::ReceiverStatus& receiver : session.receivers()) {
    report.set_receiver_count(report.receiver_count() + 1);
    report.set_whole_receiver_count(report.whole_receiver_count() + (receiver.is_whole ? 1 : 0));
    if (!with_details) continue;
    proto::Share::Receiver& entry = *report.add_receivers();
    entry.set_node(proto_field(receiver.node.bytes));
    entry.set_address(receiver.address.text());
    entry.set_host(receiver.host);
    entry.set_bytes(receiver.held_bytes);
    entry.set_is_whole(receiver.is_whole);
    entry.set_seconds_since_heard(to_seconds(Clock::now() - receiver.heard));
    if (receiver.multicast_loss) entry.set_multicast_loss(*receiver.multicast_loss);
    entry.set_has_left(receiver.has_left);
    entry.set_is_slowest(!receiver.is_whole && !receiver.has_left && !std::exchange(has_slowest, true));
  }
}

void report_followers(const HostedChannel& channel, bool with_details, proto::Share& report) {
  const Instant now = Clock::now();
  const std::uint64_t content =
      channel.release ? protocol::content_tag(channel.release->facts().ticket.content_id) : 0;
  auto& receivers = *report.mutable_receivers();
  for (const auto& [node, follower] : channel.session->followers()) {
    const protocol::Rollout& rollout = *follower.progress.rollout;
    const bool is_whole = channel.release && rollout.release == report.release() &&
                          rollout.content == content && !follower.is_silent(now);
    report.set_receiver_count(report.receiver_count() + 1);
    report.set_whole_receiver_count(report.whole_receiver_count() + (is_whole ? 1 : 0));
    if (!with_details) continue;
    proto::Share::Receiver& entry = *receivers.Add();
    entry.set_node(proto_field(node.bytes));
    entry.set_address(follower.progress.address.text());
    entry.set_host(follower.progress.host);
    entry.set_release(rollout.release);
    entry.set_problem(rollout.problem);
    entry.set_is_whole(is_whole);
    entry.set_seconds_since_heard(to_seconds(now - follower.heard));
    // It may have chosen only some files, or not have heard of this release yet.
    if (rollout.total_bytes == 0 || (rollout.content != 0 && rollout.content != content)) continue;
    entry.set_bytes(static_cast<std::uint64_t>(__uint128_t{std::min(rollout.bytes, rollout.total_bytes)} *
                                               report.total_bytes() / rollout.total_bytes));
  }
  std::stable_sort(
      receivers.pointer_begin(), receivers.pointer_end(), [](const auto* one, const auto* other) {
        return std::pair(one->is_whole(), one->bytes()) < std::pair(other->is_whole(), other->bytes());
      });
  if (!receivers.empty()) receivers[0].set_is_slowest(!receivers[0].is_whole());
}

// A follower reports to its channel, but listens to the release's share.
void copy_multicast_losses(proto::Share& report) {
  for (proto::Share::Receiver& receiver : *report.mutable_receivers()) {
    for (const proto::Share::Peer& peer : report.peers()) {
      if (peer.has_multicast_loss() && peer.node() == receiver.node())
        receiver.set_multicast_loss(peer.multicast_loss());
    }
  }
}

void report_channel(const HostedShare& share, bool with_details, proto::Share& report) {
  const HostedChannel& channel = *share.channel;
  report.set_channel(share.channel_name());
  report.set_release(channel.release ? channel.release->sequence() : 0);
  report.set_current_release(share.is_origin() ? report.release()
                                               : share.record.channel().current_sequence());
  report.set_is_released(share.is_origin() && !share.awaits_channel());
  if (report.state() == proto::Share::SEEDING && share.awaits_channel())
    report.set_state(proto::Share::CHECKING);
  report.set_publish_failure(channel.publish_failure);
  if (!channel.publish_failure.empty() && report.problem().empty())
    report.set_problem("the last publish released nothing: " + channel.publish_failure);
  if (channel.session == nullptr) return;
  if (share.is_origin()) {
    report_followers(channel, with_details, report);
    copy_multicast_losses(report);
    if (report.is_released() && report.state() == proto::Share::FAILED) {
      const std::string cause = report.problem().substr(0, report.problem().rfind(';'));
      report.set_problem(cause + ", so only followers serve this release; restore it, or publish again");
    }
    if (const std::uint64_t rival = share.record.channel().rival_sequence();
        channel.release && rival >= report.release() && report.problem().empty())
      report.set_problem(
          fmt::format("its key has signed release {} elsewhere; publish again to replace that", rival));
  } else if (!channel.release) {
    report.set_state(proto::Share::WAITING);
    report.set_seconds_without_progress(to_seconds(Clock::now() - channel.joined));
    if (Clock::now() - channel.joined >= kQuietTime)
      report.set_problem(describe(channel.session->stall_diagnosis()));
  }
}

void report_details(const session::Session& session, proto::Share& report) {
  for (const status::NeighbourStatus& neighbour : session.neighbours()) {
    proto::Share::Peer& entry = *report.add_peers();
    entry.set_node(proto_field(neighbour.node.bytes));
    entry.set_address(neighbour.address.text());
    entry.set_zone(neighbour.zone);
    entry.set_bytes(neighbour.held_bytes);
    add_traffic(*entry.mutable_traffic(), neighbour.traffic);
    if (neighbour.multicast_loss) entry.set_multicast_loss(*neighbour.multicast_loss);
  }
  const status::GenerationMap map = session.generation_map();
  if (map.cells.empty()) return;
  report.mutable_map()->set_cells(proto_field(map.cells));
  report.mutable_map()->set_generations(map.generations);
  report.mutable_map()->set_generations_per_cell(map.generations_per_cell);
  report.mutable_map()->set_generation_blocks(map.generation_blocks);
}

void report_packets(const swarm::Counters& counters, proto::Share::Packets& packets) {
  packets.set_received(counters.packets_received);
  packets.set_coded(counters.packets_coded);
  packets.set_useless(counters.packets_useless);
  packets.set_rejected(counters.packets_rejected);
  packets.set_sent(counters.packets_sent);
  packets.set_offers_refused(counters.offers_refused);
}

proto::Share::HookState hook_state_of(const HostedShare& share) {
  if (!share.record.has_hook()) return proto::Share::HOOK_NONE;
  if (share.is_hook_running) return proto::Share::HOOK_RUNNING;
  if (!share.record.hook().has_ended() || (!share.channel && !share.was_whole()))
    return proto::Share::HOOK_PENDING;
  return share.record.hook().failure().empty() ? proto::Share::HOOK_DONE : proto::Share::HOOK_FAILED;
}

void report_session(const HostedShare& share, proto::Share& report) {
  const session::Session& session = *share.run->session;
  const status::ShareStatus status = session.status();
  report.set_bytes(status.held_bytes);
  report.set_total_bytes(status.total_bytes.value_or(0));
  report.set_bytes_found(status.found_bytes);
  report.set_peer_count(static_cast<std::uint32_t>(status.peers));
  report.set_seconds_without_progress(to_seconds(status.time_without_progress));
  add_traffic(*report.mutable_traffic(), status.traffic);
  report_packets(status.counters, *report.mutable_packets());
  if (status.multicast) *report.mutable_multicast() = status::to_proto(*status.multicast);
  for (const std::string& line : session.warnings()) report.add_warnings(line);
  if (!share.run->fault.empty()) {
    report.set_state(proto::Share::FAILED);
    report.set_problem(share.run->fault);
  } else if (share.is_whole() && !share.run->is_rechecking && !status.has_withdrawn_files) {
    report.set_state(proto::Share::SEEDING);
    if (const std::string& failure = share.record.hook().failure(); !failure.empty())
      report.set_problem(fmt::format("{}; `freshet resume {}` runs it again", failure, share.number));
  } else if (status.is_checking || share.is_origin() || share.is_whole()) {
    report.set_state(proto::Share::CHECKING);
  } else if (status.time_without_progress < kQuietTime) {
    report.set_state(proto::Share::FETCHING);
    if (status.is_behind_others) report.set_problem("it is queued behind other fetches");
  } else {
    report.set_state(proto::Share::WAITING);
    report.set_problem(describe(session.stall_diagnosis()));
  }
}

proto::Share report_content(const HostedShare& share, bool with_details) {
  proto::Share report;
  report.set_number(share.number);
  if (share.link) report.set_content_id(proto_field(share.link->ticket.content_id));
  report.set_name(share.name());
  report.set_path(share.shown_path());
  report.set_is_origin(share.is_origin());
  report.set_bytes(share.record.bytes());
  report.set_total_bytes(share.record.total_bytes());
  report.set_hook_state(hook_state_of(share));
  report.set_ban_count(share.record.bans_size());
  if (with_details) *report.mutable_bans() = share.record.bans();
  if (share.waits_for_mount_since) {
    report.set_state(proto::Share::WAITING);
    report.set_seconds_without_progress(to_seconds(Clock::now() - *share.waits_for_mount_since));
    const proto::StoredShare::Mount& mount = share.record.mount();
    report.set_problem(fmt::format("waiting for its disk: {}; mount it, or remove the share and add it again",
                                   share.record.has_mount()
                                       ? fmt::format("{} is not mounted at {}", mount.source(), mount.point())
                                       : fmt::format("what was fetched to {} is not there", report.path())));
    return report;
  }
  if (!share.run) {
    const bool is_due = share.failure.empty() && !share.record.is_paused();
    report.set_state(is_due                     ? proto::Share::CHECKING
                     : share.record.is_paused() ? proto::Share::PAUSED
                                                : proto::Share::FAILED);
    report.set_problem(share.failure);
    return report;
  }
  const Run& run = *share.run;
  report.set_seconds(to_seconds(run.time_taken.value_or(Clock::now() - run.started)));
  if (run.session != nullptr) {
    report_session(share, report);
    report_receivers(*run.session, with_details, report);
    if (with_details) report_details(*run.session, report);
  } else if (!share.link) {
    report.set_state(proto::Share::HASHING);
    report.set_bytes(run.hashing->done_bytes);
    report.set_total_bytes(run.hashing->total_bytes);
  } else {
    report.set_state(proto::Share::CHECKING);
  }
  return report;
}

}  // namespace

void add_traffic(proto::Traffic& sum, const Traffic& more) {
  const Instant now = Clock::now();
  sum.set_bytes_received(sum.bytes_received() + more.received.total());
  sum.set_bytes_sent(sum.bytes_sent() + more.sent.total());
  sum.set_bytes_received_across_zones(sum.bytes_received_across_zones() + more.received_across_zones);
  sum.set_bytes_sent_across_zones(sum.bytes_sent_across_zones() + more.sent_across_zones);
  sum.set_down_rate(sum.down_rate() + more.received.bytes_per_second(now));
  sum.set_up_rate(sum.up_rate() + more.sent.bytes_per_second(now));
}

proto::Share report_share(const HostedShare& share, bool with_details) {
  proto::Share report = report_content(share, with_details);
  if (share.channel) report_channel(share, with_details, report);
  return report;
}

void report_process(proto::Node& node) {
  node.set_cpu_seconds(static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  std::uint64_t mapped_pages = 0;
  std::uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  node.set_resident_bytes(resident_pages * sysconf(_SC_PAGESIZE));
  std::error_code no_proc;
  const auto listed = std::distance(std::filesystem::directory_iterator("/proc/self/fd", no_proc), {});
  node.set_open_descriptors(std::max<std::ptrdiff_t>(listed - 1, 0));  // The listing has one itself.
}

}  // namespace freshet::control
