#include "daemon/session/group_receiver.hpp"

#include <utility>

#include "daemon/base/log.hpp"

namespace freshet::session {
namespace {

using namespace std::chrono_literals;

// A slow stream is reported on less often, so that feedback stays a small part of it.
constexpr std::uint64_t kDatagramsPerReport = 64;
constexpr Duration kMaxReportInterval = 200ms;
// A stream that gives nothing for this long makes way for another.
constexpr Duration kTrialTime = 2s;
// A stream that has stopped for this long has served all who report.
constexpr Duration kStreamEndTime = 50ms;
// A switch may take this long to act on a new member.
constexpr Duration kJoinTime = 1s;
// A listener that lacks one block waits up to this much longer before it calls, and one that lacks n an nth.
constexpr Duration kMaxCallDelay = 2s;
constexpr Duration kFirstJoinBackoff = 2s;
constexpr Duration kMaxJoinBackoff = 64s;

}  // namespace

GroupReceiver::GroupReceiver(net::Host& host, const manifest::Ticket& ticket, peers::PeerManager& neighbours,
                             dataplane::Jobs& jobs, std::function<void()> on_news)
    : host_(host), ticket_(ticket), neighbours_(neighbours), jobs_(jobs), on_news_(std::move(on_news)) {}

void GroupReceiver::on_invite(PeerId peer, const protocol::GroupInvite& invite) {
  if (invite.is_sender && neighbours_.is_hint(peer)) named_stream_ = invite.stream;
  if (invite.is_full) return;
  invites_[peer] = invite;
  if (!std::exchange(was_invited_, true)) neighbours_.set_fed_by_group(true);
  if (membership_ && membership_->stream == invite.stream) membership_->told.erase(peer);
}

void GroupReceiver::on_left(PeerId peer) {
  invites_.erase(peer);
  if (membership_) membership_->told.erase(peer);
}

// Invitations take turns, so that a false one cannot keep a true one out.
void GroupReceiver::join_next(const swarm::Engine& engine, const manifest::Geometry& geometry,
                              std::size_t memory_bytes) {
  auto next = invites_.upper_bound(last_inviter_);
  if (next == invites_.end()) next = invites_.begin();
  const auto [peer, invite] = *next;
  last_inviter_ = peer;
  next_join_ = host_.now() + kTrialTime / static_cast<int>(invites_.size());
  const multicast::Layout layout{geometry, invite.stream.slice_words};
  const auto network = host_.groups()->network_of(neighbours_.connection(peer)->info().listener);
  if (!network || !layout.is_usable()) return;
  if (membership_ && membership_->stream == invite.stream && membership_->interface == network->index) return;
  leave("another stream is offered");
  const Endpoint group = multicast::group_address(ticket_, invite.stream);
  const auto listener = std::make_shared<multicast::Listener>(ticket_, invite.stream, layout, memory_bytes);
  try {
    membership_.emplace(Membership{invite.stream, network->index, layout, listener,
                                   host_.groups()->join(*network, group, listener, on_news_), host_.now(),
                                   engine.counters(),
                                   multicast::SourceChoice(host_.now(), std::exchange(grace_, {}))});
    log::info("listening to {} on {}", group.text(), network->name);
  } catch (const Error& error) {
    log::info("cannot join {} on {}: {}", group.text(), network->name, error.what());
  }
}

void GroupReceiver::leave(std::string_view reason) {
  if (!membership_) return;
  log::info("left the multicast group: {}", reason);
  send_to_senders({});
  membership_.reset();
}

// The key names no sender, so nobody can be banned, and the forger could seal any other stream as well.
void GroupReceiver::distrust() {
  if (!std::exchange(has_met_forgery_, true))
    log::warn("a holder of the link has sent false data to the multicast group; the swarm sends the rest");
  leave("it carries false data");
}

bool GroupReceiver::is_heard() const {
  return std::ranges::any_of(invites_, [this](const auto& entry) {
    return entry.second.is_sender && entry.second.stream == membership_->stream;
  });
}

void GroupReceiver::send_to_senders(const protocol::GroupReport& report) const {
  for (const auto& [peer, invite] : invites_) {
    if (invite.is_sender && invite.stream == membership_->stream) neighbours_.send(peer, report);
  }
}

void GroupReceiver::hand_over(swarm::Engine& engine) {
  membership_->listener->with_assembler([&](multicast::Assembler& assembler) {
    for (std::deque<multicast::Block>& blocks = assembler.blocks();
         !blocks.empty() && engine.can_take_group_block(blocks.front().index); blocks.pop_front())
      engine.on_group_block(host_.now(), blocks.front().index, std::move(blocks.front().payload));
  });
}

// On a worker, since the group's thread must keep its socket drained.
void GroupReceiver::start_repairs(const swarm::Engine& engine) {
  if (membership_->is_repairing) return;
  std::vector<multicast::PartialBatch> batches = membership_->listener->with_assembler(
      [](multicast::Assembler& assembler) { return std::exchange(assembler.repairable(), {}); });
  // Or a forger could have it solve, for nothing, for blocks that no digest would then expose.
  std::erase_if(batches, [&](const multicast::PartialBatch& batch) {
    return !batch.lacks_any(membership_->layout, [&](BlockIndex block) { return engine.lacks(block); });
  });
  if (batches.empty()) return;
  membership_->is_repairing = true;
  jobs_.run(
      [layout = membership_->layout,
       batches = std::move(batches)]() -> std::optional<std::vector<multicast::Block>> {
        std::vector<multicast::Block> blocks;
        try {
          for (const multicast::PartialBatch& batch : batches)
            std::ranges::move(multicast::apply_repairs(layout, batch), std::back_inserter(blocks));
        } catch (const InvalidData&) {
          return std::nullopt;
        }
        return blocks;
      },
      [this, listener = membership_->listener](std::optional<std::vector<multicast::Block>> blocks) {
        if (!blocks) {
          distrust();
        } else if (membership_ && membership_->listener == listener) {
          membership_->is_repairing = false;
          listener->with_assembler([&](multicast::Assembler& assembler) {
            std::ranges::move(*blocks, std::back_inserter(assembler.blocks()));
          });
        }
        on_news_();
      });
}

void GroupReceiver::report(std::vector<protocol::RepairNeed> needs) {
  Membership& group = *membership_;
  const multicast::Assembler::Counts& counts = group.counts;
  const Instant now = host_.now();
  const std::uint64_t news = counts.highest_sequence - group.reported_sequence;
  bool is_due = !needs.empty() || news >= kDatagramsPerReport ||
                (news > 0 && (group.reported_sequence == 0 || now - group.reported >= kMaxReportInterval));
  for (const auto& [peer, invite] : invites_) {
    if (invite.stream == group.stream) is_due |= group.told.insert(peer).second && invite.is_sender;
  }
  if (!is_due) return;
  group.reported = now;
  group.reported_sequence = counts.highest_sequence;
  const Instant came = std::clamp(counts.highest_came, group.joined, now);
  send_to_senders(
      {true, counts.highest_sequence, counts.received, came - group.joined, now - came, std::move(needs)});
}

void GroupReceiver::pass_invitation_on() {
  for (const PeerId peer : neighbours_.peers()) {
    if (membership_->told.insert(peer).second)
      neighbours_.send(peer, protocol::GroupInvite{membership_->stream});
  }
}

// Most of a crowd cannot report, and weak peers would take far longer to send what it missed. So when the
// stream ends, those that lack the most dial the seed first, and take the places of those that have finished.
// Once it starts again, the others need not.
void GroupReceiver::call_sender(std::uint64_t blocks_given, std::uint64_t blocks_lacked) {
  Membership& group = *membership_;
  const Duration delay = kMaxCallDelay * static_cast<Duration::rep>(call_delay_) /
                         static_cast<Duration::rep>(1000 * blocks_lacked);
  const Instant ended = std::max(group.counts.highest_came + kStreamEndTime, group.joined + kJoinTime);
  if (blocks_given == group.blocks_at_call || host_.now() < ended + delay) return;
  group.blocks_at_call = blocks_given;
  if (!is_heard()) neighbours_.dial_hints();
}

void GroupReceiver::review(swarm::Engine& engine) {
  Membership& group = *membership_;
  const Instant now = group.reviewed = host_.now();
  const multicast::Assembler::Counts before = group.counts;
  std::vector<protocol::RepairNeed> needs;
  const bool awaits_repairs = group.listener->with_assembler([&](multicast::Assembler& assembler) {
    needs = assembler.review(now, [&](BlockIndex block) { return engine.lacks(block); });
    group.counts = assembler.counts();
    return assembler.awaits_repairs() || group.is_repairing;
  });
  const multicast::Assembler::Counts& counts = group.counts;
  group.loss.add(static_cast<double>(counts.expected - before.expected),
                 static_cast<double>(counts.lost() - std::min(counts.lost(), before.lost())));
  last_loss_ = group.loss.share();
  report(std::move(needs));

  const swarm::Counters& counters = engine.counters();
  const std::uint64_t blocks = counters.packets_from_group - group.at_join.packets_from_group;
  if (blocks > 0) pass_invitation_on();
  call_sender(blocks,
              std::max<std::uint64_t>(1, group.layout.geometry.blocks() - engine.inventory().blocks_held()));
  using Verdict = multicast::SourceChoice::Verdict;
  group.choice.set_standing(group.stream == named_stream_, is_heard());
  const Verdict verdict = group.choice.advance(
      now,
      {blocks, counters.packets_received - group.at_join.packets_received - blocks, counts.expected,
       counts.lost(), counts.abandoned},
      awaits_repairs, [&](std::uint64_t most) { return engine.neighbour_has_over(most); });
  engine.hold_requests(verdict == Verdict::kGroupAlone);
  const auto slices = static_cast<double>(group.layout.slices_per_block());
  neighbours_.set_fed_by_group(group.choice.is_in_grace(now) ||
                               group.choice.group_blocks_per_second() * slices >= multicast::kMinUsefulRate);
  if (verdict != Verdict::kLeaveGroup) return;
  leave("too much of it is lost");
  join_backoff_ = std::clamp(2 * join_backoff_, kFirstJoinBackoff, kMaxJoinBackoff);
  next_join_ = now + join_backoff_;
}

Instant GroupReceiver::advance(swarm::Engine& engine, const manifest::Geometry& geometry,
                               std::size_t memory_bytes) {
  const Instant now = host_.now();
  if (const std::uint64_t blocks = engine.counters().packets_from_group; blocks > blocks_counted_) {
    const std::size_t bytes = (blocks - std::exchange(blocks_counted_, blocks)) * geometry.block_bytes();
    last_block_ = now;
    received_.add(now, bytes);
    neighbours_.note_group_received(bytes);
  }
  if (engine.counters().group_forgeries > 0 || (membership_ && membership_->listener->has_met_forgery()))
    distrust();
  const bool has_all = engine.inventory().blocks_held() == geometry.blocks();
  const bool is_over = has_met_forgery_ || has_all;
  if (is_over) leave("every block has come");

  const Instant join_at = membership_
                              ? std::max(next_join_, std::max(membership_->joined, last_block_) + kTrialTime)
                              : next_join_;
  const bool may_join = !is_over && !invites_.empty() && host_.groups() != nullptr;
  if (may_join && now >= join_at) join_next(engine, geometry, memory_bytes);
  if (membership_) {
    hand_over(engine);
    start_repairs(engine);
    const bool is_unheard = membership_->reported_sequence == 0;
    if (is_unheard || now >= membership_->reviewed + multicast::kReportInterval) review(engine);
  }
  if (!membership_) {
    engine.hold_requests(false);
    neighbours_.set_fed_by_group(has_all);  // Or the whole room would dial during its last check.
    return may_join ? next_join_ : kNever;
  }
  const bool is_silent = now - membership_->counts.highest_came > kTrialTime;
  return is_silent ? now + kMaxReportInterval : membership_->reviewed + multicast::kReportInterval;
}

std::optional<double> GroupReceiver::loss() const {
  const bool is_hearing = membership_ && membership_->counts.received > 0 &&
                          host_.now() - membership_->counts.highest_came < kTrialTime;
  return is_hearing ? std::optional(last_loss_) : std::nullopt;
}

std::optional<status::MulticastStatus> GroupReceiver::status() const {
  const bool is_hearing = loss().has_value();
  if (!is_hearing && received_.total() == 0) return std::nullopt;
  status::MulticastStatus status{.bytes = received_.total(),
                                 .bytes_per_second = received_.bytes_per_second(host_.now()),
                                 .loss = last_loss_};
  if (is_hearing) status.group = multicast::group_address(ticket_, membership_->stream);
  return status;
}

}  // namespace freshet::session
