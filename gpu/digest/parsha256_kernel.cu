// PARSHA-256, with a thread for each lane. A low tree lives in a thread block, and its lanes meet at a
// barrier after each round. A high one spreads over the GPU, and each round is a launch.
#include "gpu/device/launch.cuh"
#include "gpu/digest/parsha256_kernel.hpp"
#include "gpu/digest/words.cuh"

namespace freshet::gpu {
namespace {

using sha256_core::State;

constexpr unsigned kMaxLowHeight = 8;
constexpr unsigned kThreads = 1U << kMaxLowHeight;
constexpr unsigned kInnerBytes = 32;
// So many find a multiprocessor each, where they finish sooner than if they shared one.
constexpr unsigned kFewTrees = 128;

// What the lanes do in one round: the first `inner` join their children, the `leaves` after them start
// afresh, and where `carries` is set the next lane takes over the odd value out. The last round has none of
// these: lane 0 takes the length step.
struct Round {
  std::uint64_t number;
  std::uint64_t offset;  // In the message.
  unsigned inner;
  unsigned leaves;
  bool carries;

  static FRESHET_HD Round first(const ParshaShape& shape) { return {0, 0, 0, 1U << shape.height, false}; }

  FRESHET_HD bool is_last() const { return inner + leaves == 0; }
  FRESHET_HD unsigned lanes() const { return is_last() ? 1 : inner + leaves + carries; }

  FRESHET_HD Round next(const ParshaShape& shape) const {
    const std::uint64_t end = offset + std::uint64_t{kInnerBytes} * inner + shape.leaf_bytes * leaves;
    if (number > shape.full_rounds) return {number + 1, end, lanes() / 2, 0, lanes() % 2 != 0};
    const auto next_leaves = number < shape.full_rounds ? shape.inner_lanes : shape.last_leaves;
    return {number + 1, end, static_cast<unsigned>(shape.inner_lanes), static_cast<unsigned>(next_leaves),
            false};
  }
};

// The IV fills what the message leaves of a leaf's block.
__device__ void put_iv(std::uint64_t leaf_bytes, std::uint32_t (&block)[16]) {
  constexpr State kIv = sha256_core::initial_state();
  if (leaf_bytes == 80) {
#pragma unroll
    for (int i = 0; i < 4; ++i) block[12 + i] = kIv.word[i];
  } else if (leaf_bytes == 64) {
#pragma unroll
    for (int i = 0; i < 8; ++i) block[8 + i] = kIv.word[i];
  }
}

// The new value of a lane below round.lanes(). `previous(lane)` is a value of the round before.
// All kinds of step share one compression, so a warp that mixes them does not pay twice.
template <class Previous>
__device__ State step(const ParshaShape& shape, const Round& round, const DeviceSpan& message, unsigned lane,
                      Previous previous) {
  State chain;
  std::uint32_t block[16] = {};
  if (lane < round.inner) {
    read_words<2>(message, round.offset + std::uint64_t{kInnerBytes} * lane, block + 8);
    chain = previous(2 * lane);
    const State right = previous(2 * lane + 1);
#pragma unroll
    for (int i = 0; i < 8; ++i) block[i] = right.word[i];
  } else if (lane < round.inner + round.leaves) {
    std::uint32_t words[24];
    read_words<6>(
        message,
        round.offset + std::uint64_t{kInnerBytes} * round.inner + shape.leaf_bytes * (lane - round.inner),
        words);
#pragma unroll
    for (int i = 0; i < 8; ++i) chain.word[i] = words[i];
#pragma unroll
    for (int i = 0; i < 16; ++i) block[i] = words[8 + i];
    put_iv(shape.leaf_bytes, block);
  } else {
    chain = previous(2 * lane);
    if (!round.is_last()) return chain;
    put_bit_length(message.size, block);
  }
  return sha256_core::compress(chain, block);
}

// A lane's value between rounds, which moves 16 bytes at a time.
struct alignas(16) Value {
  State state;
};

// A block holds as many trees as fit. Threads are ordered by lane first, so a warp mostly does one kind of
// step, and whole warps fall idle as the trees fold.
__global__ void __launch_bounds__(kThreads) parsha256_low_trees(ParshaTask task) {
  __shared__ Value values[2][kThreads];
  const unsigned thread = threadIdx.x;
  const unsigned trees = blockDim.x >> task.shape.height;
  const unsigned tree = thread % trees;
  const unsigned lane = thread / trees;
  const unsigned index = blockIdx.x * trees + tree;
  const DeviceSpan message = task.messages[min(index, task.count - 1)];  // Spare trees repeat the last.

  for (Round round = Round::first(task.shape);; round = round.next(task.shape)) {
    if (lane < round.lanes()) {
      const State value = step(task.shape, round, message, lane, [&](unsigned child) {
        return Value(values[(round.number + 1) % 2][child * trees + tree]).state;
      });
      values[round.number % 2][thread] = {value};
      if (round.is_last() && index < task.count) write_digest(value, task.digests, index);
    }
    if (round.is_last()) return;
    __syncthreads();
  }
}

// The grid has a row for each tree. Its scratch memory holds the values of even rounds, then of odd ones.
__global__ void __launch_bounds__(kThreads) parsha256_round(ParshaTask task, Round round) {
  const unsigned lane = grid_thread();
  if (lane >= round.lanes()) return;
  const auto values_of = [&](std::uint64_t number) {
    return reinterpret_cast<Value*>(task.scratch) + ((2 * blockIdx.y + number % 2) << task.shape.height);
  };
  const DeviceSpan message = task.messages[blockIdx.y];
  const State value = step(task.shape, round, message, lane,
                           [&](unsigned child) { return Value(values_of(round.number + 1)[child]).state; });
  if (round.is_last()) {
    write_digest(value, task.digests, blockIdx.y);
  } else {
    values_of(round.number)[lane] = {value};
  }
}

}  // namespace

std::size_t parsha256_scratch_bytes(const ParshaShape& shape) {
  return shape.height <= kMaxLowHeight ? 0 : 2 * sizeof(Value) << shape.height;
}

void launch_parsha256(StreamHandle stream, const ParshaTask& task) {
  if (task.shape.height <= kMaxLowHeight) {
    const unsigned threads = task.count > kFewTrees ? kThreads : max(kWarpThreads, 1U << task.shape.height);
    parsha256_low_trees<<<blocks_for(task.count, threads >> task.shape.height), threads, 0, stream>>>(task);
    check_launch("parsha256_low_trees");
    return;
  }
  for (Round round = Round::first(task.shape);; round = round.next(task.shape)) {
    parsha256_round<<<dim3(blocks_for(round.lanes(), kThreads), task.count), kThreads, 0, stream>>>(task,
                                                                                                    round);
    check_launch("parsha256_round");
    if (round.is_last()) return;
  }
}

}  // namespace freshet::gpu
