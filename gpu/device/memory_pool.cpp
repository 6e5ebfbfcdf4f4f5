#include "gpu/device/memory_pool.hpp"

#include <utility>

namespace freshet::gpu {

void ReturnToPool::operator()(std::uint8_t* memory) const noexcept { pool->give_back(memory, size); }

MemoryPool::MemoryPool(SlabSource source, std::size_t slab_bytes, std::size_t limit_bytes)
    : source_(std::move(source)),
      slab_bytes_(ceil_div(slab_bytes, kBufferAlignment) * kBufferAlignment),
      limit_bytes_(limit_bytes) {}

Buffer MemoryPool::try_take(std::size_t size) {
  const std::size_t padded = padded_size(size);
  std::uint8_t* memory = take_free_range(padded);
  if (memory == nullptr) memory = take_from_new_slab(padded);
  return {memory, ReturnToPool{shared_from_this(), padded}};
}

void MemoryPool::stop_recycling() {
  std::vector<Slab> idle;
  const std::scoped_lock lock(mutex_);
  recycles_ = false;
  join_returned();
  idle = remove_idle_slabs();
}

std::uint8_t* MemoryPool::take_free_range(std::size_t size) {
  const std::scoped_lock lock(mutex_);
  if (const auto equal = returned_.find(size); equal != returned_.end() && !equal->second.empty()) {
    std::uint8_t* start = equal->second.back();
    equal->second.pop_back();
    return start;
  }
  if (std::uint8_t* start = take_best_fit(size)) return start;
  join_returned();
  return take_best_fit(size);
}

void MemoryPool::join_returned() {
  for (const auto& [size, starts] : std::exchange(returned_, {})) {
    for (std::uint8_t* start : starts) join_range(start, size);
  }
}

std::uint8_t* MemoryPool::take_best_fit(std::size_t size) {
  const auto best = free_by_size_.lower_bound({size, nullptr});
  if (best == free_by_size_.end()) return nullptr;
  const auto [range_size, start] = *best;
  erase_range(start, range_size);
  insert_range(start + size, range_size - size);
  return start;
}

// The source is called, and slabs are freed, outside the lock: other threads go on recycling meanwhile.
std::uint8_t* MemoryPool::take_from_new_slab(std::size_t size) {
  const std::size_t slab_size = ceil_div(size, slab_bytes_) * slab_bytes_;
  {
    std::vector<Slab> idle;
    const std::scoped_lock lock(mutex_);
    if (reserved_bytes_ + slab_size > limit_bytes_) {
      join_returned();
      idle = remove_idle_slabs();
    }
    if (reserved_bytes_ + slab_size > limit_bytes_) return nullptr;
    reserved_bytes_ += slab_size;
  }
  Slab slab = source_(slab_size);
  std::uint8_t* start = slab.get();
  const std::scoped_lock lock(mutex_);
  if (start == nullptr) {
    reserved_bytes_ -= slab_size;
    return nullptr;
  }
  slabs_.emplace(start, OwnedSlab{std::move(slab), slab_size});
  insert_range(start + size, slab_size - size);
  return start;
}

std::vector<MemoryPool::Slab> MemoryPool::remove_idle_slabs() {
  std::vector<Slab> idle;
  for (auto slab = slabs_.begin(); slab != slabs_.end();) {
    const std::size_t size = slab->second.size;
    if (!free_by_size_.contains({size, slab->first})) {
      ++slab;
      continue;
    }
    erase_range(slab->first, size);
    reserved_bytes_ -= size;
    idle.push_back(std::move(slab->second.memory));
    slab = slabs_.erase(slab);
  }
  return idle;
}

void MemoryPool::give_back(std::uint8_t* start, std::size_t size) {
  std::vector<Slab> idle;  // Freed outside the lock.
  const std::scoped_lock lock(mutex_);
  if (recycles_) return returned_[size].push_back(start);
  join_range(start, size);
  idle = remove_idle_slabs();
}

// Slabs may lie end to end, but a range never spans two.
void MemoryPool::join_range(std::uint8_t* start, std::size_t size) {
  if (const auto next = free_by_start_.find(start + size);
      next != free_by_start_.end() && !slabs_.contains(next->first)) {
    size += next->second;
    erase_range(next->first, next->second);
  }
  if (const auto after = free_by_start_.lower_bound(start);
      after != free_by_start_.begin() && !slabs_.contains(start)) {
    const auto [previous_start, previous_size] = *std::prev(after);
    if (previous_start + previous_size == start) {
      erase_range(previous_start, previous_size);
      start = previous_start;
      size += previous_size;
    }
  }
  insert_range(start, size);
}

void MemoryPool::insert_range(std::uint8_t* start, std::size_t size) {
  if (size == 0) return;
  free_by_start_.emplace(start, size);
  free_by_size_.emplace(size, start);
}

void MemoryPool::erase_range(std::uint8_t* start, std::size_t size) {
  free_by_start_.erase(start);
  free_by_size_.erase({size, start});
}

}  // namespace freshet::gpu
