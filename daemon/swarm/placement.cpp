#include "daemon/swarm/placement.hpp"

namespace freshet::swarm {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLeastPatience = 250ms;
constexpr Duration kMostPatience = 10s;

}  // namespace

void Placement::on_offered(Instant now, Generation generation) {
  if (!accounts_.contains(generation)) {
    set_quota(now, generation,
              manifest_.geometry().blocks_in(generation) - manifest_.zero_blocks(generation).count());
  }
  Account& account = accounts_.at(generation);
  if (--account.quota > 0) return;
  lacking_.erase(generation);
  // Scaled by how long the quota took to hand out, so that it suits any link.
  account.patience = std::min(kMostPatience, kLeastPatience + 2 * (now - account.opened));
  account.review = now + account.patience;
}

void Placement::on_refused(Generation generation) {
  const auto found = accounts_.find(generation);
  if (found == accounts_.end()) return;
  ++found->second.quota;
  found->second.review = kNever;
  lacking_.insert(generation);
}

void Placement::on_progress(Instant now, Generation generation) {
  const auto found = accounts_.find(generation);
  if (found != accounts_.end() && found->second.quota == 0)
    found->second.review = now + found->second.patience;
}

std::vector<Generation> Placement::due_for_review(Instant now) const {
  std::vector<Generation> due;
  for (const auto& [generation, account] : accounts_) {
    if (account.review <= now) due.push_back(generation);
  }
  return due;
}

void Placement::set_quota(Instant now, Generation generation, std::size_t packets) {
  if (packets == 0) {
    accounts_.erase(generation);
    lacking_.erase(generation);
  } else {
    accounts_[generation] = {packets, now};
    lacking_.insert(generation);
  }
}

Instant Placement::deadline() const {
  Instant earliest = kNever;
  for (const auto& [generation, account] : accounts_) earliest = std::min(earliest, account.review);
  return earliest;
}

}  // namespace freshet::swarm
