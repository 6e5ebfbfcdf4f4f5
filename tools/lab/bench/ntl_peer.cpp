#include "tools/lab/bench/ntl_peer.hpp"

#ifdef FRESHET_HAVE_NTL

#include <NTL/mat_ZZ_p.h>

namespace freshet::bench {
namespace {

NTL::ZZ integer(const Scalar& value) {
  return NTL::ZZFromBytes(std::bit_cast<Digest>(value).data(), sizeof value);
}

template <class Cell>
NTL::mat_ZZ_p matrix_of(std::size_t rows, std::size_t columns, const Cell& cell) {
  NTL::mat_ZZ_p matrix;
  matrix.SetDims(static_cast<long>(rows), static_cast<long>(columns));
  for (long r = 0; r < matrix.NumRows(); ++r) {
    for (long c = 0; c < matrix.NumCols(); ++c) NTL::conv(matrix[r][c], integer(cell(r, c)));
  }
  return matrix;
}

NTL::mat_ZZ_p matrix_of(const Payloads& payloads, std::size_t words) {
  return matrix_of(payloads.size(), words,
                   [&](std::size_t r, std::size_t c) { return WordView(payloads[r]->bytes(), words)[c]; });
}

}  // namespace

std::optional<Peer> ntl_product(const MixJob& job, const Payloads& outputs) {
  const NTL::ZZ_pPush field(integer(Scalar::modulus()));
  const NTL::mat_ZZ_p weights =
      matrix_of(job.weights.rows(), job.weights.columns(),
                [&](std::size_t r, std::size_t c) { return job.weights.row(r)[c]; });
  const NTL::mat_ZZ_p inputs = matrix_of(job.inputs, job.words);
  NTL::mat_ZZ_p product;
  const double rate = median_gb_per_second(outputs.size() * outputs.front()->size(),
                                           [&] { NTL::mul(product, weights, inputs); });
  expect((product == matrix_of(outputs, job.words)) != 0, "products");
  return Peer{"NTL mat_ZZ_p product", rate};
}

}  // namespace freshet::bench

#else

namespace freshet::bench {

std::optional<Peer> ntl_product(const MixJob& /*job*/, const Payloads& /*outputs*/) { return std::nullopt; }

}  // namespace freshet::bench

#endif
