// AES-256-GCM (SP 800-38D) in one pass: a thread block sets up a record's key, encrypts it and hashes it.
#include "core/cipher/ghash.hpp"
#include "gpu/cipher/banked_table.cuh"
#include "gpu/cipher/gcm_kernel.hpp"
#include "gpu/cipher/product_table.cuh"
#include "gpu/device/launch.cuh"

namespace freshet::gpu {
namespace {

using aes256::Block;
using ghash::Element;

// Two blocks of this size leave a thread 128 registers. With fewer, some spill to the GPU's global memory,
// where nothing can wipe them.
constexpr unsigned kThreads = 256;
constexpr unsigned kWarps = kThreads / kWarpThreads;
constexpr unsigned kBlockBytes = sizeof(Block);
constexpr unsigned kAllLanes = 0xffffffff;
constexpr unsigned kTagCounter = 1;
constexpr unsigned kFirstTextCounter = 2;

__device__ const aes256::RoundTable kRoundTable = aes256::round_table();

struct Workspace {
  BankedTable table;
  GcmRecord record;  // From here on, all is the key or derived from it.
  aes256::RoundKeys keys;
  Block tag_mask;
  Element powers[kThreads + 1];  // Of the hash key H, from the first on.
  Element warp_sums[kWarps];
  ProductTable stride;  // By H^kThreads.
};

__device__ std::uint32_t big_endian(std::uint32_t word) { return __byte_perm(word, 0, 0x0123); }

__device__ Block counter_block(Block nonce, unsigned counter) {
  nonce.word[3] = big_endian(counter);
  return nonce;
}

__device__ Block first_bytes(Block block, unsigned count) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int kept = max(0, static_cast<int>(count) - 4 * i);
    if (kept < 4) block.word[i] &= (1U << 8 * kept) - 1;
  }
  return block;
}

__device__ Element sum_over_warp(Element value) {
  for (unsigned distance = kWarpThreads / 2; distance > 0; distance /= 2) {
#pragma unroll
    for (std::uint32_t& word : value.word) word ^= __shfl_xor_sync(kAllLanes, word, distance);
  }
  return value;
}

// Mostly serial; the other record on the multiprocessor has the units meanwhile.
__device__ void set_up(Workspace& work, const GcmRecord& record) {
  const unsigned thread = threadIdx.x;
  if (thread < sizeof record / sizeof(uint4)) {
    reinterpret_cast<uint4*>(&work.record)[thread] = reinterpret_cast<const uint4*>(&record)[thread];
  }
  work.table.fill(kRoundTable, kThreads);
  __syncthreads();
  if (thread == 0) aes256::expand_key(work.table, work.record.key, work.keys);
  __syncthreads();
  if (thread < 2) {
    const Block input = thread == 0 ? Block{} : counter_block(work.record.nonce, kTagCounter);
    const Block output = aes256::encrypt(work.table, work.keys, input);
    if (thread == 0) work.powers[1] = ghash::to_element(output);
    if (thread == 1) work.tag_mask = output;
  }
  __syncthreads();
#pragma unroll 1
  for (unsigned known = 1; known < kThreads; known *= 2) {
    if (thread < known) work.powers[known + thread + 1] = work.powers[known] * work.powers[thread + 1];
    __syncthreads();
  }
  work.stride.fill(work.powers[kThreads], kThreads);
  __syncthreads();
}

// Encrypts or decrypts every kThreads-th block. Returns this thread's share of the sum of C[i] * H^(blocks +
// 1
// - i), by Horner's rule. The header counts as C[-1], and so falls to the last thread; the lengths are
// C[blocks].
__device__ Element crypt_and_hash(const Workspace& work, bool sealing, const Block* input,
                                  unsigned text_bytes) {
  const unsigned blocks = (text_bytes + kBlockBytes - 1) / kBlockBytes;
  auto* output = reinterpret_cast<Block*>(work.record.output);
  Element sum = threadIdx.x == kThreads - 1 ? ghash::to_element(work.record.header) : Element{};
  unsigned i = threadIdx.x;
  for (; i < blocks; i += kThreads) {
    const Block before = input[i];
    const Block counter = counter_block(work.record.nonce, kFirstTextCounter + i);
    const Block after = before ^ aes256::encrypt<aes256::kRounds>(work.table, work.keys, counter);
    output[i] = after;
    Block cipher = sealing ? after : before;
    if (i == text_bytes / kBlockBytes) cipher = first_bytes(cipher, text_bytes % kBlockBytes);
    sum = work.stride.times(sum) + ghash::to_element(cipher);
  }
  if (i == blocks) {
    const Block bit_lengths{
        {0, big_endian(8 * kBlockBytes), big_endian(text_bytes >> 29), big_endian(text_bytes << 3)}};
    sum = work.stride.times(sum) + ghash::to_element(bit_lengths);
    i += kThreads;
  }
  // The last term was C[i - kThreads], and blocks < i <= blocks + kThreads.
  return sum * work.powers[blocks + 1 + kThreads - i];
}

// For the first warp: each of 16 lanes gets one byte, because a tag lies at any offset.
__device__ std::uint8_t tag_byte(const Workspace& work) {
  const unsigned lane = threadIdx.x;
  const Element sum = sum_over_warp(lane < kWarps ? work.warp_sums[lane] : Element{});
  const Block tag = ghash::to_block(sum) ^ work.tag_mask;
  return lane < 8 ? __byte_perm(tag.word[0], tag.word[1], lane)
                  : __byte_perm(tag.word[2], tag.word[3], lane % 8);
}

// Shared memory keeps its contents for the next kernel on the multiprocessor. The stores are volatile, or the
// compiler could drop them as dead.
__device__ void wipe_secrets(Workspace& work) {
  volatile auto* words = reinterpret_cast<std::uint32_t*>(&work);
  constexpr unsigned kFirst = offsetof(Workspace, record) / sizeof *words;
  for (unsigned i = kFirst + threadIdx.x; i < sizeof work / sizeof *words; i += kThreads) words[i] = 0;
}

__global__ void __launch_bounds__(kThreads, 2) gcm_records(GcmTask task) {
  __shared__ Workspace work;
  const bool sealing = task.direction == GcmDirection::kSeal;
  const DeviceSpan input = task.inputs[blockIdx.x];
  const unsigned text_bytes = input.size - (sealing ? 0 : kBlockBytes);
  const unsigned thread = threadIdx.x;

  set_up(work, task.records[blockIdx.x]);
  const Element sum =
      sum_over_warp(crypt_and_hash(work, sealing, reinterpret_cast<const Block*>(input.data), text_bytes));
  if (thread % kWarpThreads == 0) work.warp_sums[thread / kWarpThreads] = sum;
  __syncthreads();  // Also puts the tag after the last block, whose spare bytes it overwrites.

  if (thread < kWarpThreads) {
    const std::uint8_t byte = tag_byte(work);
    if (sealing) {
      if (thread < kBlockBytes) work.record.output[text_bytes + thread] = byte;
    } else {
      const bool authentic =
          __all_sync(kAllLanes, thread >= kBlockBytes || input.data[text_bytes + thread] == byte);
      if (thread == 0) task.authentic[blockIdx.x] = authentic;
    }
  }
  __syncthreads();
  wipe_secrets(work);
}

}  // namespace

void launch_gcm(StreamHandle stream, const GcmTask& task) {
  gcm_records<<<task.count, kThreads, 0, stream>>>(task);
  check_launch("gcm_records");
}

}  // namespace freshet::gpu
