// The CPU twin. It takes every short cut of the GPU's that GMP allows: powers of r from the key's tables,
// one division for a block's digits, and one reduction for a sum of products.
#include <future>
#include <thread>

#include "tools/research/fhe/evaluator.hpp"

namespace freshet::fhe {
namespace {

void add_product(Integer& sum, const Integer& left, const Integer& right) {
  mpz_addmul(sum.get_mpz_t(), left.get_mpz_t(), right.get_mpz_t());
}

class GmpEvaluator final : public Evaluator {
 public:
  using Evaluator::Evaluator;

  // A batch, which only key generation has, is spread over the cores.
  Integers encrypt(std::span<const Plaintext> plaintexts) override {
    Integers ciphertexts(plaintexts.size());
    const std::size_t threads = std::max<std::size_t>(
        1, std::min<std::size_t>(std::thread::hardware_concurrency(), plaintexts.size()));
    const auto encrypt_share = [&](std::size_t first) {
      for (std::size_t i = first; i < plaintexts.size(); i += threads)
        ciphertexts[i] = encrypt_one(plaintexts[i]);
    };
    std::vector<std::future<void>> others;
    for (std::size_t i = 1; i < threads; ++i) others.push_back(std::async(encrypt_share, i));
    encrypt_share(0);
    for (std::future<void>& other : others) other.get();
    return ciphertexts;
  }

  Integer add(const Integer& left, const Integer& right) override { return (left + right) % modulus(); }
  Integer multiply(const Integer& left, const Integer& right) override { return left * right % modulus(); }
  Integer times_secret(const Integer& ciphertext) override {
    return multiply(ciphertext, keys().secret.value());
  }

  Integer recrypt(const Integer& ciphertext) override {
    const RecryptKey& key = keys().recrypt.value();
    std::array<Integers, kColumns> columns;
    for (std::size_t block = 0; block < kBlocks; ++block) {
      const Digits digits = find_digits(multiply(ciphertext, key.bases[block]));
      const auto hints = std::span(key.hints).subspan(block * kHintsPerBlock, kHintsPerBlock);
      for (unsigned column = 0; column < kColumns; ++column) {
        columns[column].push_back(select_bit(hints, digits, column));
      }
    }
    for (unsigned column = 0; column + 1 < kColumns; ++column) {
      const Integers symmetric = symmetric_polynomials(columns[column], carry_degree(column));
      for (unsigned degree = 2, to = column + 1; degree <= carry_degree(column); degree *= 2, ++to) {
        columns[to].push_back(symmetric[degree]);
      }
    }
    Integer sum;
    for (const Integers& column : std::span(columns).last(2)) {
      for (const Integer& entry : column) sum += entry;
    }
    return sum % modulus();
  }

 private:
  using Digits = std::array<unsigned, kBlockSize>;

  [[nodiscard]] Integer encrypt_one(const Plaintext& plaintext) const {
    const PublicKey& key = keys().open;
    const unsigned steps = parameters().baby_steps();
    std::array<Integer, kGiantSteps> factors;
    for (const unsigned exponent : plaintext.noise) {
      const int sign = exponent < parameters().dimension ? 1 : -1;
      factors[exponent / steps % kGiantSteps] += sign * key.baby_steps[exponent % steps];
    }
    Integer noise;
    for (unsigned giant = 0; giant < kGiantSteps; ++giant)
      add_product(noise, factors[giant], key.giant_steps[giant]);
    return modulo(2 * noise + (plaintext.bit ? 1 : 0), modulus());
  }

  // See ReadDigits.
  [[nodiscard]] Digits find_digits(const Integer& residue) const {
    const Integer expansion = (residue << parameters().expansion_bits()) / modulus();
    const auto bit = [&](unsigned at) {
      return static_cast<unsigned>(mpz_tstbit(expansion.get_mpz_t(), at));
    };
    Digits digits{};
    for (unsigned element = 0; element < kBlockSize; ++element) {
      const unsigned point = parameters().expansion_bits() - element * parameters().ratio_bits();
      unsigned fraction = 0;
      for (unsigned place = 1; place <= kFractionBits; ++place) fraction = fraction << 1 | bit(point - place);
      digits[element] =
          squashed_digit(fraction, element == 0 ? static_cast<unsigned>(is_odd(residue)) : bit(point));
    }
    return digits;
  }

  // See SelectDigits.
  [[nodiscard]] Integer select_bit(std::span<const Integer> hints, const Digits& digits,
                                   unsigned column) const {
    Integer total;
    Integer partners;
    for (unsigned a = 0, element = 0; element < kBlockSize; ++a) {
      partners = 0;
      for (unsigned b = a + 1; b < kHintsPerBlock && element < kBlockSize; ++b, ++element) {
        if ((digits[element] >> column & 1) != 0) partners += hints[b];
      }
      add_product(total, hints[a], partners);
    }
    return total % modulus();
  }

  // Only the degrees that are powers of two are wanted, so one that can no longer reach them is dropped.
  [[nodiscard]] Integers symmetric_polynomials(const Integers& entries, unsigned highest) const {
    Integers symmetric(highest + 1);
    symmetric[0] = 1;
    std::size_t to_come = entries.size();
    for (const Integer& entry : entries) {
      --to_come;
      for (unsigned degree = highest; degree != 0; --degree) {
        if (degree + to_come < std::bit_ceil(degree)) continue;
        add_product(symmetric[degree], symmetric[degree - 1], entry);
        // The highest is never a factor, so it is reduced once.
        if (degree != highest || to_come == 0) symmetric[degree] %= modulus();
      }
    }
    return symmetric;
  }
};

}  // namespace

std::unique_ptr<Evaluator> make_gmp_evaluator(const Keys& keys) {
  return std::make_unique<GmpEvaluator>(keys);
}

}  // namespace freshet::fhe
