#include "core/coding/payload.hpp"

#include <map>
#include <mutex>
#include <new>

#include <sched.h>

#include "core/util/adaptive_mutex.hpp"

namespace freshet {
namespace {

constexpr std::align_val_t kCacheLine{64};

struct AlignedDelete {
  void operator()(std::uint8_t* memory) const { ::operator delete(memory, kCacheLine); }
};
using Buffer = std::unique_ptr<std::uint8_t, AlignedDelete>;

// Idle buffers by capacity, up to a fixed total. The latest in is the first out.
class alignas(static_cast<std::size_t>(kCacheLine)) FreeList {
 public:
  // Null if there is none.
  Buffer take(std::size_t capacity) {
    const std::scoped_lock lock(mutex_);
    const auto found = idle_.find(capacity);
    if (found == idle_.end()) return nullptr;
    Buffer buffer = std::move(found->second.back());
    found->second.pop_back();
    if (found->second.empty()) idle_.erase(found);
    idle_bytes_ -= capacity;
    return buffer;
  }

  // Leaves the buffer with the caller if it would pass the limit.
  void offer(Buffer& buffer, std::size_t capacity, std::size_t max_bytes) {
    const std::scoped_lock lock(mutex_);
    if (idle_bytes_ + capacity > max_bytes) return;
    idle_[capacity].push_back(std::move(buffer));
    idle_bytes_ += capacity;
  }

 private:
  AdaptiveMutex mutex_;
  std::map<std::size_t, std::vector<Buffer>> idle_;
  std::size_t idle_bytes_ = 0;
};

// A core gets back the buffers that it has just used, which are still in its own cache.
class BufferCache {
 public:
  // Rounded up to a sixteenth or so, so that a share's source, coded and sealed sizes mostly coincide.
  static std::size_t capacity_for(std::size_t size) {
    const std::size_t step = std::max<std::size_t>(64, std::bit_floor(size) / 8);
    return ceil_div(size, step) * step;
  }

  Buffer take(std::size_t capacity) {
    if (Buffer buffer = of_this_core().take(capacity)) return buffer;
    if (Buffer buffer = shared_.take(capacity)) return buffer;
    return Buffer(static_cast<std::uint8_t*>(::operator new(capacity, kCacheLine)));
  }

  void give_back(Buffer buffer, std::size_t capacity) {
    of_this_core().offer(buffer, capacity, kMaxBytesOfCore);
    if (buffer) shared_.offer(buffer, capacity, kMaxSharedBytes);
  }

 private:
  static constexpr std::size_t kMaxBytesOfCore = std::size_t{1280} << 10;  // A batch and its results.
  static constexpr std::size_t kMaxSharedBytes = std::size_t{24} << 20;

  FreeList& of_this_core() { return of_cores_[static_cast<unsigned>(sched_getcpu()) % of_cores_.size()]; }

  std::array<FreeList, 16> of_cores_;
  FreeList shared_;
};

class HostPayload final : public Payload {
 public:
  HostPayload(std::shared_ptr<BufferCache> cache, std::size_t size)
      : cache_(std::move(cache)),
        size_(size),
        capacity_(BufferCache::capacity_for(size)),
        buffer_(cache_->take(capacity_)) {}
  HostPayload(const HostPayload&) = delete;
  HostPayload& operator=(const HostPayload&) = delete;
  ~HostPayload() override { cache_->give_back(std::move(buffer_), capacity_); }

  [[nodiscard]] std::size_t size() const override { return size_; }
  [[nodiscard]] ByteView bytes() const override { return {buffer_.get(), size_}; }
  MutableBytes resize_in_place(std::size_t size) override {
    if (size > capacity_) return {};
    size_ = size;
    return {buffer_.get(), size_};
  }

 private:
  std::shared_ptr<BufferCache> cache_;
  std::size_t size_;
  std::size_t capacity_;
  Buffer buffer_;
};

}  // namespace

std::optional<PayloadDraft> take_over(const PayloadRef& payload, std::size_t size) {
  if (payload.use_count() != 1) return std::nullopt;
  // Counting another owner also orders this after the reads of threads that have let go of it.
  const auto only = std::const_pointer_cast<Payload>(payload);
  const MutableBytes bytes = only->resize_in_place(size);
  return bytes.empty() ? std::nullopt : std::optional(PayloadDraft{only, bytes});
}

PayloadDraft allocate_host_payload(std::size_t size) {
  static const auto cache = std::make_shared<BufferCache>();
  auto payload = std::make_shared<HostPayload>(cache, size);
  const MutableBytes bytes = payload->resize_in_place(size);
  return {std::move(payload), bytes};
}

PayloadRef copy_to_payload(ByteView bytes) {
  PayloadDraft draft = allocate_host_payload(bytes.size());
  std::ranges::copy(bytes, draft.bytes.begin());
  return std::move(draft.payload);
}

}  // namespace freshet
