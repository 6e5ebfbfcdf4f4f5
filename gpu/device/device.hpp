// One GPU, with the memory and streams that all services share.
#pragma once

#include "core/util/adaptive_mutex.hpp"
#include "gpu/device/gpu_facts.hpp"
#include "gpu/device/pinned_pool.hpp"
#include "gpu/device/stream.hpp"

namespace freshet::gpu {

// A stream, and the event on which a thread sleeps until that stream is idle.
struct Queue {
  struct Destroy {
    void operator()(CUstream_st* handle) const noexcept;
    void operator()(CUevent_st* handle) const noexcept;
  };

  std::unique_ptr<CUstream_st, Destroy> stream;
  std::unique_ptr<CUevent_st, Destroy> idle;
};

// Whether the GPU's compute mode lets any number of processes use it. Creates no context. Throws NoGpu, or
// GpuFault if Device would refuse these arguments.
bool is_shareable(int ordinal, std::size_t memory_bytes);

// Thread-safe. Own it through a shared_ptr: payloads on the GPU keep it alive, and pinned ones do not.
class Device : public std::enable_shared_from_this<Device> {
 public:
  // Throws NoGpu or GpuFault.
  Device(int ordinal, std::size_t memory_bytes);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  [[nodiscard]] const GpuFacts& gpu() const { return gpu_; }

  // How much of a batch one lane takes at a time.
  [[nodiscard]] std::size_t chunk_bytes() const;

  // These two throw GpuFault when the budget is spent.
  Buffer take_gpu_memory(std::size_t size);
  Buffer take_staging_memory(std::size_t size);

  [[nodiscard]] PinnedPool& payload_memory() { return payload_memory_; }

  // Also makes this GPU the calling thread's.
  Queue take_queue();
  void give_back(Queue queue);

 private:
  std::shared_ptr<const Context> context_;  // First, so that it is destroyed last.
  GpuFacts gpu_;
  std::shared_ptr<MemoryPool> gpu_memory_;
  PinnedPool payload_memory_;
  std::shared_ptr<MemoryPool> staging_memory_;  // Apart, so that payloads cannot starve a launch.

  AdaptiveMutex mutex_;
  std::vector<Queue> idle_queues_;
};

}  // namespace freshet::gpu
