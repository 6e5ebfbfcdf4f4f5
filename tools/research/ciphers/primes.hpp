// Random primes for RSA: a sieve on the CPU, then Miller-Rabin in batches on a backend. Variable time.
// Integers are big-endian.
#pragma once

#include "core/backend/backend.hpp"
#include "core/util/random.hpp"

namespace freshet::crypt {

inline constexpr unsigned kPublicExponent = 65537;

struct PrimalityTrial {
  Bytes candidate;  // Odd, and at least 5.
  Bytes base;       // From 2 to candidate - 2.
};

// One round of Miller-Rabin for each. False proves the candidate composite.
std::vector<bool> miller_rabin(ExtendedBackend& backend, std::span<const PrimalityTrial> trials);

// Independent primes of `bits` bits, a multiple of 8 from 1,024 up. Each has its two highest bits set, and
// p - 1 prime to kPublicExponent. They depend on the generator alone, not on the backend.
std::vector<Bytes> find_primes(ExtendedBackend& backend, std::size_t bits, std::size_t count, Rng& rng);

}  // namespace freshet::crypt
