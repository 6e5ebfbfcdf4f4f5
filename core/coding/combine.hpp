// The one product behind encoding, recoding, decoding and the batch check's fold.
#pragma once

#include <span>
#include <vector>

#include "core/coding/matrix.hpp"
#include "core/coding/words.hpp"
#include "core/util/cpu_features.hpp"

namespace freshet {

// outputs[r] = sum over j of weights[r][j] * inputs[j], word by word. There is at least one input; all
// have equally many words, each below q. An output's size picks its width. The cost grows with the
// widest weight. Returns, for each output, whether all its words fitted that width.
std::vector<bool> combine(std::span<const WordView> inputs, const Matrix& weights,
                          std::span<const MutableBytes> outputs, Isa isa = best_isa());

// The same for one coded output, from inputs that nobody has checked. False when one has a word of q or more.
bool combine_unchecked(std::span<const WordView> inputs, std::span<const Scalar> weights, MutableBytes output,
                       Isa isa = best_isa());

// The sum of secrets[k] * words[k], in constant time. It wipes the copies that it makes of the secrets.
Scalar secret_dot_product(std::span<const Scalar> secrets, const WordView& words, Isa isa = best_isa());

}  // namespace freshet
