// Records on the GPU: a block of threads checksums one as it copies it.
#pragma once

#include "tools/research/compress/crc32c_algebra.hpp"
#include "tools/research/compress/kernels.hpp"
#include "tools/research/compress/warp.cuh"

namespace freshet::compress {

inline constexpr std::uint32_t kRecordThreads = 256;
// Of a record's header, after its checksum.
inline constexpr std::uint32_t kCheckedHeaderWords = kRecordHeaderBytes / 4 - 1;

struct CrcShifts {
  std::uint32_t by_words[kRecordThreads + 1];  // x^(32 i).
};

constexpr CrcShifts make_crc_shifts() {
  CrcShifts shifts{{kCrcOne}};
  for (std::uint32_t i = 0; i < kRecordThreads; ++i) {
    shifts.by_words[i + 1] = crc_multiply(shifts.by_words[i], kCrcWordShift);
  }
  return shifts;
}

static __device__ const CrcShifts kCrcShifts = make_crc_shifts();

// CRC-32C of `word(0)` to `word(count - 1)`, each called once. A thread sums every 256th word by Horner's
// rule, with a table for each byte of the product.
template <class Word>
__device__ std::uint32_t block_crc32c(std::uint32_t count, Word word) {
  static_assert(kRecordThreads == 256, "a thread makes one entry of each table");
  __shared__ std::uint32_t shifted[4][256];
  __shared__ std::uint32_t total;
  for (std::uint32_t byte = 0; byte < 4; ++byte) {
    shifted[byte][threadIdx.x] = crc_multiply(threadIdx.x << 8 * byte, kCrcShifts.by_words[kRecordThreads]);
  }
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  if (threadIdx.x < count) {
    std::uint32_t last = threadIdx.x;
    std::uint32_t sum = last == 0 ? ~word(last) : word(last);
    while (last + kRecordThreads < count) {
      last += kRecordThreads;
      sum = word(last) ^ shifted[0][sum & 255] ^ shifted[1][sum >> 8 & 255] ^ shifted[2][sum >> 16 & 255] ^
            shifted[3][sum >> 24];
    }
    atomicXor(&total, crc_multiply(sum, kCrcShifts.by_words[count - last]));
  }
  __syncthreads();
  return ~total;
}

// The length of the records before this block's.
__device__ inline std::uint32_t record_offset(const std::uint32_t* stored_bytes) {
  __shared__ std::uint32_t offset;
  if (threadIdx.x == 0) offset = 0;
  __syncthreads();
  std::uint32_t sum = 0;
  for (std::uint32_t i = threadIdx.x; i < blockIdx.x; i += kRecordThreads)
    sum += record_bytes(stored_bytes[i]);
  atomicAdd(&offset, sum);
  __syncthreads();
  return offset;
}

__device__ inline std::uint32_t plain_bytes_of_block(const EncodeTask& task) {
  return lesser(task.plain_bytes - blockIdx.x * kChunkBytes, kChunkBytes);
}

// Packs the batch's records end to end, so that only they cross the bus.
static __global__ void __launch_bounds__(kRecordThreads) seal_records(EncodeTask task) {
  const std::uint32_t plain_bytes = plain_bytes_of_block(task);
  const std::uint32_t stored_bytes = task.stored_bytes[blockIdx.x];
  const auto* stored = reinterpret_cast<const std::uint32_t*>(stored_bytes == plain_bytes
                                                                  ? task.plain + blockIdx.x * kChunkBytes
                                                                  : task.slots + blockIdx.x * kSlotBytes);
  const std::uint32_t offset = record_offset(task.stored_bytes);
  auto* record = reinterpret_cast<std::uint32_t*>(task.records + offset);
  const auto word_of_record = [&](std::uint32_t i) {
    if (i < kCheckedHeaderWords)
      return i == 0 ? task.first_index + blockIdx.x : i == 1 ? plain_bytes : stored_bytes;
    const std::uint32_t bytes_left = stored_bytes - 4 * (i - kCheckedHeaderWords);
    return stored[i - kCheckedHeaderWords] & (bytes_left < 4 ? (1U << 8 * bytes_left) - 1 : ~0U);
  };
  const std::uint32_t checksum =
      block_crc32c(kCheckedHeaderWords + words_for_bytes(stored_bytes),
                   [&](std::uint32_t i) { return record[1 + i] = word_of_record(i); });
  if (threadIdx.x == 0) {
    record[0] = checksum;
    task.receipts[blockIdx.x] = {checksum, offset + record_bytes(stored_bytes)};
  }
}

// Also copies out the chunks that are stored raw.
static __global__ void __launch_bounds__(kRecordThreads) check_records(DecodeTask task) {
  const RecordPlace place = task.places[blockIdx.x];
  const auto* record = reinterpret_cast<const std::uint32_t*>(task.records + place.offset);
  auto* plain = reinterpret_cast<std::uint32_t*>(task.plain + blockIdx.x * kChunkBytes);
  const bool is_raw = place.stored_bytes == place.plain_bytes;
  const std::uint32_t checksum =
      block_crc32c(kCheckedHeaderWords + words_for_bytes(place.stored_bytes), [&](std::uint32_t i) {
        const std::uint32_t word = record[1 + i];
        if (is_raw && i >= kCheckedHeaderWords) plain[i - kCheckedHeaderWords] = word;
        return word;
      });
  if (threadIdx.x == 0)
    task.verdicts[blockIdx.x] = checksum == record[0] ? Verdict::kGood : Verdict::kWrongChecksum;
}

}  // namespace freshet::compress
