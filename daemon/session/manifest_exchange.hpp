#pragma once

#include "daemon/dataplane/jobs.hpp"
#include "daemon/manifest/manifest.hpp"
#include "daemon/peers/peer_manager.hpp"
#include "daemon/swarm/part_requests.hpp"

namespace freshet::session {

// Fetches the manifest from any neighbours, part by part, and serves the parts that it has.
class ManifestExchange {
 public:
  // `manifest` is null for a fetch. `on_growth` is called whenever the header or a page has been added.
  ManifestExchange(const Digest& content_id, std::shared_ptr<manifest::Manifest> manifest,
                   peers::PeerManager& neighbours, dataplane::Jobs& jobs, std::function<void()> on_growth);

  // Null until the header has come.
  [[nodiscard]] std::shared_ptr<const manifest::Manifest> manifest() const { return manifest_; }
  void choose_files(manifest::FileFilter filter) { manifest_->choose_files(std::move(filter)); }
  [[nodiscard]] std::uint32_t parts_held() const { return manifest_ ? 1 + manifest_->pages_held() : 0; }
  [[nodiscard]] bool peer_has_header(PeerId peer) const { return with_header_.contains(peer); }

  void add_peer(PeerId peer) const;
  void remove_peer(PeerId peer);

  // True the first time that the peer announces the header.
  bool on_parts_held(PeerId peer, std::uint32_t count);

  // A seed holds the whole share, so its uplink is best kept for the data.
  void set_seed(PeerId peer, bool is_seed) {
    if (requests_) requests_->set_seed(peer, is_seed);
  }
  void on_peer_list(PeerId peer, const protocol::PeerList& list) {
    if (requests_ && list.empty()) requests_->on_knows_no_others(peer);
  }

  // These throw InvalidData for what no honest peer does.
  [[nodiscard]] std::size_t on_request(PeerId peer, std::uint32_t index);  // The bytes sent.
  // False when the part is forged. Also throws Error, for an authentic header that is unusable.
  [[nodiscard]] bool on_part(PeerId peer, protocol::Part part);

  // Sends requests, and returns when to call again. `is_pressed`: the fetch will soon wait for more parts.
  Instant advance(Instant now, bool is_pressed);

 private:
  void announce_growth();

  Digest content_id_;
  std::shared_ptr<manifest::Manifest> manifest_;
  peers::PeerManager& neighbours_;
  dataplane::Jobs& jobs_;
  std::function<void()> on_growth_;
  std::optional<swarm::PartRequests> requests_;  // Empty when the manifest was whole from the start.
  std::set<PeerId> with_header_;
  std::map<PeerId, std::uint32_t> parts_served_;
};

}  // namespace freshet::session
