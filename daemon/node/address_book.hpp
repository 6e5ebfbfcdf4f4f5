#pragma once

#include <functional>
#include <map>

#include "daemon/net/wire.hpp"

namespace freshet::node {

// Where a share's peers may be found, and when to try each again. It does no I/O.
class AddressBook {
 public:
  // From the link or the user: tried for ever, however many neighbours there are.
  void add_hint(const Endpoint& endpoint) { entries_[endpoint].is_hint = true; }
  // From another peer: forgotten after a few failures.
  void add_rumour(const net::ListedPeer& peer);

  // Marks them as being dialled. `is_unwanted` is true for a peer that is connected, banned, or ourselves.
  std::vector<Endpoint> take_due(Instant now, std::size_t most_rumours,
                                 const std::function<bool(const net::PeerName&)>& is_unwanted);

  void on_answered(Instant now, const Endpoint& endpoint, const net::PeerName& name);
  void on_failed(Instant now, const Endpoint& endpoint, std::string reason);

  [[nodiscard]] std::size_t dialing() const;
  // "address (reason)" for each hint that has failed.
  [[nodiscard]] std::vector<std::string> failures() const;

 private:
  struct Entry {
    bool is_hint = false;
    bool dialing = false;
    std::optional<net::PeerName> name;
    int attempts = 0;  // Since it last gave a lasting connection.
    Instant last_attempt{};
    Instant next_attempt{};
    std::string failure;
  };

  std::map<Endpoint, Entry> entries_;
};

}  // namespace freshet::node
