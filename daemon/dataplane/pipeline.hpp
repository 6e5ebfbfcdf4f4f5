#pragma once

#include "daemon/dataplane/jobs.hpp"
#include "daemon/dataplane/packet_work.hpp"
#include "daemon/net/connection.hpp"
#include "daemon/swarm/engine.hpp"

namespace freshet::dataplane {

// Runs a share's packet work on the workers, in batches, and reports each result to the engine.
class Pipeline {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    [[nodiscard]] virtual net::Connection* connection(PeerId peer) = 0;  // Null when it is gone.
    virtual void on_forged_record(PeerId peer) = 0;
    virtual void on_blocks_withdrawn() = 0;
    virtual void on_engine_event() = 0;
  };

  Pipeline(Jobs& jobs, Backend& backend, const std::shared_ptr<PacketWork>& work, PacketCheck check,
           const manifest::Geometry& geometry, swarm::Engine& engine, Listener& listener);

  void open(PeerId peer, RequestId request, RecordJob sealed);
  void submit(swarm::Transmit transmit);
  void submit(swarm::VerifyAndStore block) { storing_.push(std::move(block)); }
  void submit(swarm::Decode generation) { decoding_.push(std::move(generation)); }
  void submit(swarm::Check batch);
  void submit(swarm::Sync /*order*/);

  // What has come is taking long to store: the disk is slow, or has many names to make.
  [[nodiscard]] bool is_held_up() const { return opening_.is_held_up() || decoding_.is_held_up(); }

  // Starts what has gathered. Call it after every engine event.
  void dispatch();

 private:
  struct Incoming {
    PeerId peer;
    RequestId request;
    RecordJob record;
    std::optional<BlockIndex> block;
  };

  struct Opened {
    PayloadRef payload;  // Null when the tag is wrong.
    std::optional<bool> digest_matched;
  };

  struct Outgoing {
    swarm::Transmit transmit;
    RecordSeal seal;
  };

  static std::vector<Opened> open_and_store(Backend& backend, PacketWork& work,
                                            std::span<const Incoming> records);
  static std::vector<PacketWork::Made> make_and_seal(Backend& backend, PacketWork& work,
                                                     std::span<const Outgoing> packets);
  [[nodiscard]] Instant now() const { return jobs_.host().now(); }
  void on_opened(const Incoming& record, Opened opened);
  void on_sealed(const Outgoing& packet, PacketWork::Made made);

  Jobs& jobs_;
  std::shared_ptr<PacketWork> work_;
  PacketCheck check_;
  manifest::Geometry geometry_;
  swarm::Engine& engine_;
  Listener& listener_;
  Stage<Incoming, Opened> opening_;
  Stage<swarm::VerifyAndStore, bool> storing_;
  Stage<swarm::Decode, bool> decoding_;
  Stage<Outgoing, PacketWork::Made> sealing_;
};

}  // namespace freshet::dataplane
