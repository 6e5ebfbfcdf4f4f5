#pragma once

#include "gpu/device/context.hpp"
#include "gpu/device/memory_pool.hpp"

namespace freshet::gpu {

// Small, because a slab counts as resident at once, and the network thread waits for it.
inline constexpr std::size_t kPinnedSlabBytes = std::size_t{2} << 20;

// Host memory that is pinned, and at the same address in kernels, for as long as the pool lives. Its buffers
// may outlive it as ordinary memory, and do not keep the context. Memory from cudaHostAlloc could not: it is
// freed with the context. Thread-safe.
class PinnedPool {
 public:
  // The context must outlive the pool.
  PinnedPool(const Context& context, std::size_t limit_bytes);
  PinnedPool(const PinnedPool&) = delete;
  PinnedPool& operator=(const PinnedPool&) = delete;
  ~PinnedPool();

  // Null when the limit or the driver refuses.
  Buffer try_take(std::size_t size) { return pool_->try_take(size); }

  [[nodiscard]] bool owns(const Buffer& buffer) const { return buffer.get_deleter().pool == pool_; }

 private:
  class Pins;

  std::shared_ptr<Pins> pins_;
  std::shared_ptr<MemoryPool> pool_;
};

}  // namespace freshet::gpu
