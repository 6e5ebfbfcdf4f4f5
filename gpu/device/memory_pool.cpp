#include "gpu/device/memory_pool.hpp"

#include <utility>

#include <sched.h>

namespace freshet::gpu {

void ReturnToPool::operator()(std::uint8_t* memory) const noexcept { pool->give_back(memory, size); }

MemoryPool::MemoryPool(SlabSource source, std::size_t slab_bytes, std::size_t limit_bytes)
    : source_(std::move(source)),
      slab_bytes_(ceil_div(slab_bytes, kBufferAlignment) * kBufferAlignment),
      limit_bytes_(limit_bytes) {}

Buffer MemoryPool::try_take(std::size_t size) {
  const std::size_t padded = padded_size(size);
  std::uint8_t* memory = take_returned(padded);
  if (memory == nullptr) memory = take_free_range(padded);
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

MemoryPool::Returned& MemoryPool::returned_on_this_core() {
  return returned_[static_cast<unsigned>(sched_getcpu()) % returned_.size()];
}

// A core that has none takes half of another's, so one that only takes seldom has to search.
std::uint8_t* MemoryPool::take_returned(std::size_t size) {
  Returned& own = returned_on_this_core();
  const auto take_last = [](std::vector<std::uint8_t*>& starts) {
    std::uint8_t* start = starts.back();
    starts.pop_back();
    return start;
  };
  {
    const std::scoped_lock lock(own.mutex);
    if (const auto equal = own.by_size.find(size); equal != own.by_size.end() && !equal->second.empty())
      return take_last(equal->second);
  }
  for (Returned& other : returned_) {
    if (&other == &own) continue;
    const std::scoped_lock lock(own.mutex, other.mutex);
    const auto equal = other.by_size.find(size);
    if (!recycles_ || equal == other.by_size.end() || equal->second.empty()) continue;
    std::vector<std::uint8_t*>& from = equal->second;
    std::vector<std::uint8_t*>& to = own.by_size[size];
    const auto oldest_end = from.begin() + (std::ssize(from) + 1) / 2;
    to.insert(to.end(), from.begin(), oldest_end);
    from.erase(from.begin(), oldest_end);
    return take_last(to);
  }
  return nullptr;
}

std::uint8_t* MemoryPool::take_free_range(std::size_t size) {
  const std::scoped_lock lock(mutex_);
  if (std::uint8_t* start = take_best_fit(size)) return start;
  join_returned();
  return take_best_fit(size);
}

void MemoryPool::join_returned() {
  for (Returned& returned : returned_) {
    const std::scoped_lock lock(returned.mutex);
    for (const auto& [size, starts] : std::exchange(returned.by_size, {})) {
      for (std::uint8_t* start : starts) join_range(start, size);
    }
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

MemoryPool::Slab MemoryPool::remove_if_idle(Slabs::iterator slab) {
  const std::size_t size = slab->second.size;
  if (!free_by_size_.contains({size, slab->first})) return nullptr;
  erase_range(slab->first, size);
  reserved_bytes_ -= size;
  return std::move(slabs_.extract(slab).mapped().memory);
}

std::vector<MemoryPool::Slab> MemoryPool::remove_idle_slabs() {
  std::vector<Slab> idle;
  for (auto slab = slabs_.begin(); slab != slabs_.end();) {
    if (Slab removed = remove_if_idle(slab++)) idle.push_back(std::move(removed));
  }
  return idle;
}

void MemoryPool::give_back(std::uint8_t* start, std::size_t size) {
  {
    Returned& own = returned_on_this_core();
    const std::scoped_lock lock(own.mutex);
    if (recycles_) return own.by_size[size].push_back(start);
  }
  Slab idle;  // Freed outside the lock.
  const std::scoped_lock lock(mutex_);
  join_range(start, size);
  idle = remove_if_idle(std::prev(slabs_.upper_bound(start)));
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
