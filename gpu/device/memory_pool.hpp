// Recycles memory that is slow to obtain: the driver takes about a millisecond to pin or map a slab.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "core/util/adaptive_mutex.hpp"
#include "core/util/bytes.hpp"

namespace freshet::gpu {

// Every buffer starts on this boundary.
inline constexpr std::size_t kBufferAlignment = 256;
// Kernels move 16 bytes at a time, so they may read and write this far past the end of a buffer.
inline constexpr std::size_t kBufferSlack = 16;

constexpr std::size_t padded_size(std::size_t size) {
  return ceil_div(size + kBufferSlack, kBufferAlignment) * kBufferAlignment;
}

class MemoryPool;

struct ReturnToPool {
  std::shared_ptr<MemoryPool> pool;
  std::size_t size;

  void operator()(std::uint8_t* memory) const noexcept;
};

// Keeps its pool alive.
using Buffer = std::unique_ptr<std::uint8_t, ReturnToPool>;

// Best fit within slabs, with free neighbours joined. Packets are many and of few sizes, so a returned buffer
// first waits for a request of its own size, preferably from the core in whose cache it is, until the pool
// would have to grow. Thread-safe; own it through a shared_ptr.
class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
 public:
  using Slab = std::shared_ptr<std::uint8_t>;
  using SlabSource = std::function<Slab(std::size_t bytes)>;  // Aligned, or null when there is no more.

  MemoryPool(SlabSource source, std::size_t slab_bytes, std::size_t limit_bytes);

  // Null when the limit or the source refuses.
  Buffer try_take(std::size_t size);

  // Frees the idle slabs now, and each other one when its last buffer returns.
  void stop_recycling();

 private:
  friend ReturnToPool;

  struct OwnedSlab {
    Slab memory;
    std::size_t size;
  };
  using Slabs = std::map<std::uint8_t*, OwnedSlab>;

  struct alignas(64) Returned {
    AdaptiveMutex mutex;  // After the pool's.
    std::map<std::size_t, std::vector<std::uint8_t*>> by_size;
  };

  Returned& returned_on_this_core();
  std::uint8_t* take_returned(std::size_t size);
  std::uint8_t* take_free_range(std::size_t size);
  std::uint8_t* take_best_fit(std::size_t size);
  void join_returned();
  std::uint8_t* take_from_new_slab(std::size_t size);
  Slab remove_if_idle(Slabs::iterator slab);
  std::vector<Slab> remove_idle_slabs();
  void give_back(std::uint8_t* start, std::size_t size);
  void join_range(std::uint8_t* start, std::size_t size);
  void insert_range(std::uint8_t* start, std::size_t size);
  void erase_range(std::uint8_t* start, std::size_t size);

  SlabSource source_;
  std::size_t slab_bytes_;
  std::size_t limit_bytes_;

  std::array<Returned, 16> returned_;
  std::atomic<bool> recycles_ = true;

  AdaptiveMutex mutex_;
  std::size_t reserved_bytes_ = 0;
  Slabs slabs_;
  std::map<std::uint8_t*, std::size_t> free_by_start_;
  std::set<std::pair<std::size_t, std::uint8_t*>> free_by_size_;
};

}  // namespace freshet::gpu
