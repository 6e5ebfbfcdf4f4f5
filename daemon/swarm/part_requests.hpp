#pragma once

#include <map>
#include <set>
#include <vector>

#include "daemon/base/ids.hpp"

namespace freshet::swarm {

// Decides whom to ask for each part of the manifest: the header is part 0, and page i is part i + 1.
// Parts are fetched in order, a few at a time. Like the engine, it does no I/O.
class PartRequests {
 public:
  struct Request {
    PeerId peer;
    std::uint32_t part;
  };

  // The peer has this many parts, from the first.
  void on_announcement(PeerId peer, std::uint32_t parts) { holders_[peer].parts = parts; }
  void remove_peer(PeerId peer);

  // The count, which the header tells.
  void set_total(std::uint32_t parts) { total_ = parts; }

  // False when another peer was quicker. Throws InvalidData for a part that was not asked of this one.
  bool is_wanted(PeerId peer, std::uint32_t part);
  void on_authentic(std::uint32_t part);

  [[nodiscard]] std::vector<Request> poll(Instant now);
  [[nodiscard]] Instant deadline(Instant now) const;

 private:
  struct Holder {
    std::uint32_t parts = 0;
    std::set<std::uint32_t> asked;
  };

  struct Pending {
    PeerId peer;
    Instant overdue;
  };

  std::map<PeerId, Holder> holders_;
  std::map<std::uint32_t, Pending> pending_;
  std::uint32_t total_ = 1;
  std::uint32_t first_missing_ = 0;
  std::set<std::uint32_t> received_early_;
};

}  // namespace freshet::swarm
