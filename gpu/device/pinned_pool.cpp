#include "gpu/device/pinned_pool.hpp"

#include <utility>

#include <cuda_runtime_api.h>
#include <sys/mman.h>

namespace freshet::gpu {

// The slabs that are registered with the driver.
class PinnedPool::Pins : public std::enable_shared_from_this<Pins> {
 public:
  explicit Pins(const Context& context) : context_(context) {}

  MemoryPool::Slab make_slab(std::size_t bytes) {
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return nullptr;
    madvise(memory, bytes, MADV_HUGEPAGE);  // One fault and one page to pin, not 512.
    madvise(memory, bytes, MADV_DONTFORK);  // Copy-on-write could part the process from the pinned pages.
    MemoryPool::Slab slab(static_cast<std::uint8_t*>(memory),
                          [pins = shared_from_this(), bytes](std::uint8_t* start) {
                            pins->unpin(start);
                            munmap(start, bytes);
                          });
    return pin(memory, bytes) ? slab : nullptr;
  }

  // Nothing touches the context after this.
  void unpin_all() {
    const std::scoped_lock lock(mutex_);
    context_.select();
    for (void* slab : std::exchange(pinned_, {})) cudaHostUnregister(slab);
  }

 private:
  bool pin(void* slab, std::size_t bytes) {
    if (!context_.select() ||
        cudaHostRegister(slab, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped) != cudaSuccess) {
      cudaGetLastError();  // Or the next launch would be blamed.
      return false;
    }
    const std::scoped_lock lock(mutex_);
    pinned_.insert(slab);
    return true;
  }

  void unpin(void* slab) {
    const std::scoped_lock lock(mutex_);
    if (pinned_.erase(slab) == 0) return;
    context_.select();
    cudaHostUnregister(slab);
  }

  const Context& context_;
  std::mutex mutex_;
  std::set<void*> pinned_;
};

PinnedPool::PinnedPool(const Context& context, std::size_t limit_bytes)
    : pins_(std::make_shared<Pins>(context)),
      pool_(std::make_shared<MemoryPool>(std::bind_front(&Pins::make_slab, pins_), kPinnedSlabBytes,
                                         limit_bytes)) {}

// In this order, a thread that frees a buffer meanwhile never waits for the driver.
PinnedPool::~PinnedPool() {
  pins_->unpin_all();
  pool_->stop_recycling();
}

}  // namespace freshet::gpu
