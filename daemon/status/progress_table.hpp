#pragma once

#include <map>

#include "daemon/protocol/wire.hpp"

namespace freshet::status {

// How far each peer of a share has come, at first hand or on a neighbour's word. It is only ever shown to
// people, so a liar can mislead them but not the transfer. It does no I/O.
class ProgressTable {
 public:
  static constexpr std::size_t kMaxEntries = 4096;
  static constexpr std::size_t kMaxFromOneSource =
      kMaxEntries / 2;  // All other zones may be heard of through one.

  struct Entry {
    Endpoint address;
    std::uint64_t blocks = 0;
    Instant heard{};
    std::optional<NodeId> source;  // Empty if the peer itself said so.
    bool has_left = false;         // It answered a probe, but no longer serves the share.
    Instant next_probe{};
    Duration probe_backoff{};
    std::string host;
    double multicast_loss = 0;
    std::optional<Instant> multicast_heard;
  };
  using Entries = std::map<NodeId, Entry>;

  enum class ProbeResult { kServes, kDoesNotServe, kNoAnswer };

  explicit ProgressTable(Entries entries = {});

  void observe(Instant now, const protocol::Progress& neighbour);
  void hear(Instant now, const NodeId& source, const protocol::Progress& other);
  void hear_of_multicast(Instant now, const NodeId& node, double loss);
  // With all that it has said of others.
  void forget(const NodeId& node);

  // A whole peer that is not connected says nothing when it drops the share, so it is asked now and then.
  // Returns up to `most` whose turn it is, the longest overdue first.
  std::vector<NodeId> take_due_probes(Instant now, std::uint64_t whole_blocks, std::size_t most);
  // The result is ignored if the peer has been heard of since the probe started.
  void on_probed(Instant now, Instant started, const NodeId& node, ProbeResult result);

  [[nodiscard]] const Entries& entries() const { return entries_; }
  [[nodiscard]] std::uint64_t revision() const { return revision_; }  // Rises with each change of progress.

 private:
  void update(Instant now, const protocol::Progress& progress, const std::optional<NodeId>& source);

  Entries entries_;
  std::map<NodeId, std::size_t> introduced_;  // How many entries each source has added.
  std::uint64_t revision_ = 0;
};

}  // namespace freshet::status
