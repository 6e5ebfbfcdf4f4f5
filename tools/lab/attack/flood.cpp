#include "tools/lab/attack/flood.hpp"

#include <mutex>

#include "daemon/multicast/datagram.hpp"
#include "daemon/net/groups.hpp"
#include "tools/lab/attack/tapped_connection.hpp"

namespace freshet::lab {
namespace {

// A thousand datagrams a second, or 12 Mbit/s. A flood that fills the links needs no key, and stops TCP too.
constexpr Duration kFloodInterval = std::chrono::milliseconds(10);
constexpr std::size_t kFloodDatagrams = 10;
// A false block gives it away. So for this long it only opens batches that never end.
constexpr Duration kStealthTime = std::chrono::seconds(3);

// It listens, so that its datagrams have the numbers that the true ones are about to have.
class FalseStream final : public net::GroupSource, public net::GroupSink {
 public:
  FalseStream(const manifest::Ticket& ticket, const protocol::GroupStream& stream,
              const multicast::Layout& layout, double lie_share, Instant starts, const Rng& rng)
      : layout_(layout), lie_share_(lie_share), starts_(starts), cipher_(ticket, stream), rng_(rng) {}

  bool receive(Instant /*now*/, std::span<const MutableBytes> datagrams) override {
    const std::scoped_lock lock(mutex_);
    for (const MutableBytes bytes : datagrams) {
      const std::optional<multicast::Datagram> heard = cipher_.open(bytes);
      if (!heard || heard->sequence <= sequence_) continue;
      sequence_ = heard->sequence;
      if (heard->batch.blocks > 0 && heard->batch.number < kFalseNumbers) latest_ = heard->batch;
    }
    return false;
  }

  Instant next_burst(Instant now, net::Burst& burst) override {
    const std::scoped_lock lock(mutex_);
    burst = {{}, layout_.full_slice_bytes() + multicast::kDatagramOverheadBytes};
    if (now < starts_) return starts_;
    const multicast::Batch next{latest_.number + 1, latest_.block(latest_.blocks),
                                layout_.max_batch_blocks()};
    const bool forges =
        now > starts_ + kStealthTime && raw(next.first) + next.blocks <= layout_.geometry.blocks();
    for (std::size_t i = 0; i < kFloodDatagrams; ++i) {
      if (!rng_.chance(lie_share_)) continue;
      const multicast::Batch junk{kFalseNumbers | rng_.next<std::uint32_t>(),
                                  BlockIndex{rng_.below(layout_.geometry.blocks())}, 1};
      cipher_.seal_onto(burst.bytes, {std::max<std::uint64_t>(sequence_, 1), forges ? next : junk, 0,
                                      rng_.bytes(layout_.full_slice_bytes())});
    }
    return now + kFloodInterval;
  }

  void on_blocked() override {}

 private:
  static constexpr std::uint32_t kFalseNumbers = 1U << 31;

  multicast::Layout layout_;
  double lie_share_;
  Instant starts_;
  std::mutex mutex_;
  multicast::DatagramCipher cipher_;
  Rng rng_;
  std::uint64_t sequence_ = 0;
  multicast::Batch latest_;
};

// What a flooder's connections share.
struct Flooder {
  net::Host& host;
  manifest::Ticket ticket;
  AttackPlan plan;
  std::optional<std::pair<net::Network, protocol::GroupStream>> invitation;
  std::optional<manifest::Geometry> geometry;
  std::vector<std::unique_ptr<net::GroupHandle>> sockets;

  void start_if_able() {
    if (!invitation || !geometry || !sockets.empty()) return;
    const auto& [network, stream] = *invitation;
    const multicast::Layout layout{*geometry, stream.slice_words};
    if (!layout.is_usable()) return;
    const auto source = std::make_shared<FalseStream>(ticket, stream, layout, plan.lie_share,
                                                      host.now() + plan.start, host.make_rng());
    const Endpoint group = multicast::group_address(ticket, stream);
    sockets.push_back(host.groups()->join(network, group, source, [] {}));
    sockets.push_back(host.groups()->send(network, group, source));
  }
};

class FloodingConnection final : public TappedConnection {
 public:
  FloodingConnection(net::ConnectionRef inner, std::shared_ptr<const TapContext> context,
                     std::weak_ptr<Flooder> flooder)
      : TappedConnection(std::move(inner), std::move(context)), flooder_(std::move(flooder)) {}

 private:
  void amend_incoming(protocol::Control& message) override {
    const auto* invite = std::get_if<protocol::GroupInvite>(&message);
    const auto flooder = flooder_.lock();
    if (invite == nullptr || !flooder || flooder->host.groups() == nullptr) return;
    if (const auto network = flooder->host.groups()->network_of(info().listener))
      flooder->invitation.emplace(*network, invite->stream);
    flooder->start_if_able();
  }

  // The geometry is known once the store is open.
  void amend_outgoing(protocol::Control& message) override {
    const auto* update = std::get_if<protocol::Update>(&message);
    const auto flooder = flooder_.lock();
    if (update == nullptr || !update->state || update->state->ready_generations == 0 || !flooder) return;
    flooder->geometry = geometry();
    flooder->start_if_able();
  }

  PayloadRef amend_payload(const Packet& /*packet*/, PayloadRef payload) override { return payload; }

  std::weak_ptr<Flooder> flooder_;
};

}  // namespace

void make_flooder(session::ShareSettings& settings, net::Host& host, const AttackPlan& plan) {
  settings.wrap_connection = [flooder = std::make_shared<Flooder>(Flooder{host, settings.ticket, plan}),
                              context =
                                  watch_store(settings)](net::ConnectionRef inner) -> net::ConnectionRef {
    return std::make_shared<FloodingConnection>(std::move(inner), context, flooder);
  };
}

}  // namespace freshet::lab
