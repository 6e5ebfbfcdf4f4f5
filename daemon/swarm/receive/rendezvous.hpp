#pragma once

#include <span>

#include "daemon/manifest/geometry.hpp"

namespace freshet::swarm {

// Rendezvous hashing: peers that know each other agree, without a message, on an order among themselves for
// each block. The first fetches it from afar, and the others get it from that one.
class Rendezvous {
 public:
  Rendezvous(const NodeId& node, const manifest::Geometry& geometry, Generation generation)
      : own_(node),
        first_block_(raw(geometry.block(generation, 0))),
        stripe_blocks_(
            std::clamp<std::uint64_t>(geometry.blocks() / kStripesPerShare, 1, geometry.generation_blocks)) {}

  // How many of the others come before our node, counted up to `most`.
  [[nodiscard]] std::size_t place(std::size_t block, std::span<const NodeId> others, std::size_t most) const {
    const std::uint64_t stripe = (first_block_ + block) / stripe_blocks_;
    const std::uint64_t own = weight(own_, stripe);
    std::size_t ahead = 0;
    for (auto other = others.begin(); other != others.end() && ahead < most; ++other)
      ahead += weight(*other, stripe) > own ? 1 : 0;
    return ahead;
  }

 private:
  // Short stripes spread each moment's work over all peers. Long ones make long requests and writes. With
  // this many to a share, the lag that one stripe adds is too small to matter.
  static constexpr std::uint64_t kStripesPerShare = 2048;

  // Two rounds of fold and multiply, with the golden ratio's 64 bits.
  static std::uint64_t weight(const NodeId& node, std::uint64_t stripe) {
    constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;
    std::uint64_t mixed = load_le<std::uint64_t>(&node.bytes[8]) + stripe * kOdd;
    for (int round = 0; round < 2; ++round) mixed = (mixed ^ mixed >> 32) * kOdd;
    return mixed;
  }

  NodeId own_;
  std::uint64_t first_block_;
  std::uint64_t stripe_blocks_;
};

}  // namespace freshet::swarm
