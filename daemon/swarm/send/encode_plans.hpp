// How to make each kind of packet from what we hold.
#pragma once

#include "daemon/swarm/inventory.hpp"

namespace freshet::swarm {

inline EncodePlan plan_source(Generation generation, std::size_t block) {
  return {{generation, BlockMask{}.set(block)}};
}

// Of a whole generation. Zero blocks add nothing, and are left out.
inline EncodePlan plan_combination(Generation generation, const Stock& stock, const Coefficients& vector) {
  EncodePlan plan{{generation, stock.mixable}};
  plan.weights.reserve(vector.size());
  for_each_block(stock.mixable, [&](std::size_t block) { plan.weights.push_back(vector[block]); });
  return plan;
}

// A random combination of whatever is checked, with its vector.
inline std::pair<EncodePlan, Coefficients> plan_recoding(Generation generation, std::size_t blocks,
                                                         const Stock& stock, Rng& rng) {
  EncodePlan plan{{generation, stock.mixable}};
  Recoder recoder(blocks, rng);
  for_each_block(stock.mixable, [&](std::size_t block) { recoder.add_source(block); });
  for (const CodedPacket& packet : stock.coded) {
    recoder.add_coded(packet.vector);
    plan.ingredients.coded.push_back(packet.payload);
  }
  plan.weights = recoder.weights();
  return {std::move(plan), recoder.vector()};
}

}  // namespace freshet::swarm
