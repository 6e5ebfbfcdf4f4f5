#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/util/random.hpp"
#include "daemon/net/wire.hpp"

namespace freshet::node {

// Where a share's peers may be found, and when to try each again. It does no I/O.
class AddressBook {
 public:
  // From the link or the user: never forgotten, and tried until it answers.
  void add_hint(const Endpoint& endpoint) {
    entries_[endpoint].is_hint = true;
    hints_.insert(endpoint);
  }
  // From another peer, who may lie: each adds only so many, and they are forgotten after a while or a few
  // failures.
  void add_rumour(Instant now, PeerId source, const net::ListedPeer& peer);

  struct Appetite {
    std::size_t rumours;                                    // At most this many, at random.
    bool known_hints;                                       // Hints that have answered before, too.
    std::function<bool(const net::PeerName&)> is_unwanted;  // Connected, banned, or ourselves.
  };

  // Marks them as being dialled.
  std::vector<Endpoint> take_due(Instant now, const Appetite& appetite, Rng& rng);

  void on_answered(Instant now, const Endpoint& endpoint, const net::PeerName& name);
  void on_failed(Instant now, const Endpoint& endpoint, std::string reason);

  [[nodiscard]] std::size_t dialing() const { return dialing_; }
  // "address (reason)" for each hint that has failed.
  [[nodiscard]] std::vector<std::string> failures() const;

 private:
  struct Entry {
    bool is_hint = false;
    bool dialing = false;
    std::optional<net::PeerName> name;
    bool name_is_proved = false;
    PeerId source{};
    Instant heard{};
    int attempts = 0;  // Since it last gave a lasting connection.
    Instant last_attempt{};
    Instant next_attempt{};
    std::string failure;
  };

  std::map<Endpoint, Entry> entries_;
  std::set<Endpoint> hints_;
  std::size_t dialing_ = 0;
};

}  // namespace freshet::node
