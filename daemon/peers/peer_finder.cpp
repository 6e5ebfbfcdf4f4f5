#include "daemon/peers/peer_finder.hpp"

#include "daemon/base/text.hpp"
#include "daemon/peers/discovery/discovery.hpp"

namespace freshet::peers {
namespace {

// A name with more addresses stands for a fleet. Those are dialled as they are needed, not all at once.
constexpr std::size_t kMaxHintsPerName = 8;

}  // namespace

PeerFinder::PeerFinder(net::Host& host, const manifest::Ticket& ticket, std::span<const HostPort> hints,
                       AddressBook& book, std::function<void()> on_news)
    : host_(host), ticket_(ticket), book_(book), on_news_(std::move(on_news)) {
  for (const HostPort& hint : hints) add(hint);
  update_hints();
  for (Name& name : names_) look_up(name);
  if (host_.discovery() == nullptr) return;
  host_.discovery()->join(ticket_, [this](const protocol::ListedPeer& peer) {
    has_sighted_ = true;
    if (book_.add_sighting(host_.now(), peer.endpoint, peer.name, peer.zone)) on_news_();
  });
}

PeerFinder::~PeerFinder() {
  if (host_.discovery() != nullptr) host_.discovery()->leave(ticket_);
}

void PeerFinder::add(const HostPort& hint) {
  try {
    const Endpoint address = resolve(hint, Lookup::kLocalOnly).at(0);
    if (host_.may_dial(address)) {
      addresses_.insert(address);
      return;
    }
  } catch (const Error&) {
    if (host_.resolver() != nullptr) {
      names_.push_back({hint});
      return;
    }
  }
  unusable_.push_back({net::DialFailure::Cause::kListensOnLoopback,
                       fmt::format("{} (not tried, as --listen is on loopback)", hint.text())});
}

void PeerFinder::advance(bool wants_peers) {
  if (host_.discovery() != nullptr) host_.discovery()->set_seeking(ticket_, wants_peers);
  for (Name& name : names_) {
    if ((wants_peers || name.answer.endpoints.empty()) && host_.now() >= name.next_lookup) look_up(name);
  }
}

void PeerFinder::look_up(Name& name) {
  name.next_lookup = kNever;
  host_.resolver()->look_up(name.name,
                            [this, &name, alive = std::weak_ptr(alive_)](const Resolver::Answer& answer) {
                              if (alive.expired()) return;
                              name.next_lookup = host_.now() + Resolver::kFreshTime;
                              // A name server that fails says nothing against the addresses that it gave
                              // before.
                              if (!answer.endpoints.empty() || name.answer.endpoints.empty())
                                name.answer = answer;
                              update_hints();
                              on_news_();
                            });
}

void PeerFinder::update_hints() {
  std::set<Endpoint> hints = addresses_;
  for (const Name& name : names_) {
    for (const Endpoint& endpoint : name.answer.endpoints) {
      if (name.answer.endpoints.size() <= kMaxHintsPerName) {
        hints.insert(endpoint);
      } else {
        book_.add_sighting(host_.now(), endpoint, std::nullopt);
      }
    }
  }
  book_.set_hints(std::move(hints));
}

std::vector<net::DialFailure> PeerFinder::failures() const {
  using Cause = net::DialFailure::Cause;
  std::vector<net::DialFailure> lines = book_.failures();
  lines.insert(lines.end(), unusable_.begin(), unusable_.end());
  for (const auto& [name, answer, next_lookup] : names_) {
    if (answer.endpoints.empty())
      lines.push_back({Cause::kUnresolved, fmt::format("{} ({})", name.text(), answer.failure)});
    if (answer.endpoints.size() > kMaxHintsPerName)
      lines.push_back(
          {Cause::kNoAddress, fmt::format("the {} addresses of {}", answer.endpoints.size(), name.text())});
  }
  if (const discovery::Discovery* lan = host_.discovery()) {
    lines.push_back(
        {Cause::kNoAddress, fmt::format("{}{}", lan->describe(),
                                        has_sighted_ ? " (a peer has answered)" : " (nobody answered)")});
  } else {
    lines.push_back({Cause::kNoAddress, "discovery is off"});
  }
  return lines;
}

}  // namespace freshet::peers
