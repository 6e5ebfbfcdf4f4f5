// The steps of modp_windows.hpp. Partial products form a matrix with one column for each payload and
// window, windows varying fastest; multiplying up a column gives that window's product.
#pragma once

#include <cstddef>

#include "core/group/stored_residue.hpp"
#include "gpu/device/device_span.hpp"
#include "gpu/device/stream.hpp"
#include "gpu/hash/modp_reduction.hpp"
#include "gpu/hash/modp_windows.hpp"

namespace freshet::modp {

// For a p of N limbs: 32 or 64. The tasks carry the arithmetic, which puts p in constant memory.
template <int N>
struct Kernels {
  // A thread needs up to 168 registers for 32 limbs, and 255 for 64.
  static constexpr unsigned kThreadsPerMultiprocessor = N <= 32 ? 384 : 256;

  struct Table {
    Arithmetic<N> arithmetic;
    TopReduction<N> top_reduction;
    const ReductionMatrix<N>* matrix;
    Stored<N>* powers;  // [generator][digit]
    unsigned words;
    Windows windows;
  };

  static void build_table(gpu::StreamHandle stream, const Stored<N>* plain_generators, const Table& table);

  // Row r of `partials` covers the generators from r * slice_words, up to slice_words of them.
  struct SliceTask {
    Table table;
    const gpu::DeviceSpan* payloads;
    unsigned payload_count;
    unsigned slice_words;
    Stored<N>* partials;
  };

  static void multiply_slices(gpu::StreamHandle stream, const SliceTask& task);

  // Row i of `partials`, which is one payload wide, is base i raised to each digit of exponent i.
  struct BaseTask {
    Arithmetic<N> arithmetic;
    const Stored<N>* plain_bases;
    const std::uint32_t* exponents;  // As coded words.
    unsigned count;
    Windows windows;
    Stored<N>* partials;
  };

  static void raise_bases(gpu::StreamHandle stream, const BaseTask& task);

  // Leaves the product of each column in the first row.
  struct ColumnTask {
    Arithmetic<N> arithmetic;
    Stored<N>* partials;
    unsigned rows;
    unsigned columns;
  };

  static void multiply_columns(gpu::StreamHandle stream, ColumnTask task);

  // Joins each run of `windows` products into one plain residue.
  struct JoinTask {
    Arithmetic<N> arithmetic;
    const Stored<N>* products;
    unsigned windows;
    unsigned window_bits;
    unsigned count;
    Stored<N>* plain_results;
  };

  static void join_windows(gpu::StreamHandle stream, const JoinTask& task);
};

}  // namespace freshet::modp
