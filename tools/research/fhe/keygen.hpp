#pragma once

#include <functional>

#include "tools/research/fhe/evaluator.hpp"

namespace freshet::fhe {

// The ideal that a secret polynomial v(x) generates modulo x^n + 1.
struct Lattice {
  Integer determinant;  // d
  Integer root;         // r: of both v(x) and x^n + 1, modulo d.
  Integer secret;       // w: an odd coefficient of d / v(x), up to its sign.
};

// Empty if v will not do. Its length is a power of two, and the sum of its coefficients odd.
std::optional<Lattice> lattice_of(const Integers& generator);

using MakeEvaluator = std::function<std::unique_ptr<Evaluator>(const Keys&)>;

// The evaluator encrypts the hints. The keys depend only on `rng`.
Keys generate_keys(Parameters parameters, Rng& rng, const MakeEvaluator& make_evaluator);

}  // namespace freshet::fhe
