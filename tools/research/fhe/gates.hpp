// Gates on ciphertexts that carry an estimate of their noise. A gate refuses to pass the limit, so every
// ciphertext that exists can be decrypted and recrypted.
#pragma once

#include <cmath>

#include "tools/research/fhe/evaluator.hpp"

namespace freshet::fhe {

// Each is log2 of the noise's size. Recrypt fails near 380; the rest is a margin for unlucky keys.
inline constexpr double kFreshNoiseBits = 6;
inline constexpr double kRecryptedNoiseBits = 176;
inline constexpr double kMaxNoiseBits = 2 * kRecryptedNoiseBits + 2;  // A XOR of four ANDs of recrypted bits.

struct Ciphertext {
  Integer residue;
  double noise_bits;
};

class TooNoisy : public Error {
 public:
  TooNoisy() : Error("the result would be too noisy to decrypt; recrypt the operands first") {}
};

inline double tolerable(double noise_bits) {
  if (noise_bits > kMaxNoiseBits) throw TooNoisy();
  return noise_bits;
}

inline Ciphertext encrypt_bit(Evaluator& evaluator, bool bit, Rng& rng) {
  const Plaintext plaintext = Plaintext::draw(bit, evaluator.parameters(), rng);
  return {std::move(evaluator.encrypt({&plaintext, 1}).front()), kFreshNoiseBits};
}

inline Ciphertext and_gate(Evaluator& evaluator, const Ciphertext& a, const Ciphertext& b) {
  const double noise_bits = tolerable(a.noise_bits + b.noise_bits);
  return {evaluator.multiply(a.residue, b.residue), noise_bits};
}

inline Ciphertext xor_gate(Evaluator& evaluator, const Ciphertext& a, const Ciphertext& b) {
  const double noise_bits = tolerable(std::log2(std::exp2(a.noise_bits) + std::exp2(b.noise_bits)));
  return {evaluator.add(a.residue, b.residue), noise_bits};
}

inline Ciphertext recrypt_gate(Evaluator& evaluator, const Ciphertext& a) {
  return {evaluator.recrypt(a.residue), kRecryptedNoiseBits};
}

}  // namespace freshet::fhe
