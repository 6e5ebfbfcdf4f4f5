// What a group brings to hashing on the GPU: the precomputed powers of one key's generators.
#pragma once

#include "core/backend/backend.hpp"
#include "gpu/device/device_span.hpp"
#include "gpu/device/pipeline.hpp"

namespace freshet::gpu {

// Immutable once built, so lanes share it.
class KeyTable {
 public:
  virtual ~KeyTable() = default;

  // The most that a row takes. It holds one result for each window, not yet joined.
  [[nodiscard]] virtual std::size_t row_bytes() const = 0;

  // Its Finish writes the hashes of `count` payloads, which are on the GPU, end to end.
  virtual Finish enqueue_hashes(StreamContext& lane, const DeviceSpan* payloads, std::size_t count,
                                MutableBytes hashes) const = 0;

  // The row of one payload's hash, to be read after the lane has waited.
  virtual ByteView enqueue_payload_row(StreamContext& lane, const DeviceSpan* payload) const = 0;

  // Its Finish appends the row of Group::vartime_multi_exp of at least one base. Either may throw
  // InvalidData.
  virtual Finish enqueue_base_row(StreamContext& lane, ByteView bases, std::span<const Scalar> exponents,
                                  Bytes& rows) const = 0;

  // Whether a payload's row stands for the product of what any number of rows of bases do.
  [[nodiscard]] virtual bool are_equal(ByteView payload_row, ByteView base_rows) const = 0;
};

struct Slices {
  unsigned words;  // The last may have fewer.
  unsigned count;
};

// Shares out a key's generators among the threads of one payload and window, which form a column. The fewer
// the columns, the shorter the slices, so that even one payload spreads over the GPU.
class Slicer {
 public:
  Slicer(const Device& device, std::size_t threads_per_multiprocessor, std::size_t partial_bytes,
         std::size_t shortest_slice)
      : most_partials_(std::min(kWaves * device.gpu().multiprocessors * threads_per_multiprocessor,
                                device.chunk_bytes() / partial_bytes)),
        shortest_slice_(shortest_slice) {}

  [[nodiscard]] Slices cut(std::size_t words, std::size_t columns) const {
    const std::size_t most_slices = std::max<std::size_t>(1, most_partials_ / columns);
    const std::size_t slice_words = std::max<std::size_t>(shortest_slice_, ceil_div(words, most_slices));
    return {static_cast<unsigned>(slice_words), static_cast<unsigned>(ceil_div(words, slice_words))};
  }

 private:
  // Enough threads to fill the GPU this often, so that the last, partial filling costs little.
  static constexpr std::size_t kWaves = 3;

  std::size_t most_partials_;
  std::size_t shortest_slice_;
};

// How to size and build one group's tables. Wider windows are faster, and larger.
struct TableRecipe {
  GroupId group;
  std::size_t (*bytes)(std::size_t words, unsigned window_bits);
  std::shared_ptr<const KeyTable> (*build)(Device& device, const HashKey& key, unsigned window_bits);
};

extern const TableRecipe kRistrettoRecipe;
extern const TableRecipe kModp1024Recipe;
extern const TableRecipe kModp2048Recipe;

}  // namespace freshet::gpu
