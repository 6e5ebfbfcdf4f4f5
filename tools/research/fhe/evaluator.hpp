// The scheme's operations on residues modulo d. All are deterministic, so the two evaluators agree exactly.
#pragma once

#include <memory>

#include "tools/research/fhe/keys.hpp"

namespace freshet::fhe {

class Machine;

// A bit and the randomness of its encryption.
struct Plaintext {
  bool bit;
  std::vector<unsigned> noise;  // The terms x^e of u(x), with e < 2n, since -x^e = x^(e+n).

  static Plaintext draw(bool bit, Parameters parameters, Rng& rng) {
    const unsigned n = parameters.dimension;
    Plaintext drawn{bit};
    // Without noise the ciphertext would be the bit itself.
    while (drawn.noise.empty() || drawn.noise.size() > kMaxNoiseTerms) {
      drawn.noise.clear();
      for (unsigned exponent = 0; exponent < n; ++exponent) {
        if (rng.below(n) >= parameters.mean_noise_terms()) continue;
        drawn.noise.push_back(rng.below(2) == 0 ? exponent : exponent + n);
      }
    }
    return drawn;
  }
};

// For one thread at a time. The keys must outlive it.
class Evaluator {
 public:
  explicit Evaluator(const Keys& keys) : keys_(keys) {}
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  virtual ~Evaluator() = default;

  virtual Integers encrypt(std::span<const Plaintext> plaintexts) = 0;
  virtual Integer add(const Integer& left, const Integer& right) = 0;
  virtual Integer multiply(const Integer& left, const Integer& right) = 0;
  virtual Integer recrypt(const Integer& ciphertext) = 0;
  virtual Integer times_secret(const Integer& ciphertext) = 0;

  bool decrypt(const Integer& ciphertext) { return is_odd(centred(times_secret(ciphertext), modulus())); }

  [[nodiscard]] const Keys& keys() const { return keys_; }
  [[nodiscard]] const Integer& modulus() const { return keys_.open.modulus; }
  [[nodiscard]] Parameters parameters() const { return keys_.open.parameters; }

 private:
  const Keys& keys_;
};

std::unique_ptr<Evaluator> make_gmp_evaluator(const Keys& keys);

// Keeps the spectra of the keys on the machine, and takes all its memory at once.
std::unique_ptr<Evaluator> make_ntt_evaluator(const Keys& keys, std::unique_ptr<Machine> machine);

}  // namespace freshet::fhe
