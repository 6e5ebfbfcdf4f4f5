#pragma once

#include <set>

#include "daemon/base/threads.hpp"
#include "daemon/net/data_threads.hpp"
#include "daemon/net/netlink.hpp"
#include "daemon/net/transport.hpp"

namespace freshet::net {

// This node, as all its multiplexers see it. For the network thread only.
class LocalNode {
 public:
  struct Service {
    manifest::Ticket ticket;
    Transport::OnConnection on_connection;
  };

  LocalNode(EventLoop& given_loop, Backend& backend, const Identity& identity,
            Transport::Options given_options, Transport::VerifySignature verify_signature);

  // For a peer that has reached us at `local`, if it is the dialer.
  protocol::Hello hello(const std::optional<Endpoint>& local);
  // Whether the user has named this path, with --interface or --peer.
  bool prefers(const Endpoint& local, const Endpoint& remote);
  // Beyond the first to each node.
  [[nodiscard]] bool has_room_for_data_connection() const { return data_threads.connections() < max_nodes; }
  // One warning is enough to tell of a fleet that is half upgraded.
  void warn_of_version(const Endpoint& peer, const std::string& cause);

  EventLoop& loop;
  const Transport::Options options;
  const Transport::VerifySignature verify;
  const protocol::PeerName name;
  // Each takes two descriptors, so all take a third of the limit. Further data connections take up to a
  // sixth.
  const std::size_t max_nodes = descriptor_limit() / 6;
  Endpoint listener;
  std::map<protocol::ShareTag, Service> services;
  std::set<Endpoint> named_peers;
  DataThreads data_threads;

 private:
  RsaPublicKey public_key_;
  InterfaceCache present_;
  bool has_warned_of_version_ = false;
};

}  // namespace freshet::net
