#include "daemon/peers/discovery/schedule.hpp"

namespace freshet::discovery {
namespace {

using namespace std::chrono_literals;

constexpr int kAnnouncements = 4;
constexpr Duration kFirstInterval = 150ms;
constexpr int kMaxDoublings = 5;
constexpr Duration kMaxInterval = kFirstInterval * (1 << kMaxDoublings);

// Answers are spread over many times a LAN's latency, so that most of a crowd hear enough of them in time.
constexpr Duration kAnswerSpread = 120ms;
constexpr Duration kBackoffAfterAnswers = 250ms;

double fraction(Rng& rng) { return static_cast<double>(rng.below(1024)) / 1024; }

Duration scaled(Duration duration, double factor) { return from_seconds(to_seconds(duration) * factor); }

}  // namespace

void Schedule::Voices::add(Instant now, std::uint64_t instance) {
  std::erase_if(latest_, [instance](const auto& voice) { return voice.second == instance; });
  if (latest_.size() == kEnoughVoices) latest_.erase(latest_.begin());
  latest_.emplace_back(now, instance);
}

bool Schedule::Voices::are_enough_since(Instant since) const {
  return latest_.size() == kEnoughVoices && latest_.front().first >= since;
}

// A turn may come early to share a datagram, so shares that began apart fall into step.
bool Schedule::Turns::is_near(Instant now) const { return taken == 0 || now >= last + (next - last) / 2; }

bool Schedule::Turns::take(Instant now, double jitter, const Voices& others) {
  const bool is_needed = taken == 0 || !others.are_enough_since(last);
  last = now;
  next = now + scaled(kFirstInterval * (1 << taken), jitter);
  taken = std::min(taken + 1, kMaxDoublings);
  return is_needed;
}

Instant Schedule::Share::next_turn() const {
  if (seeking) return queries.next;
  return announcements.taken < kAnnouncements ? announcements.next : kNever;
}

std::optional<Kind> Schedule::Share::take_turn(Instant now, double jitter) {
  Turns& turns = seeking ? queries : announcements;
  if (next_turn() == kNever || !turns.is_near(now)) return std::nullopt;
  if (!turns.take(now, jitter, seeking ? askers : servers)) return std::nullopt;
  return seeking ? Kind::kQuery : Kind::kServing;
}

// Seekers may have nothing to give, so no number of them speaks for a seed.
std::optional<Kind> Schedule::Share::answer() const {
  if (asked_at == kNever || (seeking ? everyone : servers).are_enough_since(asked_at)) return std::nullopt;
  return seeking ? Kind::kSeeking : Kind::kServing;
}

void Schedule::join(Instant now, const Tag& tag) {
  shares_[tag] = {.announcements = {.next = now}, .queries = {.next = now}};
  deadline_ = std::min(deadline_, now);
}

void Schedule::set_seeking(Instant now, const Tag& tag, bool seeking) {
  Share& share = shares_.at(tag);
  // The back-off outlives a short pause, or a node that wavers would ask without limit.
  if (seeking && now - share.queries.last > 2 * kMaxInterval) share.queries = {.next = now};
  share.seeking = seeking;
  deadline_ = std::min(deadline_, share.next_turn());
}

void Schedule::on_heard(Instant now, std::uint64_t instance, const Entry& entry) {
  Share& share = shares_.at(entry.tag);
  share.everyone.add(now, instance);
  if (entry.kind == Kind::kServing) share.servers.add(now, instance);
  if (entry.kind != Kind::kQuery) return;

  share.askers.add(now, instance);
  share.asked_at = std::min(share.asked_at, now);
  if (answer_at_ == kNever)
    answer_at_ = std::max(now, backoff_until_) + scaled(kAnswerSpread, fraction(rng_));
  deadline_ = std::min(deadline_, answer_at_);
}

std::vector<Entry> Schedule::take_due(Instant now) {
  if (now < deadline_) return {};
  const bool is_answering = now >= answer_at_;
  if (is_answering) {
    answer_at_ = kNever;
    backoff_until_ = now + kBackoffAfterAnswers;
  }
  const bool is_any_turn =
      std::ranges::any_of(shares_, [now](const auto& share) { return share.second.next_turn() <= now; });
  const double jitter = 0.75 + fraction(rng_) / 4;

  std::vector<Entry> due;
  deadline_ = answer_at_;
  for (auto& [tag, share] : shares_) {
    std::optional<Kind> kind = is_any_turn ? share.take_turn(now, jitter) : std::nullopt;
    if (!kind && is_answering) kind = share.answer();
    if (kind) due.push_back({tag, *kind});
    if (kind || is_answering) share.asked_at = kNever;
    deadline_ = std::min(deadline_, share.next_turn());
  }
  return due;
}

}  // namespace freshet::discovery
