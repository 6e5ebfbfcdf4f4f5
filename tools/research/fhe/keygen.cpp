#include "tools/research/fhe/keygen.hpp"

namespace freshet::fhe {
namespace {

// The polynomial's value at 2^slot_bits.
Integer pack(std::span<const Integer> coefficients, std::size_t slot_bits) {
  if (coefficients.size() == 1) return coefficients.front();
  const std::size_t half = coefficients.size() / 2;
  return pack(coefficients.first(half), slot_bits) +
         (pack(coefficients.subspan(half), slot_bits) << half * slot_bits);
}

// The reverse, for coefficients below 2^(slot_bits - 2) in magnitude.
void unpack(const Integer& packed, std::size_t slot_bits, std::span<Integer> coefficients) {
  if (coefficients.size() == 1) {
    coefficients.front() = packed;
    return;
  }
  const std::size_t half = coefficients.size() / 2;
  const std::size_t low_bits = half * slot_bits;
  const Integer high = (packed + power_of_two(low_bits - 1)) >> low_bits;
  unpack(packed - (high << low_bits), slot_bits, coefficients.first(half));
  unpack(high, slot_bits, coefficients.subspan(half));
}

std::size_t widest(const Integers& coefficients) {
  std::size_t bits = 0;
  for (const Integer& coefficient : coefficients) bits = std::max(bits, bit_count(coefficient));
  return bits;
}

// The even coefficients of a b modulo x^m + 1, by one product of integers (Kronecker substitution).
Integers even_part_of_product(const Integers& a, const Integers& b) {
  const std::size_t m = a.size();
  const std::size_t slot_bits = widest(a) + widest(b) + std::bit_width(m) + 2;
  Integers product(2 * m);
  unpack(pack(a, slot_bits) * pack(b, slot_bits), slot_bits, product);
  Integers even;
  for (std::size_t i = 0; i < m; i += 2) even.emplace_back(product[i] - product[i + m]);
  return even;
}

struct ScaledInverse {
  Integer resultant;
  Integer constant_term;  // Of resultant / v(x).
};

// Each round multiplies the fraction 1 / v(x), above and below, by its denominator at -x.
ScaledInverse invert_polynomial(Integers denominator) {
  Integers numerator(denominator.size());
  numerator.front() = 1;
  while (denominator.size() > 1) {
    Integers mirrored = denominator;
    for (std::size_t i = 1; i < mirrored.size(); i += 2) mirrored[i] = -mirrored[i];
    numerator = even_part_of_product(numerator, mirrored);
    denominator = even_part_of_product(denominator, mirrored);
  }
  return {denominator.front(), numerator.front()};
}

std::optional<Integer> inverse_modulo(const Integer& value, const Integer& modulus) {
  Integer inverse;
  if (mpz_invert(inverse.get_mpz_t(), value.get_mpz_t(), modulus.get_mpz_t()) == 0) return std::nullopt;
  return inverse;
}

Lattice draw_lattice(Parameters parameters, Rng& rng) {
  for (;;) {
    Integers generator(parameters.dimension);
    Integer sum;
    for (Integer& coefficient : generator) {
      coefficient = random_bits(kCoefficientBits, rng) - power_of_two(kCoefficientBits - 1);
      sum += coefficient;
    }
    if (!is_odd(sum)) generator.front() ^= 1;
    if (std::optional<Lattice> lattice = lattice_of(generator)) return std::move(*lattice);
  }
}

Integers first_powers(const Integer& base, unsigned count, const Integer& modulus) {
  Integers powers{1};
  while (powers.size() < count) powers.push_back(modulo(powers.back() * base, modulus));
  return powers;
}

PublicKey public_key_of(Parameters parameters, const Lattice& lattice) {
  PublicKey key{parameters, lattice.determinant};
  key.baby_steps = first_powers(lattice.root, parameters.baby_steps(), key.modulus);
  key.giant_steps =
      first_powers(key.baby_steps.back() * lattice.root % key.modulus, kGiantSteps, key.modulus);
  return key;
}

// Elements stand for the pairs a < b of hints, in lexicographic order.
std::pair<unsigned, unsigned> hints_of_element(unsigned element) {
  unsigned a = 0;
  for (; element >= kHintsPerBlock - 1 - a; ++a) element -= kHintsPerBlock - 1 - a;
  return {a, a + 1 + element};
}

RecryptKey hide_secret(const Integer& secret, Evaluator& evaluator, Rng& rng) {
  const Integer& modulus = evaluator.modulus();
  RecryptKey key;
  std::vector<Plaintext> choices;
  Integer rest = secret;
  for (unsigned block = 0; block < kBlocks; ++block) {
    const auto element = static_cast<unsigned>(rng.below(kBlockSize));
    const std::size_t shift = std::size_t{element} * evaluator.parameters().ratio_bits();
    if (block + 1 < kBlocks) {
      rest -= key.bases.emplace_back(random_below(modulus, rng)) << shift;
    } else {
      key.bases.push_back(modulo(rest * inverse_modulo(power_of_two(shift), modulus).value(), modulus));
    }
    const auto [a, b] = hints_of_element(element);
    for (unsigned hint = 0; hint < kHintsPerBlock; ++hint) {
      choices.push_back(Plaintext::draw(hint == a || hint == b, evaluator.parameters(), rng));
    }
  }
  key.hints = evaluator.encrypt(choices);
  return key;
}

}  // namespace

std::optional<Lattice> lattice_of(const Integers& generator) {
  Integers times_x{-generator.back()};
  times_x.insert(times_x.end(), generator.begin(), generator.end() - 1);
  const auto [d, w0] = invert_polynomial(generator);
  const std::optional<Integer> inverse_of_w1 = inverse_modulo(invert_polynomial(times_x).constant_term, d);
  if (!inverse_of_w1) return std::nullopt;
  const Integer root = modulo(w0 * *inverse_of_w1, d);

  Integer power = root;
  for (std::size_t exponent = 1; exponent < generator.size(); exponent *= 2) power = power * power % d;
  if (power != d - 1) return std::nullopt;

  Integer coefficient = modulo(w0, d);
  for (std::size_t tried = 0; tried < generator.size(); ++tried, coefficient = coefficient * root % d) {
    if (is_odd(centred(coefficient, d))) return Lattice{d, root, centred(coefficient, d)};
  }
  return std::nullopt;
}

Keys generate_keys(Parameters parameters, Rng& rng, const MakeEvaluator& make_evaluator) {
  require(parameters.is_known(), "the dimension is a known one");
  const Lattice lattice = draw_lattice(parameters, rng);
  Keys keys{public_key_of(parameters, lattice)};
  const Integer secret = modulo(lattice.secret, lattice.determinant);
  keys.recrypt = hide_secret(secret, *make_evaluator(keys), rng);
  keys.secret = secret;
  return keys;
}

}  // namespace freshet::fhe
