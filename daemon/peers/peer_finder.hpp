#pragma once

#include "daemon/net/host.hpp"
#include "daemon/peers/address_book.hpp"
#include "daemon/peers/resolver.hpp"

namespace freshet::peers {

// Fills a share's address book from outside its swarm: with hints, what their names resolve to, and
// discovery.
class PeerFinder {
 public:
  // `on_news` is called from the loop when the book has gained something.
  PeerFinder(net::Host& host, const manifest::Ticket& ticket, std::span<const HostPort> hints,
             AddressBook& book, std::function<void()> on_news);
  PeerFinder(const PeerFinder&) = delete;
  PeerFinder& operator=(const PeerFinder&) = delete;
  ~PeerFinder();

  // Call it often. While more peers are wanted, the LAN is asked and names are looked up again.
  void advance(bool wants_peers);

  // Each way to a peer that has led nowhere, and why.
  [[nodiscard]] std::vector<net::DialFailure> failures() const;

 private:
  struct Name {
    HostPort name;
    Resolver::Answer answer{.failure = "no answer from the name server"};
    Instant next_lookup{};
  };

  void add(const HostPort& hint);
  void look_up(Name& name);
  void update_hints();

  net::Host& host_;
  manifest::Ticket ticket_;
  AddressBook& book_;
  std::function<void()> on_news_;
  std::set<Endpoint> addresses_;
  std::vector<Name> names_;  // Never grows after construction.
  std::vector<net::DialFailure> unusable_;
  bool has_sighted_ = false;
  std::shared_ptr<const bool> alive_ = std::make_shared<const bool>();
};

}  // namespace freshet::peers
