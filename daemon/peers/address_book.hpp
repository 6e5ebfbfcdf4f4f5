#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/util/random.hpp"
#include "daemon/net/dial_failure.hpp"
#include "daemon/protocol/wire.hpp"

namespace freshet::peers {

// Where a share's peers may be found, and when to try each again. It does no I/O.
class AddressBook {
 public:
  // From the link or the user: tried until they answer. These replace the last.
  void set_hints(std::set<Endpoint> hints);
  // From discovery, or a name with many addresses: like a rumour, but renewed each time. True if it is news.
  bool add_sighting(Instant now, const Endpoint& endpoint, const std::optional<protocol::PeerName>& name,
                    protocol::ZoneId zone = {});
  // From another peer, who may lie: each adds only so many, and they are forgotten after a while or a few
  // failures.
  void add_rumour(Instant now, PeerId source, const protocol::ListedPeer& peer);

  struct Appetite {
    std::size_t rumours;                                         // At most this many, at random.
    bool known_hints;                                            // Hints that have answered before, too.
    std::function<bool(const protocol::PeerName&)> is_unwanted;  // Connected, banned, or ourselves.
    bool is_patient = false;  // The longer a hint has failed, the longer it rests.
    // In place of the draw: picks from the rumours that are due, knowing those that are being dialled.
    std::function<protocol::PeerList(protocol::PeerList due, const protocol::PeerList& dialing)> choose;
    bool insists_on_hints = false;  // Even if they answered lately, and there are others to try.
    std::function<bool(const Endpoint&)> is_dialling_us;  // Its handshake with us is under way.
  };

  // Marks them as being dialled.
  std::vector<Endpoint> take_due(Instant now, const Appetite& appetite, Rng& rng);

  void on_answered(Instant now, const Endpoint& endpoint, const protocol::PeerName& name,
                   protocol::ZoneId zone = {});
  void on_failed(Instant now, const Endpoint& endpoint, net::DialFailure failure);

  [[nodiscard]] bool is_hint(const Endpoint& endpoint) const { return hints_.contains(endpoint); }
  [[nodiscard]] std::size_t dialing() const { return dialing_; }
  [[nodiscard]] bool is_dialing(protocol::ZoneId zone) const;
  // A link's hints may all be stale, and each takes long to fail. So only a few of those count.
  [[nodiscard]] std::size_t promising_dials() const;
  // "address (reason)" for each hint that has failed, and the last sighting that has.
  [[nodiscard]] std::vector<net::DialFailure> failures() const;

 private:
  struct Entry {
    bool is_hint = false;
    bool dialing = false;
    std::optional<protocol::PeerName> name;
    protocol::ZoneId zone{};
    bool name_is_proved = false;
    PeerId source{};          // Of a rumour.
    bool is_sighted = false;  // A rumour that is sighted too still counts against its source.
    Instant heard{};
    int attempts = 0;  // Since it last gave a lasting connection.
    Instant last_attempt{};
    Instant next_attempt{};
    Instant not_before{};  // Unlike next_attempt, no sighting brings it forward.
    bool has_given_way = false;
    std::optional<net::DialFailure> failure;
    Instant failing_since{};
  };

  [[nodiscard]] static bool is_due(Instant now, const Entry& entry, const Appetite& appetite);
  std::vector<Endpoint> choose_rumours(std::vector<Endpoint> due, const Appetite& appetite, Rng& rng) const;
  void give_way_to_callers(Instant now, const Appetite& appetite, std::vector<Endpoint>& due);
  void drop_link_local_aliases(Instant now, std::vector<Endpoint>& due) const;
  void drop_aliases(Instant now, std::vector<Endpoint>& due) const;

  std::map<Endpoint, Entry> entries_;
  std::set<Endpoint> hints_;
  std::size_t dialing_ = 0;
  std::optional<net::DialFailure> failed_sighting_;
};

}  // namespace freshet::peers
