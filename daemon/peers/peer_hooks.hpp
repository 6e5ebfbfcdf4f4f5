#pragma once

#include <functional>

#include "daemon/manifest/manifest.hpp"
#include "daemon/protocol/wire.hpp"
#include "daemon/swarm/actions.hpp"

namespace freshet::peers {

// How a peer behaves. This is the honest way, and the only one that the product has; the lab derives its
// attackers and its weaker defences from it.
class PeerHooks {
 public:
  using Judge = std::function<std::vector<Verdict>(const swarm::Check&)>;

  virtual ~PeerHooks() = default;

  // On the network thread.
  virtual void on_header(const manifest::Manifest& /*manifest*/) {}
  virtual void amend(Instant /*now*/, PeerId /*peer*/, protocol::Control& /*message*/) {}
  virtual bool withholds(Instant /*now*/, const swarm::Transmit& /*packet*/) { return false; }
  [[nodiscard]] virtual bool seeks_peers_when_whole() const { return false; }

  // On workers.
  virtual PayloadRef amend(const swarm::Transmit& /*packet*/, PayloadRef payload) { return payload; }
  virtual std::vector<Verdict> judge(const swarm::Check& batch, const Judge& check) { return check(batch); }
};

}  // namespace freshet::peers
