#pragma once

#include <type_traits>

#include "gpu/device/device.hpp"

namespace freshet::gpu {

// One thread's loan of a stream, and the memory that the work queued on it uses. Calls queue work and
// return; only wait() blocks. All memory from a lane is valid until the lane is destroyed, which waits
// first.
class StreamContext {
 public:
  // A table that is left on the host saves its thread a call to the driver. It slows a kernel that reads it
  // often.
  enum class ShortTables { kOnGpu, kOnHost };

  explicit StreamContext(Device& device, ShortTables short_tables = ShortTables::kOnGpu)
      : device_(device), short_tables_(short_tables), queue_(device.take_queue()) {}
  StreamContext(const StreamContext&) = delete;
  StreamContext& operator=(const StreamContext&) = delete;
  ~StreamContext();

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] StreamHandle stream() const { return queue_.stream.get(); }

  // On the GPU, uninitialised.
  template <class T>
  T* scratch(std::size_t count) {
    return hold<T>(device_.take_gpu_memory(count * sizeof(T)));
  }

  // Host memory that kernels reach too, uninitialised: for small results, to be read after wait().
  template <class T>
  std::span<T> mapped(std::size_t count) {
    return {hold<T>(device_.take_staging_memory(count * sizeof(T))), count};
  }

  // The same, for keys: wiped when the lane is destroyed, however its work ended.
  template <class T>
  std::span<T> mapped_secret(std::size_t count) {
    const std::span<T> values = mapped<T>(count);
    secrets_.push_back(std::as_writable_bytes(values));
    return values;
  }

  // Where kernels find `count` values that `fill(std::span<T>)` writes.
  template <class T, class Fill>
  const T* upload(std::size_t count, Fill fill) {
    const std::span<T> staged = mapped<T>(count);
    fill(staged);
    if (short_tables_ == ShortTables::kOnHost && staged.size_bytes() <= kShortTableBytes)
      return staged.data();
    T* on_gpu = scratch<T>(count);
    copy(on_gpu, staged.data(), staged.size_bytes());
    return on_gpu;
  }

  template <class Range, class T = std::ranges::range_value_t<Range>>
  const T* upload(const Range& values) {
    return upload<T>(std::size(values),
                     [&](std::span<T> staged) { std::ranges::copy(values, staged.begin()); });
  }

  // By the copy engine, between any two kinds of memory.
  void copy(void* to, const void* from, std::size_t bytes);

  // Keeps memory that queued work uses from being recycled, even if the caller leaves by an exception.
  void keep_alive(std::shared_ptr<const void> owner) { owners_.push_back(std::move(owner)); }

  // Returns when all queued work is done. Throws GpuFault.
  void wait();

 private:
  static constexpr std::size_t kShortTableBytes = 256;

  template <class T>
  T* hold(Buffer buffer) {
    static_assert(std::is_trivially_copyable_v<T>);
    return reinterpret_cast<T*>(buffers_.emplace_back(std::move(buffer)).get());
  }

  Device& device_;
  ShortTables short_tables_;
  Queue queue_;
  std::vector<Buffer> buffers_;
  std::vector<std::span<std::byte>> secrets_;  // Within buffers_.
  std::vector<std::shared_ptr<const void>> owners_;
};

}  // namespace freshet::gpu
