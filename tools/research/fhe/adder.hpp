// A ripple-carry adder on encrypted numbers.
#pragma once

#include "tools/research/fhe/gates.hpp"

namespace freshet::fhe {

using EncryptedNumber = std::vector<Ciphertext>;  // Low bit first.

inline EncryptedNumber encrypt_number(Evaluator& evaluator, unsigned value, unsigned bits, Rng& rng) {
  EncryptedNumber number;
  for (unsigned bit = 0; bit < bits; ++bit)
    number.push_back(encrypt_bit(evaluator, (value >> bit & 1) != 0, rng));
  return number;
}

inline unsigned decrypt_number(Evaluator& evaluator, const EncryptedNumber& number) {
  unsigned value = 0;
  for (std::size_t bit = 0; bit < number.size(); ++bit) {
    if (evaluator.decrypt(number[bit].residue)) value |= 1U << bit;
  }
  return value;
}

// One bit longer than its operands. Every carry is recrypted, so they may be of any length, and their bits
// fresh or recrypted.
inline EncryptedNumber add_numbers(Evaluator& evaluator, const EncryptedNumber& a, const EncryptedNumber& b) {
  require(!a.empty() && a.size() == b.size(), "the operands are of one length");
  EncryptedNumber sum{xor_gate(evaluator, a[0], b[0])};
  Ciphertext carry = recrypt_gate(evaluator, and_gate(evaluator, a[0], b[0]));
  for (std::size_t bit = 1; bit < a.size(); ++bit) {
    const Ciphertext either = xor_gate(evaluator, a[bit], b[bit]);
    const Ciphertext both = and_gate(evaluator, a[bit], b[bit]);
    sum.push_back(xor_gate(evaluator, either, carry));
    carry = recrypt_gate(evaluator, xor_gate(evaluator, both, and_gate(evaluator, either, carry)));
  }
  sum.push_back(std::move(carry));
  return sum;
}

}  // namespace freshet::fhe
