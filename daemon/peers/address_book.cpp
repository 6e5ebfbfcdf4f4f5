#include "daemon/peers/address_book.hpp"

#include <utility>

#include "daemon/base/text.hpp"

namespace freshet::peers {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxEntries = 2048;
constexpr std::ptrdiff_t kMaxRumoursPerSource = 48;
constexpr Duration kRumourLife = 30s;
constexpr int kAttemptsPerRumour = 3;
constexpr Duration kFirstRetry = 100ms;
constexpr int kMaxDoublings = 4;
constexpr Duration kLastingConnection = 10s;
constexpr Duration kMaxRest = 60s;
constexpr Duration kHeadStart = 300ms;
constexpr Duration kLinkLocalWait = 150ms;  // For the same peer's answer over IPv4.
// A peer has its neighbours by then. Without a bound, false rumours could hide the only address that works.
constexpr Duration kLinkLocalWaitForRumour = 1s;
constexpr std::size_t kMaxHintsCounted = 2;

Duration retry_delay(int attempts) { return kFirstRetry * (1 << std::min(attempts - 1, kMaxDoublings)); }

net::DialFailure with_address(const Endpoint& endpoint, const net::DialFailure& failure) {
  return {failure.cause, fmt::format("{} ({})", endpoint.text(), failure.text)};
}

}  // namespace

void AddressBook::set_hints(std::set<Endpoint> hints) {
  for (const Endpoint& endpoint : hints_) entries_.at(endpoint).is_hint = false;
  hints_ = std::move(hints);
  for (const Endpoint& endpoint : hints_) entries_[endpoint].is_hint = true;
}

bool AddressBook::add_sighting(Instant now, const Endpoint& endpoint,
                               const std::optional<protocol::PeerName>& name, protocol::ZoneId zone) {
  const bool is_new = !entries_.contains(endpoint);
  if (is_new && entries_.size() >= kMaxEntries / 2) return false;
  Entry& entry = entries_[endpoint];
  entry.heard = now;
  entry.is_sighted = true;
  if (is_new && endpoint.is_link_local()) entry.not_before = now + kLinkLocalWait;
  if (!name || entry.name == name) return is_new;
  // Another process has the address now, so what was learnt of the last one no longer holds.
  entry.name = name;
  entry.zone = zone;
  entry.name_is_proved = false;
  entry.attempts = entry.dialing ? 1 : 0;
  entry.failing_since = now;
  entry.next_attempt = std::min(entry.next_attempt, entry.last_attempt + kFirstRetry);
  return true;
}

void AddressBook::add_rumour(Instant now, PeerId source, const protocol::ListedPeer& peer) {
  if (const auto known = entries_.find(peer.endpoint); known != entries_.end()) {
    // Two peers disagree, and a false name could hide this address: only dialling it tells.
    if (!known->second.name_is_proved && known->second.name != peer.name) known->second.name.reset();
    return;
  }
  const auto told =
      std::ranges::count(entries_, source, [](const auto& entry) { return entry.second.source; });
  if (entries_.size() < kMaxEntries && told < kMaxRumoursPerSource) {
    entries_[peer.endpoint] = {.name = peer.name, .zone = peer.zone, .source = source, .heard = now};
  }
}

bool AddressBook::is_due(Instant now, const Entry& entry, const Appetite& appetite) {
  if (entry.dialing || now < std::max(entry.next_attempt, entry.not_before)) return false;
  // A hint is never forgotten, so a false name would hide it for good.
  if (entry.name && (entry.name_is_proved || !entry.is_hint) && appetite.is_unwanted(*entry.name))
    return false;
  return !appetite.is_patient || !entry.failure ||
         now - entry.last_attempt >= std::min(kMaxRest, (now - entry.failing_since) / 16);
}

// Crossed dials cost both ends a handshake, and the requests on the connection that is closed. The caller may
// be another process at that address, so an entry waits only once, and on loopback not at all.
void AddressBook::give_way_to_callers(Instant now, const Appetite& appetite, std::vector<Endpoint>& due) {
  if (!appetite.is_dialling_us) return;
  std::erase_if(due, [&](const Endpoint& endpoint) {
    Entry& entry = entries_.at(endpoint);
    if (entry.has_given_way || endpoint.is_loopback() || !appetite.is_dialling_us(endpoint)) return false;
    entry.has_given_way = true;
    entry.not_before = now + kFirstRetry;
    return true;
  });
}

// A link-local address cannot be passed on to other peers, so it waits while one that can is worth trying.
void AddressBook::drop_link_local_aliases(Instant now, std::vector<Endpoint>& due) const {
  if (std::ranges::none_of(due, &Endpoint::is_link_local)) return;
  std::set<std::optional<protocol::PeerName>> sighted;
  std::set<std::optional<protocol::PeerName>> rumoured;
  for (const auto& [endpoint, entry] : entries_) {
    if (entry.name && !entry.dialing && !entry.failure && !endpoint.is_link_local())
      (entry.is_hint || entry.is_sighted ? sighted : rumoured).insert(entry.name);
  }
  std::erase_if(due, [&](const Endpoint& endpoint) {
    const Entry& entry = entries_.at(endpoint);
    return endpoint.is_link_local() &&
           (sighted.contains(entry.name) ||
            (rumoured.contains(entry.name) && now < entry.not_before + kLinkLocalWaitForRumour));
  });
}

// A peer is sighted once for each interface and address family. One address gets a head start.
void AddressBook::drop_aliases(Instant now, std::vector<Endpoint>& due) const {
  if (due.empty()) return;
  std::set<protocol::PeerName> called;
  for (const auto& [endpoint, entry] : entries_) {
    if (entry.dialing && entry.name && now - entry.last_attempt < kHeadStart) called.insert(*entry.name);
  }
  std::erase_if(due, [&](const Endpoint& endpoint) {
    const Entry& entry = entries_.at(endpoint);
    const bool is_sighting = !entry.is_hint && entry.source == PeerId{};
    return entry.name && !called.insert(*entry.name).second && is_sighting;
  });
}

std::vector<Endpoint> AddressBook::choose_rumours(std::vector<Endpoint> due, const Appetite& appetite,
                                                  Rng& rng) const {
  if (!appetite.choose || due.empty()) return rng.sample(std::move(due), appetite.rumours);
  const auto listed = [this](const Endpoint& endpoint) {
    const Entry& entry = entries_.at(endpoint);
    return protocol::ListedPeer{entry.name.value_or(protocol::PeerName{}), endpoint, entry.zone};
  };
  protocol::PeerList candidates;
  std::ranges::transform(due, std::back_inserter(candidates), listed);
  protocol::PeerList dialing;
  for (const auto& [endpoint, entry] : entries_) {
    if (entry.dialing) dialing.push_back(listed(endpoint));
  }
  due.clear();
  for (const protocol::ListedPeer& peer : appetite.choose(std::move(candidates), dialing))
    due.push_back(peer.endpoint);
  return due;
}

std::vector<Endpoint> AddressBook::take_due(Instant now, const Appetite& appetite, Rng& rng) {
  const auto is_settled = [this](const Endpoint& hint) { return entries_.at(hint).name_is_proved; };
  if (appetite.rumours == 0 && !appetite.choose && !appetite.known_hints &&
      std::ranges::all_of(hints_, is_settled))
    return {};
  std::erase_if(entries_, [now](const auto& entry) {
    return !entry.second.is_hint && !entry.second.dialing && now - entry.second.heard > kRumourLife;
  });
  std::vector<Endpoint> due;
  std::vector<Endpoint> rumours;
  for (const auto& [endpoint, entry] : entries_) {
    if (!is_due(now, entry, appetite)) continue;
    if (!entry.is_hint) {
      rumours.push_back(endpoint);
    } else if (appetite.known_hints || !entry.name_is_proved) {
      due.push_back(endpoint);
    }
  }
  drop_link_local_aliases(now, rumours);
  give_way_to_callers(now, appetite, rumours);
  // Or a whole crowd would keep calling on a seed that is full.
  std::erase_if(due, [&](const Endpoint& hint) {
    const Entry& entry = entries_.at(hint);
    return !appetite.insists_on_hints && entry.name_is_proved && !rumours.empty() &&
           now - entry.last_attempt < kLastingConnection;
  });
  std::ranges::copy(choose_rumours(std::move(rumours), appetite, rng), std::back_inserter(due));
  drop_aliases(now, due);
  for (const Endpoint& endpoint : due) {
    Entry& entry = entries_.at(endpoint);
    if (!entry.failure && now - entry.last_attempt > kLastingConnection) entry.attempts = 0;
    entry.dialing = true;
    ++dialing_;
    entry.last_attempt = now;
    ++entry.attempts;
  }
  return due;
}

// It is delayed even so: a peer that answers and hangs up must not be dialled in a tight loop.
void AddressBook::on_answered(Instant now, const Endpoint& endpoint, const protocol::PeerName& name,
                              protocol::ZoneId zone) {
  Entry& entry = entries_.at(endpoint);
  dialing_ -= std::exchange(entry.dialing, false) ? 1 : 0;
  entry.name = name;
  entry.zone = zone;
  entry.name_is_proved = true;
  entry.failure.reset();
  entry.next_attempt = now + retry_delay(entry.attempts);
}

void AddressBook::on_failed(Instant now, const Endpoint& endpoint, net::DialFailure failure) {
  Entry& entry = entries_.at(endpoint);
  dialing_ -= std::exchange(entry.dialing, false) ? 1 : 0;
  if (!entry.failure) entry.failing_since = now;
  entry.failure = std::move(failure);
  if (!entry.is_hint && entry.source == PeerId{}) failed_sighting_ = with_address(endpoint, *entry.failure);
  entry.next_attempt = now + retry_delay(entry.attempts);
  if (!entry.is_hint && entry.attempts >= kAttemptsPerRumour) entries_.erase(endpoint);
}

bool AddressBook::is_dialing(protocol::ZoneId zone) const {
  return std::ranges::any_of(
      entries_, [zone](const auto& entry) { return entry.second.dialing && entry.second.zone == zone; });
}

std::size_t AddressBook::promising_dials() const {
  const auto hints = static_cast<std::size_t>(
      std::ranges::count_if(hints_, [this](const Endpoint& hint) { return entries_.at(hint).dialing; }));
  return dialing_ - hints + std::min(hints, kMaxHintsCounted);
}

std::vector<net::DialFailure> AddressBook::failures() const {
  const net::DialFailure no_answer{net::DialFailure::Cause::kNoAnswerYet, "no answer"};
  std::vector<net::DialFailure> lines;
  for (const auto& [endpoint, entry] : entries_) {
    // A sighting behind a firewall would otherwise go unmentioned until its dial has timed out.
    const bool is_sighting = !entry.is_hint && entry.source == PeerId{};
    if (is_sighting && entry.dialing && !failed_sighting_ && lines.empty())
      lines.push_back(with_address(endpoint, no_answer));
    if (entry.is_hint && (entry.failure || !entry.name_is_proved))
      lines.push_back(with_address(endpoint, entry.failure.value_or(no_answer)));
  }
  if (failed_sighting_) lines.push_back(*failed_sighting_);
  return lines;
}

}  // namespace freshet::peers
