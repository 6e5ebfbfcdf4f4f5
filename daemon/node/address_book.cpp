#include "daemon/node/address_book.hpp"

#include "daemon/base/text.hpp"

namespace freshet::node {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxEntries = 1024;
constexpr int kAttemptsPerRumour = 3;
constexpr Duration kFirstRetry = 100ms;
constexpr int kMostDoublings = 4;
constexpr Duration kLastingConnection = 10s;

Duration retry_delay(int attempts) { return kFirstRetry * (1 << std::min(attempts - 1, kMostDoublings)); }

}  // namespace

void AddressBook::add_rumour(const net::ListedPeer& peer) {
  if (entries_.size() < kMaxEntries) entries_.try_emplace(peer.endpoint, Entry{.name = peer.name});
}

std::vector<Endpoint> AddressBook::take_due(Instant now, std::size_t most_rumours,
                                            const std::function<bool(const net::PeerName&)>& is_unwanted) {
  std::vector<Endpoint> due;
  for (auto& [endpoint, entry] : entries_) {
    if (entry.dialing || now < entry.next_attempt || (entry.name && is_unwanted(*entry.name))) continue;
    if (!entry.is_hint) {
      if (most_rumours == 0) continue;
      --most_rumours;
    }
    if (entry.failure.empty() && now - entry.last_attempt > kLastingConnection) entry.attempts = 0;
    entry.dialing = true;
    entry.last_attempt = now;
    ++entry.attempts;
    due.push_back(endpoint);
  }
  return due;
}

// It is delayed even so: a peer that answers and hangs up must not be dialled in a tight loop.
void AddressBook::on_answered(Instant now, const Endpoint& endpoint, const net::PeerName& name) {
  Entry& entry = entries_.at(endpoint);
  entry.dialing = false;
  entry.name = name;
  entry.failure.clear();
  entry.next_attempt = now + retry_delay(entry.attempts);
}

void AddressBook::on_failed(Instant now, const Endpoint& endpoint, std::string reason) {
  Entry& entry = entries_.at(endpoint);
  entry.dialing = false;
  entry.failure = std::move(reason);
  entry.next_attempt = now + retry_delay(entry.attempts);
  if (!entry.is_hint && entry.attempts >= kAttemptsPerRumour) entries_.erase(endpoint);
}

std::size_t AddressBook::dialing() const {
  return std::ranges::count_if(entries_, [](const auto& entry) { return entry.second.dialing; });
}

std::vector<std::string> AddressBook::failures() const {
  std::vector<std::string> lines;
  for (const auto& [endpoint, entry] : entries_) {
    if (!entry.is_hint || (entry.failure.empty() && entry.name)) continue;
    lines.push_back(concat(endpoint.text(), " (", entry.failure.empty() ? "no answer" : entry.failure, ")"));
  }
  return lines;
}

}  // namespace freshet::node
