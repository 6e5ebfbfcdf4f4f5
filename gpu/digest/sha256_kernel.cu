// SHA-256 (FIPS 180-4), with a thread for each message.
#include "gpu/device/launch.cuh"
#include "gpu/digest/sha256_kernel.hpp"
#include "gpu/digest/words.cuh"

namespace freshet::gpu {
namespace {

// A warp for each of a multiprocessor's schedulers, so that a small batch spreads over the GPU.
constexpr unsigned kThreads = 4 * kWarpThreads;
constexpr unsigned kBlockBytes = 64;
constexpr unsigned kLengthBytes = 8;

struct RawBlock {
  uint4 quad[4];
};

// A block that the message does not fill: its end, then a one bit, zeros and, in the last block, the length.
__device__ void read_padded(const DeviceSpan& message, std::uint64_t number, bool last,
                            std::uint32_t (&block)[16]) {
  read_words<4>(message, number * kBlockBytes, block);
  if (number == message.size / kBlockBytes) {
    const unsigned end = message.size % kBlockBytes;
#pragma unroll
    for (unsigned i = 0; i < 16; ++i) block[i] |= i == end / 4 ? 0x80000000U >> 8 * (end % 4) : 0;
  }
  if (last) put_bit_length(message.size, block);
}

__global__ void __launch_bounds__(kThreads)
    sha256_messages(const DeviceSpan* messages, unsigned count, std::uint8_t* digests) {
  if (grid_thread() >= count) return;
  const DeviceSpan message = messages[grid_thread()];
  const std::uint64_t full_blocks = message.size / kBlockBytes;
  const std::uint64_t last_block = (message.size + kLengthBytes) / kBlockBytes;

  // Each block is fetched while the one before is compressed: there may be no other warp to hide the wait.
  RawBlock ahead{};
  const auto fetch = [&](std::uint64_t number) {
    if (number >= full_blocks) return;
#pragma unroll
    for (int i = 0; i < 4; ++i)
      ahead.quad[i] = __ldg(reinterpret_cast<const uint4*>(message.data) + 4 * number + i);
  };
  fetch(0);
  sha256_core::State state = sha256_core::initial_state();
#pragma unroll 1
  for (std::uint64_t number = 0; number <= last_block; ++number) {
    std::uint32_t block[16];
    if (number < full_blocks) {
#pragma unroll
      for (int i = 0; i < 4; ++i) unpack_quad(ahead.quad[i], block + 4 * i);
      fetch(number + 1);
    } else {
      read_padded(message, number, number == last_block, block);
    }
    state = sha256_core::compress(state, block);
  }
  write_digest(state, digests, grid_thread());
}

}  // namespace

void launch_sha256(StreamHandle stream, const DeviceSpan* messages, unsigned count, std::uint8_t* digests) {
  sha256_messages<<<blocks_for(count, kThreads), kThreads, 0, stream>>>(messages, count, digests);
  check_launch("sha256_messages");
}

}  // namespace freshet::gpu
