// The steps of ristretto_windows.hpp. Partial sums form a matrix with one column for each payload and
// window, windows varying fastest; adding up a column gives that window's sum.
#pragma once

#include "gpu/device/device_span.hpp"
#include "gpu/device/stream.hpp"
#include "gpu/hash/ristretto_windows.hpp"

namespace freshet::gpu {

// How many threads of the point kernels one multiprocessor holds.
inline constexpr std::size_t kPointThreadsPerMultiprocessor = 384;

struct GeneratorTable {
  TableEntry* entries;  // [generator][multiple]
  unsigned words;
  Windows windows;
};

// `generators` are valid encodings.
void launch_build_table(StreamHandle stream, const Fe32* generators, const GeneratorTable& table);

// Row r of `partials` sums the generators from r * slice_words, up to slice_words of them.
struct SliceTask {
  GeneratorTable table;
  const DeviceSpan* payloads;
  unsigned payload_count;
  unsigned slice_words;
  GpuPoint* partials;
};

void launch_sum_slices(StreamHandle stream, const SliceTask& task);

// Row i of `partials`, which is one payload wide, is the digits of exponents[i] times bases[i].
struct BaseTask {
  const Fe32* bases;
  const std::uint32_t* exponents;  // As coded words.
  unsigned count;
  Windows windows;
  GpuAddend* addends;  // Scratch, for each base.
  GpuPoint* partials;
  bool* invalid;  // Set when a base encodes no element, and never cleared.
};

void launch_base_terms(StreamHandle stream, const BaseTask& task);

struct ColumnTask {
  const GpuPoint* partials;
  unsigned rows;
  unsigned columns;
  GpuPoint* sums;
};

// `spare_threads` is how many the GPU can run at once.
void launch_sum_columns(StreamHandle stream, const ColumnTask& task, std::size_t spare_threads);

void launch_encode_hashes(StreamHandle stream, const GpuPoint* window_sums, Windows windows, unsigned count,
                          Fe32* encodings);

}  // namespace freshet::gpu
