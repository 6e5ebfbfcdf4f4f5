#pragma once

#include <map>
#include <optional>

#include "core/util/random.hpp"
#include "daemon/base/ids.hpp"
#include "daemon/peers/discovery/entry.hpp"

namespace freshet::discovery {

// When to announce, ask and answer on one network. It does no I/O.
class Schedule {
 public:
  // A peer keeps quiet once this many others have said what it was about to.
  static constexpr std::size_t kEnoughVoices = 8;

  explicit Schedule(const Rng& rng) : rng_(rng) {}

  void join(Instant now, const Tag& tag);
  void leave(const Tag& tag) { shares_.erase(tag); }
  void set_seeking(Instant now, const Tag& tag, bool seeking);
  // An authentic entry of a joined share, from the process with this instance number.
  void on_heard(Instant now, std::uint64_t instance, const Entry& entry);

  // What to send now. Call it by next_deadline(), which any other call may bring forward.
  [[nodiscard]] std::vector<Entry> take_due(Instant now);
  [[nodiscard]] Instant next_deadline() const { return deadline_; }

 private:
  // The last few processes that were heard, each once, so that a replay counts for nothing.
  class Voices {
   public:
    void add(Instant now, std::uint64_t instance);
    [[nodiscard]] bool are_enough_since(Instant since) const;

   private:
    std::vector<std::pair<Instant, std::uint64_t>> latest_;  // The oldest first.
  };

  // Turns to speak unasked, ever further apart.
  struct Turns {
    int taken = 0;
    Instant last{};
    Instant next{};

    [[nodiscard]] bool is_near(Instant now) const;
    // False if others have spoken for us since the last.
    bool take(Instant now, double jitter, const Voices& others);
  };

  struct Share {
    bool seeking = false;
    Turns announcements;
    Turns queries;
    Instant asked_at = kNever;  // The first query that we have not answered.
    Voices askers;
    Voices servers;
    Voices everyone;

    [[nodiscard]] Instant next_turn() const;
    std::optional<Kind> take_turn(Instant now, double jitter);
    [[nodiscard]] std::optional<Kind> answer() const;
  };

  Rng rng_;
  std::map<Tag, Share> shares_;
  // One time for all shares, so that their answers share datagrams.
  Instant answer_at_ = kNever;
  Instant backoff_until_{};
  Instant deadline_ = kNever;
};

}  // namespace freshet::discovery
