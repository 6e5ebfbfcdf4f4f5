#include "tools/research/fhe/barrett.hpp"
#include "tools/research/fhe/evaluator.hpp"

namespace freshet::fhe {
namespace {

constexpr unsigned kPlainBatch = 16;
constexpr unsigned kDigitBatch = kBlocks * kColumns;
constexpr unsigned kTallestColumn = kBlocks + 3;  // The last two each take three carries.

// `scratch` holds a batch of residues.
Rows resident_spectra(Barrett& ring, std::span<const Integer> values, Rows scratch) {
  const auto total = static_cast<unsigned>(values.size());
  const Rows spectra = ring.multiplier().allocate_spectra(total);
  for (unsigned first = 0; first < total; first += ring.batch()) {
    const unsigned count = std::min(ring.batch(), total - first);
    ring.upload(values.subspan(first, count), scratch);
    ring.multiplier().transform(scratch, spectra.from(first), count);
  }
  return spectra;
}

// Queues a whole Recrypt without a word from the host.
class Recrypter {
 public:
  Recrypter(Machine& machine, Barrett& ring, Parameters parameters, const RecryptKey& key, Rows scratch)
      : machine_(machine),
        ring_(ring),
        multiplier_(ring.multiplier()),
        ratio_bits_(parameters.ratio_bits()),
        bases_(resident_spectra(ring, key.bases, scratch)),
        hints_(resident_spectra(ring, key.hints, scratch)),
        expansions_(machine.allocate_rows(kBlocks, parameters.expansion_bits() / kWordBits + 1)),
        shifted_(machine.allocate_rows(kBlocks, expansions_.words + ring.words())),
        digits_(machine.allocate<std::uint8_t>(std::size_t{kBlocks} * kBlockSize)),
        entries_(ring.allocate_residues(kTallestColumn * kColumns)),
        column_spectra_(multiplier_.allocate_spectra(kTallestColumn)),
        symmetric_(ring.allocate_residues(kHighestDegree + 1)) {
    multiplier_.settle({}, shifted_, kBlocks);
    ring.upload(Integers{1}, symmetric_);
  }

  void recrypt_in_place(Rows ciphertext) {
    find_digits(ciphertext);
    machine_.launch({multiplier_.points(), kBlocks}, SelectDigits{hints_, digits_, multiplier_.workspace()});
    ring_.reduce(multiplier_.transform_back(kDigitBatch), entries_, kDigitBatch);
    add_columns(ciphertext);
  }

 private:
  [[nodiscard]] Rows column(unsigned index) const { return entries_.from(index).every(kColumns); }

  void find_digits(Rows ciphertext) {
    const Rows residues = shifted_.above(expansions_.words);
    ring_.reduce(multiplier_.multiply(ciphertext.repeating(0), bases_, kBlocks), residues, kBlocks);
    ring_.divide(shifted_, expansions_, kBlocks);
    machine_.launch({kBlockSize, kBlocks}, ReadDigits{residues, expansions_, ratio_bits_, digits_});
  }

  // Bit f of a column's sum is its symmetric polynomial of degree 2^f.
  void add_columns(Rows out) {
    std::array<unsigned, kColumns> heights{};
    heights.fill(kBlocks);
    for (unsigned index = 0; index + 1 < kColumns; ++index) {
      find_symmetric_polynomials(column(index), heights[index], carry_degree(index));
      for (unsigned degree = 2, to = index + 1; degree <= carry_degree(index); degree *= 2, ++to) {
        machine_.copy(column(to)[heights[to]++], symmetric_[degree], ring_.words());
      }
    }
    ring_.reduce({.first = column(kColumns - 2), .second = column(kColumns - 1), .terms = kTallestColumn},
                 out, 1);
  }

  // Each entry updates all degrees in one batch.
  void find_symmetric_polynomials(Rows entries, unsigned height, unsigned highest) {
    multiplier_.transform(entries, column_spectra_, height);
    multiplier_.settle({}, symmetric_.from(1), highest);
    for (unsigned entry = 0; entry < height; ++entry) {
      const unsigned degrees = std::min(entry + 1, highest);
      Sums sums = multiplier_.multiply(symmetric_, column_spectra_.repeating(entry), degrees);
      sums.first = symmetric_.from(1);
      ring_.reduce(sums, symmetric_.from(1), degrees);
    }
  }

  Machine& machine_;
  Barrett& ring_;
  Multiplier& multiplier_;
  unsigned ratio_bits_;
  Rows bases_;
  Rows hints_;
  Rows expansions_;
  Rows shifted_;  // Each block's y, above as many zero words as its expansion has.
  std::uint8_t* digits_;
  Rows entries_;  // The columns, interleaved.
  Rows column_spectra_;
  Rows symmetric_;  // By degree, from the constant 1 on.
};

class NttEvaluator final : public Evaluator {
 public:
  NttEvaluator(const Keys& keys, std::unique_ptr<Machine> machine)
      : Evaluator(keys),
        machine_(std::move(machine)),
        ring_(*machine_, modulus(), keys.recrypt ? kDigitBatch : kPlainBatch),
        multiplier_(ring_.multiplier()),
        residues_(ring_.allocate_residues(ring_.batch())),
        factor_(multiplier_.allocate_spectra(1)),
        baby_steps_(resident_spectra(ring_, keys.open.baby_steps, residues_)) {
    Integers signed_steps = keys.open.giant_steps;
    for (const Integer& step : keys.open.giant_steps) signed_steps.emplace_back(modulus() - step);
    giant_steps_ = resident_spectra(ring_, signed_steps, residues_);
    if (keys.secret) secret_ = resident_spectra(ring_, {&*keys.secret, 1}, residues_);
    if (keys.recrypt) recrypter_.emplace(*machine_, ring_, parameters(), *keys.recrypt, residues_);
  }

  Integers encrypt(std::span<const Plaintext> plaintexts) override {
    Integers ciphertexts;
    while (!plaintexts.empty()) {
      const auto count = static_cast<unsigned>(std::min<std::size_t>(ring_.batch(), plaintexts.size()));
      for (unsigned i = 0; i < count; ++i) sum_noise(plaintexts[i], multiplier_.workspace()[i]);
      ring_.reduce(multiplier_.transform_back(count), residues_, count);
      for (Integer& ciphertext : ring_.download(residues_, count))
        ciphertexts.push_back(std::move(ciphertext));
      plaintexts = plaintexts.subspan(count);
    }
    return ciphertexts;
  }

  Integer add(const Integer& left, const Integer& right) override {
    ring_.add(upload(left, 0), upload(right, 1), residues_, 1);
    return result();
  }

  Integer multiply(const Integer& left, const Integer& right) override {
    multiplier_.transform(upload(right, 1), factor_, 1);
    return times(left, factor_);
  }

  Integer recrypt(const Integer& ciphertext) override {
    recrypter_.value().recrypt_in_place(upload(ciphertext, 0));
    return result();
  }

  Integer times_secret(const Integer& ciphertext) override { return times(ciphertext, secret_.value()); }

 private:
  Rows upload(const Integer& value, unsigned row) {
    ring_.upload({&value, 1}, residues_.from(row));
    return residues_.from(row);
  }

  Integer result() { return std::move(ring_.download(residues_, 1).front()); }

  Integer times(const Integer& value, Rows spectrum) {
    ring_.reduce(multiplier_.multiply(upload(value, 0), spectrum, 1), residues_, 1);
    return result();
  }

  void sum_noise(const Plaintext& plaintext, Word* spectrum) {
    require(plaintext.noise.size() <= kMaxNoiseTerms, "the noise is sparse");
    const unsigned steps = parameters().baby_steps();
    SumNoise sum{baby_steps_, giant_steps_, spectrum, plaintext.bit ? 1U : 0U};
    for (const unsigned exponent : plaintext.noise) {
      sum.terms[sum.count++] = {static_cast<std::uint8_t>(exponent % steps),
                                static_cast<std::uint8_t>(exponent / steps)};
    }
    machine_->launch({multiplier_.points()}, sum);
  }

  std::unique_ptr<Machine> machine_;
  Barrett ring_;
  Multiplier& multiplier_;
  Rows residues_;  // Operands and results.
  Rows factor_;
  Rows baby_steps_;
  Rows giant_steps_;  // Followed by their negatives.
  std::optional<Rows> secret_;
  std::optional<Recrypter> recrypter_;
};

}  // namespace

std::unique_ptr<Evaluator> make_ntt_evaluator(const Keys& keys, std::unique_ptr<Machine> machine) {
  return std::make_unique<NttEvaluator>(keys, std::move(machine));
}

}  // namespace freshet::fhe
