#pragma once

#include <optional>

#include "tools/research/fhe/integers.hpp"
#include "tools/research/fhe/parameters.hpp"

namespace freshet::fhe {

// (d, r), with enough powers of r that every other one is a single product.
struct PublicKey {
  Parameters parameters;
  Integer modulus;
  Integers baby_steps;   // r^i
  Integers giant_steps;  // r^(i * baby_steps.size())
};

// Public too: the secret, hidden as a sparse sum of the x_j R^i, with the choice of the i encrypted.
struct RecryptKey {
  Integers bases;  // x_j
  Integers hints;  // kHintsPerBlock for each block, of which two encrypt 1.
};

// An evaluator does what its keys allow.
struct Keys {
  PublicKey open;
  std::optional<RecryptKey> recrypt;
  std::optional<Integer> secret;  // w mod d
};

}  // namespace freshet::fhe
