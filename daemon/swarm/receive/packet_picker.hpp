#pragma once

#include "daemon/swarm/flow_control.hpp"
#include "daemon/swarm/receive/zone_imports.hpp"
#include "daemon/swarm/runs.hpp"

namespace freshet::swarm {

// Picks what to ask a neighbour for: of its oldest useful generations, what no quicker neighbour holds, and
// of that the rarest. Ties are broken at random, so that two peers seldom fetch the same block from afar.
class PacketPicker {
 public:
  // Seeds and other zones are distant: all that they send crosses a link that the whole swarm or zone needs.
  enum class Purpose {
    kExchange,  // With a nearby peer.
    kImport,    // From a distant one, of what no nearby peer holds.
    kSpare,     // From a seed, of what some nearby peer holds too.
  };

  struct Pick {
    Generation generation{};
    BlockMask blocks;  // None stands for a combination.
    Purpose purpose = Purpose::kExchange;
  };

  PacketPicker(State& state, const FlowControl& flow) : state_(state), flow_(flow), zones_(state, flow) {}

  void add_peer(PeerId peer) { sources_.add(peer, {GenerationSet(state_.geometry.generations())}); }
  void remove_peer(PeerId peer) { sources_.erase(peer); }
  [[nodiscard]] ZoneImports& zones() { return zones_; }
  [[nodiscard]] const ZoneImports& zones() const { return zones_; }

  // The neighbour may have something new in [first, end).
  void reconsider(PeerId peer, std::uint32_t first, std::uint32_t end);
  void on_whole(Generation generation);
  // Before picking. Other gateways get this long for each turn at an import.
  void advance(Duration timeout);

  [[nodiscard]] bool is_distant(const Neighbour& neighbour) const {
    return neighbour.state.is_origin || zones_.is_remote(neighbour);
  }
  [[nodiscard]] bool has_candidates(PeerId peer) const { return sources_.at(peer).candidates.size() > 0; }
  // Whether one neighbour has more than so many packets that we lack.
  bool neighbour_has_over(std::uint64_t packets);
  // At most `run` blocks.
  std::optional<Pick> pick(PeerId peer, bool may_spare, std::size_t run);
  // Whether a combination that a relay offers may be taken now, and as what.
  std::optional<Purpose> judge_offer(PeerId peer, Generation generation, bool may_spare);

  [[nodiscard]] Instant deadline() const;

 private:
  struct Source {
    GenerationSet candidates;  // Pruned as they are tried.
    Instant retry_at{};        // All that it has must wait until then,
    bool has_spares = false;   // or for leave to take spares.
  };

  // A generation that other zones hold some of.
  struct Import {
    BlockMask upstream;  // What we have seen of it there, and here.
    BlockMask nearby;
    Instant last_news{};
    std::size_t turn = 0;  // The last that has come: one for each timeout that passed without news.
    bool is_open_to_all = false;
  };

  // Blocks of a generation that slow paths hold, and that we leave to quicker peers.
  struct Deferral {
    BlockMask blocks;
    Instant since{};
  };

  struct Rival {
    const Neighbour* neighbour;
    bool is_quicker;
  };

  // One question to one neighbour.
  struct Query {
    const Neighbour& from;
    Source& source;
    Duration latency;
    bool may_spare;
    std::vector<Rival> rivals;    // The other nearby peers that answer.
    std::vector<NodeId> quicker;  // Of those, the ones that are quicker and still fetching.
  };

  struct Option {
    Pick pick;
    bool is_combination = false;  // Block 0 then stands for it.
    // How much others should provide it instead, and how many rivals hold it.
    std::array<std::size_t, 2> cost{};
  };

  [[nodiscard]] bool is_quicker_than(PeerId rival, const Neighbour& neighbour, Duration latency) const;
  Query ask(PeerId peer, bool may_spare);
  [[nodiscard]] Option useful(const Neighbour& from, Generation generation) const;
  bool narrow(Query& query, Option& option);
  bool is_left_to_others(const Query& query, const Pick& pick);
  bool narrow_remote(Query& query, BlockMask nearby, const BlockMask& on_request, Option& option);
  std::optional<Option> cheapest_from(Query& query, Generation start);
  [[nodiscard]] BlockMask choose_run(const BlockMask& blocks, std::size_t run);

  State& state_;
  const FlowControl& flow_;
  ZoneImports zones_;
  Stripes stripes_{state_.geometry.generations()};
  PeerMap<Source> sources_;
  std::unordered_map<Generation, Import> imports_;
  std::unordered_map<Generation, Deferral> deferrals_;
  Duration timeout_ = kMinTimeout;
};

}  // namespace freshet::swarm
