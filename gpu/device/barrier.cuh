// A barrier in shared memory that also counts asynchronous copies, from Ampere on.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "gpu/device/launch.cuh"

namespace freshet::gpu {

// A phase ends when all its arrivals and copies have come, and the next one begins.
class Barrier {
 public:
  // By one thread, after which the block must synchronise.
  __device__ void init(unsigned arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address()), "r"(arrivals) : "memory");
#if __CUDA_ARCH__ >= 900
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
  }

  __device__ void arrive() {
    asm volatile("{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; }" ::"r"(address()) : "memory");
  }

  // For the end of a phase, which is the current one or the one before. Phase -1 is over from the start.
  __device__ void wait(unsigned phase) {
#if __CUDA_ARCH__ >= 900
#define FRESHET_WAIT "mbarrier.try_wait"
#else
#define FRESHET_WAIT "mbarrier.test_wait"
#endif
    asm volatile("{ .reg .pred over; again: " FRESHET_WAIT
                 ".parity.shared.b64 over, [%0], %1; @!over bra again; }"
                 :
                 : "r"(address()), "r"(phase % 2)
                 : "memory");
#undef FRESHET_WAIT
  }

  // By a whole warp, before it arrives: from global to shared memory. All three are multiples of 16.
  __device__ void copy(void* to, const void* from, unsigned bytes) {
#if __CUDA_ARCH__ >= 900
    if (lane_index() != 0) return;
    asm volatile(
        "mbarrier.expect_tx.shared.b64 [%0], %3;"
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2], %3, [%0];"
        :
        : "r"(address()), "r"(shared_address(to)), "l"(from), "r"(bytes)
        : "memory");
#else
    for (unsigned quad = lane_index(); quad < bytes / 16; quad += kWarpThreads) {
      __pipeline_memcpy_async(static_cast<uint4*>(to) + quad, static_cast<const uint4*>(from) + quad, 16);
    }
    asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(address()) : "memory");
#endif
  }

 private:
  __device__ unsigned address() const { return shared_address(&state_); }

  std::uint64_t state_;
};

}  // namespace freshet::gpu
