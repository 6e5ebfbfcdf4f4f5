#include "daemon/session/manifest_exchange.hpp"

#include "core/digest/sha256.hpp"

namespace freshet::session {

ManifestExchange::ManifestExchange(const Digest& content_id, std::shared_ptr<manifest::Manifest> manifest,
                                   peers::PeerManager& neighbours, dataplane::Jobs& jobs,
                                   std::function<void()> on_growth)
    : content_id_(content_id),
      manifest_(std::move(manifest)),
      neighbours_(neighbours),
      jobs_(jobs),
      on_growth_(std::move(on_growth)) {
  if (!manifest_) requests_.emplace(jobs.host().make_rng());
}

void ManifestExchange::add_peer(PeerId peer) const {
  if (manifest_) neighbours_.send(peer, protocol::PartsHeld{parts_held()});
}

void ManifestExchange::remove_peer(PeerId peer) {
  with_header_.erase(peer);
  parts_served_.erase(peer);
  if (requests_) requests_->remove_peer(peer);
}

bool ManifestExchange::on_parts_held(PeerId peer, std::uint32_t count) {
  if (requests_) requests_->on_announcement(peer, count);
  return count > 0 && with_header_.insert(peer).second;
}

std::size_t ManifestExchange::on_request(PeerId peer, std::uint32_t index) {
  validate(index < parts_held(), "a part was asked for that was not announced");
  validate(++parts_served_[peer] <= parts_held(), "more parts were asked for than there are");
  neighbours_.connection(peer)->send_bulk([manifest = manifest_, index] {
    if (index == 0) return protocol::Part{index, manifest->header_bytes()};
    return protocol::Part{index, manifest->page(index - 1).body, manifest->page(index - 1).proof};
  });
  return (index == 0 ? manifest_->header_bytes() : manifest_->page(index - 1).body).size();
}

bool ManifestExchange::on_part(PeerId peer, protocol::Part part) {
  validate(requests_.has_value(), "a part of the manifest came that was not asked for");
  if (!requests_->is_wanted(peer, part.index)) return true;
  if (part.index == 0) {
    if (sha256(part.body) != content_id_) return false;
    manifest_ = std::make_shared<manifest::Manifest>(std::move(part.body));
    requests_->on_authentic(0);
    requests_->set_counts(1 + manifest_->header().file_pages, 1 + manifest_->header().pages());
    announce_growth();
    return true;
  }
  manifest::Page page{part.index - 1, std::move(part.body), std::move(part.proof)};
  if (!manifest_->is_authentic(page)) return false;
  requests_->on_authentic(part.index);
  jobs_.run(
      [manifest = manifest_, page = std::move(page)]() mutable {
        manifest->validate_page(page);
        return std::move(page);
      },
      [this](manifest::Page valid) {
        const std::uint32_t before = parts_held();
        manifest_->add_page(std::move(valid));
        if (parts_held() > before) announce_growth();
      });
  return true;
}

void ManifestExchange::announce_growth() {
  for (const PeerId peer : neighbours_.peers()) add_peer(peer);
  on_growth_();
}

Instant ManifestExchange::advance(Instant now, bool is_pressed) {
  if (!requests_ || (manifest_ && manifest_->is_whole())) return kNever;
  for (const auto [peer, part] :
       requests_->poll(now, neighbours_.peers().size() > 1 || neighbours_.is_dialing(), is_pressed))
    neighbours_.send(peer, protocol::PartRequest{part});
  return requests_->deadline(now);
}

}  // namespace freshet::session
