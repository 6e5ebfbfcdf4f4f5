#include "daemon/peers/discovery/discovery.hpp"

#include <set>
#include <utility>

#include "daemon/base/log.hpp"
#include "daemon/net/multicast_socket.hpp"
#include "daemon/peers/discovery/datagram.hpp"
#include "daemon/peers/discovery/schedule.hpp"

namespace freshet::discovery {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxNetworks = 128;  // Each takes a descriptor.
constexpr int kDatagramsPerTurn = 32;
constexpr Duration kSettlingTime = 50ms;  // Changes to interfaces come in bursts.
constexpr Duration kRetryInterval = 5s;
constexpr std::size_t kMaxNamesShown = 6;

constexpr std::uint16_t kGroupPort = 7441;
constexpr std::array<std::uint8_t, 4> kGroupV4{239, 255, 74, 41};  // Local scope, RFC 2365.
constexpr std::array<std::uint8_t, 16> kGroupV6{0xff, 0x12, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x74, 0x41};

Endpoint group_for(const net::Network& network) {
  return network.source.is_v4() ? Endpoint::from_address(kGroupV4, kGroupPort)
                                : Endpoint{kGroupV6, kGroupPort};
}

struct Share {
  manifest::Secret secret{};
  Discovery::OnSighting on_sighting;
  bool seeking = false;
};

using Shares = std::map<Tag, Share>;

// Speaks and listens on one network. Each has its own schedule, as its peers hear none of the others'.
class Channel {
 public:
  Channel(net::EventLoop& loop, const net::Network& network, const Sender& sender, const Shares& shares)
      : sender_(sender),
        shares_(shares),
        socket_(network, group_for(network), net::MulticastSocket::Role::kMember),
        readiness_(loop, socket_.descriptor()),
        timer_(loop, [this] { send_due(); }) {
    for (const auto& [tag, share] : shares_) {
      join(tag);
      set_seeking(tag, share.seeking);
    }
    readiness_.when_readable([this] { receive_some(); });
  }

  void join(const Tag& tag) {
    schedule_.join(Clock::now(), tag);
    timer_.wake_by(schedule_.next_deadline());
  }

  void leave(const Tag& tag) { schedule_.leave(tag); }

  void set_seeking(const Tag& tag, bool seeking) {
    schedule_.set_seeking(Clock::now(), tag, seeking);
    timer_.wake_by(schedule_.next_deadline());
  }

  // Why the last datagram did not leave; empty if it did.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  [[nodiscard]] SecretOf secrets() const {
    return [this](const Tag& tag) {
      const auto share = shares_.find(tag);
      return share == shares_.end() ? nullptr : &share->second.secret;
    };
  }

  void send_due() {
    for (const Bytes& datagram : encode_datagrams(sender_, schedule_.take_due(Clock::now()), secrets())) {
      try {
        socket_.send(datagram);
        failure_.clear();
      } catch (const Error& error) {
        failure_ = error.what();
      }
    }
    timer_.wake_by(schedule_.next_deadline());
  }

  void receive_some() {
    std::array<std::uint8_t, kMaxDatagramBytes + 1> buffer{};  // The last byte shows one that is too long.
    for (int i = 0; i < kDatagramsPerTurn; ++i) {
      const auto received = socket_.receive(buffer);
      if (!received) break;
      const std::optional<Heard> heard = decode(*received);
      if (heard && heard->peer.name != sender_.peer.name) report(*heard);
    }
    timer_.wake_by(schedule_.next_deadline());
    readiness_.when_readable([this] { receive_some(); });
  }

  // Anyone can send these, so bad ones do not reach the log.
  [[nodiscard]] std::optional<Heard> decode(const net::MulticastSocket::Received& received) const {
    try {
      return decode_datagram(received.bytes, received.source, secrets());
    } catch (const InvalidData&) {
      return std::nullopt;
    }
  }

  // A handler may leave any share, its own too.
  void report(const Heard& heard) {
    for (const Entry& entry : heard.entries) {
      const auto share = shares_.find(entry.tag);
      if (share == shares_.end()) continue;
      schedule_.on_heard(Clock::now(), heard.peer.name.instance, entry);
      const Discovery::OnSighting handler = share->second.on_sighting;
      handler(heard.peer);
    }
  }

  Sender sender_;
  const Shares& shares_;
  Schedule schedule_{Rng::from_entropy()};
  net::MulticastSocket socket_;
  net::Readiness readiness_;
  net::LoopTimer timer_;
  std::string failure_;
};

template <class Names>
std::string listed(const Names& names) {
  std::string text;
  std::size_t shown = 0;
  for (const std::string& name : names) {
    if (shown == kMaxNamesShown) return fmt::format("{} and {} more", text, names.size() - shown);
    text += fmt::format("{}{}", shown++ == 0 ? "" : ", ", name);
  }
  return text;
}

}  // namespace

class Discovery::State {
 public:
  State(net::EventLoop& loop, const protocol::ListedPeer& self, Options options)
      : loop_(loop), self_(self), options_(std::move(options)), scan_timer_(loop, [this] { scan_source(); }) {
    scan_source();
  }

  void join(const manifest::Ticket& ticket, OnSighting on_sighting) {
    const Tag tag = tag_of(ticket);
    tags_[key_of(ticket)] = tag;
    shares_[tag] = {ticket.secret, std::move(on_sighting)};
    for (auto& [network, channel] : channels_) channel.join(tag);
  }

  void leave(const manifest::Ticket& ticket) {
    const auto left = tags_.extract(key_of(ticket));
    if (left.empty()) return;
    for (auto& [network, channel] : channels_) channel.leave(left.mapped());
    shares_.erase(left.mapped());
  }

  void set_seeking(const manifest::Ticket& ticket, bool seeking) {
    const auto tag = tags_.find(key_of(ticket));
    if (tag == tags_.end() || std::exchange(shares_.at(tag->second).seeking, seeking) == seeking) return;
    for (auto& [network, channel] : channels_) channel.set_seeking(tag->second, seeking);
  }

  [[nodiscard]] std::string describe() const {
    std::set<std::string> working;
    std::set<std::string> failures = failures_;
    for (const auto& [network, channel] : channels_) {
      if (channel.failure().empty()) {
        working.insert(network.name);
      } else {
        failures.insert(fmt::format("{}: {}", network.name, channel.failure()));
      }
    }
    if (!working.empty()) return fmt::format("multicast on {}", listed(working));
    if (!failures.empty()) return fmt::format("no multicast ({})", listed(failures));
    return fmt::format("no multicast (no interface is up with an address for it{}{})",
                       options_.interfaces.empty() ? "" : " among ", listed(options_.interfaces));
  }

 private:
  using TicketKey = std::pair<Digest, manifest::Secret>;
  static TicketKey key_of(const manifest::Ticket& ticket) { return {ticket.content_id, ticket.secret}; }

  // Brings the channels into line with the interfaces.
  void scan_source() {
    failures_.clear();
    try {
      if (!watch_) watch_.emplace(loop_, [this] { scan_timer_.wake_by(Clock::now() + kSettlingTime); });
      auto networks =
          net::choose_networks(net::list_interfaces(net::Routes::kSkip), self_.endpoint, options_.interfaces);
      networks.resize(std::min(networks.size(), kMaxNetworks));
      std::erase_if(channels_,
                    [&](const auto& open) { return std::ranges::count(networks, open.first) == 0; });
      for (const net::Network& network : networks) open(network);
    } catch (const Error& error) {
      failures_.insert(error.what());
    }
    if (!failures_.empty()) scan_timer_.wake_by(Clock::now() + kRetryInterval);
  }

  void open(const net::Network& network) {
    const Sender sender{{self_.name, options_.advertised.value_or(network.source), options_.zone},
                        options_.advertised.has_value()};
    try {
      if (channels_.try_emplace(network, loop_, network, sender, shares_).second)
        log::debug("multicasting on {} as {}", network.name, sender.peer.endpoint.text());
    } catch (const Error& error) {
      log::debug("cannot multicast on {}: {}", network.name, error.what());
      failures_.insert(fmt::format("{}: {}", network.name, error.what()));
    }
  }

  net::EventLoop& loop_;
  protocol::ListedPeer self_;
  Options options_;
  std::map<TicketKey, Tag> tags_;
  Shares shares_;
  std::map<net::Network, Channel> channels_;
  std::set<std::string> failures_;  // Of the last scan.
  net::LoopTimer scan_timer_;
  std::optional<net::InterfaceWatch> watch_;
};

Discovery::Discovery(net::EventLoop& loop, const protocol::PeerName& name, const Endpoint& listener,
                     Options options) {
  require(!listener.is_loopback(), "a node on loopback sends nothing off the machine");
  if (options.advertised && !may_advertise(*options.advertised)) {
    throw Error(fmt::format(
        "other machines cannot dial {}; advertise an address and port at which they reach this one",
        options.advertised->text()));
  }
  state_ = std::make_unique<State>(loop, protocol::ListedPeer{name, listener}, std::move(options));
}

Discovery::~Discovery() = default;

void Discovery::join(const manifest::Ticket& ticket, OnSighting on_sighting) {
  state_->join(ticket, std::move(on_sighting));
}

void Discovery::leave(const manifest::Ticket& ticket) { state_->leave(ticket); }

void Discovery::set_seeking(const manifest::Ticket& ticket, bool seeking) {
  state_->set_seeking(ticket, seeking);
}

std::string Discovery::describe() const { return state_->describe(); }

}  // namespace freshet::discovery
