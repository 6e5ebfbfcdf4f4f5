// A file travels between nodes in pieces. Each is a share of its own, so it can spread while the rest is
// still coming from the origin.
#pragma once

#include <deque>

#include "daemon/hub/blob.hpp"
#include "daemon/hub/fleet.hpp"
#include "daemon/session/node.hpp"

namespace freshet::hub {

// Hashes the blob's bytes as they arrive. `on_piece` gets where each piece ends, and its manifest. Returns at
// the end of the file, when stopped, or when the attempt is over.
using OnPiece = std::function<void(std::uint64_t end, std::shared_ptr<manifest::Manifest>)>;
void cut_pieces(const Blob& blob, Backend& backend, WorkerPool& workers, const OnPiece& on_piece,
                const std::stop_token& stop);

// The shares of one offer on this node. For the network thread only.
class PieceShares {
 public:
  // `on_change` is called from within a share's callback.
  PieceShares(session::Node& node, const Fleet& fleet, std::shared_ptr<Blob> blob, Fleet::OfferRef offer,
              std::function<void()> on_change);
  PieceShares(const PieceShares&) = delete;
  PieceShares& operator=(const PieceShares&) = delete;
  ~PieceShares();

  [[nodiscard]] const Fleet::OfferRef& offer() const { return offer_; }

  // The newest piece of our own offer.
  void serve(std::shared_ptr<manifest::Manifest> manifest);
  // Fetches the next few pieces that the blob lacks, and advances it. Returns by how many bytes.
  std::uint64_t fetch(Blob::Turn turn);

  [[nodiscard]] bool has_failed() const { return has_failed_; }
  [[nodiscard]] bool is_fetching() const { return advanced_ < shares_.size(); }
  [[nodiscard]] bool is_busy() const;
  [[nodiscard]] std::uint64_t bytes_under_way() const;

 private:
  struct Share {
    std::size_t piece;
    session::Session* session = nullptr;
    bool is_whole = false;
  };

  void add(std::size_t piece, Blob::Turn turn, std::shared_ptr<manifest::Manifest> manifest);

  session::Node& node_;
  const Fleet& fleet_;
  std::shared_ptr<Blob> blob_;
  Fleet::OfferRef offer_;
  std::function<void()> on_change_;
  std::deque<Share> shares_;
  std::size_t advanced_ = 0;  // Of those, how many the blob has taken.
  std::size_t next_piece_ = 0;
  bool has_failed_ = false;
};

}  // namespace freshet::hub
