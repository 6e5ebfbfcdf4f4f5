#include "core/digest/sha256_compress.hpp"
#include "gpu/device/launch.cuh"
#include "gpu/digest/parsha256_kernel.hpp"

namespace freshet::gpu {
namespace {

using sha256_core::State;

constexpr unsigned kThreads = 1U << kMaxCardTreeHeight;

// What the lanes do in one round: the first `inner` join their children, the `leaves` after them start
// afresh, and where `carries` is set the next lane takes over the odd value out.
struct Round {
  unsigned inner;
  unsigned leaves;
  bool carries;

  __device__ unsigned live_after() const { return inner + leaves + carries; }
};

// Round `number`, from 1, given how many values the one before left.
__device__ Round later_round(const ParshaShape& shape, std::uint64_t number, unsigned live) {
  const auto inner = static_cast<unsigned>(shape.inner_lanes);
  if (number <= shape.full_rounds) return {inner, inner, false};
  if (number == shape.full_rounds + 1) return {inner, static_cast<unsigned>(shape.last_leaves), false};
  return {live / 2, 0, live % 2 != 0};
}

__device__ std::uint32_t swap_bytes(std::uint32_t word) { return __byte_perm(word, 0, 0x0123); }

// Four big-endian words from `offset`, a multiple of 16. Past its end the message reads as zeros.
__device__ void read_quad(const CardSpan& message, std::uint64_t offset, std::uint32_t* words) {
  const uint4 quad = offset < message.size ? *reinterpret_cast<const uint4*>(message.data + offset) : uint4{};
  words[0] = swap_bytes(quad.x);
  words[1] = swap_bytes(quad.y);
  words[2] = swap_bytes(quad.z);
  words[3] = swap_bytes(quad.w);
  if (offset + 16 <= message.size) return;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int valid_bytes = max(0, static_cast<int>(message.size % 16) - 4 * i);
    if (valid_bytes < 4) words[i] &= ~(0xffffffffU >> (8 * valid_bytes));
  }
}

// Message bytes, then as much of the IV as fills the block.
__device__ void read_leaf(const CardSpan& message, std::uint64_t offset, unsigned leaf_bytes, State& chain,
                          std::uint32_t (&block)[16]) {
  constexpr State kIv = sha256_core::initial_state();
  read_quad(message, offset, chain.word);
  read_quad(message, offset + 16, chain.word + 4);
#pragma unroll
  for (int i = 0; i < 4; ++i) read_quad(message, offset + 32 + 16 * i, block + 4 * i);
  if (leaf_bytes == 80) {
#pragma unroll
    for (int i = 0; i < 4; ++i) block[12 + i] = kIv.word[i];
  } else if (leaf_bytes == 64) {
#pragma unroll
    for (int i = 0; i < 8; ++i) block[8 + i] = kIv.word[i];
  }
}

// One value for each thread, word by word so that a warp's accesses fall in different banks.
struct LaneValues {
  std::uint32_t word[8][kThreads];

  __device__ void read(unsigned thread, std::uint32_t* value) const {
#pragma unroll
    for (int i = 0; i < 8; ++i) value[i] = word[i][thread];
  }

  __device__ void write(unsigned thread, const State& value) {
#pragma unroll
    for (int i = 0; i < 8; ++i) word[i][thread] = value.word[i];
  }
};

__device__ void write_digest(State root, std::uint64_t message_bytes, std::uint8_t* digest) {
  std::uint32_t block[16] = {};
  block[14] = static_cast<std::uint32_t>(message_bytes >> 29);
  block[15] = static_cast<std::uint32_t>(message_bytes << 3);
  const State last = sha256_core::compress(root, block);
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const std::uint32_t* half = last.word + 4 * i;
    reinterpret_cast<uint4*>(digest)[i] = {swap_bytes(half[0]), swap_bytes(half[1]), swap_bytes(half[2]),
                                           swap_bytes(half[3])};
  }
}

// A block holds as many trees as fit. Threads are ordered by lane first, so a warp mostly does one kind of
// step, and whole warps fall idle as the trees fold.
__global__ void __launch_bounds__(kThreads) parsha256(ParshaTask task) {
  __shared__ LaneValues values[2];
  const unsigned trees = kThreads >> task.shape.height;
  const unsigned tree = threadIdx.x % trees;
  const unsigned lane = threadIdx.x / trees;
  const unsigned index = blockIdx.x * trees + tree;
  const CardSpan message = task.messages[min(index, task.count - 1)];  // Spare trees repeat the last.
  const auto leaf_bytes = static_cast<unsigned>(task.shape.leaf_bytes);

  State value{};
  std::uint64_t consumed = 0;
  Round round{0, 1U << task.shape.height, false};
  for (std::uint64_t number = 0;; ++number) {
    const LaneValues& previous = values[(number + 1) % 2];
    const unsigned left_child = 2 * lane * trees + tree;
    if (lane < round.inner + round.leaves) {
      std::uint32_t block[16];
      if (lane < round.inner) {
        previous.read(left_child, value.word);
        previous.read(left_child + trees, block);
        read_quad(message, consumed + 32 * lane, block + 8);
        read_quad(message, consumed + 32 * lane + 16, block + 12);
      } else {
        const unsigned offset = 32 * round.inner + leaf_bytes * (lane - round.inner);
        read_leaf(message, consumed + offset, leaf_bytes, value, block);
      }
      value = sha256_core::compress(value, block);
    } else if (round.carries && lane == round.inner) {
      previous.read(left_child, value.word);
    }
    consumed += 32 * round.inner + leaf_bytes * round.leaves;
    if (round.live_after() == 1) break;
    values[number % 2].write(threadIdx.x, value);
    __syncthreads();
    round = later_round(task.shape, number + 1, round.live_after());
  }
  if (lane == 0 && index < task.count) write_digest(value, message.size, task.digests + 32 * index);
}

}  // namespace

void launch_parsha256(StreamHandle stream, const ParshaTask& task) {
  parsha256<<<blocks_for(task.count, kThreads >> task.shape.height), kThreads, 0, stream>>>(task);
  check_launch("parsha256");
}

}  // namespace freshet::gpu
