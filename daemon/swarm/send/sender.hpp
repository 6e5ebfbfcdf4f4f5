#pragma once

#include <map>

#include "daemon/swarm/flow_control.hpp"
#include "daemon/swarm/state.hpp"
#include "daemon/swarm/throttle.hpp"

namespace freshet::swarm {

// The sending half of the engine: our offers until they are answered, and neighbours' requests until their
// payloads have left.
class Sender {
 public:
  struct Answer {
    OfferId offer;
    Generation generation;
    std::size_t ingredients;  // How many packets it was mixed from.
    bool is_accepted;
  };

  explicit Sender(State& state);

  void add_peer(PeerId peer);
  void remove_peer(PeerId peer);
  void set_budget(std::size_t bytes) { max_sending_ = bytes / state_.geometry.coded_bytes(); }

  [[nodiscard]] const RunSizer& runs() const { return upload_flow_.runs(); }
  [[nodiscard]] bool has_room() const { return upload_flow_.has_room(); }
  // It asks for nothing, and would not have to wait behind others.
  [[nodiscard]] bool is_welcome(PeerId peer) const {
    return downloaders_.at(peer).uploads.empty() &&
           priority_of(state_.neighbours.at(peer)) <= Priority::kExchange;
  }

  // Offers have windows of their own.
  [[nodiscard]] const FlowControl& offer_flow() const { return offer_flow_; }
  [[nodiscard]] bool may_offer(PeerId peer, std::size_t packets = 1) const;
  OfferId offer(PeerId peer, OfferedVector vector, EncodePlan plan);
  [[nodiscard]] bool is_unanswered(PeerId peer, OfferId offer) const {
    return downloaders_.at(peer).offers.contains(offer);
  }

  // Takes the update's declines and requests. Throws InvalidData for what no honest peer says. Unless we have
  // announced our holdings, only what we offered can be had.
  std::vector<Answer> on_update(PeerId peer, const Update& update, bool has_announced);
  // The payload has gone into the socket, or cannot be made after all.
  void on_sent(PeerId peer, RequestId id);
  void on_unreadable(PeerId peer, RequestId id);

  void advance();  // Starts the uploads that have room.
  [[nodiscard]] Instant deadline() const;

 private:
  enum class Priority { kImporter, kExchange, kWeakUploader, kFreeRider };

  struct OpenOffer {
    EncodePlan plan;
    Instant made;
  };

  struct Upload {
    std::optional<Instant> offered;
    Instant started{};
  };

  struct Downloader {
    std::map<OfferId, OpenOffer> offers;
    std::map<RequestId, Upload> uploads;  // Queued or started.
    std::deque<Transmit> queue;
    std::uint32_t offers_made = 0;
    std::uint64_t last_served = 0;
  };

  OpenOffer close_offer(PeerId peer, OfferId id, bool is_accepted, std::vector<Answer>& answers);
  [[nodiscard]] std::optional<EncodePlan> plan_for(const Request& request) const;
  [[nodiscard]] Priority priority_of(const Neighbour& neighbour) const;
  [[nodiscard]] std::optional<PeerId> next_downloader() const;

  State& state_;
  FlowControl upload_flow_;
  FlowControl offer_flow_;
  Throttle throttle_;
  PeerMap<Downloader> downloaders_;
  std::size_t max_sending_ = 0;
  std::size_t sending_ = 0;
  std::uint64_t uploads_started_ = 0;
};

}  // namespace freshet::swarm
