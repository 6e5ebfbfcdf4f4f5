#pragma once

#include <map>

#include "daemon/share/manifest.hpp"
#include "daemon/swarm/generation_set.hpp"

namespace freshet::swarm {

// A seed's account of what the swarm as a whole still lacks. Each generation starts with a quota of one
// copy. When that is handed out and the neighbours' reports stop moving, the generation is reviewed, and
// whatever has not spread is issued again: its takers may have died, or may never give.
class Placement {
 public:
  explicit Placement(const share::Manifest& manifest)
      : manifest_(manifest), lacking_(manifest.geometry().generations()) {}

  void add_generations(std::uint32_t first, std::uint32_t end) { lacking_.insert_range(first, end); }
  [[nodiscard]] const GenerationSet& lacking() const { return lacking_; }

  void on_offered(Instant now, Generation generation);
  void on_refused(Generation generation);
  void on_progress(Instant now, Generation generation);

  // The caller answers each with set_quota.
  [[nodiscard]] std::vector<Generation> due_for_review(Instant now) const;
  void set_quota(Instant now, Generation generation, std::size_t packets);

  [[nodiscard]] Instant deadline() const;

 private:
  struct Account {
    std::size_t quota = 0;
    Instant opened{};
    Duration patience{};
    Instant review = kNever;  // Set while the quota is spent.
  };

  const share::Manifest& manifest_;
  GenerationSet lacking_;
  std::map<Generation, Account> accounts_;  // Begun, and not yet seen to have spread.
};

}  // namespace freshet::swarm
