#include "core/coding/payload.hpp"

#include <map>
#include <mutex>
#include <new>

namespace freshet {
namespace {

constexpr std::align_val_t kCacheLine{64};

struct AlignedDelete {
  void operator()(std::uint8_t* memory) const { ::operator delete(memory, kCacheLine); }
};
using Buffer = std::unique_ptr<std::uint8_t, AlignedDelete>;

// Idle buffers by capacity, up to a fixed total.
class BufferCache {
 public:
  // Rounded up to a sixteenth or so, so that a share's source, coded and sealed sizes mostly coincide.
  static std::size_t capacity_for(std::size_t size) {
    const std::size_t step = std::max<std::size_t>(64, std::bit_floor(size) / 8);
    return ceil_div(size, step) * step;
  }

  Buffer take(std::size_t capacity) {
    {
      const std::scoped_lock lock(mutex_);
      if (auto found = idle_.find(capacity); found != idle_.end() && !found->second.empty()) {
        Buffer buffer = std::move(found->second.back());
        found->second.pop_back();
        idle_bytes_ -= capacity;
        return buffer;
      }
    }
    return Buffer(static_cast<std::uint8_t*>(::operator new(capacity, kCacheLine)));
  }

  void give_back(Buffer buffer, std::size_t capacity) {
    const std::scoped_lock lock(mutex_);
    if (idle_bytes_ + capacity > kMaxIdleBytes) return;
    idle_[capacity].push_back(std::move(buffer));
    idle_bytes_ += capacity;
  }

 private:
  static constexpr std::size_t kMaxIdleBytes = std::size_t{32} << 20;

  std::mutex mutex_;
  std::map<std::size_t, std::vector<Buffer>> idle_;
  std::size_t idle_bytes_ = 0;
};

class HostPayload final : public Payload {
 public:
  HostPayload(std::shared_ptr<BufferCache> cache, std::size_t size)
      : cache_(std::move(cache)), size_(size), buffer_(cache_->take(BufferCache::capacity_for(size))) {}
  HostPayload(const HostPayload&) = delete;
  HostPayload& operator=(const HostPayload&) = delete;
  ~HostPayload() override { cache_->give_back(std::move(buffer_), BufferCache::capacity_for(size_)); }

  [[nodiscard]] std::size_t size() const override { return size_; }
  [[nodiscard]] ByteView bytes() const override { return {buffer_.get(), size_}; }
  MutableBytes writable() { return {buffer_.get(), size_}; }

 private:
  std::shared_ptr<BufferCache> cache_;
  std::size_t size_;
  Buffer buffer_;
};

}  // namespace

PayloadDraft allocate_host_payload(std::size_t size) {
  static const auto cache = std::make_shared<BufferCache>();
  auto payload = std::make_shared<HostPayload>(cache, size);
  const MutableBytes bytes = payload->writable();
  return {std::move(payload), bytes};
}

PayloadRef copy_to_payload(ByteView bytes) {
  PayloadDraft draft = allocate_host_payload(bytes.size());
  std::ranges::copy(bytes, draft.bytes.begin());
  return std::move(draft.payload);
}

}  // namespace freshet
