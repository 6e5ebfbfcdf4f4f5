// Checks packets against their blocks' homomorphic hashes: (c, e) is good when h(e) = product of
// h(b_i)^(c_i).
#pragma once

#include <span>
#include <vector>

#include "core/backend/backend.hpp"
#include "core/util/random.hpp"

namespace freshet {

enum class VerifyMode {
  kBatch,  // One equation for all packets; a bad batch passes with probability 2^-128.
  kEach,   // One hash a packet, as in the papers.
};

struct UncheckedPacket {
  std::uint64_t sender;
  // The hashes that `vector` refers to. Packets that give the same address share their exponentiations.
  ByteView block_hashes;
  std::span<const Scalar> vector;
  PayloadRef payload;
};

enum class Verdict {
  kGood,
  kBad,      // Fails on the CPU, alone: proof against its sender.
  kDropped,  // Not judged, because its sender also sent a bad one.
};

// A batch that fails is split by sender, so honest packets are kept. `rng` must be secret.
std::vector<Verdict> check_packets(Backend& backend, const HashKey& key,
                                   std::span<const UncheckedPacket> packets, VerifyMode mode, Rng& rng);

}  // namespace freshet
