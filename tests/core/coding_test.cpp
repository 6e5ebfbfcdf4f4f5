#include <gtest/gtest.h>

#include "core/coding/coder.hpp"
#include "core/coding/combine_lanes.hpp"
#include "core/coding/subspace.hpp"
#include "tests/core/isa_test.hpp"
#include "tests/support/big_int.hpp"
#include "tests/support/generation.hpp"

namespace freshet::test {
namespace {

class Coding : public IsaTest {
 protected:
  static void expect_mix_matches_gmp(const MixJob& job) {
    const Payloads outputs = CpuBackend(GetParam()).mix({&job, 1}).front();
    for (std::size_t r = 0; r < job.weights.rows(); ++r) {
      for (std::size_t word = 0; word < job.words; ++word) {
        mpz_class sum;
        for (std::size_t j = 0; j < job.inputs.size(); ++j) {
          const std::size_t stride = job.inputs[j]->size() / job.words;
          sum += big(job.weights.row(r)[j]) * big(job.inputs[j]->bytes().subspan(word * stride, stride));
        }
        ASSERT_EQ(big(outputs[r]->bytes().subspan(32 * word, 32)).get_str(16), mod_q(sum));
      }
    }
  }
};

INSTANTIATE_TEST_SUITE_P(, Coding, testing::ValuesIn(kEveryIsa), name_of_isa);

TEST_P(Coding, MixMatchesGmpForEveryWidthOfWeight) {
  Rng rng(1);
  for (std::size_t weight_bytes = 0; weight_bytes <= 32; ++weight_bytes) {
    MixJob job{1 + rng.below(26), {}, {}};
    for (std::size_t j = 1 + rng.below(40); j > 0; --j) {
      job.inputs.push_back(rng.below(2) == 0 ? coded_payload(tricky_scalars(job.words, rng))
                                             : copy_to_payload(rng.bytes(job.words * kSourceWordBytes)));
    }
    for (std::size_t r = 0; r < 3 + weight_bytes % 2; ++r) {
      Coefficients row = tricky_scalars(job.inputs.size(), rng);
      for (Scalar& weight : row)
        weight = Scalar::from_bytes(std::bit_cast<Digest>(weight).data(), weight_bytes);
      job.weights.append_row(row);
    }
    expect_mix_matches_gmp(job);
  }
}

// Four rows or more of full weights take their inputs in pairs.
TEST_P(Coding, MixOfTheLargestValuesDoesNotOverflow) {
  Coefficients weights = edge_scalars();
  for (const unsigned bits : {28, 51}) weights.push_back(Scalar::from_u64((std::uint64_t{1} << bits) - 1));
  for (const Scalar& weight : weights) {
    for (const auto& [inputs, rows] :
         {std::pair{kMostLaneInputs, 1}, {kMostLaneInputs, 4}, {kMostLaneInputs + 1, 1}, {9, 4}}) {
      MixJob job{edge_scalars().size(), Payloads(inputs, coded_payload(edge_scalars())), {}};
      for (int r = 0; r < rows; ++r) job.weights.append_row(Coefficients(inputs, weight));
      expect_mix_matches_gmp(job);
    }
  }
}

// One row of up to 32 such weights has a kernel of its own, in which a weight of one takes no product.
TEST_P(Coding, FoldMatchesGmp) {
  Rng rng(7);
  for (std::size_t inputs = 1; inputs <= 34; ++inputs) {
    MixJob job{1 + rng.below(70), {}, {}};
    Coefficients row;
    for (std::size_t j = 0; j < inputs; ++j) {
      job.inputs.push_back(rng.below(3) == 0 ? coded_payload(tricky_scalars(job.words, rng))
                                             : copy_to_payload(rng.bytes(job.words * kSourceWordBytes)));
      row.push_back(rng.below(5) == 0 ? Scalar::from_u64(1) : Scalar{{rng.next(), rng.next(), 0, 0}});
    }
    job.weights.append_row(row);
    expect_mix_matches_gmp(job);
  }
}

TEST_P(Coding, FoldOfTheLargestValuesDoesNotOverflow) {
  const std::size_t words = edge_scalars().size();
  for (const PayloadRef& input :
       {coded_payload(edge_scalars()), copy_to_payload(Bytes(words * kSourceWordBytes, 0xff))}) {
    for (const unsigned bits_above_128 : {0, 12, 25}) {  // The last two fill five and three limbs.
      MixJob job{words, Payloads(32, input), {}};
      job.weights.append_row(Coefficients(32, Scalar{{~0ULL, ~0ULL, (1ULL << bits_above_128) - 1, 0}}));
      expect_mix_matches_gmp(job);
    }
  }
}

TEST_P(Coding, UncheckedInputsAreRefusedFromQOn) {
  constexpr std::size_t kWords = 19;
  Rng rng(6);
  const Bytes source(kWords * kSourceWordBytes, 0xff);
  const Scalar all_ones = Scalar::from_bytes(source.data(), 32);
  Bytes output(kWords * kCodedWordBytes);
  for (const Scalar& word :
       {Scalar{}, -Scalar::from_u64(1), Scalar::modulus(), Scalar{{0, 0, 0, 1ULL << 63}}, all_ones}) {
    for (std::size_t at = 0; at < kWords; ++at) {
      Coefficients words(kWords);
      words[at] = word;
      const PayloadRef coded = coded_payload(words);
      std::vector inputs(3, WordView(source, kWords));
      inputs[at % 3] = WordView(coded->bytes(), kWords);
      const Scalar secret{{rng.next(), rng.next(), 0, 0}};
      for (const Coefficients& weights : {tricky_scalars(3, rng), {secret, Scalar::from_u64(1), secret}})
        ASSERT_EQ(combine_unchecked(inputs, weights, output, GetParam()), big(word) < big_q()) << at;
    }
  }
}

TEST_P(Coding, SecretDotProductMatchesGmp) {
  Rng rng(5);
  const auto expect_matches = [](const Coefficients& secrets, const Bytes& block) {
    const WordView words(block, secrets.size());
    mpz_class sum;
    for (std::size_t k = 0; k < secrets.size(); ++k) sum += big(secrets[k]) * big(words[k]);
    EXPECT_EQ(digits(secret_dot_product(secrets, words, GetParam())), mod_q(sum)) << secrets.size();
  };
  for (const std::size_t words : {1, 7, 8, 9, 128, 129, 256, 257, 2048}) {
    expect_matches(tricky_scalars(words, rng), rng.bytes(words * kSourceWordBytes));
    expect_matches(tricky_scalars(words, rng), contents(coded_payload(tricky_scalars(words, rng))));
  }
  for (const Scalar& edge : edge_scalars()) {
    const Coefficients secrets(kMaxBlockWords, edge);
    expect_matches(secrets, contents(coded_payload(secrets)));
  }
}

TEST_P(Coding, DecodesPacketsRecodedOverManyHops) {
  Rng rng(2);
  CpuBackend backend(GetParam());
  const auto key = HashKey::derive_public(ristretto255(), 9);
  for (const std::size_t blocks : {1, 2, 32}) {
    const SourceBlocks generation(*key, blocks, rng);
    std::vector<CodedPacket> held(blocks);
    for (std::size_t i = 0; i < blocks; ++i) held[i] = generation.source(i);
    for (int hop = 0; hop < 10; ++hop) {
      std::vector<CodedPacket> next;
      for (Subspace span(blocks); !span.is_full();) {
        Recoder recoder(blocks, rng);
        MixJob job{9, {}, {}};
        for (const CodedPacket& packet : held) {
          recoder.add_coded(packet.vector);
          job.inputs.push_back(packet.payload);
        }
        job.weights.append_row(recoder.weights());
        ASSERT_TRUE(span.insert(recoder.vector()));
        next.push_back({recoder.vector(), backend.mix({&job, 1}).front().front()});
      }
      held = std::move(next);
    }
    held.back() = generation.source(0);
    DecodeJob job{9, {}, {}, {}};
    for (std::size_t i = 0; i < blocks; ++i) {
      job.packets.push_back(held[i].payload);
      job.vectors.append_row(held[i].vector);
      job.wanted.push_back(blocks - 1 - i);
    }
    const Payloads decoded = backend.decode({&job, 1}).front();
    for (std::size_t i = 0; i < blocks; ++i) {
      EXPECT_EQ(contents(decoded[i]), contents(generation.blocks[job.wanted[i]]));
    }
  }
}

TEST_P(Coding, DecodeReportsAWordTooWideForASourceBlock) {
  DecodeJob job{1, {coded_payload(Coefficients{{{0, 0, 0, std::uint64_t{1} << 56}}})}, {}, {0}};
  job.vectors.append_row(unit_vector(1, 0));
  EXPECT_EQ(CpuBackend(GetParam()).decode({&job, 1}).front().front(), nullptr);
}

std::size_t rank_by_gmp(const std::vector<Coefficients>& vectors) {
  std::vector<std::vector<mpz_class>> basis;
  for (const Coefficients& vector : vectors) {
    std::vector<mpz_class> row;
    for (const Scalar& cell : vector) row.push_back(big(cell));
    const auto is_nonzero = [](const mpz_class& cell) { return cell != 0; };
    for (const auto& other : basis) {
      const auto lead = std::ranges::find_if(other, is_nonzero) - other.begin();
      const mpz_class factor = row[lead];
      for (std::size_t c = 0; c < row.size(); ++c)
        row[c] = modulo(row[c] * other[lead] - other[c] * factor, big_q());
    }
    if (std::ranges::any_of(row, is_nonzero)) basis.push_back(row);
  }
  return basis.size();
}

TEST(Subspace, RankMatchesGmpOnSparseAndDependentVectors) {
  Rng rng(3);
  for (int round = 0; round < 60; ++round) {
    const std::size_t dimension = 1 + rng.below(9);
    Subspace span(dimension);
    std::vector<Coefficients> seen;
    for (std::size_t step = 0; step < 3 * dimension; ++step) {
      const std::size_t before = span.rank();
      bool was_inside = false;
      bool grew = false;
      if (const std::size_t block = rng.below(2 * dimension); block < dimension) {
        seen.push_back(unit_vector(dimension, block));
        was_inside = span.contains_unit(block);
        grew = span.insert_unit(block);
      } else {
        Recoder recoder(dimension, rng);
        for (const Coefficients& vector : seen) recoder.add_coded(vector);
        for (std::size_t extra = rng.below(3); extra > 0; --extra) recoder.add_source(rng.below(dimension));
        seen.push_back(recoder.vector());
        was_inside = span.contains(seen.back());
        grew = span.insert(seen.back());
      }
      ASSERT_EQ(span.rank(), rank_by_gmp(seen));
      ASSERT_EQ(grew, span.rank() > before);
      ASSERT_NE(grew, was_inside);
    }
  }
}

TEST(Matrix, InverseMatchesGmpAndSingularIsRefused) {
  Rng rng(4);
  for (int round = 0; round < 200; ++round) {
    const std::size_t size = 1 + rng.below(6);
    Matrix matrix;
    std::vector<Coefficients> rows;
    for (std::size_t r = 0; r < size; ++r) {
      rows.push_back(rng.below(2) == 0 ? unit_vector(size, rng.below(size)) : tricky_scalars(size, rng));
      matrix.append_row(rows.back());
    }
    const std::optional<Matrix> inverted = invert(matrix);
    ASSERT_EQ(inverted.has_value(), rank_by_gmp(rows) == size);
    for (std::size_t cell = 0; inverted && cell < size * size; ++cell) {
      mpz_class sum;
      for (std::size_t k = 0; k < size; ++k)
        sum += big(inverted->row(cell / size)[k]) * big(rows[k][cell % size]);
      ASSERT_EQ(mod_q(sum), cell / size == cell % size ? "1" : "0");
    }
  }
}

TEST(Matrix, KeepsNarrowCellsOnlyWhileTheyAreTrue) {
  Matrix matrix;
  matrix.append_row(Coefficients{Scalar::from_u64(0xffffffff), Scalar::from_u64(2)});
  EXPECT_TRUE(std::ranges::equal(matrix.narrow_cells(), std::array{0xffffffffU, 2U}));
  Matrix edited = matrix;
  edited.row(0)[0] = {};
  matrix.append_row(Coefficients{Scalar::from_u64(std::uint64_t{1} << 32), {}});
  for (Matrix* changed : {&edited, &matrix}) {
    changed->append_row(unit_vector(2, 0));
    EXPECT_TRUE(changed->narrow_cells().empty());
  }
}

// The first words of the ChaCha20 stream for a zero key and nonce, cut to 28 bits.
TEST(VectorSeed, ExpandsToTheChaCha20Stream) {
  const Coefficients expected{Scalar::from_u64(0x0de0b876), Scalar::from_u64(0x003df1a0),
                              Scalar::from_u64(0x056a5d40)};
  EXPECT_EQ(expand_vector_seed({}, 3), expected);
}

}  // namespace
}  // namespace freshet::test
